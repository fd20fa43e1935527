"""Opening a file as a stream of UTF-8 bytes."""

import bz2
import contextlib
import io
import lzma
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, BinaryIO

import pyarrow as pa
from apache_beam.io.filesystem import BeamIOError, CompressionTypes
from apache_beam.io.filesystems import FileSystems
from isal import igzip, isal_zlib

from transforms.blocks.errors import InputError
from transforms.blocks.ranges import read_range
from transforms.blocks.sizing import MIB
from transforms.io.reading import limits
from transforms.io.reading.cells import wrong_encoding
from transforms.io.reading.files import InputFile
from transforms.io.reading.options import ReadOptions

_DECOMPRESSORS: dict[str, Any] = {
    ".gz": igzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    # Unlike the zstandard package, Arrow notices a file that was cut short.
    ".zst": lambda file: pa.CompressedInputStream(_LeftOpen(file), "zstd"),
}
_READ_ERRORS: Any = (
    OSError,
    EOFError,
    BeamIOError,
    lzma.LZMAError,
    isal_zlib.error,
)


@dataclass(frozen=True)
class _HeldFile(InputFile):
    data: bytes = field(repr=False)


def held_if_small(file: InputFile) -> InputFile:
    """The same file, read at once so that opening it again asks nothing of the file system."""
    if file.size > limits.SMALL_FILE_BYTES:
        return file
    data = memoryview(bytearray(file.size + 1))
    with _naming_failures(file):
        if read_range(file.path, 0, data) != file.size:
            raise changed(file)
    return _HeldFile(file.path, file.name, file.size, file.modified, bytes(data[:-1]))


@contextlib.contextmanager
def _naming_failures(file: InputFile) -> Iterator[None]:
    try:
        yield
    except _READ_ERRORS as error:
        raise InputError(f"Cannot read {file.path}: {error}") from error


@contextlib.contextmanager
def open_raw(file: InputFile, read_ahead: int = 1 << 16) -> Iterator[BinaryIO]:
    """The bytes as stored. A failure to read them, within the `with`, names the file."""
    with _naming_failures(file), _open(file, read_ahead) as raw:
        if raw.seek(0, io.SEEK_END) != file.size:
            raise changed(file)
        raw.seek(0)
        yield raw


def _open(file: InputFile, read_ahead: int) -> BinaryIO:
    if isinstance(file, _HeldFile):
        return io.BytesIO(file.data)
    if file.is_remote:
        return io.BufferedReader(_RemoteFile(file), read_ahead)
    return FileSystems.open(file.path, compression_type=CompressionTypes.UNCOMPRESSED)


def changed(file: InputFile) -> InputError:
    return InputError(f"{file.path} changed while the job was running.")


@contextlib.contextmanager
def open_decompressed(file: InputFile) -> Iterator[BinaryIO]:
    with open_raw(file, read_ahead=min(file.size + 1, 8 * MIB)) as raw:
        if file.compression and file.size:
            with _DECOMPRESSORS[file.compression](raw) as stream:
                yield stream
        else:
            yield raw


@contextlib.contextmanager
def open_text(file: InputFile, options: ReadOptions) -> Iterator[BinaryIO]:
    """The file decompressed and recoded as UTF-8. If it is stored so, it is not validated yet."""
    with open_decompressed(file) as stream:
        if options.is_utf8:
            yield stream
            return
        stored = pa.PythonFile(_LeftOpen(stream), mode="r")
        try:
            with pa.transcoding_input_stream(stored, options.encoding, "utf-8") as recoded:
                yield recoded
        except UnicodeError as error:
            place = file.path
            if isinstance(error, UnicodeDecodeError):
                place += f", at {error.object[max(0, error.start - 30) : error.start + 10]!r}"
            raise InputError(f"{place}: {wrong_encoding(options)}.") from error


def is_seekable(file: InputFile, options: ReadOptions) -> bool:
    """Whether the offsets of `open_text` are those of the stored bytes."""
    return options.is_utf8 and not file.compression


def read_into(stream: Any, target: memoryview) -> int:
    """Fills `target`, unless the stream ends first."""
    filled = 0
    # Decompressors allocate as much as they are asked for, so ask for little at a time.
    step = len(target) if isinstance(stream, io.BufferedReader) else MIB
    while filled < len(target) and (count := stream.readinto(target[filled : filled + step])):
        filled += count
    return filled


def pieces_of(stream: BinaryIO, length: int) -> Iterator[bytes]:
    """The next `length` bytes or all that remain, in pieces that start small."""
    size = 1 << 14
    while length > 0 and (piece := stream.read(min(size, length))):
        yield piece
        length -= len(piece)
        size = min(2 * size, MIB)


class _RemoteFile(io.RawIOBase):
    """Makes one request for each read, of just the bytes asked for."""

    def __init__(self, file: InputFile) -> None:
        self._file = file
        self._at = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._file.size)[whence]
        return self._at

    def readinto(self, target: Any) -> int:
        wanted = memoryview(target)[: max(0, self._file.size - self._at)]
        if wanted and read_range(self._file.path, self._at, wanted) != len(wanted):
            raise changed(self._file)
        self._at += len(wanted)
        return len(wanted)


class _LeftOpen(io.RawIOBase):
    """Arrow closes what it reads from; this leaves that to the file's owner."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        return self._stream.read(size)
