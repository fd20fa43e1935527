"""Scores as the table that users get."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from transforms.blocks.documents import LABELS_TYPE
from transforms.blocks.errors import InputError
from transforms.blocks.strings import Strings
from transforms.classification.rows import Candidate, Prediction
from transforms.classification.scoring import Scores
from transforms.io.elements import rows_of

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


def prediction_schema(top_k: int, kept: Sequence[str] = ()) -> pa.Schema:
    """The columns of predictions, followed by those kept from the input."""
    columns = _COLUMNS | ({"top": pa.list_(_CANDIDATE)} if top_k else {})
    for name in kept:
        if name.lower() in columns:
            raise InputError(f"Cannot keep the column {name!r}: predictions have one of that name.")
    return pa.schema(columns | dict.fromkeys(kept, pa.string()))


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
    return pa.table([*columns, *given.values()], schema=prediction_schema(top_k, list(given)))


def _top(scores: Scores, labels: Strings, top_k: int) -> pa.Array:
    ranked = np.argsort(-scores.by_label, axis=1, kind="stable")[:, :top_k]
    behind = np.take_along_axis(scores.by_label, ranked, axis=1) - scores.score[:, None]
    probabilities = np.exp(behind) * scores.probability[:, None]
    candidates = pa.StructArray.from_arrays(
        [labels.take(ranked.ravel()).to_arrow(), probabilities.ravel()], fields=list(_CANDIDATE)
    )
    offsets = np.arange(len(ranked) + 1, dtype=np.int32) * ranked.shape[1]
    return pa.ListArray.from_arrays(offsets, candidates)


def prediction_rows(table: pa.Table) -> Iterator[Prediction]:
    if "top" not in table.column_names:
        return rows_of(table.append_column("top", pa.nulls(len(table))), Prediction)
    return (
        row._replace(top=[Candidate(**c) for c in row.top]) for row in rows_of(table, Prediction)
    )
