"""Baskets, from lines of items or from (id, item) rows."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms.blocks.arrays import Int32s, Int64s, offsets_from
from transforms.blocks.counts import CountTable
from transforms.blocks.dictionary import Dictionary
from transforms.blocks.documents import BlockKey, DocumentBlock
from transforms.blocks.errors import InputError
from transforms.blocks.ragged import group_order
from transforms.blocks.sparse import Sparse
from transforms.blocks.strings import Strings
from transforms.cooccurrence.columns import compact_table
from transforms.io.reading.locations import place_of
from transforms.text.tokens import TokenBlock


def split_lines(block: DocumentBlock, separator: str) -> TokenBlock:
    """Each line's items."""
    lists = pc.split_pattern(_texts(block).to_arrow(), separator)
    offsets = np.frombuffer(lists.buffers()[1], np.int32)[: len(lists) + 1].astype(np.int64)
    items = named_terms(block.key, Strings.from_arrow(lists.values), offsets, block.fields)
    _refuse_open_quotes(items)
    return items


def _refuse_open_quotes(items: TokenBlock) -> None:
    """Such an item is the first half of a cell that a spreadsheet quoted for its separator."""
    names = items.terms.to_arrow()
    quoted = np.flatnonzero(pc.starts_with(names, '"').to_numpy(zero_copy_only=False))
    unclosed = quoted[pc.count_substring(names.take(quoted), '"').to_numpy() % 2 == 1]
    if len(unclosed):
        first = int(np.isin(items.ids, unclosed).argmax())
        row = int(np.searchsorted(items.offsets, first, "right")) - 1
        place = ", ".join(filter(None, place_of(items.fields, row))) or "In the input"
        name = names[int(items.ids[first])].as_py()
        raise InputError(
            f"{place}: the item {name[:40]!r} opens a quote and does not close it. Basket lines "
            "have no quoting: use an --item_separator that no item holds, or one row for each item."
        )


def named_terms(
    key: BlockKey, items: Strings, offsets: Int64s, fields: pa.Table, trim: bool = True
) -> TokenBlock:
    """Lists of items as a block, without empty ones; `trim` drops the white space around them."""
    typed = Dictionary()
    ids = typed.add(items)
    names = typed.strings
    if trim:
        names = Strings.from_arrow(pc.utf8_trim_whitespace(names.to_arrow()))
    present = names.ends > names.starts
    if not present.all():
        kept = present.take(ids)
        ids, offsets = ids[kept], offsets_from(kept)[offsets]
    terms = Dictionary()
    ids = terms.add(names).take(ids)
    return TokenBlock(key, terms.strings, ids, offsets, fields)


def baskets_by_items(block: DocumentBlock) -> Iterator[CountTable]:
    """Rows of an `id` and an item, as a table with a row for each id."""
    items = named_terms(block.key, _texts(block), np.arange(len(block) + 1), block.fields)
    baskets = Dictionary()
    rows = baskets.add(Strings.from_arrow(block.fields["id"]))[np.diff(items.offsets) > 0]
    order, offsets = group_order(rows, len(baskets))
    cells = Sparse(offsets, items.ids.take(order), np.ones(len(order), np.int64))
    yield CountTable(baskets.strings, items.terms, cells)


def some_baskets(table: CountTable, rows: Int32s) -> CountTable:
    return compact_table(table.take(rows))


def _texts(block: DocumentBlock) -> Strings:
    return Strings.from_spans(block.text, block.starts, block.ends)
