"""Bringing the shards' passes together: each weight is averaged by its squared gradients."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from transforms.blocks.arrays import Int32s, Int64s, Numbers, Out
from transforms.blocks.kernels import kernel


class Update(NamedTuple):
    """The weights that a pass changed, by their ascending places in the answer that it got."""

    places: Int32s
    weights: Numbers
    squares: Numbers


def changes(weights: Numbers, squares: Numbers) -> Update:
    size = np.count_nonzero(squares) + 1
    update = Update(np.empty(size, np.int32), *np.empty((2, size), np.float32))
    _list_changes(weights, squares, *update)
    return Update(*(array[:-1] for array in update))


def averaged(
    weights: Numbers, offsets: Int64s, updates: Iterable[tuple[Int32s, Update]]
) -> Numbers:
    """A partition's new weights. Each update comes with the rows that its shard asked for."""
    sums = np.zeros((len(weights), 2), np.float32)
    for rows, update in updates:
        _add_update(offsets, rows, *update, weights, sums)
    new = np.empty_like(weights)
    _move(weights, sums, new)
    return new


@kernel
def _list_changes(
    weights: Numbers,
    squares: Numbers,
    places: Out[Int32s],
    changed: Out[Numbers],
    changed_squares: Out[Numbers],
) -> None:
    filled = np.uint64(0)
    for cell in range(len(weights)):
        places[filled], changed[filled], changed_squares[filled] = (
            cell,
            weights[cell],
            squares[cell],
        )
        filled += np.uint64(squares[cell] != 0)


@kernel
def _add_update(
    offsets: Int64s,
    rows: Int32s,
    places: Int32s,
    changed: Numbers,
    squares: Numbers,
    weights: Numbers,
    sums: Out[Numbers],
) -> None:
    next_row = answered = shift = 0
    for index in range(len(places)):
        while places[index] >= answered:
            row = rows[next_row]
            shift = offsets[row] - answered
            answered += offsets[row + 1] - offsets[row]
            next_row += 1
        cell = np.uint64(places[index] + shift)
        sums[cell, 0] += squares[index] * (changed[index] - weights[cell])
        sums[cell, 1] += squares[index]


@kernel
def _move(weights: Numbers, sums: Numbers, new: Out[Numbers]) -> None:
    for cell in range(len(weights)):
        new[cell] = weights[cell] + (sums[cell, 0] / sums[cell, 1] if sums[cell, 1] else 0)
