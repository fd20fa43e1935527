"""Where a command's model comes from."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import apache_beam as beam

from beam_pipelines.documents import read_documents
from beam_pipelines.flags import Flags
from beam_pipelines.model_flags import given_settings
from beam_pipelines.shared_flags import tokenizer_from
from transforms.blocks.sizing import Sizing
from transforms.classification.model import Model
from transforms.classification.settings import NaiveBayes
from transforms.classification.training import CountByLabel, MergeCounts
from transforms.io.reading import Purpose, estimated_text_bytes, find_files
from transforms.text.tokenizer import Tokenizer


class Built(NamedTuple):
    model: Model
    rejected: tuple[beam.PCollection, ...] = ()


@dataclass(frozen=True)
class ModelSource:
    """A model that is yet to be built or read. `inputs` and `reads` are those of `Job`."""

    tokenizer: Tokenizer
    settings: dict[str, Any]
    input_bytes: int
    inputs: Sequence[Any]
    reads: Sequence[str]
    build: Callable[[beam.Pipeline, Sizing], Built]


def model_source(flags: Flags, training_data: Sequence[str]) -> ModelSource:
    files, tokenizer = find_files(training_data), tokenizer_from(flags)
    settings, text_bytes = NaiveBayes(**given_settings(flags)), estimated_text_bytes(files)

    def build(pipeline: beam.Pipeline, sizing: Sizing) -> Built:
        sizing = _for_model(flags, sizing, text_bytes * tokenizer.ngrams)
        documents, long_records = read_documents(
            pipeline, "Read training data", files, Purpose.TRAINING, flags, tokenizer, sizing
        )
        count = CountByLabel(tokenizer, settings.counts_documents, sizing, long_records)
        counts = documents.blocks | "Count terms" >> count
        counts = replace(counts, entries=documents.entries + counts.entries)
        model = pipeline | "Merge counts" >> MergeCounts(counts, tokenizer, settings, sizing)
        return Built(model, (documents.rejected,) if documents.rejected else ())

    inputs, reads = [asdict(file) for file in files], [file.path for file in files]
    return ModelSource(tokenizer, asdict(settings), text_bytes, inputs, reads, build)


def _for_model(flags: Flags, sizing: Sizing, term_bytes: int) -> Sizing:
    """Partitions follow from what goes into the model, not from what it will classify."""
    if flags.given("partitions"):
        return sizing
    return replace(sizing, partitions=Sizing.for_input(term_bytes, sizing.workers).partitions)
