"""Predictions: how good they are, and where they go wrong."""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from beam_pipelines.show.page import TELLING_NOTE, HeatMap, Page, Section, Table, TermLists, View
from beam_pipelines.show.rows import best_of, pieces
from transforms.io.manifest import TABLE_FORMATS
from transforms.io.results import Result

_LABELS_IN_HEAT_MAP = 300
_NOT_SHOWN = ("score", "known_terms", "top")


def describe(result: Result, view: View) -> Page:
    metrics = result.manifest.get("metrics") or {}
    facts = {"Documents": f"{result.manifest['rows']:,}"}
    sections: list[Section] = []
    terms = {label: t[: view.rows] for label, t in result.manifest.get("top_terms", {}).items()}
    top_terms = [TermLists("Top terms", terms, TELLING_NOTE)] if view.full else []
    has_rows = result.format in TABLE_FORMATS
    if metrics.get("labelled"):
        facts |= {
            "Correct": f"{metrics['correct']:,} of {metrics['labelled']:,} labelled",
            "Accuracy": f"{metrics['accuracy']:.1%}",
            "Macro F1": f"{metrics['macro_f1']:.1%}",
        }
        *overall, confusions = _quality(metrics, view)
        sections += [*overall, *top_terms, confusions]
        if view.full and has_rows:
            sections.append(_mistakes(result, view.rows))
    elif has_rows:
        sections += [_predicted_labels(result), *top_terms]
    return Page("Predictions", facts, sections)


def _quality(metrics: dict[str, Any], view: View) -> list[Section]:
    per_label = metrics["per_label"]
    counts = {
        (true, predicted): count
        for true, row in metrics["confusion"].items()
        for predicted, count in row.items()
    }
    rates = ("precision", "recall", "f1")
    rows = [(label, *map(row.get, (*rates, "support"))) for label, row in per_label.items()]
    confusions = sorted(
        (
            (true, predicted, count, count / per_label[true]["support"])
            for (true, predicted), count in counts.items()
            if true != predicted
        ),
        key=lambda row: (-row[2], row[:2]),
    )
    columns = ("true", "predicted", "documents", "of true")
    return [
        _heat_map(per_label, counts),
        Table("Per label", ("label", *rates, "support"), rows, shares=rates),
        Table("Commonest confusions", columns, confusions[: view.rows], shares=columns[3:]),
    ]


def _heat_map(per_label: dict[str, Any], counts: dict[tuple[str, str], int]) -> HeatMap:
    by_support = sorted(per_label, key=lambda label: -per_label[label]["support"])
    labels = sorted(by_support[:_LABELS_IN_HEAT_MAP])
    note = "Blue is right, orange wrong; darker is more of the row. Point at a cell for numbers."
    if len(labels) < len(per_label):
        note += f" These are the {len(labels)} commonest of {len(per_label):,} labels."
    return HeatMap("Confusion", labels, counts, note)


def _mistakes(result: Result, count: int) -> Table:
    columns = [name for name in result.columns if name not in _NOT_SHOWN]
    # Naive Bayes gives many documents a probability of 1; the margin still tells them apart.
    order: Any = [("margin", "descending"), ("id", "ascending")]
    rows = best_of(map(_wrong, pieces(result, columns)), order, count).rows(columns)
    note = "Columns that classify carried along with --keep_columns appear here too."
    return Table("Most confident mistakes", columns, rows, note, ("probability",), bar="margin")


def _wrong(predictions: pa.Table) -> pa.Table:
    labels = predictions["labels"].cast(pa.list_(pa.string())).combine_chunks()
    owners = pc.list_parent_indices(labels)
    is_wrong = np.zeros(len(predictions), bool)
    is_wrong[owners.to_numpy()] = True
    hits = pc.equal(labels.flatten(), predictions["predicted"].cast(pa.string()).take(owners))
    is_wrong[owners.filter(hits).to_numpy()] = False
    wrong = predictions.filter(is_wrong)
    # A model with one label has no runner-up, and so no margin.
    margin = wrong["margin"].cast(pa.float64()).fill_null(0)
    return wrong.set_column(wrong.column_names.index("margin"), "margin", margin)


def _predicted_labels(result: Result) -> Table:
    counts = Counter[str]()
    for piece in pieces(result, ["predicted"]):
        for entry in piece["predicted"].value_counts().to_pylist():
            counts[entry["values"]] += entry["counts"]
    total = counts.total()
    rows = [
        (label, n, n / total) for label, n in sorted(counts.items(), key=lambda c: (-c[1], c[0]))
    ]
    note = "The documents had no true labels, so there is no accuracy."
    return Table("Predicted labels", ("label", "documents", "share"), rows, note, ("share",))
