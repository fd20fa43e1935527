"""Parsing text and TSV without a header, in place."""

import numpy as np

from transforms.blocks.arrays import Bytes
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
    if bad:
        good[short] = False
        edges = np.ascontiguousarray(edges[:, good])
    spans = {i: Spans(data, edges[i] + (i > 0), edges[i + 1]) for i in columns.used}
    return Cells(edges[0], dict(spans), bad)


def too_few_cells(tabs: int, columns: Columns) -> str:
    return (
        f"expected {len(columns.names)} tab-separated columns ({', '.join(columns.names)}) but "
        f"found {tabs + 1}; name another layout with --columns, such as label,text or id,text"
    )
