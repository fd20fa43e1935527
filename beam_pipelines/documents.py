"""Reading a command's documents for a tokenizer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import apache_beam as beam

from beam_pipelines.command import Job
from beam_pipelines.flags import Flags
from beam_pipelines.input_flags import read_options
from transforms.blocks.sizing import DEFAULT_BLOCK_BYTES, Sizing
from transforms.io.reading import Documents, InputFile, Purpose, ReadDocuments, estimated_text_bytes
from transforms.text.tokenizer import Tokenizer


class Read(NamedTuple):
    documents: Documents
    long_records: bool
    """Whether any record may come in pieces. The steps for those cost time even when idle."""


def job_over(
    files: Sequence[InputFile],
    flags: Flags,
    build: Callable[..., object],
    settings: Mapping[str, Any],
) -> Job:
    """A job whose only input is these files."""
    inputs = [(file.path, file.size, file.modified) for file in files]
    reads = [file.path for file in files]
    return Job(flags.output, estimated_text_bytes(files), build, settings, inputs, reads)


def read_documents(
    pipeline: beam.Pipeline,
    label: str,
    files: Sequence[InputFile],
    purpose: Purpose,
    flags: Flags,
    tokenizer: Tokenizer,
    sizing: Sizing,
) -> Read:
    # N-grams multiply the terms of a block, and with them its memory.
    largest = flags.block_bytes or DEFAULT_BLOCK_BYTES // tokenizer.ngrams
    sizing = replace(sizing, block_bytes=min(sizing.block_bytes, largest))
    long_records = tokenizer.stops_at_white_space and any(
        file.compression or file.size > largest for file in files
    )
    options = read_options(flags, purpose, long_records)
    return Read(pipeline | label >> ReadDocuments(files, options, sizing), long_records)
