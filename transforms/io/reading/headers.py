"""Finding the delimiter and the header row at the top of a CSV or TSV file."""

import csv
import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from transforms.blocks.errors import InputError
from transforms.io.reading.columns import known_names, listed, plain_name, text_names
from transforms.io.reading.limits import MAX_TITLE_ROWS
from transforms.io.reading.options import ReadOptions
from transforms.io.reading.scanning import scan_csv

DELIMITERS = ",;\t|"
LONGEST_NAME = 300

_DIGITS = re.compile(r"\d+")
_CHANGING_FIELD_LIMIT = threading.Lock()


class Row(NamedTuple):
    """`start` and `end` are the offsets of the row's first byte and of the next row's."""

    cells: list[str]
    delimiter: str
    start: int
    end: int

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


def csv_rows(records: Iterable[str], **dialect: Any) -> list[list[str]]:
    """Python's limit on a cell's length is low, and is the whole process's, so it is put back."""
    with _CHANGING_FIELD_LIMIT:
        limit = csv.field_size_limit(2**31 - 1)
        try:
            return list(csv.reader(records, **dialect))
        finally:
            csv.field_size_limit(limit)


def split_cells(record: str, delimiter: str) -> list[str] | None:
    """The cells of one record as typed by hand, or None if its quotes make no sense."""
    record = record.strip("\r\n")
    try:
        spaced = delimiter != "\t"
        return csv_rows([record], delimiter=delimiter, skipinitialspace=spaced, strict=True)[0]
    except csv.Error:
        # Programs that write tabs seldom quote, so there a stray quote is part of the text.
        cells = record.split(delimiter)
        return None if spaced and any(cell.startswith('"') for cell in cells) else cells


def top_rows(head: bytes, newline: int, delimiter: str) -> Iterator[Row]:
    """The first rows that are not blank."""
    found, _ = scan_csv(np.frombuffer(head, np.uint8), newline, ord(delimiter), True)
    for start, end, _ in found[:, : MAX_TITLE_ROWS + 1].T.tolist():
        cells = split_cells(head[start:end].decode(errors="replace"), delimiter)
        yield Row(cells or [], delimiter, start, end)


def find_header(
    head: bytes, newline: int, delimiters: str, options: ReadOptions, optional: bool
) -> Row | None:
    """The first row with two known names, or else with that of the text.

    The rows above it must be too empty to be records where a header is `optional`, and too empty
    to be the real header where it has only one known name.
    """
    known = known_names(options)
    texts = set(map(plain_name, text_names(options)))
    best, best_width = None, 0
    for delimiter in delimiters:
        above = [0]
        for row in top_rows(head, newline, delimiter):
            names, filled = _names_in(row.cells, known), row.filled
            if len(names) > 1 and (not optional or max(above) < filled):
                return row
            titles = max(above) < 2
            # A title may be the very word "Text", so a row of several cells outranks a lone one.
            if names & texts and titles and min(filled, 2) > best_width:
                best, best_width = row, min(filled, 2)
            above.append(filled)
            if optional and min(above[-3:]) > 2:
                break
    return best


def _names_in(cells: Sequence[str], known: set[str]) -> set[str]:
    return known.intersection(plain_name(cell) for cell in cells if len(cell) < LONGEST_NAME)


def starts_with_id(row: Row, head: bytes, newline: int) -> bool:
    """Whether the first cell is mostly digits, or differs from the one below in its digits alone.

    So `17` is an id, as is `d1` above `d2`, while `md5` and `Unnamed: 0` are names.
    """
    cell = row.cells[0].strip()
    rest = _DIGITS.sub("", cell)
    if rest == cell:
        return False
    if 2 * len(rest) < len(cell):
        return True
    below = next(top_rows(head[row.end :], newline, row.delimiter), None)
    return bool(below and below.cells and _DIGITS.sub("", below.cells[0].strip()) == rest)


def names_one_column(header: Row, options: ReadOptions) -> bool:
    return len(_names_in(header.cells, known_names(options))) == 1


def first_row(head: bytes, newline: int, delimiters: str) -> Row:
    """The first row that is as wide as most, under the delimiter that gives the most even rows."""

    def typical(delimiter: str) -> tuple[tuple[bool, int, int], Row]:
        rows = list(top_rows(head, newline, delimiter)) or [Row([], delimiter, 0, 0)]
        widths = [len(row.cells) for row in rows]
        width = max(widths, key=widths.count)
        return (width > 1, widths.count(width), width), rows[widths.index(width)]

    return max(map(typical, delimiters), key=lambda pair: pair[0])[1]


def delimiter_for(head: bytes, newline: int, width: int) -> str:
    """The delimiter that gives most of the first rows `width` cells."""

    def fitting(delimiter: str) -> int:
        return sum(len(row.cells) == width for row in top_rows(head, newline, delimiter))

    return max(DELIMITERS, key=fitting)


def no_header(path: str, row: Row, wanted: str, flag: str) -> InputError:
    return InputError(
        f"{path} has no column {wanted!r}; its first row is {listed(row.cells)}. If that is a "
        f"header, name the column with {flag}; if not, name all with --columns (as label,text)."
    )
