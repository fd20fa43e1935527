"""Counting the pairs of a batch of contexts, for both methods, into compact rows.

Positions are sorted by term. The neighbours of all of a term's positions are then added into one
dense accumulator, whose busy end stays in the cache.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from transforms.blocks.arrays import Int32s, Int64s, Numbers, join_offsets, offsets_from
from transforms.blocks.ragged import group_order
from transforms.blocks.sparse import Sparse
from transforms.cooccurrence import loops
from transforms.cooccurrence.loops import EDGE, FIRST_TERM, PREFETCH_DISTANCE
from transforms.cooccurrence.settings import Settings

_WORDS_AT_ONCE = 1 << 22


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
        loops.add_rows(*source, *summed.arguments)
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
        loops.decode(self.words, self.large, _count_bits(self.width), columns, counts)
        return Sparse(self.offsets, columns, counts)


class Tape:
    """Contexts laid end to end, as ids below `width`: `add` them all, `sort`, then `count`."""

    def __init__(self, settings: Settings, width: int, capacity: int) -> None:
        """`capacity` is at least the number of tokens, halo tokens and contexts."""
        self._settings, self._width = settings, width
        self.dtype = np.dtype(np.float64 if settings.weighted else np.int64)
        self._tape = np.empty(capacity + 2, np.int32)
        self._tape[0] = EDGE
        self._length = 1
        self._frequencies = np.zeros(width + FIRST_TERM, np.int64)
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
        source = (ids, offsets, new_ids + np.int32(FIRST_TERM), drop, start)
        self._length = loops.lay_out(*source, self._tape, self._frequencies)
        self._own.append((start, self._length))
        if len(after):
            self._length = self._write(self._length - 1, after) + 1
            self._own[-1] = (start, self._length - len(after) - 1)
            self._tape[self._length - 1] = EDGE

    def sort(self, order: Int32s) -> None:
        """Makes term `order[r]` row r. Positions are laid out in the order they will be read in."""
        self._offsets = offsets_from(self._frequencies[FIRST_TERM:].take(order))
        self._positions = np.zeros(self._offsets[-1] + PREFETCH_DISTANCE, np.int32)
        cursors = np.zeros(self._width + FIRST_TERM, np.uint32)
        cursors[FIRST_TERM:][order] = self._offsets[:-1]
        for start, stop in self._own:
            loops.place(self._tape, start, stop, cursors, self._positions)

    def count(self, cuts: Sequence[int]) -> Iterator[tuple[int, Stripes, Numbers]]:
        """(band, some of its stripes, their sums); band i has the rows from `cuts[i]`."""
        left, right, weights = self._reach_and_weights()
        words = min(_WORDS_AT_ONCE, self._width**2) + self._width + 1
        largest = (left + right if self._settings.in_windows else 1) * self._length
        rows = int(np.diff(cuts).max(initial=0))
        buffers = _Buffers(self._width, rows, words, self.dtype, largest)
        for band, (first, stop) in enumerate(itertools.pairwise(cuts)):
            while first < stop:
                source = (self._tape, self._offsets[first : stop + 1], self._positions)
                done = loops.count_rows(*source, left, right, weights, *buffers.arguments)
                stripes = buffers.stripes(np.arange(first, first + done, dtype=np.int32), copy=True)
                if len(stripes):
                    yield band, stripes, buffers.row_sums.take(stripes.rows - first)
                first += done

    def _write(self, at: int, ids: Int32s) -> int:
        self._tape[at : at + len(ids)] = ids + FIRST_TERM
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
        sums = np.zeros(width + FIRST_TERM, np.int32 if narrow else dtype)
        encoded = (self._offsets, self._words, self._large_offsets, self._large)
        self.arguments: tuple[Any, ...] = (_count_bits(width), sums, *encoded, self.row_sums)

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
