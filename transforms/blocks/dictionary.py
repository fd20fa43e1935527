"""Giving strings dense ids, exactly, and assigning them to partitions."""

import contextlib
from collections.abc import Iterator, Sequence

import numpy as np

from transforms.blocks.arrays import Bytes, Int32s, Int64s, Out, UInt64s
from transforms.blocks.intrinsics import copy_bytes, load_word, low_bits, prefetch
from transforms.blocks.kernels import brief_kernel, inlined, kernel
from transforms.blocks.ragged import group_order
from transforms.blocks.strings import Strings

MISSING = -1

# A slot is two words: a head, then a 32-bit tag above the id. A string of up to 11 bytes lies in
# the slot itself (8 in the head; 3 and the length in the tag), so most look-ups touch one cache
# line. A longer one has its hash for a head, and is compared with the stored bytes.
_SHORT = 11
_HEAD_MASKS = np.array([256 ** min(length, 8) - 1 for length in range(_SHORT + 1)], np.uint64)
_TAG_MASKS = np.array([256 ** max(length - 8, 0) - 1 for length in range(_SHORT + 1)], np.uint64)
_LONG_TAG = np.uint64(0xFF000000)
_MIX = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
# Slots are prefetched for this many strings before any of them is looked up.
_BATCH = 256


