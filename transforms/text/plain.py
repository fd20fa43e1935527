"""Scanning and interning in one kernel, for as long as the text needs nothing of Python.

A thread that returns to Python between stretches queues for the GIL each time.
"""

from typing import Any

import numpy as np

from transforms.blocks.arrays import Bytes, Int32s, Int64s, Out, UInt64s
from transforms.blocks.dictionary import Dictionary, look_up, look_up_keys
from transforms.blocks.documents import DocumentBlock
from transforms.blocks.kernels import kernel
from transforms.text import characters
from transforms.text.scanner import ScanBuffers, scan_into

# A stretch's tokens then stay in a core's own cache.
_STRETCH_BYTES = 1 << 17


class PlainRuns:
    """Gives a block's tokens their ids in `terms`, under one of the scanner's rules."""

    def __init__(self, block: DocumentBlock, rule: int, lowercase: bool, terms: Dictionary) -> None:
        self._block, self._terms = block, terms
        self._rules = rule, lowercase, characters.TABLE
        # An empty document counts as a byte, so a stretch has no more documents than bytes.
        self._buffers = tuple(ScanBuffers.of(_STRETCH_BYTES, _STRETCH_BYTES))
        # Pages that are never written take no memory.
        self._free = np.empty(block.text_bytes // 2 + len(block), np.int32)

    def run_from(self, first: int) -> tuple[Int32s, Int64s]:
        """The ids and offsets of the documents from `first` on; perhaps of none.

        The run ends before a stretch with an unknown character, an irregular document, one longer
        than a stretch, or a term for which the dictionary must grow.
        """
        block, ids = self._block, self._free
        offsets = np.empty(len(block) - first + 1, np.int64)
        source = block.text, block.starts[first:], block.ends[first:], *self._rules
        with self._terms.lent() as (table, size):
            done = _run(*source, self._buffers, table, size, look_up_keys(), ids, offsets)
        self._free = ids[offsets[done] :]
        return ids[: offsets[done]], offsets[: done + 1].copy()


@kernel
def _run(
    text: Bytes,
    starts: Int64s,
    ends: Int64s,
    rule: int,
    lowercase: bool,
    characters: Int64s,
    buffers: tuple[Any, ...],
    table: tuple[UInt64s, Bytes, Int64s],
    size: Out[Int64s],
    keys: Out[UInt64s],
    ids: Out[Int32s],
    offsets: Out[Int64s],
) -> int:
    """Returns how many documents it did."""
    data, edges, counts, irregular, _ = buffers
    first = offsets[0] = 0
    while True:
        stop, room = first, len(irregular)
        while stop < len(starts) and ends[stop] - starts[stop] < room:
            room -= ends[stop] - starts[stop] + 1
            stop += 1
        if stop == first:
            return first
        stretch = starts[first:stop], ends[first:stop]
        if scan_into(text, *stretch, rule, lowercase, characters, *buffers) < 0:
            return first
        for document in range(stop - first):
            if irregular[document]:
                return first
            offsets[first + document + 1] = offsets[first] + counts[document + 1]
        count, half = counts[stop - first], len(edges) // 2
        tokens = data, edges[:count], edges[half : half + count]
        found = ids[offsets[first] : offsets[stop]]
        done, size[0] = look_up(*tokens, 0, True, *table, size[0], keys, found)
        if done < count:
            return first
        first = stop
