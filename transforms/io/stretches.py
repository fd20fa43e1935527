"""A checksum for each stretch of a file, so that reading only some of it still detects damage.

Parquet's own checksums leave out the footer and the page headers.
"""

import io
from typing import Any, BinaryIO

import xxhash

STRETCH_BYTES = 1 << 18


class StretchChecksums:
    """Takes a file's bytes in order, and gives the fields for its entry in the manifest."""

    def __init__(self) -> None:
        self._digests: list[str] = []
        self._current, self._filled = xxhash.xxh3_64(), 0

    def update(self, data: memoryview) -> None:
        while data:
            if self._filled == STRETCH_BYTES:
                self._digests.append(self._current.hexdigest())
                self._current, self._filled = xxhash.xxh3_64(), 0
            head, data = data[: STRETCH_BYTES - self._filled], data[STRETCH_BYTES - self._filled :]
            self._current.update(head)
            self._filled += len(head)

    def fields(self) -> dict[str, Any]:
        digests = [*self._digests, self._current.hexdigest()]
        return {"stretch_bytes": STRETCH_BYTES, "stretch_xxh3": digests}


class CheckedReader(io.RawIOBase):
    """Reads a file by whole stretches, and raises OSError rather than give a damaged byte."""

    def __init__(self, file: BinaryIO, entry: dict[str, Any]) -> None:
        self._file, self._size, self._position = file, entry["bytes"], 0
        self._stretch, self._digests = entry["stretch_bytes"], entry["stretch_xxh3"]
        self._latest = -1, b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, target: Any) -> int:
        start, view = self._position, memoryview(target)
        stop = min(start + len(view), self._size)
        while self._position < stop:
            index, offset = divmod(self._position, self._stretch)
            data = self._checked(index)[offset : offset + stop - self._position]
            view[self._position - start :][: len(data)] = data
            self._position += len(data)
        return self._position - start

    def _checked(self, index: int) -> bytes:
        if index != self._latest[0]:
            self._file.seek(index * self._stretch)
            data = self._file.read(self._stretch)
            if xxhash.xxh3_64_hexdigest(data) != self._digests[index]:
                raise OSError(f"the bytes from {index * self._stretch:,} fail their checksum")
            self._latest = index, data
        return self._latest[1]
