"""From a chunk to records: its cells, as the text and the fields that the job wants."""

import functools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms.blocks.arrays import Bools, Int64s, offsets_from
from transforms.blocks.documents import LABELS_TYPE
from transforms.blocks.strings import Strings
from transforms.io.reading import cutting, json_lines, limits, lines
from transforms.io.reading.cells import BadRecord, Cells, Spans, as_json, is_utf8, wrong_encoding
from transforms.io.reading.chunks import Chunk
from transforms.io.reading.layout import Kind, Layout
from transforms.io.reading.options import Purpose, ReadOptions


@dataclass(frozen=True)
class Records:
    """The records of one chunk that the job will use, and those that it will not."""

    places: Int64s
    texts: Spans
    fields: dict[str, pa.Array]
    bad: list[BadRecord]
    unlabelled: int = 0

    def __len__(self) -> int:
        return len(self.places)

    @property
    def numbers(self) -> Int64s:
        """Each record's number in the chunk, from 1. Bad records use up a number too."""
        skipped = np.searchsorted([record.place for record in self.bad], self.places)
        return np.arange(1, len(self) + 1) + skipped

    def where(self, wanted: Bools) -> "Records":
        if wanted.all():
            return self
        fields = {name: column.filter(wanted) for name, column in self.fields.items()}
        return replace(
            self, places=self.places[wanted], texts=self.texts.take(wanted), fields=fields
        )


def records_of(chunk: Chunk, options: ReadOptions) -> Records:
    layout = chunk.source.layout
    cells = (
        _piece_cells(chunk, options) if chunk.long_line else _cells(chunk.payload, layout, options)
    )
    records = Records(
        cells.places, _texts(cells, layout), _fields(cells, layout, options), cells.bad
    )
    lengths = records.texts.ends - records.texts.starts
    unlimited = options.cuts_records and layout.kind is Kind.LINES
    if not unlimited and lengths.max(initial=0) > limits.MAX_RECORD_BYTES:
        place = chunk.offset + int(records.places[lengths.argmax()])
        raise chunk.source.error(place, cutting.too_long(layout), options)
    if options.purpose is Purpose.BASKET_ROWS:
        records = _complete_rows(records, layout)
    if options.purpose is Purpose.TRAINING:
        labelled = np.diff(_offsets(records.fields["labels"])) > 0
        records = replace(records.where(labelled), unlabelled=int(np.sum(~labelled)))
    records.bad.sort()
    return records


def _cells(payload: Any, layout: Layout, options: ReadOptions) -> Cells:
    if layout.kind is Kind.LINES:
        return lines.parse(payload, layout.newline, layout.columns, options)
    if layout.kind is Kind.JSON:
        return json_lines.parse(payload, layout.newline, layout.columns, options)
    # Imported here, as Arrow's readers add to the start-up time of jobs that do not use them.
    if layout.kind is Kind.CSV:
        from transforms.io.reading import delimited

        return delimited.parse(payload, layout, options)
    from transforms.io.reading import parquet

    return parquet.parse(payload, layout.columns, options.max_bad_records)


def _piece_cells(chunk: Chunk, options: ReadOptions) -> Cells:
    assert chunk.long_line
    offset, position, head = chunk.long_line
    layout, data = chunk.source.layout, chunk.payload
    cells = _cells(np.frombuffer(head + b"x", np.uint8), layout, options)
    # Other workers already have the rest of the record, so it cannot be set aside.
    if cells.bad or not is_utf8(data):
        cause = cells.bad[0].cause if cells.bad else wrong_encoding(options)
        raise chunk.source.error(offset, cause, options)
    start, end = 0 if position else len(head), len(data)
    if data[-1] == layout.newline:
        end -= 1
    while end > start and data[end - 1] == ord("\r") and end < len(data):
        end -= 1
    cells.columns[layout.columns.texts[0]] = Spans(data, np.array([start]), np.array([end]))
    return cells


def _texts(cells: Cells, layout: Layout) -> Spans:
    texts = layout.columns.texts
    if len(texts) == 1:
        return Spans.of(cells.columns[texts[0]])
    parts = [cells.arrow(column) for column in texts]
    return Spans.of(pc.binary_join_element_wise(*parts, "\n", null_handling="replace"))


def _fields(cells: Cells, layout: Layout, options: ReadOptions) -> dict[str, pa.Array]:
    columns, fields = layout.columns, {}
    if columns.id is not None:
        ids = cells.arrow(columns.id)
        fields["id"] = ids.fill_null("") if ids.null_count else ids
    if columns.label is not None:
        fields["labels"] = _labels(cells.arrow(columns.label), layout.label_separator)
    elif options.purpose is Purpose.CLASSIFYING:
        fields["labels"] = _lists(
            np.zeros(len(cells.places) + 1, np.int64), Strings.of([]).to_arrow()
        )
    for name, column in zip(options.kept, columns.kept, strict=True):
        values = cells.arrow(column)
        if values.type != pa.string():
            values = pa.array([", ".join(filter(None, v)) for v in values.to_pylist()], pa.string())
        fields[name] = values
    return fields


def _labels(column: pa.Array, separator: str | None) -> pa.Array:
    """Lists of labels, without the white space around them and without empty ones."""
    if column.type == pa.string():
        column = column.fill_null("") if column.null_count else column
        if separator and separator.encode() in Strings.from_arrow(column).data.tobytes():
            column = pc.split_pattern(column, separator)
    if column.type == pa.string():
        offsets, labels = np.arange(len(column) + 1), column
    else:
        offsets, labels = _offsets(column), column.values
    labels = pc.utf8_trim_whitespace(labels)
    present = np.diff(Strings.from_arrow(labels).offsets) > 0
    if not present.all():
        offsets, labels = offsets_from(present)[offsets], labels.filter(present)
    return _lists(offsets, labels)


def _offsets(lists: pa.Array) -> Int64s:
    return np.frombuffer(lists.buffers()[1], np.int32)[lists.offset :][: len(lists) + 1]  # type: ignore[return-value]


def _lists(offsets: Int64s, values: pa.Array) -> pa.Array:
    buffers = [None, pa.py_buffer(offsets.astype(np.int32))]
    return pa.Array.from_buffers(LABELS_TYPE, len(offsets) - 1, buffers, children=[values])


def _complete_rows(records: Records, layout: Layout) -> Records:
    """A CSV file has no null but the empty cell."""
    assert layout.columns.id is not None
    names = [layout.columns.names[i] for i in (layout.columns.id, layout.columns.texts[0])]
    cells = [records.fields["id"], records.texts.to_arrow()]
    filled = [np.diff(Strings.from_arrow(pc.utf8_trim_whitespace(c)).offsets) > 0 for c in cells]
    complete = functools.reduce(np.logical_and, filled)
    for row in np.flatnonzero(~complete).tolist():
        record = as_json({name: c[row].as_py() for name, c in zip(names, cells, strict=True)})
        cause = f"its {names[1 if filled[0][row] else 0].strip()!r} is empty"
        records.bad.append(BadRecord(int(records.places[row]), cause, record or ""))
    return records.where(complete)
