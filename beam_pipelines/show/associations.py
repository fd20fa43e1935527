"""The strongest pairs of a whole matrix, found a part at a time."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from beam_pipelines.show.measures import signed, stored_sign
from beam_pipelines.show.page import Links, Table
from beam_pipelines.show.rows import Best
from transforms.blocks.arrays import Floats, Int32s
from transforms.blocks.dictionary import Dictionary
from transforms.blocks.strings import Strings
from transforms.cooccurrence.results import matrix_tables
from transforms.io.results import Result

_PREFERRED = ("llr", "npmi", "ppmi", "pmi", "lift", "jaccard")
_DIRECTED = ("relative_frequency", "confidence")
# For a matrix with no measure of association: unlike a count or pmi alone, it favours neither
# common words nor one-offs.
_FROM_COUNTS = "count × pmi"
# A ratio is highest for pairs seen once. The first of these floors that fills the list applies.
_FLOORS = (5, 2, 0)
_ORDER: Any = [
    ("strength", "descending"),
    ("count", "descending"),
    ("term", "ascending"),
    ("neighbor", "ascending"),
]


class _Part(NamedTuple):
    cells: pa.Table
    terms: Int32s
    neighbors: Int32s
    counts: Floats


def strongest(result: Result, rank_by: str | None, count: int) -> tuple[Table, Links]:
    """Pairs of different terms, to list and to draw."""
    settings = result.manifest["settings"]
    is_whole = not settings.get("top_k") and not settings.get("min_pair_count")
    stored = [name for name in _PREFERRED if name in result.columns]
    measure = rank_by or [*stored, _FROM_COUNTS if is_whole else "count"][0]
    floors = _FLOORS if not rank_by and measure in _PREFERRED[1:] else (0,)
    mirrored = settings.get("direction", "both") == "both" and measure not in _DIRECTED

    names = Dictionary()
    signs_llr = measure == "llr" and is_whole and settings["context"] == "window"
    sums = _Sums(result, names) if measure == _FROM_COUNTS or signs_llr else None
    lists = {floor: Best(_ORDER, count * (1 + mirrored)) for floor in floors}
    for part in _parts(result, result.columns, names):
        strengths = _strengths(part, measure, sums)
        for floor, best in lists.items():
            eligible = np.flatnonzero((part.counts >= floor) & (part.terms != part.neighbors))
            best.add(_leaders(part, strengths, eligible, best.count, names.strings))

    floor = next((floor for floor in floors if len(lists[floor]) == lists[floor].count), 0)
    rows = lists[floor].rows([*result.columns, "strength"])
    rows = (_without_mirrors(rows) if mirrored else rows)[:count]
    links = [(row[0], row[1], row[-1]) for row in rows]
    note = f"Among pairs with a count of at least {floor}." if floor else ""
    columns = result.columns
    if measure == _FROM_COUNTS:
        columns = [*columns, measure]
        note = "This pmi is from the row and column totals of the counts."
    rows = [row[: len(columns)] for row in rows]
    table = Table(f"Strongest associations by {measure}", columns, rows, note, bar=measure)
    return table, Links("How they connect", links, "A thicker arc is a stronger pair.")


class _Sums:
    """The matrix's totals, by the numbers that `names` gives to terms."""

    def __init__(self, result: Result, names: Dictionary) -> None:
        self._rows = self._columns = np.zeros(0)
        for part in _parts(result, result.columns[:3], names):
            self._rows = _added(self._rows, part.terms, part.counts, len(names))
            self._columns = _added(self._columns, part.neighbors, part.counts, len(names))
        self._total = self._rows.sum()

    def lift(self, part: _Part) -> Floats:
        expected = self._rows.take(part.terms) * self._columns.take(part.neighbors)
        return part.counts * self._total / expected


def _added(sums: Floats, ids: Int32s, counts: Floats, size: int) -> Floats:
    added = np.bincount(ids, counts, size).astype(np.float64)
    added[: len(sums)] += sums
    return added


def _parts(result: Result, columns: list[str], names: Dictionary) -> Iterator[_Part]:
    for table in matrix_tables(result, columns):
        for batch in filter(len, table.to_batches()):
            terms, neighbors = (
                names.add(Strings.from_arrow(column.dictionary)).take(column.indices.to_numpy())
                for column in (batch["term"], batch["neighbor"])
            )
            counts = batch["count"].to_numpy().astype(np.float64)
            yield _Part(pa.table(batch), terms, neighbors, counts)


def _strengths(part: _Part, measure: str, sums: _Sums | None) -> Floats:
    if sums and measure == _FROM_COUNTS:
        return part.counts * np.log2(sums.lift(part))
    return signed(part.cells, measure, sums.lift(part) >= 1 if sums else stored_sign(part.cells))


def _leaders(
    part: _Part, strengths: Floats, eligible: np.ndarray, count: int, names: Strings
) -> pa.Table:
    """The `count` strongest of the eligible cells and their ties, with plain strings."""
    if len(eligible) > count:
        values = strengths.take(eligible)
        eligible = eligible[values >= np.partition(values, -count)[-count]]
    columns = {name: part.cells[name].take(eligible) for name in part.cells.column_names[2:]}
    for name, ids in (("term", part.terms), ("neighbor", part.neighbors)):
        columns[name] = names.take(ids.take(eligible)).to_arrow()
    return pa.table(columns | {"strength": strengths.take(eligible)})


def _without_mirrors(rows: list[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
    first_seen: dict[frozenset[str], tuple[Any, ...]] = {}
    for row in rows:
        first_seen.setdefault(frozenset(row[:2]), row)
    return list(first_seen.values())
