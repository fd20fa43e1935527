"""Parsing CSV, and TSV with a header: regular records with Arrow, the rest one by one."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from transforms.blocks.arrays import Bools, Bytes
from transforms.blocks.strings import Strings
from transforms.io.reading import limits
from transforms.io.reading.cells import BadRecord, Cells, Spans, check_encoding, whole
from transforms.io.reading.headers import csv_rows, split_cells
from transforms.io.reading.layout import Layout
from transforms.io.reading.options import ReadOptions
from transforms.io.reading.scanning import scan_csv


def parse(data: Bytes, layout: Layout, options: ReadOptions) -> Cells:
    (starts, ends, widths), _ = scan_csv(data, layout.newline, ord(layout.delimiter), True)
    records = Spans(data, starts, ends)
    bad: list[BadRecord] = []
    good = check_encoding(records, options, bad) & ~_repeated_headers(records, layout)
    regular = good & (widths == len(layout.columns.names))
    columns = _parse_regular(records.take(regular), layout)
    mended_rows, mended = [], []
    refusals = 0
    for row in np.flatnonzero(good & ~regular).tolist():
        cells = _parse_irregular(records.at(row).decode(), layout)
        if isinstance(cells, list):
            mended_rows.append(row)
            mended.append(cells)
            continue
        bad.append(BadRecord.of(starts[row], cells, records.at(row)))
        if (refusals := refusals + 1) > options.max_bad_records:
            break
    places = starts[regular]
    if mended:
        places = np.concatenate([places, starts[mended_rows]])
        order = np.argsort(places)
        places = places[order]
        for i, column in columns.items():
            more = pa.array([cells[i] for cells in mended], pa.string())
            columns[i] = pa.concat_arrays([column, more]).take(order)
    return Cells(places, columns, bad)


def _repeated_headers(records: Spans, layout: Layout) -> Bools:
    """Files that were joined end to end repeat their header."""
    repeated = np.zeros(len(records.starts), bool)
    if layout.header and len(layout.columns.names) > 1:
        extra = records.ends - records.starts - len(layout.header)
        rows = np.flatnonzero((extra >= 0) & (extra <= 2))
        for at, byte in enumerate(layout.header):
            if not len(rows := rows[records.data[records.starts[rows] + at] == byte]):
                break
        repeated[rows] = [records.at(row).rstrip(b"\r\n") == layout.header for row in rows.tolist()]
    return repeated


def _parse_regular(records: Spans, layout: Layout) -> dict[int, pa.Array]:
    few = len(records.starts) <= limits.FEW_RECORDS
    columns = (_parse_few if few else _parse_many)(records, layout)
    if _is_spaced(layout):
        return {i: pc.ascii_ltrim(column, " ") for i, column in columns.items()}
    return columns


def _parse_few(records: Spans, layout: Layout) -> dict[int, pa.Array]:
    lines = (records.at(row).decode() for row in range(len(records.starts)))
    rows = csv_rows(lines, delimiter=layout.delimiter)
    return {i: pa.array([row[i] for row in rows], pa.string()) for i in layout.columns.used}


def _parse_many(records: Spans, layout: Layout) -> dict[int, pa.Array]:
    used = layout.columns.used
    data = records.data
    if np.sum(records.ends - records.starts) < len(data):
        data = Strings.from_spans(*records).data
    table = pyarrow.csv.read_csv(
        pa.BufferReader(pa.py_buffer(data)),
        pyarrow.csv.ReadOptions(
            use_threads=False,
            block_size=len(data) + 1,
            column_names=[str(i) for i in range(len(layout.columns.names))],
        ),
        pyarrow.csv.ParseOptions(delimiter=layout.delimiter, newlines_in_values=True),
        pyarrow.csv.ConvertOptions(
            check_utf8=False,
            column_types={str(i): pa.string() for i in used},
            include_columns=[str(i) for i in used],
        ),
    )
    if len(table) != len(records.starts):
        raise RuntimeError(f"Arrow found {len(table)} CSV records, not {len(records.starts)}.")
    return {i: whole(table[str(i)]) for i in used}


def _is_spaced(layout: Layout) -> bool:
    """Whether the header shows a habit of typing a space after each delimiter."""
    spaces = layout.header.count(f"{layout.delimiter} ".encode())
    return layout.delimiter != "\t" and spaces >= max(1, len(layout.columns.names) - 1)


def _parse_irregular(record: str, layout: Layout) -> list[str] | str:
    """The record's cells, or what is wrong with it."""
    cells = split_cells(record, layout.delimiter)
    if cells is None:
        return 'a quoted cell is not closed, or a quote within it is not written as ""'
    columns = layout.columns
    width = len(columns.names)
    if any(cell.strip() for cell in cells[width:]):
        if layout.delimiter == "\t" and width - 1 in columns.texts:
            return [*cells[: width - 1], "\t".join(cells[width - 1 :])]
        advice = f"; a cell that holds {layout.delimiter!r} must be in double quotes"
        return f"expected {width} columns but found {len(cells)}{advice}"
    if len(cells) <= columns.used[-1]:
        return f"expected {width} columns but found {len(cells)}"
    return cells
