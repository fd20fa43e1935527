"""Bringing the shards' passes together.

A weight's changes are averaged in proportion to their squared gradients, and the average is
multiplied by the square root of the share of the shards that had a say in it. Without that, a term
that one shard met once would move as far as a term that all of them agree on, and accuracy would
fall as shards are added. The factor is at most 1, so no weight moves further than a shard took it.
"""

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
    weights: Numbers, offsets: Int64s, updates: Iterable[tuple[Int32s, Update]], shards: int
) -> Numbers:
    """A partition's new weights. Each update comes with the rows that its shard asked for."""
    sums = np.zeros((len(weights), 3), np.float32)
    for rows, update in updates:
        _add_update(offsets, rows, *update, weights, sums)
    new = np.empty_like(weights)
    _move(weights, sums, shards, new)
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
        sums[cell, 2] += np.sqrt(squares[index])


@kernel
def _move(weights: Numbers, sums: Numbers, shards: int, new: Out[Numbers]) -> None:
    for cell in range(len(weights)):
        weighted, squares, roots = sums[cell, 0], sums[cell, 1], sums[cell, 2]
        # roots ** 2 / squares is k where k shards had equal gradients and the others none.
        change = weighted / squares * roots / np.sqrt(squares * np.float32(shards))
        new[cell] = weights[cell] + (change if squares else np.float32(0))
