"""Weights laid out for scoring one block of documents."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from transforms.blocks.arrays import Floats, Int32s, Int64s, Numbers, Out
from transforms.blocks.kernels import kernel
from transforms.blocks.sparse import Sparse
from transforms.classification.linear import Weights

# Full rows are added several times faster than sparse ones, which is worth this much more memory.
_DENSE_CELLS_PER_CELL = 4


class Lookup(NamedTuple):
    """Term t's cells run from places[2t] (-1 if the model lacks it) to places[2t + 1].

    A term with a cell for every label has them in order, and needs no `columns`. `shared` and
    `scale` are by term, or empty.
    """

    places: Int32s
    columns: Int32s
    values: Floats
    shared: Floats
    scale: Floats

    @classmethod
    def of(cls, parts: Sequence[tuple[Numbers, Weights]], width: int, label_count: int) -> "Lookup":
        """Each part has the weights of some of the block's `width` terms, after their ids."""
        ids = np.concatenate([term_ids for term_ids, _ in parts])
        matrices = [weights.cells for _, weights in parts]
        places = np.full((width, 2), -1, np.int32)
        if width * label_count <= _DENSE_CELLS_PER_CELL * sum(len(m.values) for m in matrices):
            columns, values = np.zeros(0, np.int32), np.zeros(width * label_count)
            for (term_ids, _), cells in zip(parts, matrices, strict=True):
                firsts = term_ids.astype(np.int64) * label_count
                _spread(cells.offsets, cells.columns, cells.values, firsts, values)
            places[ids, 0], places[ids, 1] = ids * label_count, (ids + 1) * label_count
        else:
            cells = Sparse.concat(matrices)
            columns, values = cells.columns, cells.values.astype(np.float64, copy=False)
            places[ids, 0], places[ids, 1] = cells.offsets[:-1], cells.offsets[1:]

        def by_term(arrays: list[Floats]) -> Floats:
            given = np.concatenate(arrays)
            spread = np.zeros(width if len(given) else 0)
            spread[ids[: len(given)]] = given
            return spread

        shared, scale = [w.shared for _, w in parts], [w.scale for _, w in parts]
        return cls(places.ravel(), columns, values, by_term(shared), by_term(scale))


@kernel
def _spread(
    offsets: Int64s, columns: Int32s, values: Numbers, firsts: Int64s, dense: Out[Floats]
) -> None:
    for row in range(len(firsts)):
        for cell in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            dense[np.uint64(firsts[row] + columns[cell])] = values[cell]
