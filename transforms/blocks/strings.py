"""A column of strings in the form that kernels read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from transforms.blocks.arrays import Bytes, Int64s, Numbers, join_offsets, offsets_from
from transforms.blocks.ragged import take_rows, take_spans


@dataclass(frozen=True, eq=False)
class Strings:
    """String i is the UTF-8 `data[offsets[i]:offsets[i + 1]]`; offsets run from 0 to len(data)."""

    data: Bytes
    offsets: Int64s

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def nbytes(self) -> int:
        return self.data.nbytes + self.offsets.nbytes

    @property
    def starts(self) -> Int64s:
        return self.offsets[:-1]

    @property
    def ends(self) -> Int64s:
        return self.offsets[1:]

    @classmethod
    def of(cls, strings: Iterable[str]) -> "Strings":
        encoded = [string.encode() for string in strings]
        return cls(np.frombuffer(b"".join(encoded), np.uint8), offsets_from([*map(len, encoded)]))

    @classmethod
    def from_spans(cls, data: Bytes, starts: Int64s, ends: Int64s) -> "Strings":
        offsets, (taken,) = take_spans(starts, ends, data)
        return cls(taken, offsets)

    @classmethod
    def from_arrow(cls, column: pa.Array | pa.ChunkedArray) -> "Strings":
        """Shares the column's bytes where it can. A null becomes the empty string."""
        if column.type not in (pa.string(), pa.large_string()):
            column = column.cast(pa.large_string())
        if column.null_count:
            column = column.fill_null("")
        if isinstance(column, pa.ChunkedArray):
            return cls.concat([cls.from_arrow(chunk) for chunk in column.chunks])
        if not len(column):
            return cls.of([])
        _, offset_buffer, data = column.buffers()
        width = np.int32 if column.type == pa.string() else np.int64
        offsets = np.frombuffer(offset_buffer, width)[column.offset :][: len(column) + 1]
        text = np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]]
        return cls(text, np.subtract(offsets, offsets[0], dtype=np.int64))

    @classmethod
    def concat(cls, parts: Sequence["Strings"]) -> "Strings":
        if len(parts) == 1:
            return parts[0]
        data = np.concatenate([np.zeros(0, np.uint8), *(part.data for part in parts)])
        return cls(data, join_offsets([part.offsets for part in parts]))

    def to_arrow(self) -> pa.Array:
        """A `string` array over the same bytes; `large_string` only past 2 GiB."""
        small = len(self.data) < 2**31
        offsets = self.offsets.astype(np.int32) if small else self.offsets
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(self.data)]
        return pa.Array.from_buffers(
            pa.string() if small else pa.large_string(), len(self), buffers
        )

    def to_list(self) -> list[str]:
        return self.to_arrow().to_pylist()

    def take(self, rows: Numbers) -> "Strings":
        offsets, (data,) = take_rows(self.offsets, rows, self.data)
        return Strings(data, offsets)

    def slice(self, first: int, stop: int) -> "Strings":
        offsets = self.offsets[first : stop + 1]
        return Strings(self.data[offsets[0] : offsets[-1]], offsets - offsets[0])
