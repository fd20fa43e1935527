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
    record = record.rstrip("\r\n")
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
    """The row that names the most known columns, unless what is above it looks like records."""
    known = known_names(options)
    texts = set(map(plain_name, text_names(options)))
    best, best_rank = None, (0, 0)
    for delimiter in delimiters:
        widest_above = 0
        for row in top_rows(head, newline, delimiter):
            names = _names_in(row.cells, known)
            below_titles = widest_above < max(row.filled, 2)
            if len(names) > 1:
                plausible = below_titles or not optional
            else:
                plausible = below_titles and bool(names & texts)
            if plausible and (rank := (len(names), min(row.filled, 2))) > best_rank:
                best, best_rank = row, rank
            widest_above = max(widest_above, row.filled)
            if best_rank[0] > 1:
                return best
    return best


def _names_in(cells: Sequence[str], known: set[str]) -> set[str]:
    return known.intersection(plain_name(cell) for cell in cells if len(cell) < 1000)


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
        f"header, name the column with {flag}; if not, name all columns, as in --columns label,text."
    )
