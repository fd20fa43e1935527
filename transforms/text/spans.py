"""Tokens as spans of a byte buffer, before they have ids."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from transforms.blocks.arrays import Bools, Bytes, Int64s, Out, offsets_from
from transforms.blocks.kernels import kernel
from transforms.blocks.strings import Strings


class Spans(NamedTuple):
    """Token j is `data[starts[j]:ends[j]]`; document i has tokens offsets[i] to offsets[i + 1]."""

    data: Bytes
    starts: Int64s
    ends: Int64s
    offsets: Int64s

    @classmethod
    def of(cls, documents: Iterable[Sequence[str]]) -> "Spans":
        documents = list(documents)
        tokens = Strings.from_arrow(pa.array(chain.from_iterable(documents), pa.large_string()))
        return cls(tokens.data, tokens.starts, tokens.ends, offsets_from([*map(len, documents)]))

    def where(self, keep: Bools) -> "Spans":
        kept = np.flatnonzero(keep)
        offsets = np.searchsorted(kept, self.offsets)
        return Spans(self.data, self.starts.take(kept), self.ends.take(kept), offsets)

    def strings(self, tokens: slice) -> list[str]:
        return Strings.from_spans(self.data, self.starts[tokens], self.ends[tokens]).to_list()

    def with_ngrams(self, longest: int) -> "Spans":
        """Every run of 1 to `longest` tokens of a document, joined by single spaces."""
        spaced = Strings.from_spans(np.append(self.data, np.uint8(0)), self.starts, self.ends + 1)
        spaced.data[spaced.ends - 1] = ord(" ")
        starts, ends = np.empty((2, longest * len(spaced)), np.int64)
        offsets = np.zeros_like(self.offsets)
        _list_ngrams(spaced.offsets, self.offsets, longest, starts, ends, offsets)
        return Spans(spaced.data, starts[: offsets[-1]], ends[: offsets[-1]], offsets)


@kernel
def _list_ngrams(
    token_starts: Int64s,
    documents: Int64s,
    longest: int,
    starts: Out[Int64s],
    ends: Out[Int64s],
    offsets: Out[Int64s],
) -> None:
    count = 0
    for document in range(len(documents) - 1):
        stop = documents[document + 1]
        for first in range(documents[document], stop):
            for last in range(first, min(first + longest, stop)):
                starts[count], ends[count] = token_starts[first], token_starts[last + 1] - 1
                count += 1
        offsets[document + 1] = count
