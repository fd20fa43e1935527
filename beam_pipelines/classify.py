"""Label documents: python -m beam_pipelines.classify --help."""

import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from beam_pipelines.command import Command, Job
from beam_pipelines.flags import Flag, Flags, Group
from beam_pipelines.input_flags import input_group, read_options
from beam_pipelines.model_flags import IMPORTED, LEARNING
from beam_pipelines.shared_flags import TUNING, output_group, token_group
from beam_pipelines.summary import Summary, counted
from transforms.blocks.errors import InputError
from transforms.classification.settings import STRATEGIES

_SAMPLE = Path(__file__).with_name("sample")
_MODEL_FLAGS = ("train", "model", "counts", "weights")

_DATA = Group(
    "Documents, and one source of a model (with neither, a bundled sample)",
    (
        Flag("input", "Documents to label: a file, folder or glob.", repeated=True, metavar="PATH"),
        Flag("train", "Labelled documents to train on.", repeated=True, metavar="PATH"),
        Flag("model", "A model saved by the train command.", metavar="DIR"),
        Flag("counts", "Event counters or word statistics.", repeated=True, metavar="PATH"),
        Flag("weights", "A table of term, label and weight.", repeated=True, metavar="PATH"),
    ),
)
_SCORING = Group(
    "Scoring",
    (
        Flag("top_k", "Also list the N most probable labels.", int, 0, minimum=0),
        Flag(
            "strategy",
            "Whether weights travel to the documents, or each part of the model scores its share. "
            "The predictions are the same.",
            default=STRATEGIES[0],
            choices=STRATEGIES,
        ),
    ),
)


def plan(flags: Flags) -> Job:
    flags = _with_sample(flags)
    _check_data_flags(flags)

    from beam_pipelines.documents import read_documents
    from beam_pipelines.model_sources import model_source
    from transforms.classification.classify import AddIds, ClassifyBlocks
    from transforms.classification.predictions import prediction_schema
    from transforms.classification.top_terms import TopTerms
    from transforms.classification.writing import WritePredictions
    from transforms.io import reading
    from transforms.io.writing import Commit

    purpose, files = reading.Purpose.CLASSIFYING, reading.find_files(flags.input)
    source, format_ = model_source(flags, flags.train), flags.output_format
    schema = prediction_schema(flags.top_k, read_options(flags, purpose).kept)
    settings = {**source.settings, **source.tokenizer.to_settings(), "top_k": flags.top_k}

    def build(pipeline: Any, destination: Any, sizing: Any) -> None:
        model, rejected = source.build(pipeline, sizing)
        model = model.linear(sizing.scratch)
        top_terms = pipeline | "Top terms" >> TopTerms(model)
        documents, long_records = read_documents(
            pipeline, "Read documents", files, purpose, flags, source.tokenizer, sizing
        )
        add_ids = AddIds(reading.with_ids, documents.numbering)
        classify = ClassifyBlocks(model, sizing, flags.top_k, flags.strategy, long_records, add_ids)
        tables, entries = documents.blocks | "Classify" >> classify
        written = tables | "Write" >> WritePredictions(destination, schema, format_)
        rejected += (documents.rejected,) if documents.rejected else ()
        if len(rejected) > 1:
            rejected = (rejected | "Limit" >> reading.LimitRejected(flags.max_bad_records),)
        entries += documents.entries + written.entries
        written.parts | "Commit" >> Commit(
            destination,
            "predictions",
            settings,
            schema,
            format_,
            entries,
            rejected,
            (written.metrics, top_terms),
        )

    return Job(
        flags.output,
        source.input_bytes + reading.estimated_text_bytes(files),
        build,
        settings,
        inputs=[source.inputs, [asdict(file) for file in files]],
        reads=[*source.reads, *(file.path for file in files)],
    )


def _with_sample(flags: Flags) -> Flags:
    if flags.given_among("input", *_MODEL_FLAGS) or flags.on_dataflow:
        return flags
    return flags.updated(
        train=(str(_SAMPLE / "train.tsv"),),
        input=(str(_SAMPLE / "test.tsv"),),
        output=flags.output or tempfile.mkdtemp(prefix="sample-predictions-"),
    )


def _check_data_flags(flags: Flags) -> None:
    if not flags.input:
        raise InputError("--input is required: the documents to label.")
    if len(given := flags.given_among(*_MODEL_FLAGS)) != 1:
        these = f", not --{' and --'.join(given)}" if given else ""
        raise InputError(f"Give one of --train, --model, --counts and --weights{these}.")
    if not flags.output:
        raise InputError("--output is required: the folder for the predictions.")
    if flags.output_format == "report" and (extra := flags.given_among("top_k", "keep_columns")):
        raise InputError(f"--output_format report has no place for --{extra[0]}.")


def summarize(manifest: dict[str, Any]) -> Summary:
    totals, lines = manifest["totals"], []
    read = f"{counted(manifest['rows'], 'document')} to label"
    if "training documents" in totals:
        read = f"{counted(totals['training documents'], 'training document')} and {read}"
    if skipped := totals.get("training unlabelled records"):
        lines.append(f"Skipped {counted(skipped, 'training record')} without a label.")
    if metrics := manifest.get("metrics"):
        share = f"{metrics['correct']}/{metrics['labelled']}={metrics['accuracy']:.1%}"
        lines += [f"Percent correct: {share}", f"Macro F1: {metrics['macro_f1']:.3f}"]
    elif manifest["rows"]:
        lines.append("No accuracy: the documents have no labels, or none under --label_column.")
    return Summary(read, lines)


COMMAND = Command(
    "classify",
    "Label documents with a linear classifier, trained now or saved earlier.",
    (
        "--train reviews.csv --input new_reviews.csv --output predictions",
        "--model model --input 'mail/*.jsonl.gz' --output predictions --top_k 3",
    ),
    (
        _DATA,
        output_group(("parquet", "jsonl", "tsv", "report"), required=False),
        LEARNING,
        IMPORTED,
        _SCORING,
        input_group(labels=True, ids=True, keep=True),
        token_group(),
        TUNING,
    ),
    plan,
    summarize,
)

if __name__ == "__main__":
    COMMAND.main()
