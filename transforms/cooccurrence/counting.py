"""The one counting loop, and the compact rows that it gives.

Positions are sorted by term. The neighbours of all of a term's positions are then added into one
dense accumulator, whose busy end stays in the cache.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from transforms.blocks.arrays import Int32s, Int64s, Numbers, Out, join_offsets, offsets_from
from transforms.blocks.intrinsics import prefetch
from transforms.blocks.kernels import inlined, kernel
from transforms.blocks.ragged import group_order
from transforms.blocks.sparse import Sparse
from transforms.cooccurrence.settings import Settings

# In a `Tape`, these stand for the edge of a context and for a pruned token; term ids follow.
_EDGE, _GAP, _FIRST_TERM = range(3)
_WORDS_AT_ONCE = 1 << 22
_PREFETCH_DISTANCE = 24


@dataclass(frozen=True, eq=False)
class Stripes:
    """Rows of counts at four bytes a cell: the column, then as many bits of count as are left.

    Where those bits are 0, the count is the next one in `large`.

    Attributes:
      rows: The number of each row. None is empty.
      width: The number of columns.
    """

    rows: Int32s
    width: int
    offsets: Int64s
    words: Numbers
    large_offsets: Int64s
    large: Numbers

    def __len__(self) -> int:
        return len(self.rows)

    @classmethod
    def of(cls, rows: Int32s, width: int, cells: Sparse) -> "Stripes":
        """The reverse of `decoded`."""
        bits, values = _count_bits(width), cells.values
        is_large = (values >= 1 << bits) | (values % 1 != 0)
        words = cells.columns.astype(np.uint32) << bits
        words |= np.where(is_large, 0, values).astype(np.uint32)
        large_offsets = np.searchsorted(np.flatnonzero(is_large), cells.offsets)
        return _without_empty_rows(
            rows, width, cells.offsets, words, large_offsets, values[is_large]
        )

    @classmethod
    def sum(cls, parts: Sequence["Stripes"]) -> "Stripes":
        """Adds up the rows that have the same number; the result's are in ascending order."""
        width, rows = parts[0].width, np.concatenate([part.rows for part in parts])
        first, count = int(rows.min()), int(np.ptp(rows)) + 1
        words = np.concatenate([part.words for part in parts])
        large = np.concatenate([part.large for part in parts])
        offsets = join_offsets([part.offsets for part in parts])
        large_offsets = join_offsets([part.large_offsets for part in parts])
        largest = int(large.max(initial=1 << _count_bits(width))) * len(parts)
        summed = _Buffers(width, count, len(words), large.dtype, largest)
        source = (offsets, words, large_offsets, large, *group_order(rows - first, count))
        _add_rows(*source, *summed.arguments)
        return summed.stripes(np.arange(first, first + count, dtype=np.int32), copy=False)

    def slice(self, first: int, stop: int) -> "Stripes":
        offsets, large = self.offsets[first : stop + 1], self.large_offsets[first : stop + 1]
        return Stripes(
            self.rows[first:stop],
            self.width,
            offsets - offsets[0],
            self.words[offsets[0] : offsets[-1]],
            large - large[0],
            self.large[large[0] : large[-1]],
        )

    def decoded(self) -> Sparse:
        columns = np.empty(len(self.words), np.int32)
        counts = np.empty(len(self.words), self.large.dtype)
        _decode(self.words, self.large, _count_bits(self.width), columns, counts)
        return Sparse(self.offsets, columns, counts)


