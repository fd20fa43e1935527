"""The library's transform: ordinary elements or Arrow tables in, rows of the matrix out."""

import itertools
from collections import namedtuple
from collections.abc import Iterable, Iterator
from functools import cache, partial
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa

from transforms.blocks.arrays import offsets_from, runs_within
from transforms.blocks.errors import InputError
from transforms.blocks.ledger import Balance
from transforms.blocks.sizing import Sizing
from transforms.blocks.steps import Composite, flat_map, require_global_window
from transforms.blocks.strings import Strings
from transforms.cooccurrence.baskets import named_terms
from transforms.cooccurrence.cells import Cells, schema_of
from transforms.cooccurrence.contexts import Source
from transforms.cooccurrence.matrix import build_matrix
from transforms.cooccurrence.settings import Settings
from transforms.io.elements import Batch, document_blocks, new_key, rows_of
from transforms.text.tokenizer import Tokenizer, TokenizerLike
from transforms.text.tokens import TokenBlock

_BYTES_PER_TOKEN = 6


class CoOccurrence(Composite):
    """Documents -> rows of `term`, `neighbor`, `count` and the measures; global window only.

    A document is a `str`, or a list of its tokens or items, which are taken as they are. An Arrow
    table has them in a column `text` or `tokens`. With stripes, the vocabulary must fit in memory.

    Args:
      tokenizer: A `Tokenizer`, the name of a built-in one, or a function from a text to tokens.
      item_separator: Between the items of a basket given as a `str`.
      as_tables: Give Arrow tables with the same columns instead of rows.
      **settings: `context`, `window`, `direction`, `weighting`, `min_count`, `max_vocabulary`,
        `pruned_words`, `min_pair_count`, `top_k`, `rank_by`, `measures`, `shift`,
        `context_smoothing`, `max_context_size`, `method` and `sub_stripes`, as the flags are.
    """

    def __init__(
        self,
        *,
        tokenizer: TokenizerLike = "unicode",
        item_separator: str = ",",
        sizing: Sizing | None = None,
        as_tables: bool = False,
        **settings: Any,
    ) -> None:
        super().__init__()
        self._settings, self._sizing = Settings(**settings), sizing or Sizing()
        self._source = Source(Tokenizer.of(tokenizer), item_separator)
        self._as_tables = as_tables
        if self._source.tokenizer.ngrams > 1:
            raise InputError("CoOccurrence counts pairs of single tokens, so ngrams must be 1.")
        if not item_separator:
            raise InputError("item_separator cannot be empty.")

    def expand(self, documents: beam.PCollection) -> beam.PCollection:
        require_global_window(documents, "CoOccurrence")
        settings = self._settings
        batch = Batch(self._sizing.block_bytes, _table, partial(_blocks, settings.context))
        matrix = build_matrix(documents | "Batch" >> batch, settings, self._source, self._sizing)
        matrix.entries | "Check" >> Balance()
        return matrix.cells | "Deliver" >> flat_map(_deliver, settings, self._as_tables)


def _table(documents: list[Any]) -> pa.Table:
    """Each document is in one of the two columns, and null in the other."""
    for document in documents:
        if not isinstance(document, str | list | tuple | set | frozenset | np.ndarray):
            raise InputError(f"Expected a str, a list or an Arrow table, not {document!r:.80}.")
    texts = [d if isinstance(d, str) else None for d in documents]
    lists = [None if isinstance(d, str) else list(d) for d in documents]
    try:
        tokens = pa.array(lists, pa.large_list(pa.large_string()))
    except pa.ArrowException as error:
        raise InputError(f"The tokens of a document must all be str: {error}") from None
    return pa.table({"text": pa.array(texts, pa.large_string()), "tokens": tokens})


def _blocks(context: str, table: pa.Table, block_bytes: int) -> Iterator[Any]:
    if "tokens" in table.column_names:
        for lists in _gathered(table["tokens"].drop_null().chunks, block_bytes):
            yield from _token_blocks(lists, context == "basket", block_bytes)
        if "text" not in table.column_names:
            return
        table = table.filter(table["tokens"].is_null())
    yield from document_blocks(table, block_bytes)


def _gathered(chunks: list[pa.Array], block_bytes: int) -> Iterator[pa.Array]:
    for first, stop in runs_within(offsets_from([c.nbytes for c in chunks]), block_bytes):
        yield chunks[first] if stop == first + 1 else pa.concat_arrays(chunks[first:stop])


def _token_blocks(lists: pa.Array, are_baskets: bool, block_bytes: int) -> Iterator[TokenBlock]:
    all_offsets = offsets_from(lists.value_lengths().to_numpy())
    for first, stop in runs_within(all_offsets, block_bytes // _BYTES_PER_TOKEN):
        tokens = Strings.from_arrow(lists[first:stop].flatten())
        offsets = all_offsets[first : stop + 1] - all_offsets[first]
        yield named_terms(new_key(), tokens, offsets, pa.table({}), trim=are_baskets)


@cache
def _row_type(columns: tuple[str, ...]) -> type[tuple]:
    row_type = namedtuple("Pair", columns)  # type: ignore[misc]
    # The class has no importable name, so a row is pickled as the call that makes it again.
    row_type.__reduce__ = lambda row: (_row, (columns, *row))  # type: ignore[method-assign,assignment,misc]
    return row_type


def _row(columns: tuple[str, ...], *values: Any) -> Any:
    return _row_type(columns)(*values)


def _deliver(keyed: tuple[Any, Cells], settings: Settings, as_tables: bool) -> Iterable[Any]:
    tables = keyed[1].tables(settings)
    if as_tables:
        return (table.cast(schema_of(settings)) for table in tables)
    row_type = _row_type(settings.columns)
    return itertools.chain.from_iterable(rows_of(table, row_type) for table in tables)