class Dictionary:
    """Numbers distinct strings from 0, in the order first seen. Threads may share only `find`."""

    def __init__(self, expected: int = 0) -> None:
        self._size = 0
        # At most half of the slots are ever used: `_offsets` has room for no more strings.
        slots = 2 << max(expected, 8).bit_length()
        self._slots = np.zeros(2 * slots, np.uint64)
        self._data = np.empty(16 * expected, np.uint8)
        self._offsets = _resized(np.zeros(1, np.int64), slots // 2 + 1)

    def __len__(self) -> int:
        return self._size

    @classmethod
    def of(cls, strings: Strings) -> "Dictionary":
        dictionary = cls(len(strings))
        dictionary.add(strings)
        return dictionary

    @classmethod
    def for_union(cls, sizes: Sequence[int]) -> "Dictionary":
        """An empty one, with likely room for several sets of strings of these sizes."""
        return cls(max(*sizes, sum(sizes) // 2))

    @property
    def strings(self) -> Strings:
        offsets = self._offsets[: self._size + 1]
        return Strings(self._data[: offsets[-1]], offsets)

    def add(self, strings: Strings) -> Int32s:
        """The id of each string, new ones included."""
        return self.add_spans(strings.data, strings.starts, strings.ends)

    def find(self, strings: Strings) -> Int32s:
        """The id of each string, or MISSING."""
        return self.find_spans(strings.data, strings.starts, strings.ends)

    def matches(self, strings: Strings) -> tuple[Int32s, Int32s]:
        """The indices of the strings that are here, and their ids."""
        indices, ids = np.empty(len(strings), np.int32), self.find(strings)
        count = _drop_missing(ids, indices)
        return indices[:count], ids[:count]

    def add_spans(self, data: Bytes, starts: Int64s, ends: Int64s) -> Int32s:
        return self._ids(data, starts, ends, insert=True)

    def find_spans(self, data: Bytes, starts: Int64s, ends: Int64s) -> Int32s:
        return self._ids(data, starts, ends, insert=False)

    @contextlib.contextmanager
    def lent(self) -> Iterator[tuple[tuple[UInt64s, Bytes, Int64s], Int64s]]:
        """For a kernel that calls `look_up`: its three arrays, and the size for it to update."""
        size = np.array([self._size], np.int64)
        yield (self._slots, self._data, self._offsets), size
        self._size = int(size[0])

    def _ids(self, data: Bytes, starts: Int64s, ends: Int64s, insert: bool) -> Int32s:
        ids, done = np.empty(len(starts), np.int32), 0
        keys = look_up_keys()
        while True:
            table = (self._slots, self._data, self._offsets, self._size)
            done, self._size = look_up(data, starts, ends, done, insert, *table, keys, ids)
            if done == len(ids):
                return ids
            self._make_room(int(ends[done] - starts[done]))

    def _make_room(self, string_bytes: int) -> None:
        used = int(self._offsets[self._size])
        if used + string_bytes > len(self._data):
            self._data = _resized(self._data[:used], 2 * (used + string_bytes))
        if self._size + 1 == len(self._offsets):
            # Growing fourfold while that is cheap saves moving the slots again and again.
            slots = len(self._slots) // 2 * (4 if self._size < 1 << 17 else 2)
            old, self._slots = self._slots, np.zeros(2 * slots, np.uint64)
            _move_slots(old, self._slots)
            self._offsets = _resized(self._offsets, slots // 2 + 1)


@brief_kernel
def _drop_missing(ids: Out[Int32s], indices: Out[Int32s]) -> int:
    count = 0
    for index in range(len(ids)):
        found = ids[index]
        ids[count], indices[count] = found, index
        count += found != MISSING
    return count


def look_up_keys() -> UInt64s:
    """Working space for `look_up`."""
    return np.empty(3 * _BATCH, np.uint64)


def stable_hashes(strings: Strings) -> UInt64s:
    """The same 64-bit hash on every worker. Saved models depend on it: see docs/formats.md."""
    hashes = np.empty(len(strings), np.uint64)
    _hash_all(strings.data, strings.offsets, hashes)
    return hashes


def sortable_words(data: Bytes, starts: Int64s, ends: Int64s) -> UInt64s:
    """The first eight bytes of each span, as numbers in the same order. Zeros fill a short one."""
    words = np.empty(len(starts), np.uint64)
    _first_words(data, starts, ends, words)
    return words.byteswap(inplace=True)


def partitions_of(strings: Strings, partitions: int) -> Int32s:
    """The partition that owns each string."""
    return (stable_hashes(strings) % np.uint64(partitions)).astype(np.int32)


def rows_by_partition(strings: Strings, partitions: int) -> Iterator[tuple[int, Int32s]]:
    """For each partition that owns any of the strings, their indices."""
    order, offsets = group_order(partitions_of(strings, partitions), partitions)
    for partition in np.flatnonzero(np.diff(offsets)).tolist():
        yield partition, order[offsets[partition] : offsets[partition + 1]]


def _resized(array: np.ndarray, size: int) -> np.ndarray:
    resized = np.empty(size, array.dtype)
    resized[: len(array)] = array
    return resized


@inlined
def _word_at(data: Bytes, start: int, length: int) -> np.uint64:
    """Up to eight of the `length` bytes at `start`, padded with zeros."""
    if start + 8 <= len(data):
        return load_word(data, start) & low_bits(8 * length)
    word = np.uint64(0)
    for index in range(min(length, 8)):
        word |= np.uint64(data[start + index]) << np.uint64(8 * index)
    return word


@inlined
def _mixed(word: np.uint64) -> np.uint64:
    word *= _MIX
    return word ^ (word >> _HALF)


@inlined
def _hash(data: Bytes, start: int, length: int) -> np.uint64:
    state = _mixed(np.uint64(length))
    for done in range(0, length, 8):
        state = _mixed(state ^ _word_at(data, start + done, length - done))
    return _mixed(state)


@inlined
def _home(head: np.uint64, tag: np.uint64, mask: int) -> int:
    return np.int64((_mixed(head) + tag) * _MIX >> _HALF) << 1 & mask  # type: ignore[return-value]


@inlined
def _same_bytes(data: Bytes, start: int, length: int, stored: Bytes, at: int) -> bool:
    difference = np.uint64(0)
    for done in range(0, length, 8):
        left = length - done
        difference |= _word_at(data, start + done, left) ^ _word_at(stored, at + done, left)
    return difference == 0


@kernel
def _hash_all(data: Bytes, offsets: Int64s, hashes: Out[UInt64s]) -> None:
    for index in range(len(hashes)):
        hashes[index] = _hash(data, offsets[index], offsets[index + 1] - offsets[index])


@kernel
def _first_words(data: Bytes, starts: Int64s, ends: Int64s, words: Out[UInt64s]) -> None:
    for index in range(len(words)):
        words[index] = _word_at(data, starts[index], max(0, ends[index] - starts[index]))


@kernel
def _move_slots(old: UInt64s, slots: Out[UInt64s]) -> None:
    mask = len(slots) - 1
    for source in range(0, len(old), 2):
        if old[source + 1]:
            slot = _home(old[source], old[source + 1] >> _HALF, mask)
            while slots[slot + 1]:
                slot = (slot + 2) & mask
            slots[slot], slots[slot + 1] = old[source], old[source + 1]


@kernel
def look_up(
    data: Bytes,
    starts: Int64s,
    ends: Int64s,
    done: int,
    insert: bool,
    slots: Out[UInt64s],
    stored: Out[Bytes],
    offsets: Out[Int64s],
    size: int,
    keys: Out[UInt64s],
    ids: Out[Int32s],
) -> tuple[int, int]:
    """Goes on from `done` until a new string has no room. Returns how far it got, and the size."""
    mask = len(slots) - 1
    for first in range(done, len(starts), _BATCH):
        batch_starts, batch_ends = starts[first : first + _BATCH], ends[first : first + _BATCH]
        batch_ids = ids[first : first + _BATCH]
        for index in range(len(batch_ids)):
            start = batch_starts[index]
            length = batch_ends[index] - start
            if length <= _SHORT and start + 16 <= len(data):
                # The same as the next branch, with masks from a table and no test of the bounds.
                head = load_word(data, start) & _HEAD_MASKS[np.uint64(length)]
                tag = load_word(data, start + 8) & _TAG_MASKS[np.uint64(length)]
                tag |= np.uint64(length + 1 << 24)
            elif length <= _SHORT:
                head = _word_at(data, start, length)
                tag = _word_at(data, start + 8, max(length - 8, 0)) | np.uint64(length + 1 << 24)
            else:
                head, tag = _hash(data, start, length), _LONG_TAG
            home = _home(head, tag, mask)
            prefetch(slots, home)
            keys[3 * index], keys[3 * index + 1], keys[3 * index + 2] = head, tag, home
        for index in range(len(batch_ids)):
            head, tag, slot = keys[3 * index], keys[3 * index + 1], keys[3 * index + 2]
            while True:
                tail = slots[slot + np.uint64(1)]
                found = np.int64(tail & low_bits(32))
                if (slots[slot] ^ head) | ((tail >> _HALF) ^ tag) == 0:
                    if tag != _LONG_TAG:
                        break
                    start = batch_starts[index]
                    length = batch_ends[index] - start
                    if offsets[found + 1] - offsets[found] == length and _same_bytes(
                        data, start, length, stored, offsets[found]
                    ):
                        break
                elif tail == 0:
                    found = np.int64(size if insert else MISSING)
                    if insert:
                        length = batch_ends[index] - batch_starts[index]
                        if size + 1 == len(offsets) or offsets[size] + length > len(stored):
                            return first + index, size
                        copy_bytes(data, batch_starts[index], stored, offsets[size], length)
                        offsets[size + 1] = offsets[size] + length
                        slots[slot] = head
                        slots[slot + np.uint64(1)] = tag << _HALF | np.uint64(size)
                        size += 1
                    break
                slot = (slot + np.uint64(2)) & np.uint64(mask)
            batch_ids[index] = found
    return len(starts), size
