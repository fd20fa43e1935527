"""Where a command's model comes from."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import apache_beam as beam

from beam_pipelines.documents import read_documents
from beam_pipelines.flags import Flags
from beam_pipelines.model_flags import IMPORTED, LEARNING, given_settings, refuse_unused
from beam_pipelines.shared_flags import check_tokenizer, sized_for_terms, tokenizer_from
from transforms.blocks.errors import InputError
from transforms.blocks.sizing import Sizing
from transforms.classification.counters import ReadCounters
from transforms.classification.imported.table import Features
from transforms.classification.model import Model
from transforms.classification.settings import NaiveBayes
from transforms.classification.sgd.settings import SGD_ALGORITHMS, Sgd, shards_for
from transforms.classification.storage import ReadModel, ReadStoredCounts
from transforms.classification.storage_format import StoredModel, open_model
from transforms.classification.storage_inputs import identify, refuse_counted
from transforms.classification.training import CountByLabel, Counts, MergeCounts
from transforms.io.reading import InputFile, Purpose, estimated_text_bytes, find_files
from transforms.text.tokenizer import Tokenizer


class Built(NamedTuple):
    model: Model
    rejected: tuple[beam.PCollection, ...] = ()


@dataclass(frozen=True)
class ModelSource:
    """A model that is yet to be built or read. `inputs` and `reads` are those of `Job`.

    `counted` gives the files that went into the model, for its manifest if it is saved.
    """

    tokenizer: Tokenizer
    settings: dict[str, Any]
    input_bytes: int
    inputs: Sequence[Any]
    reads: Sequence[str]
    build: Callable[[beam.Pipeline, Sizing], Built]
    counted: Callable[[], list[dict[str, Any]]] = list


def model_source(flags: Flags, training_data: Sequence[str]) -> ModelSource:
    if flags.weights:
        return _imported(flags, find_files(flags.weights))
    stored = open_model(flags.model) if flags.model else None
    if stored and not (training_data or flags.counts):
        return _saved_model(flags, stored)
    if flags.algorithm in SGD_ALGORITHMS:
        if others := flags.given_among("counts", "model"):
            raise InputError(
                f"--algorithm {flags.algorithm} learns from documents alone, not from "
                f"--{others[0]}. Only Naive Bayes models are made of counts, and add up."
            )
        return _by_sgd(flags, find_files(training_data))
    return _naive_bayes(flags, find_files(training_data), find_files(flags.counts), stored)


def _saved_model(flags: Flags, stored: StoredModel) -> ModelSource:
    tokenizer, settings = _settings_of(stored, flags)

    def build(pipeline: beam.Pipeline, sizing: Sizing) -> Built:
        model = pipeline | "Read model" >> ReadModel(stored)
        return Built(replace(model, settings=settings) if settings else model)

    recorded = stored.result.manifest["settings"] | (asdict(settings) if settings else {})
    inputs, reads = [stored.result.manifest["run_id"]], [stored.result.folder]
    return ModelSource(tokenizer, recorded, stored.memory_bytes, inputs, reads, build)


def _settings_of(stored: StoredModel, flags: Flags) -> tuple[Tokenizer, NaiveBayes | None]:
    """A saved model's tokenizer and, if it holds counts, its settings as the flags change them."""
    tokenizer, changes = stored.tokenizer(), given_settings(flags)
    check_tokenizer(flags, tokenizer)
    if stored.holds_counts:
        refuse_unused(flags, asdict(stored.naive_bayes), "Naive Bayes")
        return tokenizer, stored.naive_bayes.changed(**changes)
    for name in flags.given_among(*(flag.name for flag in LEARNING.flags + IMPORTED.flags)):
        if getattr(flags, name) != stored.result.manifest["settings"].get(name):
            raise InputError(
                f"--{name} cannot change {stored.result.folder}, whose weights are final. Leave "
                "the flag out, or train again."
            )
    return tokenizer, None