class Tape:
    """Contexts laid end to end, as ids below `width`: `add` them all, `sort`, then `count`."""

    def __init__(self, settings: Settings, width: int, capacity: int) -> None:
        """`capacity` is at least the number of tokens, halo tokens and contexts."""
        self._settings, self._width = settings, width
        self.dtype = np.dtype(np.float64 if settings.weighted else np.int64)
        self._tape = np.empty(capacity + 2, np.int32)
        self._tape[0] = _EDGE
        self._length = 1
        self._frequencies = np.zeros(width + _FIRST_TERM, np.int64)
        self._own: list[tuple[int, int]] = []

    def add(
        self, ids: Int32s, offsets: Int64s, new_ids: Int32s, halo: Sequence[Int32s] | None = None
    ) -> None:
        """Adds contexts, in which id i stands for `new_ids[i]`, or for a pruned term if that is -1.

        `halo` is the new ids before and after a lone context. They are neighbours only.
        """
        before, after = halo or (ids[:0], ids[:0])
        needed = self._length + len(before) + len(ids) + len(after) + len(offsets) - 1
        if needed > min(len(self._tape), 2**31 - 1):
            raise ValueError(f"{needed:,} tokens are too many for one block.")
        start = self._write(self._length, before)
        drop = self._settings.pruned_words == "drop" or not self._settings.in_windows
        source = (ids, offsets, new_ids + np.int32(_FIRST_TERM), drop, start)
        self._length = _lay_out(*source, self._tape, self._frequencies)
        self._own.append((start, self._length))
        if len(after):
            self._length = self._write(self._length - 1, after) + 1
            self._own[-1] = (start, self._length - len(after) - 1)
            self._tape[self._length - 1] = _EDGE

    def sort(self, order: Int32s) -> None:
        """Makes term `order[r]` row r. Positions are laid out in the order they will be read in."""
        self._offsets = offsets_from(self._frequencies[_FIRST_TERM:].take(order))
        self._positions = np.zeros(self._offsets[-1] + _PREFETCH_DISTANCE, np.int32)
        cursors = np.zeros(self._width + _FIRST_TERM, np.uint32)
        cursors[_FIRST_TERM:][order] = self._offsets[:-1]
        for start, stop in self._own:
            _place(self._tape, start, stop, cursors, self._positions)

    def count(self, cuts: Sequence[int]) -> Iterator[tuple[int, Stripes, Numbers]]:
        """(band, some of its stripes, their sums); band i has the rows from `cuts[i]`."""
        left, right, weights = self._reach_and_weights()
        words = min(_WORDS_AT_ONCE, self._width**2) + self._width + 1
        largest = (left + right if self._settings.in_windows else 1) * self._length
        rows = max(np.diff(cuts), default=0)
        buffers = _Buffers(self._width, rows, words, self.dtype, largest)
        for band, (first, stop) in enumerate(itertools.pairwise(cuts)):
            while first < stop:
                source = (self._tape, self._offsets[first : stop + 1], self._positions)
                done = _count_rows(*source, left, right, weights, *buffers.arguments)
                stripes = buffers.stripes(np.arange(first, first + done, dtype=np.int32), copy=True)
                if len(stripes):
                    yield band, stripes, buffers.row_sums.take(stripes.rows - first)
                first += done

    def _write(self, at: int, ids: Int32s) -> int:
        self._tape[at : at + len(ids)] = ids + _FIRST_TERM
        return at + len(ids)

    def _reach_and_weights(self) -> tuple[int, int, Numbers]:
        settings = self._settings
        reach = min(settings.window, self._length) if settings.in_windows else self._length
        weights = settings.unit / np.arange(1, reach + 1) if settings.weighted else ()
        left, right = settings.direction != "right", settings.direction != "left"
        return reach * left, reach * right, np.asarray(weights, self.dtype)


class _Buffers:
    """Where a kernel adds up one row at a time, and encodes it."""

    def __init__(self, width: int, rows: int, words: int, dtype: np.dtype, largest: int) -> None:
        """No count will exceed `largest`; narrow sums take half the cache."""
        self._width = width
        self._offsets, self._large_offsets = np.zeros((2, rows + 1), np.int64)
        # A kernel lists a column before it knows whether it is new, hence one word more.
        self._words, self._large = np.empty(words + 1, np.uint32), np.empty(words + 1, dtype)
        self.row_sums = np.empty(rows, dtype)
        narrow = dtype == np.int64 and largest < 2**31
        sums = np.zeros(width + _FIRST_TERM, np.int32 if narrow else dtype)
        encoded = (self._offsets, self._words, self._large_offsets, self._large)
        self.arguments = (_count_bits(width), sums, *encoded, self.row_sums)

    def stripes(self, rows: Int32s, copy: bool) -> Stripes:
        offsets, large_offsets = (o[: len(rows) + 1] for o in (self._offsets, self._large_offsets))
        words = np.array(self._words[: offsets[-1]], copy=copy)
        large = self._large[: large_offsets[-1]].copy()
        return _without_empty_rows(rows, self._width, offsets, words, large_offsets, large)


