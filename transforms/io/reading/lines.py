"""Parsing text and TSV without a header, in place."""

import numpy as np

from transforms.blocks.arrays import Bytes, Int64s
from transforms.io.reading.cells import BadRecord, Cells, Spans, check_encoding
from transforms.io.reading.columns import Columns
from transforms.io.reading.options import ReadOptions
from transforms.io.reading.scanning import scan_lines


def parse(data: Bytes, newline: int, columns: Columns, options: ReadOptions) -> Cells:
    edges = scan_lines(data, newline, len(columns.names))
    lines = Spans(data, edges[0], edges[-1])
    bad: list[BadRecord] = []
    good = check_encoding(lines, options, bad)
    short = np.flatnonzero(good & (edges[-2] == edges[-1]))
    for row in short[: options.max_bad_records + 1]:
        line = lines.at(row)
        bad.append(BadRecord.of(edges[0, row], too_few_cells(line.count(b"\t"), columns), line))
    good[short] = False
    # Quotes around a text may be the author's, but those around labels are a spreadsheet's.
    for column in () if options.input_format == "tsv" else (columns.id, columns.label):
        if column is not None:
            quoted = _in_quotes(_column(data, edges, column))
            quoted = quoted[good[quoted]]
            for row in quoted[: options.max_bad_records + 1]:
                bad.append(BadRecord.of(edges[0, row], _has_quotes(columns), lines.at(row)))
            good[quoted] = False
    if bad:
        edges = np.ascontiguousarray(edges[:, good])
    return Cells(edges[0], {i: _column(data, edges, i) for i in columns.used}, bad)


def _column(data: Bytes, edges: Int64s, column: int) -> Spans:
    return Spans(data, edges[column] + (column > 0), edges[column + 1])


def _in_quotes(cells: Spans) -> Int64s:
    """The rows whose cell starts with a quote and ends with another."""
    rows = np.flatnonzero(cells.data.take(cells.starts, mode="clip") == ord('"'))
    rows = rows[cells.ends[rows] - cells.starts[rows] > 1]
    return rows[cells.data[cells.ends[rows] - 1] == ord('"')]


def _has_quotes(columns: Columns) -> str:
    return (
        "it has cells in quotes, but TSV without a header has no quoting; add a first line that "
        f"names the columns ({', '.join(columns.names)}), or give --input_format tsv to keep the "
        "quotes as text"
    )


def too_few_cells(tabs: int, columns: Columns) -> str:
    return (
        f"expected {len(columns.names)} tab-separated columns ({', '.join(columns.names)}) but "
        f"found {tabs + 1}; name another layout with --columns, such as label,text or id,text"
    )
