"""A saved model: its size and telling terms, one term's numbers, or one prediction explained."""

from collections.abc import Iterator
from typing import Any

from beam_pipelines.show.page import TELLING_NOTE, Page, Section, Table, TermLists, View
from beam_pipelines.show.rows import spellings
from beam_pipelines.summary import byte_size
from transforms.blocks.errors import InputError
from transforms.classification.storage_format import StoredModel, open_model
from transforms.io.results import Result


def describe(result: Result, view: View) -> Page:
    model = open_model(result.folder)
    if view.term is not None:
        return _term(model, view.term)
    # What follows runs kernels, and one term's numbers need not wait for Numba.
    from beam_pipelines.launch import compiling
    from beam_pipelines.show.explanation import explain

    with compiling.announced():
        if view.explain is not None:
            return explain(model, view.explain, view.rows)
        return _overview(model, view.rows)


def exported(result: Result, layout: str) -> Iterator[Any]:
    from transforms.classification.counters_format import counter_chunks

    return counter_chunks(open_model(result.folder), layout)


def _overview(model: StoredModel, count: int) -> Page:
    facts = {
        "Algorithm": str(model.result.manifest["settings"].get("algorithm", "linear")),
        "Labels": f"{len(model.labels):,}",
        "Terms": f"{model.terms:,}",
        "Size": byte_size(sum(file["bytes"] for file in model.result.manifest["files"])),
    }
    sections: list[Section] = [TermLists("Top terms", _telling(model, count), TELLING_NOTE)]
    if model.holds_counts and (total := sum(model.facts["documents"])):
        documents = zip(model.labels, model.facts["documents"], strict=True)
        rows = [(label, number, number / total) for label, number in documents]
        columns = ("label", "documents", "share")
        sections.insert(0, Table("Training documents", columns, rows, shares=("share",)))
    return Page("Model", facts, sections)


def _telling(model: StoredModel, count: int) -> dict[str, list[tuple[str, float]]]:
    from transforms.classification import storage_shards
    from transforms.classification.telling_terms import merge_telling_terms, telling_terms

    head = storage_shards.head_of(model)
    shards = (storage_shards.weights_in(model, f.row_groups()) for f in model.files.values())
    return merge_telling_terms((telling_terms(shard, head, count) for shard in shards), count)


def _term(model: StoredModel, typed: str) -> Page:
    found = {row["term"]: row for row in model.look_up(spellings(typed))}
    row = next((found[term] for term in spellings(typed) if term in found), None)
    if row is None:
        raise InputError(f"The model {model.result.folder} has no term {typed!r}.")
    if model.holds_counts:
        total = sum(row["counts"])
        counts = zip(row["labels"], row["counts"], strict=True)
        rows = [(label, count, count / total) for label, count in counts]
        facts = {"Documents" if model.naive_bayes.counts_documents else "Count": f"{total:,}"}
        columns: tuple[str, ...] = ("label", "count", "share")
    else:
        cells = dict(zip(row["labels"], row["weights"], strict=True))
        bases = zip(model.labels, model.facts["base"], strict=True)
        rows = [(label, base + row["shared"] + cells.get(label, 0)) for label, base in bases]
        facts = {"Feature scale": f"{row['scale']:.4f}"}
        columns = ("label", "weight")
    rows.sort(key=lambda cell: (-cell[1], cell[0]))
    table = Table("By label", columns, rows, shares=("share",), bar=columns[1])
    return Page(f"Term: {row['term']}", facts, [table])
