"""The compiled loops behind `counting`, which describes their arrays."""

from typing import Any

import numpy as np

from transforms.blocks.arrays import Int32s, Int64s, Numbers, Out
from transforms.blocks.intrinsics import prefetch
from transforms.blocks.kernels import inlined, kernel

EDGE, GAP, FIRST_TERM = range(3)
"""The tokens of a tape: the edge of a context, a pruned token, and then the term ids."""
PREFETCH_DISTANCE = 24
"""`count_rows` reads this many positions past the last."""


@kernel
def lay_out(
    ids: Int32s,
    offsets: Int64s,
    new_ids: Int32s,
    drop: bool,
    at: int,
    tape: Out[Int32s],
    frequencies: Out[Int64s],
) -> int:
    for context in range(len(offsets) - 1):
        for index in range(np.uint64(offsets[context]), np.uint64(offsets[context + 1])):
            token = np.uint32(new_ids[np.uint32(ids[index])])
            tape[np.uint64(at)] = token
            frequencies[token] += 1
            at += not (drop and token == GAP)
        tape[at] = EDGE
        at += 1
    return at


@kernel
def place(
    tape: Int32s, start: int, stop: int, cursors: Out[Numbers], positions: Out[Int32s]
) -> None:
    for at in range(np.uint64(start), np.uint64(stop)):
        token = np.uint32(tape[at])
        if token >= FIRST_TERM:
            positions[cursors[token]] = at
            cursors[token] += 1


@inlined
def _add(token: Any, amount: Any, sweeps: bool, sums: Numbers, words: Numbers, filled: int) -> int:
    """Adds to a token's sum, and lists the token in `words` unless a sweep will."""
    if sweeps:
        sums[np.uint64(token)] += amount
        return filled
    # Listed always and kept only when new: a branch here would be a coin toss.
    words[np.uint64(filled)] = token
    before = sums[np.uint64(token)]
    sums[np.uint64(token)] = before + amount
    return filled + (before == 0)


@inlined
def _sweep(sums: Numbers, words: Numbers, filled: int) -> int:
    """Lists the tokens that have a sum: cheaper, in a row with more additions than columns."""
    for token in range(np.uint64(FIRST_TERM), np.uint64(len(sums))):
        words[np.uint64(filled)] = token
        filled += sums[token] != 0
    return filled


@inlined
def _encode_row(
    row: int,
    filled: int,
    bits: int,
    sums: Numbers,
    offsets: Int64s,
    words: Numbers,
    large_offsets: Int64s,
    large: Numbers,
    row_sums: Numbers,
) -> None:
    """Turns the tokens listed in `words` into cells, and leaves their sums at zero."""
    escaped, total = large_offsets[row], sums[EDGE]
    for cell in range(np.uint64(offsets[row]), np.uint64(filled)):
        token = words[cell]
        count = sums[token]
        sums[token] = 0
        total += count
        small = np.int64(count) & (1 << bits) - 1
        if small != count:
            large[escaped] = count
            escaped += 1
            small = np.int64(0)
        words[cell] = (np.int64(token) - FIRST_TERM) << bits | small
    offsets[row + 1], large_offsets[row + 1], row_sums[row] = filled, escaped, total


@kernel
def count_rows(
    tape: Int32s,
    term_offsets: Int64s,
    positions: Int32s,
    left: int,
    right: int,
    weights: Numbers,
    bits: int,
    sums: Out[Numbers],
    offsets: Out[Int64s],
    words: Out[Numbers],
    large_offsets: Out[Int64s],
    large: Out[Numbers],
    row_sums: Out[Numbers],
) -> int:
    """Counts rows for as long as a full one would fit, and returns how many it did."""
    filled, typical = 0, min(left + right, 32)
    for row in range(len(term_offsets) - 1):
        if filled + len(sums) - FIRST_TERM >= len(words):
            return row
        sweeps = (term_offsets[row + 1] - term_offsets[row]) * typical > len(sums)
        sums[GAP] = 1  # Never new, so never listed.
        for index in range(term_offsets[row], term_offsets[row + 1]):
            soon = np.int64(positions[np.uint64(index + PREFETCH_DISTANCE)])
            prefetch(tape, soon - min(left, 8))
            prefetch(tape, soon + min(right, 7))
            at = np.int64(positions[np.uint64(index)])
            for step in range(right):
                token = np.uint32(tape[np.uint64(at + 1 + step)])
                if token == EDGE:
                    break
                amount = weights[step] if len(weights) else 1
                filled = _add(token, amount, sweeps, sums, words, filled)
            for step in range(left):
                token = np.uint32(tape[np.uint64(at - 1 - step)])
                if token == EDGE:
                    break
                amount = weights[step] if len(weights) else 1
                filled = _add(token, amount, sweeps, sums, words, filled)
        if sweeps:
            filled = _sweep(sums, words, filled)
        _encode_row(row, filled, bits, sums, offsets, words, large_offsets, large, row_sums)
    return len(term_offsets) - 1


@kernel
def add_rows(
    source_offsets: Int64s,
    source_words: Numbers,
    source_large_offsets: Int64s,
    source_large: Numbers,
    members: Int32s,
    groups: Int64s,
    bits: int,
    sums: Out[Numbers],
    offsets: Out[Int64s],
    words: Out[Numbers],
    large_offsets: Out[Int64s],
    large: Out[Numbers],
    row_sums: Out[Numbers],
) -> None:
    filled = 0
    for row in range(len(groups) - 1):
        parts, cells = members[groups[row] : groups[row + 1]], 0
        for member in parts:
            cells += source_offsets[member + 1] - source_offsets[member]
        sweeps = cells > len(sums)
        for member in parts:
            escaped = source_large_offsets[member]
            first, stop = np.uint64(source_offsets[member]), np.uint64(source_offsets[member + 1])
            for cell in range(first, stop):
                word = np.int64(source_words[cell])
                count = word & (1 << bits) - 1
                if count == 0:
                    count = source_large[escaped]
                    escaped += 1
                filled = _add((word >> bits) + FIRST_TERM, count, sweeps, sums, words, filled)
        if sweeps:
            filled = _sweep(sums, words, filled)
        _encode_row(row, filled, bits, sums, offsets, words, large_offsets, large, row_sums)


@kernel
def decode(
    words: Numbers, large: Numbers, bits: int, columns: Out[Int32s], counts: Out[Numbers]
) -> None:
    escaped = 0
    for cell in range(len(words)):
        word = np.int64(words[cell])
        columns[cell] = word >> bits
        counts[cell] = word & (1 << bits) - 1
        if counts[cell] == 0:
            counts[cell] = large[escaped]
            escaped += 1
