"""Build a model and save it: python -m beam_pipelines.train --help."""

from typing import Any

from beam_pipelines.command import Command, Job
from beam_pipelines.flags import Flag, Flags, Group
from beam_pipelines.input_flags import input_group
from beam_pipelines.model_flags import IMPORTED, LEARNING
from beam_pipelines.shared_flags import TUNING, output_group, token_group
from beam_pipelines.summary import Summary, counted
from transforms.blocks.errors import InputError

_DATA = Group(
    "What to learn from",
    (
        Flag("input", "Labelled documents: a file, folder or glob.", repeated=True, metavar="PATH"),
        Flag("counts", "Event counters or word statistics.", repeated=True, metavar="PATH"),
        Flag("weights", "A table of term, label and weight.", repeated=True, metavar="PATH"),
        Flag(
            "model",
            "A saved Naive Bayes model to add the new counts to. It is left as it is, and a file "
            "that it has already counted is refused.",
            metavar="DIR",
        ),
    ),
)


def plan(flags: Flags) -> Job:
    if not flags.given_among("input", "counts", "weights"):
        raise InputError("Give --input, --counts or --weights: what to learn from.")
    if flags.weights and (others := flags.given_among("input", "counts", "model")):
        raise InputError(f"Give either --weights or --{others[0]}, not both.")

    from beam_pipelines.model_sources import model_source
    from transforms.classification.storage import WriteModel

    source = model_source(flags, flags.input)

    def build(pipeline: Any, destination: Any, sizing: Any) -> None:
        model, rejected = source.build(pipeline, sizing)
        model | "Save" >> WriteModel(
            destination, settings=source.settings, inputs=source.counted(), rejected=rejected
        )

    settings = {**source.settings, **source.tokenizer.to_settings()}
    return Job(flags.output, source.input_bytes, build, settings, source.inputs, source.reads)


def summarize(manifest: dict[str, Any]) -> Summary:
    totals, lines = manifest["totals"], []
    nouns = {"training documents": "training document", "counter lines": "counter line"}
    read = [counted(totals[account], noun) for account, noun in nouns.items() if account in totals]
    if "shards of the saved model" in totals:
        read.append("a saved model")
    if skipped := totals.get("training unlabelled records"):
        lines.append(f"Skipped {counted(skipped, 'training record')} without a label.")
    terms, labels = manifest["rows"], len(manifest["model"]["labels"])
    lines.append(f"The model has {counted(terms, 'term')} and {counted(labels, 'label')}.")
    return Summary(" and ".join(read) or "a table of weights", lines)


COMMAND = Command(
    "train",
    "Build a model from labelled documents, counters or weights, and save it.",
    (
        "--input reviews.csv --output model",
        "--model model --input more_reviews.csv --output larger_model",
    ),
    (
        _DATA,
        output_group(formats=()),
        LEARNING,
        IMPORTED,
        input_group(labels=True, ids=True),
        token_group(),
        TUNING,
    ),
    plan,
    summarize,
)

if __name__ == "__main__":
    COMMAND.main()
