"""The one counting loop, and the compact rows that it gives.

Positions are sorted by term. The neighbours of all of a term's positions are then added into one
dense accumulator, whose busy end stays in the cache.
"""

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
_PREFETCH_DISTANCE = 12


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
        summed = _Buffers(width, count, len(words), large.dtype)
        source = (offsets, words, large_offsets, large, *group_order(rows - first, count))
        _add_rows(*source, _count_bits(width), *summed.arrays)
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
    """Contexts laid end to end, as ids below `width`: `add` them all, then `count`."""

    def __init__(self, settings: Settings, width: int, capacity: int) -> None:
        """`capacity` is at least the number of tokens, halo tokens and contexts."""
        self._settings, self._width = settings, width
        self.dtype = np.dtype(np.float64 if settings.weighted else np.int64)
        self._tape = np.empty(capacity + 2, np.int32)
        self._tape[0] = _EDGE
        self._length = 1
        self._frequencies = np.zeros(width + _FIRST_TERM, np.int64)
        self._own: list[tuple[int, int]] = []
        self._sorted: tuple[Int64s, Int32s] | None = None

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

    def occurs(self, terms: Int32s) -> Numbers:
        return self._frequencies[_FIRST_TERM:].take(terms) > 0

    def count(self, terms: Int32s, rows: Int32s) -> Iterator[tuple[Stripes, Numbers]]:
        """The stripes of `terms`, under the numbers `rows`, a few million cells at a time.

        Each comes with the sums of its rows.
        """
        if self._sorted is None:
            self._sorted = self._sort_positions()
            words = min(_WORDS_AT_ONCE, self._width**2) + self._width + 1
            self._buffers = _Buffers(self._width, self._width, words, self.dtype)
            self._reach = self._reach_and_weights()
        while len(terms):
            source = (self._tape, *self._sorted, terms, *self._reach, _count_bits(self._width))
            done = _count_rows(*source, *self._buffers.arrays)
            stripes = self._buffers.stripes(rows[:done], copy=True)
            if len(stripes):
                sums = self._buffers.row_sums[:done]
                yield stripes, sums[sums > 0]
            terms, rows = terms[done:], rows[done:]

    def _write(self, at: int, ids: Int32s) -> int:
        self._tape[at : at + len(ids)] = ids + _FIRST_TERM
        return at + len(ids)

    def _sort_positions(self) -> tuple[Int64s, Int32s]:
        self._frequencies[:_FIRST_TERM] = 0
        offsets = offsets_from(self._frequencies)
        positions = np.zeros(offsets[-1] + _PREFETCH_DISTANCE, np.int32)
        cursors = offsets.astype(np.uint32)
        for start, stop in self._own:
            _place(self._tape, start, stop, cursors, positions)
        return offsets[_FIRST_TERM:], positions

    def _reach_and_weights(self) -> tuple[int, int, Numbers]:
        settings = self._settings
        reach = min(settings.window, self._length) if settings.in_windows else self._length
        weights = settings.unit / np.arange(1, reach + 1) if settings.weighted else ()
        left, right = settings.direction != "right", settings.direction != "left"
        return reach * left, reach * right, np.asarray(weights, self.dtype)


class _Buffers:
    """Where a kernel adds up one row at a time, and encodes it."""

    def __init__(self, width: int, rows: int, words: int, dtype: np.dtype) -> None:
        self._width = width
        self._offsets, self._large_offsets = np.zeros((2, rows + 1), np.int64)
        # A kernel lists a column before it knows whether it is new, hence one word more.
        self._words, self._large = np.empty(words + 1, np.uint32), np.empty(words + 1, dtype)
        self.row_sums = np.empty(rows, dtype)
        sums = np.zeros(width + _FIRST_TERM, dtype)
        encoded = (self._offsets, self._words, self._large_offsets, self._large)
        self.arrays = (sums, *encoded, self.row_sums)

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
def _add(token: int, amount: float, sums: Numbers, words: Numbers, filled: int) -> int:
    # Listed always and kept only when new: a branch here would be a coin toss.
    words[np.uint64(filled)] = token
    before = sums[np.uint64(token)]
    sums[np.uint64(token)] = before + amount
    return filled + (before == 0)  # type: ignore[return-value]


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
    terms: Int32s,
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
    filled = 0
    for row in range(len(terms)):
        if filled + len(sums) - _FIRST_TERM >= len(words):
            return row
        if row + 8 < len(terms):
            prefetch(term_offsets, np.int64(terms[row + 8]))
            prefetch(positions, term_offsets[terms[row + 4]])
            ahead = term_offsets[terms[row + 1]]
            for index in range(ahead, ahead + _PREFETCH_DISTANCE):
                prefetch(tape, np.int64(positions[index]))
        sums[_GAP] = 1  # Never new, so never listed.
        for index in range(term_offsets[terms[row]], term_offsets[terms[row] + 1]):
            soon = np.int64(positions[np.uint64(index + _PREFETCH_DISTANCE)])
            prefetch(tape, soon - min(left, 8))
            prefetch(tape, soon + min(right, 7))
            at = np.int64(positions[np.uint64(index)])
            for step in range(right):
                token = np.uint32(tape[np.uint64(at + 1 + step)])
                if token == _EDGE:
                    break
                filled = _add(token, weights[step] if len(weights) else 1, sums, words, filled)
            for step in range(left):
                token = np.uint32(tape[np.uint64(at - 1 - step)])
                if token == _EDGE:
                    break
                filled = _add(token, weights[step] if len(weights) else 1, sums, words, filled)
        _encode_row(row, filled, bits, sums, offsets, words, large_offsets, large, row_sums)
    return len(terms)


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
        for member in members[groups[row] : groups[row + 1]]:
            escaped = source_large_offsets[member]
            first, stop = np.uint64(source_offsets[member]), np.uint64(source_offsets[member + 1])
            for cell in range(first, stop):
                word = np.int64(source_words[cell])
                count = word & (1 << bits) - 1
                if count == 0:
                    count = source_large[escaped]
                    escaped += 1
                filled = _add((word >> bits) + _FIRST_TERM, count, sums, words, filled)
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
