"""Cutting a stream of text into stretches that hold whole records, or part of one long line."""

import codecs
import sys
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np

from transforms.blocks.arrays import Bytes
from transforms.blocks.sizing import MIB
from transforms.io.reading import limits
from transforms.io.reading.layout import Kind, Layout
from transforms.io.reading.lines import too_few_cells
from transforms.io.reading.scanning import scan_csv
from transforms.io.reading.streams import read_into

WHITE_SPACE = b" \t\n\r\x0b\x0c"


class LongLine(NamedTuple):
    """Marks a stretch as part of the line at `offset`, whose cells before the text are `head`."""

    offset: int
    position: int
    head: bytes


class Stretch(NamedTuple):
    offset: int
    data: Bytes
    long_line: LongLine | None = None


class UncuttableError(Exception):
    """The record at `offset` is too long to be read, or even to be set aside."""

    def __init__(self, offset: int, cause: str) -> None:
        super().__init__(offset, cause)
        self.offset, self.cause = offset, cause


class Window:
    """The next bytes of a stream, from `offset` up to at most `stop`."""

    def __init__(self, stream: BinaryIO, offset: int, stop: int = sys.maxsize, expected: int = 0):
        self.offset = offset
        self.data = bytearray()
        self.at_end = False
        self._stream = stream
        self._stop = stop
        self._step = expected + 1 if expected else sys.maxsize

    def fill(self, size: int) -> None:
        """Reads until it holds `size` bytes, without allocating that much for a small file."""
        while len(self.data) < size and not self.at_end:
            held = len(self.data)
            grown = bytearray(min(size, held + self._step, self._stop - self.offset))
            grown[:held] = self.data
            filled = held + read_into(self._stream, memoryview(grown)[held:])
            self.at_end = filled < len(grown) or self.offset + filled == self._stop
            del grown[filled:]
            self.data, self._step = grown, min(4 * self._step, sys.maxsize)

    def take(self, size: int, long_line: LongLine | None = None) -> Stretch:
        if size < len(self.data) // 2:
            taken = self.data[:size]
            del self.data[:size]
        else:
            taken, self.data = self.data, self.data[size:]
        self.offset += size
        return Stretch(self.offset - size, np.frombuffer(taken, np.uint8, size), long_line)


def cut(window: Window, layout: Layout, size: int, long_lines: bool) -> Iterator[Stretch]:
    """Stretches of about `size` bytes."""
    columns = layout.columns
    text_is_last = columns.texts == (len(columns.names) - 1,)
    long_lines &= (
        layout.kind is Kind.LINES and text_is_last and columns.texts[0] not in columns.kept
    )
    longest = max(size, limits.WHOLE_LINE_BYTES if long_lines else limits.MAX_RECORD_BYTES + 1)
    wanted = size
    while True:
        window.fill(wanted + 1)
        if not window.data:
            return
        if window.at_end and len(window.data) <= wanted:
            yield window.take(len(window.data))
        elif end := end_of_records(window.data, wanted, layout):
            yield window.take(end)
            wanted = size
        elif wanted < longest:
            wanted = min(2 * wanted, longest)
        elif long_lines:
            yield from _cut_line(window, layout, size)
            wanted = size
        else:
            raise UncuttableError(window.offset, too_long(layout))


def too_long(layout: Layout) -> str:
    advice = {
        Kind.CSV: "a quote may have been left open",
        Kind.LINES: "longer lines can be cut, but not for baskets or with --token_pattern",
    }.get(layout.kind, "longer documents can be read from text or TSV without a header")
    return f"it is longer than the limit of {limits.MAX_RECORD_BYTES / MIB:g} MiB; {advice}"


def end_of_records(data: bytearray, within: int, layout: Layout) -> int:
    if layout.kind is Kind.CSV:
        array = np.frombuffer(data, np.uint8)[:within]
        return scan_csv(array, layout.newline, ord(layout.delimiter), False)[1]
    return data.rfind(layout.newline, 0, within) + 1


def _cut_line(window: Window, layout: Layout, size: int) -> Iterator[Stretch]:
    offset = window.offset
    head = _head_of(window, layout)
    position, wanted = 0, size + len(head)
    while True:
        window.fill(wanted + 1)
        skip = 0 if position else len(head)
        end = window.data.find(layout.newline, 0, wanted) + 1
        if end or (window.at_end and len(window.data) <= wanted):
            yield window.take(end or len(window.data), LongLine(offset, position, head))
            return
        # A final CR may be the start of the line's ending, which belongs to the last piece.
        stop = (
            len(window.data[:wanted].rstrip(b"\r"))
            if window.data[wanted - 1] == ord("\r")
            else wanted
        )
        if end := _after_last_space(window.data, skip, stop):
            yield window.take(end, LongLine(offset, position, head))
            position, wanted = position + 1, size
        elif wanted < limits.MAX_RECORD_BYTES:
            wanted = min(2 * wanted, limits.MAX_RECORD_BYTES)
        else:
            most = limits.MAX_RECORD_BYTES / MIB
            raise UncuttableError(offset, f"it has over {most:g} MiB without any white space")


def _head_of(window: Window, layout: Layout) -> bytes:
    end = len(codecs.BOM_UTF8) if window.data.startswith(codecs.BOM_UTF8) else 0
    for tabs in range(len(layout.columns.names) - 1):
        end = window.data.find(b"\t", end, limits.WHOLE_LINE_BYTES) + 1
        if not end:
            raise UncuttableError(window.offset, too_few_cells(tabs, layout.columns))
    return bytes(window.data[:end])


def _after_last_space(data: bytearray, start: int, stop: int) -> int:
    """The position after the last white space in data[start:stop], or 0."""
    found = -1
    for space in WHITE_SPACE:
        found = max(found, data.rfind(space, max(start, found), stop))
    return found + 1
