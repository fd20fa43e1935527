"""Cutting documents into sentences."""

from dataclasses import replace
from functools import cache

import numpy as np

from transforms.blocks.arrays import Bytes, Int64s
from transforms.blocks.documents import DocumentBlock

_FULL_WIDTH_STOPS = [int.from_bytes(stop.encode()) for stop in "。！？"]
_LAST_SPACE = 0x3000


def split_sentences(block: DocumentBlock) -> tuple[DocumentBlock, Int64s]:
    """A block with a document for each sentence, and the row of the record that each is from.

    A record that ends in a full stop has an empty last sentence, so that in a piece of a long
    record the last sentence is always the one that the next piece continues.
    """
    text, starts, ends = block.text, block.starts, block.ends
    marks = np.flatnonzero((text == ord(".")) | (text == ord("!")) | (text == ord("?")))
    following = _three_bytes(text, marks + 1)
    before_space = np.zeros(len(marks), np.bool_)
    for length, codes in _spaces().items():
        before_space |= np.isin(following >> 8 * (3 - length), codes)
    wide = np.flatnonzero((text == 0xE3) | (text == 0xEF))
    wide = wide[np.isin(_three_bytes(text, wide), _FULL_WIDTH_STOPS)]
    cuts = np.sort(np.concatenate([marks[before_space] + 1, wide + 3]), kind="stable")

    first, stop = np.searchsorted(cuts, starts, "right"), np.searchsorted(cuts, ends, "right")
    sentences = stop - first + 1
    records = np.repeat(np.arange(len(block)), sentences)
    number = np.arange(len(records)) - (np.cumsum(sentences) - sentences)[records]
    cuts, next_cut = np.append(cuts, 0), first[records] + number
    new_starts = np.where(number == 0, starts[records], cuts[next_cut - 1])
    new_ends = np.where(next_cut == stop[records], ends[records], cuts[next_cut])
    return replace(block, starts=new_starts, ends=new_ends), records


def _three_bytes(text: Bytes, places: Int64s) -> Int64s:
    """As big-endian numbers. Past the end of the text, its last byte repeats."""
    codes = np.zeros(len(places), np.int64)
    for step in range(3):
        codes = codes << 8 | text.take(places + step, mode="clip")
    return codes


@cache
def _spaces() -> dict[int, list[int]]:
    """The UTF-8 of each white space character, as a number, by its length."""
    spaces = [c.encode() for c in map(chr, range(_LAST_SPACE + 1)) if c.isspace()]
    return {n: [int.from_bytes(s) for s in spaces if len(s) == n] for n in (1, 2, 3)}
