"""How blocks cross a shuffle: inline, or as a reference to bytes in a scratch folder.

Runners hold shuffled elements in memory and copy them several times. They do the same to any
PCollection that enters a Flatten or a step with side inputs. So a step that ends in one of those
packs its large values, and the next step unpacks them, one at a time.
"""

import abc
import contextlib
import functools
import io
import os
import pickle
import uuid
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, BinaryIO, Generic, TypeAlias, TypeVar

import numpy as np
import pyarrow as pa
import xxhash
from apache_beam.io.filesystem import BeamIOError
from apache_beam.io.filesystems import FileSystems

from transforms.blocks.arrays import size_of
from transforms.blocks.errors import ConservationError, name_file
from transforms.blocks.ranges import append, create, read_range

T = TypeVar("T")
K = TypeVar("K")

_ALIGNMENT = 16
_SMALL_BYTES = 1 << 18
_deleters: dict[str, ThreadPoolExecutor] = {}
"""For each scratch folder whose steps are never replayed."""


class Reference(abc.ABC, Generic[T]):
    """A small stand-in for a large value that is stored elsewhere."""

    @abc.abstractmethod
    def load(self) -> T: ...


Packed: TypeAlias = T | Reference[T]


def unpack(packed: Packed[T]) -> T:
    return packed.load() if isinstance(packed, Reference) else packed


def discard(*values: Any) -> None:
    """Says that no step will unpack these again, unless the runner replays one."""
    for packed in values:
        if isinstance(packed, Parcel) and (deleter := _deleters.get(packed.disposable_in)):
            # A worker must not wait for the disk. A file that stays goes with its folder.
            deleter.submit(os.unlink, packed.path)


def consume(packed: Packed[T]) -> T:
    """`unpack`, for the last step that needs the value."""
    value = unpack(packed)
    discard(packed)
    return value


@contextlib.contextmanager
def never_replayed(scratch: str) -> Iterator[None]:
    """For a runner in this process that retries nothing: what is discarded is deleted at once.

    Besides saving space, that frees most files before the system has written them to disk.
    """
    with ThreadPoolExecutor(2) as _deleters[scratch]:
        try:
            yield
        finally:
            del _deleters[scratch]


class Shared(Generic[T]):
    """A packed side input that is unpacked once: for a bundle or, if a parcel, for a process."""

    def __init__(self, packed: Packed[T]) -> None:
        self._packed = packed
        self._unpacked: list[T] = []

    @property
    def value(self) -> T:
        if not self._unpacked:
            self._unpacked = [(_kept if isinstance(self._packed, Parcel) else unpack)(self._packed)]
        return self._unpacked[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return Shared, (self._packed,)


@functools.lru_cache(maxsize=2)
def _kept(parcel: Packed[T]) -> T:
    """On a cluster, a bundle may be a single element."""
    return unpack(parcel)


def payload_bytes(packed: Any) -> int:
    """The size of a packed value once it is unpacked."""
    return sum(packed.lengths) if isinstance(packed, Parcel) else size_of(packed)


@dataclass(frozen=True)
class Parcel(Reference[T]):
    """A value whose array buffers lie in a scratch file.

    The value's structure travels in `skeleton`, so nothing read from the file is ever unpickled,
    and the checksum keeps damaged bytes away from kernels. One with a file of its own, which
    `discard` may delete, names its scratch folder in `disposable_in`.
    """

    path: str
    offset: int
    lengths: tuple[int, ...]
    checksum: int
    skeleton: bytes
    disposable_in: str = ""

    def load(self) -> T:
        data = np.empty(sum(map(_padded, self.lengths)), np.uint8)
        try:
            read = read_range(self.path, self.offset, data.data)
        except (OSError, BeamIOError) as error:
            raise ConservationError(f"Cannot read the scratch file {self.path}: {error}") from error
        if read != len(data) or xxhash.xxh3_64_intdigest(data.data) != self.checksum:
            raise ConservationError(f"The scratch file {self.path} is damaged at {self.offset}.")
        buffers, at = [], 0
        for length in self.lengths:
            buffers.append(data[at : at + length])
            at += _padded(length)
        return pickle.loads(self.skeleton, buffers=buffers)


class Packer:
    """Writes values to new scratch files. Emit its parcels only after leaving the `with`.

    Without a scratch folder, values stay as they are and travel inline.
    """

    def __init__(self, scratch: str | None) -> None:
        # A name of its own for each attempt, so that a retry never overwrites what was emitted.
        self._path = scratch and FileSystems.join(scratch, uuid.uuid4().hex)
        self._scratch = scratch or ""
        self._file: BinaryIO | None = None
        self._written = 0

    def __enter__(self) -> "Packer":
        return self

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        name_file(error, self._path)
        try:
            if self._file:
                self._file.close()
        except OSError as unflushed:
            name_file(unflushed, self._path)
            raise

    def pack(self, value: T) -> Packed[T]:
        if not self._path:
            return value
        buffers: list[pickle.PickleBuffer] = []
        skeleton = io.BytesIO()
        _BlockPickler(skeleton, protocol=5, buffer_callback=buffers.append).dump(value)
        views = [buffer.raw() for buffer in buffers]
        is_large = sum(map(len, views)) >= _SMALL_BYTES
        if is_large and self._scratch in _deleters and self._path.startswith("/"):
            with Packer(self._scratch) as alone:
                return replace(
                    alone._write(views, skeleton.getvalue()), disposable_in=self._scratch
                )
        return self._write(views, skeleton.getvalue())

    def _write(self, views: list[memoryview], skeleton: bytes) -> Parcel[Any]:
        assert self._path
        self._file = self._file or create(self._path)
        offset, checksum, lengths = self._written, xxhash.xxh3_64(), tuple(map(len, views))
        chunks = [c for view in views for c in (view, bytes(_padded(len(view)) - len(view))) if c]
        # Each call hands the GIL to another thread, which costs more than copying a small value.
        chunks = [b"".join(chunks)] if sum(lengths) < _SMALL_BYTES else chunks
        append(self._file, chunks)
        for chunk in chunks:
            checksum.update(chunk)
            self._written += len(chunk)
        return Parcel(self._path, offset, lengths, checksum.intdigest(), skeleton)


def pack(value: T, scratch: str | None) -> Packed[T]:
    """Packs one value into a file of its own."""
    with Packer(scratch) as packer:
        return packer.pack(value)


def pack_values(items: Iterable[tuple[K, T]], scratch: str | None) -> list[tuple[K, Packed[T]]]:
    """Packs the values of (key, value) pairs, holding only one at a time."""
    with Packer(scratch) as packer:
        return [(key, packer.pack(value)) for key, value in items]


class _BlockPickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, pa.Table):
            return NotImplemented
        # A slice of a table would otherwise bring all of its parent's bytes along.
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, value.schema) as writer:
            writer.write_table(value)
        return _read_table, (pickle.PickleBuffer(sink.getvalue()),)


def _read_table(stream: Any) -> pa.Table:
    return pa.ipc.open_stream(pa.py_buffer(stream)).read_all()


def _padded(length: int) -> int:
    return -(-length // _ALIGNMENT) * _ALIGNMENT
