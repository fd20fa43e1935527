"""Reads and writes stretches of a file, in as few calls and requests as can be."""

import contextlib
import io
import os
import threading
from collections.abc import Sequence
from typing import Any, BinaryIO

from apache_beam.io.filesystem import CompressionTypes
from apache_beam.io.filesystems import FileSystems

_per_thread = threading.local()
_MOST_CHUNKS_AT_ONCE = 1024


def create(path: str) -> BinaryIO:
    """A new file to `append` to."""
    if path.startswith("/"):
        with contextlib.suppress(FileNotFoundError):  # Beam makes the folder.
            return io.FileIO(path, "w")
    return FileSystems.create(path, compression_type=CompressionTypes.UNCOMPRESSED)


def append(file: BinaryIO, chunks: Sequence[bytes | memoryview]) -> None:
    left = [memoryview(chunk) for chunk in chunks]
    while left:
        if isinstance(file, io.FileIO):
            written = os.writev(file.fileno(), left[:_MOST_CHUNKS_AT_ONCE])
        else:
            file.write(left[0])
            written = len(left[0])
        while left and written >= len(left[0]):
            written -= len(left.pop(0))
        if written:
            left[0] = left[0][written:]


def read_range(path: str, offset: int, target: memoryview) -> int:
    """Fills `target` with the bytes from `offset` on, and returns how many there were.

    Raises:
      OSError: The file cannot be read.
    """
    if path.startswith("/"):
        return _read_local_range(path, offset, target)
    if path.startswith("gs://"):
        return _read_object_range(path, offset, target)
    with FileSystems.open(path, compression_type=CompressionTypes.UNCOMPRESSED) as file:
        file.seek(offset)
        return file.readinto(target)


def _read_local_range(path: str, offset: int, target: memoryview) -> int:
    """With as few system calls as can be: each hands the GIL to another thread."""
    descriptor, filled = os.open(path, os.O_RDONLY), 0
    try:
        while filled < len(target) and (count := os.preadv(descriptor, [target[filled:]], offset)):
            filled, offset = filled + count, offset + count
    finally:
        os.close(descriptor)
    return filled


def _read_object_range(path: str, offset: int, target: memoryview) -> int:
    """One request. Beam's reader would connect anew, ask for the size and read 16 MB ahead."""
    from google.api_core.exceptions import GoogleAPIError, RequestRangeNotSatisfiable

    if not target:
        return 0
    bucket, _, name = path.removeprefix("gs://").partition("/")
    blob = _storage_client(path).bucket(bucket).blob(name)
    try:
        data = blob.download_as_bytes(
            start=offset, end=offset + len(target) - 1, raw_download=True, checksum=None
        )
    except RequestRangeNotSatisfiable:
        return 0
    except GoogleAPIError as error:
        raise OSError(str(error)) from error
    target[: len(data)] = data
    return len(data)


def _storage_client(path: str) -> Any:
    if not hasattr(_per_thread, "client"):
        # Beam's own, so that it has the credentials that the pipeline's options ask for.
        _per_thread.client = FileSystems.get_filesystem(path)._gcsIO().client
    return _per_thread.client