def _without_empty_rows(
    rows: Int32s, width: int, offsets: Int64s, words: Numbers, large_offsets: Int64s, large: Numbers
) -> Stripes:
    filled = np.flatnonzero(np.diff(offsets))
    edges = np.append(filled, len(rows))
    return Stripes(rows[filled], width, offsets[edges], words, large_offsets[edges], large)


def _count_bits(width: int) -> int:
    return 32 - max(1, (width - 1).bit_length())


@kernel
def _lay_out(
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
            at += not (drop and token == _GAP)
        tape[at] = _EDGE
        at += 1
    return at


@kernel
def _place(
    tape: Int32s, start: int, stop: int, cursors: Out[Numbers], positions: Out[Int32s]
) -> None:
    for at in range(np.uint64(start), np.uint64(stop)):
        token = np.uint32(tape[at])
        if token >= _FIRST_TERM:
            positions[cursors[token]] = at
            cursors[token] += 1


@inlined
def _add(
    token: int, amount: float, sweeps: bool, sums: Numbers, words: Numbers, filled: int
) -> int:
    """Adds to a token's sum, and lists the token in `words` unless a sweep will."""
    if sweeps:
        sums[np.uint64(token)] += amount
        return filled
    # Listed always and kept only when new: a branch here would be a coin toss.
    words[np.uint64(filled)] = token
    before = sums[np.uint64(token)]
    sums[np.uint64(token)] = before + amount
    return filled + (before == 0)  # type: ignore[return-value]


@inlined
def _sweep(sums: Numbers, words: Numbers, filled: int) -> int:
    """Lists the tokens that have a sum: cheaper, in a row with more additions than columns."""
    for token in range(np.uint64(_FIRST_TERM), np.uint64(len(sums))):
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
    escaped, total = large_offsets[row], sums[_EDGE]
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
        words[cell] = (np.int64(token) - _FIRST_TERM) << bits | small
    offsets[row + 1], large_offsets[row + 1], row_sums[row] = filled, escaped, total


@kernel
def _count_rows(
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
        if filled + len(sums) - _FIRST_TERM >= len(words):
            return row
        sweeps = (term_offsets[row + 1] - term_offsets[row]) * typical > len(sums)
        sums[_GAP] = 1  # Never new, so never listed.
        for index in range(term_offsets[row], term_offsets[row + 1]):
            soon = np.int64(positions[np.uint64(index + _PREFETCH_DISTANCE)])
            prefetch(tape, soon - min(left, 8))
            prefetch(tape, soon + min(right, 7))
            at = np.int64(positions[np.uint64(index)])
            for step in range(right):
                token = np.uint32(tape[np.uint64(at + 1 + step)])
                if token == _EDGE:
                    break
                amount = weights[step] if len(weights) else 1
                filled = _add(token, amount, sweeps, sums, words, filled)
            for step in range(left):
                token = np.uint32(tape[np.uint64(at - 1 - step)])
                if token == _EDGE:
                    break
                amount = weights[step] if len(weights) else 1
                filled = _add(token, amount, sweeps, sums, words, filled)
        if sweeps:
            filled = _sweep(sums, words, filled)
        _encode_row(row, filled, bits, sums, offsets, words, large_offsets, large, row_sums)
    return len(term_offsets) - 1


@kernel
def _add_rows(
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
                filled = _add((word >> bits) + _FIRST_TERM, count, sweeps, sums, words, filled)
        if sweeps:
            filled = _sweep(sums, words, filled)
        _encode_row(row, filled, bits, sums, offsets, words, large_offsets, large, row_sums)


@kernel
def _decode(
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
