"""The library's edges: ordinary elements or Arrow tables in, blocks inside, rows or tables out."""

import ctypes
import itertools
import math
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa
from apache_beam.transforms.window import BoundedWindow, GlobalWindow
from apache_beam.utils.windowed_value import WindowedValue

from transforms.blocks.arrays import offsets_from, runs_within, size_of
from transforms.blocks.documents import LABELS_TYPE, BlockKey, DocumentBlock
from transforms.blocks.errors import InputError
from transforms.blocks.steps import BLOCK, Composite
from transforms.blocks.strings import Strings
from transforms.blocks.tables import whole_dictionaries
from transforms.io.reading.cells import as_strings

_BYTES_PER_ELEMENT = 100  # Python's overhead, so that tiny elements fill a block too.
_BYTES_IN_CACHE = 1 << 20
_ROWS_AT_ONCE = 1 << 14
_ARROW_TABLES = (pa.Table, pa.RecordBatch)
_untrack = ctypes.PYFUNCTYPE(None, ctypes.py_object)(("PyObject_GC_UnTrack", ctypes.pythonapi))


def documents_table(elements: list[Any]) -> pa.Table:
    """Strings, or (id, labels, text) tuples in which a string for `labels` is one label."""
    if all(issubclass(kind, str) for kind in set(map(type, elements))):
        return pa.table({"text": pa.array(elements, pa.large_string())})
    for element in elements:
        if not (isinstance(element, tuple) and len(element) == 3):
            raise InputError(f"Expected a str, a Document or an Arrow table, not {element!r:.80}.")
    ids, labels, texts = ([*map(itemgetter(column), elements)] for column in range(3))
    return pa.table(
        {
            "id": pa.array(
                ids if set(map(type, ids)) == {str} else map(_as_string, ids), pa.string()
            ),
            "labels": label_lists(labels),
            "text": pa.array(texts, pa.large_string()),
        }
    )


def label_lists(labels: Iterable[Any]) -> pa.Array:
    """Each item is a label or several. None, NaN and the empty string are no label."""
    labels = list(labels)
    if set(map(type, labels)) == {str}:
        return _label_column(pa.array(labels, pa.string()))
    several = ([i] if isinstance(i, str) or not isinstance(i, Iterable) else i for i in labels)
    return pa.array(([*filter(None, map(_as_string, item))] for item in several), LABELS_TYPE)


def _as_string(value: Any) -> str | None:
    """What `as_strings` makes of a column, for one value."""
    if isinstance(value, float | np.floating):
        return None if math.isnan(value) else str(int(value) if value.is_integer() else value)
    return None if value is None else str(value)


def document_blocks(table: pa.Table, block_bytes: int) -> Iterator[DocumentBlock]:
    """Blocks of a table with `text`, and perhaps `id` and `labels` (or `label`) columns."""
    if "text" not in table.column_names:
        raise InputError(f"The table has no column 'text', only {table.column_names}.")
    fields = {}
    if "id" in table.column_names:
        fields["id"] = as_strings(table["id"])
    names = [name for name in ("label", "labels") if name in table.column_names]
    if len(names) > 1:
        raise InputError("The table has both the columns 'label' and 'labels': drop one.")
    if names:
        fields["labels"] = _label_column(table[names[0]])
    whole = DocumentBlock.of((), table["text"], pa.table(fields))
    sizes = offsets_from(whole.ends - whole.starts + 1)
    for first, stop in runs_within(sizes, block_bytes):
        spans = whole.starts[first:stop], whole.ends[first:stop]
        yield DocumentBlock(new_key(), whole.text, *spans, whole.fields.slice(first, stop - first))