def _naive_bayes(
    flags: Flags, texts: list[InputFile], counters: list[InputFile], stored: StoredModel | None
) -> ModelSource:
    """The sum of the counts of documents, of counter files and of a saved model."""
    files = texts + counters
    inputs: list[Any] = [asdict(file) for file in files]
    reads, model_bytes = [file.path for file in files], estimated_text_bytes(counters)
    if stored:
        stored.require_counts("be added to")
        refuse_counted(stored, files)
        tokenizer, settings = _settings_of(stored, flags)
        inputs.append(stored.result.manifest["run_id"])
        reads.append(stored.result.folder)
        model_bytes += stored.memory_bytes
    else:
        tokenizer, settings = tokenizer_from(flags), NaiveBayes(**given_settings(flags))
    assert settings
    refuse_unused(flags, asdict(settings), settings.algorithm)
    text_bytes = estimated_text_bytes(texts)

    def build(pipeline: beam.Pipeline, sizing: Sizing) -> Built:
        sizing = sized_for_terms(flags, sizing, text_bytes * tokenizer.ngrams + model_bytes)
        counts, rejected = Counts((), ()), None
        if texts:
            documents, long_records = read_documents(
                pipeline, "Read training data", texts, Purpose.TRAINING, flags, tokenizer, sizing
            )
            count = CountByLabel(tokenizer, settings.counts_documents, sizing, long_records)
            counts = Counts((), (), documents.entries) + (documents.blocks | "Count terms" >> count)
            rejected = documents.rejected
        if counters:
            read = ReadCounters(counters, settings, sizing, flags.encoding)
            counts += pipeline | "Read counters" >> read
        if stored:
            counts += pipeline | "Read model" >> ReadStoredCounts(stored)
        model = pipeline | "Merge counts" >> MergeCounts(counts, tokenizer, settings, sizing)
        return Built(model, (rejected,) if rejected else ())

    def counted() -> list[dict[str, Any]]:
        return [*(stored.facts["inputs"] if stored else ()), *identify(files)]

    input_bytes = text_bytes + model_bytes
    return ModelSource(tokenizer, asdict(settings), input_bytes, inputs, reads, build, counted)


def _by_sgd(flags: Flags, files: list[InputFile]) -> ModelSource:
    from transforms.classification.sgd.training import TrainBySgd

    tokenizer, text_bytes = tokenizer_from(flags), estimated_text_bytes(files)
    shards = shards_for(flags.algorithm, text_bytes, tokenizer.ngrams)
    settings = replace(Sgd(shards=shards), **given_settings(flags, Sgd))
    refuse_unused(flags, settings.recorded(), settings.algorithm)

    def build(pipeline: beam.Pipeline, sizing: Sizing) -> Built:
        sizing = sized_for_terms(flags, sizing, text_bytes * tokenizer.ngrams)
        documents, long_records = read_documents(
            pipeline, "Read training data", files, Purpose.TRAINING, flags, tokenizer, sizing
        )
        model = documents.blocks | "Train" >> TrainBySgd(tokenizer, settings, sizing, long_records)
        model = replace(model, entries=documents.entries + model.entries)
        return Built(model, (documents.rejected,) if documents.rejected else ())

    inputs, reads = [asdict(file) for file in files], [file.path for file in files]
    return ModelSource(tokenizer, settings.recorded(), text_bytes, inputs, reads, build)


def _imported(flags: Flags, files: list[InputFile]) -> ModelSource:
    from transforms.classification.imported.reading import ReadWeights, recorded_settings

    given = given_settings(flags, Features)
    refuse_unused(flags, given, "--weights")
    tokenizer, features = recorded_settings(files) or (tokenizer_from(flags), Features(**given))
    check_tokenizer(flags, tokenizer)
    for name, value in given.items():
        if value != getattr(features, name):
            raise InputError(f"--{name} contradicts what was exported with the weights.")
    table_bytes = estimated_text_bytes(files)

    def build(pipeline: beam.Pipeline, sizing: Sizing) -> Built:
        sizing = sized_for_terms(flags, sizing, table_bytes)
        read = ReadWeights(files, tokenizer, features, sizing, flags.encoding)
        return Built(pipeline | "Read weights" >> read)

    settings = {"algorithm": "imported", **asdict(features)}
    inputs, reads = [asdict(file) for file in files], [file.path for file in files]
    return ModelSource(tokenizer, settings, table_bytes, inputs, reads, build)
