"""From blocks of documents to blocks of contexts: sequences for windows, or else sets of terms."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import apache_beam as beam
import numpy as np
import pyarrow as pa
from apache_beam.pvalue import TaggedOutput

from transforms.blocks.arrays import Int32s, Int64s, offsets_from
from transforms.blocks.counts import CountTable
from transforms.blocks.dictionary import Dictionary
from transforms.blocks.documents import BlockKey, DocumentBlock, Piece
from transforms.blocks.errors import InputError
from transforms.blocks.ledger import LEDGER, received, sent, shuffled, tally
from transforms.blocks.parcels import Packed, Packer, payload_bytes, unpack
from transforms.blocks.sizing import Sizing
from transforms.blocks.sparse import ONES, Sparse, bags
from transforms.blocks.steps import Composite, flat_map
from transforms.blocks.strings import Strings
from transforms.cooccurrence.sentences import split_sentences
from transforms.cooccurrence.settings import Settings
from transforms.io.reading.locations import place_of
from transforms.io.reading.positions import Rejected
from transforms.patterns.partitioned_sums import SumByPartition
from transforms.text.tokenizer import Tokenizer
from transforms.text.tokens import TokenBlock, tokenize
from transforms.text.vocabulary import TermCounts

OCCURRENCES, CONTEXTS_WITH_TERM, NEIGHBORS = range(3)
"""The numbers that a block has for each term. For windows it has only the first."""
FOR_COUNTING, FOR_PLANNING, FOR_TERM_COUNTS = (
    f"contexts for {purpose}" for purpose in ("counting", "planning", "term counts")
)
"""The accounts, in `Contexts.size`, of the steps that must each get every block once."""

_FRAGMENTS, _BAD = "fragments", "bad"
_LOOSE_ENDS = "ends of pieces"


@dataclass(frozen=True, eq=False)
class Contexts:
    """A stored block: in `body` (ids, offsets), context i is ids[offsets[i]:offsets[i + 1]].

    Attributes:
      size: The number of ids and contexts together.
      filled: How many contexts have any term.
      piece: Set if the one context is a sequence that other blocks continue.
    """

    key: BlockKey
    size: int
    filled: int
    terms: Packed[TermCounts]
    body: Packed[tuple[Int32s, Int64s]]
    piece: Piece | None = None


@dataclass(frozen=True)
class Source:
    """What the documents are.

    Attributes:
      item_separator: Between the items of a basket that is one document.
      basket_rows: Whether each document is instead one item, of the basket in its field `id`.
      has_pieces: Whether a long record may come cut up.
      max_bad_records: With any, oversized contexts are set aside instead of failing the job.
    """

    tokenizer: Tokenizer
    item_separator: str = ","
    basket_rows: bool = False
    has_pieces: bool = False
    max_bad_records: int = 0


class Made(NamedTuple):
    contexts: beam.PCollection
    entries: tuple[beam.PCollection, ...]
    rejected: tuple[beam.PCollection, ...]


@dataclass(eq=False)
class MakeContexts(Composite):
    """DocumentBlocks or TokenBlocks -> `Made`, with `Contexts`."""

    settings: Settings
    source: Source
    sizing: Sizing
    for_term_counts: bool

    def expand(self, blocks: beam.PCollection) -> Made:
        accounts = (FOR_COUNTING, FOR_PLANNING, *[FOR_TERM_COUNTS] * self.for_term_counts)
        maker = ContextMaker(self.settings, self.source, self.sizing.scratch, accounts)
        entries: tuple[beam.PCollection, ...] = ()

        def step(method: Callable[..., Iterable[Any]]) -> beam.PTransform:
            return flat_map(method).with_outputs(LEDGER, _BAD, _FRAGMENTS, main="main")

        if self.source.basket_rows:
            from transforms.cooccurrence.baskets import baskets_by_items, some_baskets

            baskets, entries = (
                blocks
                | "By id" >> flat_map(baskets_by_items)
                | "Join rows"
                >> SumByPartition("baskets", CountTable.sum, self.sizing, some_baskets)
            )
            steps = [baskets | "Baskets" >> step(maker.from_baskets)]
        else:
            steps = [blocks | "Tokenize" >> step(maker.from_block)]
        contexts = steps[0].main
        if self.source.has_pieces and self.settings.context in ("sentence", "document"):
            steps.append(
                steps[0][_FRAGMENTS]
                | "By record" >> flat_map(_by_record, keyed=True)
                | "Group pieces" >> beam.GroupByKey()
                | "Join pieces" >> step(maker.from_fragments)
            )
            contexts = (contexts, steps[1].main) | "All contexts" >> beam.Flatten()
        may_reject = self.source.max_bad_records and not self.settings.in_windows
        rejected = tuple(made[_BAD] for made in steps if may_reject)
        return Made(contexts, (*entries, *(made[LEDGER] for made in steps)), rejected)


class Fragments(NamedTuple):
    """The open contexts of a piece: its first and its last, or one that runs all through it."""

    piece: Piece
    fields: Packed[pa.Table]
    ends: Packed[list[TermCounts]]


def _by_record(fragments: Fragments) -> Iterator[tuple[BlockKey, Fragments]]:
    yield fragments.piece.record, fragments


@dataclass(frozen=True)
class ContextMaker:
    """Each `from_` method yields `Contexts`, and side outputs."""

    settings: Settings
    source: Source
    scratch: str | None
    accounts: tuple[str, ...]

    def from_block(self, block: DocumentBlock | TokenBlock) -> Iterator[Any]:
        tokens, records = self._tokenize(block)
        yield tally("tokens", len(tokens.ids))
        if self.settings.in_windows:
            terms = TermCounts.of(tokens.terms, tokens.ids)
            yield from self._store(tokens.key, terms, tokens.ids, tokens.offsets, tokens.piece)
            return
        sets = bags(Sparse(tokens.offsets, tokens.ids, ONES), len(tokens.terms))
        if tokens.piece:
            yield from self._open_ends(tokens, sets)
            if len(sets) <= 2:
                return
            sets, records = sets.slice(1, len(sets) - 1), records[1:]
        locate = lambda row: place_of(block.fields, int(records[row]))  # noqa: E731
        yield from self._store_sets(tokens.key, tokens.terms, sets, locate)

    def from_baskets(self, keyed: tuple[int, CountTable]) -> Iterator[Any]:
        partition, table = keyed
        yield tally("tokens", int(table.total))

        def locate(row: int) -> tuple[str, str]:
            return "", f"id {table.terms.slice(row, row + 1).to_list()[0]!r}"

        sets = bags(table.cells, len(table.columns))
        yield from self._store_sets((partition,), table.columns, sets, locate)

    def from_fragments(self, group: tuple[BlockKey, Iterable[Fragments]]) -> Iterator[Any]:
        record, pieces = group[0], sorted(group[1], key=lambda fragments: fragments.piece.position)
        yield received(_LOOSE_ENDS, len(pieces))
        joined: list[TermCounts] = []
        for fragments in pieces:
            first, *last = unpack(fragments.ends)
            joined[-1:] = [self._capped(TermCounts.sum([*joined[-1:], first])), *last]
        terms = Dictionary()
        sets = Sparse(
            offsets_from([*map(len, joined)]),
            np.concatenate([terms.add(context.terms) for context in joined]),
            np.concatenate([context.counts[0] for context in joined]),
        )
        locate = lambda _: place_of(unpack(pieces[0].fields), 0)  # noqa: E731
        yield from self._store_sets((*record, -1), terms.strings, sets, locate)

    def _tokenize(self, block: DocumentBlock | TokenBlock) -> tuple[TokenBlock, Int64s]:
        """One row of tokens for each context, and the record that each is from."""
        records = np.arange(len(block))
        if isinstance(block, TokenBlock):
            return block, records
        if self.settings.context == "basket":
            from transforms.cooccurrence.baskets import split_lines

            return split_lines(block, self.source.item_separator), records
        if self.settings.context == "sentence":
            block, records = split_sentences(block)
        tokens = tokenize(replace(block, piece=None), self.source.tokenizer)
        return replace(tokens, piece=block.piece), records

    def _open_ends(self, tokens: TokenBlock, sets: Sparse) -> Iterator[Any]:
        assert tokens.piece
        rows = [sets.slice(row, row + 1) for row in sorted({0, len(sets) - 1})]
        ends = [TermCounts(tokens.terms.take(row.columns), row.values[None]) for row in rows]
        with Packer(self.scratch) as packer:
            packed = packer.pack(tokens.fields), packer.pack([*map(self._capped, ends)])
        yield TaggedOutput(_FRAGMENTS, Fragments(tokens.piece, *packed))
        yield sent(_LOOSE_ENDS, 1)

    def _capped(self, context: TermCounts) -> TermCounts:
        """Of an oversized context, only enough to show that it is."""
        return context.take(np.arange(min(len(context), self.settings.max_context_size + 1)))

    def _store_sets(
        self, key: BlockKey, terms: Strings, sets: Sparse, locate: Callable[[int], tuple[str, str]]
    ) -> Iterator[Any]:
        oversized = np.diff(sets.offsets) > self.settings.max_context_size
        for row in np.flatnonzero(oversized).tolist():
            start = terms.take(sets.slice(row, row + 1).columns[:5]).to_list()
            yield self._reject(*locate(row), start)
        if oversized.any():
            sets = sets.take(np.flatnonzero(~oversized))
        sizes = np.diff(sets.offsets)
        neighbors = replace(sets, values=np.repeat(sizes - 1, sizes))
        counts = np.empty((3, len(terms)), np.int64)
        counts[OCCURRENCES] = sets.column_sums(len(terms))
        counts[CONTEXTS_WITH_TERM] = TermCounts.of(terms, sets.columns).counts[0]
        counts[NEIGHBORS] = neighbors.column_sums(len(terms))
        yield from self._store(key, TermCounts(terms, counts), sets.columns, sets.offsets)

    def _reject(self, file: str, position: str, first_terms: list[str]) -> Any:
        start = ", ".join(repr(term[:40]) for term in first_terms)
        cause = (
            f"a {self.settings.context} has more than the {self.settings.max_context_size:,} "
            f"distinct terms of max_context_size ({start}, ...)"
        )
        if not self.source.max_bad_records:
            place = ", ".join(filter(None, (file, position)))
            raise InputError(
                f"{place or 'In the input'}: {cause}. Its pairs grow with the square of that; "
                "raise the limit, or use a smaller context."
            )
        return TaggedOutput(_BAD, Rejected(file, position, cause, " ".join(first_terms)))

    def _store(
        self,
        key: BlockKey,
        terms: TermCounts,
        ids: Int32s,
        offsets: Int64s,
        piece: Piece | None = None,
    ) -> Iterator[Any]:
        filled = int(np.count_nonzero(np.diff(offsets)))
        with Packer(self.scratch) as packer:
            packed = packer.pack(terms), packer.pack((ids, offsets))
        size = len(ids) + len(offsets) - 1
        yield Contexts(key, size, filled, *packed, piece)
        yield from shuffled("contexts", 1, sum(map(payload_bytes, packed)))
        yield from (sent(account, size) for account in self.accounts)
        yield tally("contexts", 0 if piece and piece.position else filled)
