"""Finding the delimiter and the header row at the top of a CSV or TSV file."""

import csv
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from transforms.blocks.errors import InputError
from transforms.io.reading.columns import known_names, listed, plain_name, text_names
from transforms.io.reading.limits import MAX_RECORD_BYTES, MAX_TITLE_ROWS
from transforms.io.reading.options import ReadOptions
from transforms.io.reading.scanning import scan_csv

DELIMITERS = ",;\t|"

csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))


class Row(NamedTuple):
    """`start` and `end` are the offsets of the row's first byte and of the next row's."""

    cells: list[str]
    delimiter: str
    start: int
    end: int

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


def split_cells(record: str, delimiter: str) -> list[str] | None:
    """The cells of one record as typed by hand, or None if its quotes make no sense."""
    record = record.strip("\r\n")
    try:
        spaced = delimiter != "\t"
        rows = csv.reader([record], delimiter=delimiter, skipinitialspace=spaced, strict=True)
        return next(rows)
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

    Where a header is `optional`, the rows above it must be too empty to be records.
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
            titles = max(above) < (2 if optional else max(filled, 2))
            # A title may be the very word "Text", so a row of several cells outranks a lone one.
            if names & texts and titles and min(filled, 2) > best_width:
                best, best_width = row, min(filled, 2)
            above.append(filled)
            if optional and min(above[-3:]) > 2:
                break
    return best


def _names_in(cells: Sequence[str], known: set[str]) -> set[str]:
    return known.intersection(plain_name(cell) for cell in cells if len(cell) < 300)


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
