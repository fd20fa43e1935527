"""Scores as the table that users get."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from transforms.blocks.documents import LABELS_TYPE
from transforms.blocks.strings import Strings
from transforms.classification.rows import Candidate, Prediction
from transforms.classification.scoring import Scores

_CANDIDATE = pa.struct([("label", pa.string()), ("probability", pa.float64())])
_COLUMNS = {
    "id": pa.string(),
    "labels": LABELS_TYPE,
    "predicted": pa.string(),
    "score": pa.float64(),
    "probability": pa.float64(),
    "margin": pa.float64(),
    "known_terms": pa.int64(),
}
RESERVED_COLUMNS = (*_COLUMNS, "top")


def prediction_schema(top_k: int) -> pa.Schema:
    """The columns of predictions. Kept input columns follow them."""
    return pa.schema(_COLUMNS | ({"top": pa.list_(_CANDIDATE)} if top_k else {}))


def prediction_table(
    scores: Scores, labels: tuple[str, ...], fields: pa.Table, top_k: int
) -> pa.Table:
    rows, names = len(scores.winner), Strings.of(labels)
    given = dict(zip(fields.column_names, fields.columns, strict=True))
    no_labels = pa.ListArray.from_arrays(np.zeros(rows + 1, np.int32), pa.nulls(0, pa.string()))
    columns = [
        given.pop("id", pa.nulls(rows, pa.string())),
        given.pop("labels", no_labels),
        names.take(scores.winner).to_arrow(),
        scores.score,
        scores.probability,
        scores.score - scores.runner_up if len(labels) > 1 else pa.nulls(rows, pa.float64()),
        scores.known_terms,
        *([_top(scores, names, top_k)] if top_k else []),
    ]
    table = pa.Table.from_arrays(columns, schema=prediction_schema(top_k))
    for name, kept in given.items():
        table = table.append_column(name, kept)
    return table


def _top(scores: Scores, labels: Strings, top_k: int) -> pa.Array:
    ranked = np.argsort(-scores.by_label, axis=1, kind="stable")[:, :top_k]
    behind = np.take_along_axis(scores.by_label, ranked, axis=1) - scores.score[:, None]
    probabilities = np.exp(behind) * scores.probability[:, None]
    candidates = pa.StructArray.from_arrays(
        [labels.take(ranked.ravel()).to_arrow(), probabilities.ravel()], fields=list(_CANDIDATE)
    )
    offsets = np.arange(len(ranked) + 1, dtype=np.int32) * ranked.shape[1]
    return pa.ListArray.from_arrays(offsets, candidates)


def prediction_row(*values: object) -> Prediction:
    row = Prediction(*values)  # type: ignore[arg-type]
    return row._replace(top=[Candidate(**c) for c in row.top]) if row.top else row  # type: ignore[arg-type]


def report_lines(predictions: pa.Table) -> Iterator[pa.Buffer]:
    """`[a, b]⇥predicted⇥score` lines, as bytes."""
    import pyarrow.compute as pc  # Slow to import, and only this format needs it.

    labels = pc.binary_join(predictions["labels"], ", ")
    score = predictions["score"].cast(pa.string())
    parts = ("[", labels, "]\t", predictions["predicted"], "\t", score, "\n")
    yield pa.py_buffer(Strings.from_arrow(pc.binary_join_element_wise(*parts, "")).data)