def _label_column(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    labels, offsets = as_strings(column, keep_lists=True), np.arange(len(column) + 1)
    if pa.types.is_list(labels.type):
        labels, offsets = labels.flatten(), labels.offsets.to_numpy()
    given = np.flatnonzero(np.diff(Strings.from_arrow(labels).offsets))
    return pa.ListArray.from_arrays(
        np.searchsorted(given, offsets), labels.take(given), LABELS_TYPE
    )


def new_key() -> BlockKey:
    """A key that no other block has. Elements of a PCollection have no position to go by."""
    return divmod(uuid.uuid4().int >> 4, 1 << 62)


@dataclass(eq=False)
class Batch(Composite):
    """Ordinary elements or Arrow tables -> blocks of about `block_bytes`, per window.

    Attributes:
      to_table: Makes one table of a list of ordinary elements.
      to_blocks: Cuts a table into blocks of a given size.
    """

    block_bytes: int
    to_table: Callable[[list[Any]], pa.Table] = documents_table
    to_blocks: Callable[[pa.Table, int], Iterable[Any]] = document_blocks

    def expand(self, elements: beam.PCollection) -> beam.PCollection:
        kind = _Batch if elements.windowing.is_default() else _BatchPerWindow
        batch = kind(self.block_bytes, self.to_table, self.to_blocks)
        return elements | "Fill blocks" >> beam.ParDo(batch).with_output_types(BLOCK)


@dataclass
class _Batch(beam.DoFn):
    """For the global window. Beam calls a step much faster if it asks for only the element."""

    block_bytes: int
    to_table: Callable[[list[Any]], pa.Table]
    to_blocks: Callable[[pa.Table, int], Iterable[Any]]

    def start_bundle(self) -> None:
        # Both by window, which is None for the global one. Tables are also by schema.
        self._elements: dict[Any, list[Any]] = defaultdict(list)
        self._tables: dict[tuple[Any, pa.Schema], list[pa.Table]] = defaultdict(list)
        self._window: BoundedWindow | None = None
        self._bytes, self._next_pause = 0, min(_BYTES_IN_CACHE, self.block_bytes)

    def process(self, element: Any) -> Any:
        if type(element) is str:
            self._elements[self._window].append(element)
            self._bytes += len(element) + _BYTES_PER_ELEMENT
        else:
            if isinstance(element, _ARROW_TABLES):  # Small tables are gathered too.
                self._hold(self._window, pa.table(element))
            else:
                self._elements[self._window].append(element)
            self._bytes += size_of(element) + _BYTES_PER_ELEMENT
        if self._bytes >= self._next_pause:
            # A few at a time, while they are in the cache, and so that other threads get the GIL.
            self._convert(self._window)
            self._next_pause = min(self._bytes + _BYTES_IN_CACHE, self.block_bytes)
        return self.finish_bundle() if self._bytes >= self.block_bytes else None

    def finish_bundle(self) -> Any:
        for window in list(self._elements):
            self._convert(window)
        waiting = self._tables
        self.start_bundle()
        for (window, _), tables in waiting.items():
            window = GlobalWindow() if window is None else window
            table = pa.concat_tables(tables)
            tables.clear()
            for block in self.to_blocks(table, self.block_bytes):
                yield WindowedValue(block, window.max_timestamp(), [window])

    def _convert(self, window: Any) -> None:
        if elements := self._elements.pop(window, None):
            self._hold(window, self.to_table(elements))

    def _hold(self, window: Any, table: pa.Table) -> None:
        self._tables[window, table.schema.remove_metadata()].append(table)


class _BatchPerWindow(_Batch):
    def process(self, element: Any, window: Any = beam.DoFn.WindowParam) -> Any:
        self._window = window
        return super().process(element)


def rows_of(table: pa.Table, row_type: type[tuple] = tuple) -> Iterator[Any]:
    """The table's rows. A NamedTuple must have just the table's columns."""
    entries = {
        number: dictionary.to_numpy(zero_copy_only=False)
        for number, dictionary in whole_dictionaries(table).items()
    }

    def rows(batch: pa.RecordBatch) -> Iterator[Any]:
        columns = (
            entries[number].take(column.indices).tolist() if number in entries else _values(column)
            for number, column in enumerate(batch.columns)
        )
        return map(tuple.__new__, itertools.repeat(row_type), zip(*columns, strict=True))

    made = itertools.chain.from_iterable(map(rows, table.to_batches(_ROWS_AT_ONCE)))
    if row_type is tuple or any(map(pa.types.is_nested, table.schema.types)):
        return made
    # Python takes a plain tuple of strings and numbers off the collector's lists, but not a
    # NamedTuple. Those that a later step keeps would set off one full collection after another.
    return itertools.filterfalse(_untrack, made)


def _values(column: pa.Array) -> list[Any]:
    """`to_pylist`, by way of NumPy where that is the same."""
    if column.null_count or pa.types.is_nested(column.type):
        return column.to_pylist()
    return column.to_numpy(zero_copy_only=False).tolist()
