"""Counting words."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import apache_beam as beam
import numpy as np
import pyarrow as pa
from apache_beam.pvalue import TaggedOutput

from transforms.blocks.dictionary import Dictionary
from transforms.blocks.documents import DocumentBlock
from transforms.blocks.ledger import LEDGER, Audited, Balance, received, sent
from transforms.blocks.sizing import Sizing
from transforms.blocks.steps import Composite, flat_map
from transforms.blocks.strings import Strings
from transforms.io.elements import Batch, rows_of
from transforms.patterns.local_aggregation import LocalAggregate
from transforms.patterns.partitioned_sums import SumByPartition
from transforms.text.seams import ngrams_across
from transforms.text.tokenizer import Tokenizer, TokenizerLike
from transforms.text.tokens import tokenize
from transforms.text.vocabulary import TermCounts

SCHEMA = pa.schema([pa.field("term", pa.string(), False), pa.field("count", pa.int64(), False)])
_RIMS = "rims"


class WordCount(NamedTuple):
    term: str
    count: int  # type: ignore[assignment]  # It hides a method of tuple.


@dataclass(eq=False)
class CountWords(Composite):
    """`str`, or Arrow tables with a `text` column -> `WordCount(term, count)`, per window.

    Attributes:
      tokenizer: A `Tokenizer`, the name of a built-in one, or a function from a text to tokens.
      min_count: Rarer terms are left out.
      as_tables: Give Arrow tables with the same columns instead of rows.
    """

    tokenizer: TokenizerLike = "unicode"
    min_count: int = 1
    sizing: Sizing = Sizing()  # noqa: RUF009  (it is frozen)
    as_tables: bool = False

    def expand(self, texts: beam.PCollection) -> beam.PCollection:
        tokenizer = Tokenizer.of(self.tokenizer)
        blocks = texts | "Batch" >> Batch(self.sizing.block_bytes)
        if texts.windowing.windowfn.is_merging():
            # Sessions merge by key, so here the key has to be the term and not its partition.
            counts = (
                blocks
                | "Count" >> flat_map(_count_as_pairs, tokenizer, keyed=True)
                | "Sum" >> LocalAggregate(sum)
                | "As tables" >> flat_map(_pair_as_table, keyed=True)
            )
        else:
            counts, entries = blocks | "Count" >> CountBlockTerms(tokenizer, self.sizing)
            if not texts.windowing.is_default():
                entries = tuple(
                    part | f"Unwindow {number}" >> beam.WindowInto(beam.window.GlobalWindows())
                    for number, part in enumerate(entries)
                )
            entries | "Check" >> Balance()
        rows = counts | "Deliver" >> flat_map(_deliver, self.min_count, self.as_tables)
        rows.element_type = Any if self.as_tables else WordCount
        return rows


@dataclass(eq=False)
class CountBlockTerms(Composite):
    """DocumentBlocks -> Audited (partition, TermCounts).

    Attributes:
      long_records: Whether any block may be a piece, with n-grams across its cuts.
    """

    tokenizer: Tokenizer
    sizing: Sizing
    long_records: bool = False

    def expand(self, blocks: beam.PCollection) -> Audited:
        count = flat_map(_count, self.tokenizer).with_outputs(LEDGER, _RIMS, main="main")
        steps = [blocks | "Tokenize" >> count]
        if self.long_records and self.tokenizer.ngrams > 1:
            count = flat_map(_count_seams, self.tokenizer.ngrams).with_outputs(LEDGER, main="main")
            steps.append(
                steps[0][_RIMS]
                | "By record" >> flat_map(_by_record, keyed=True)
                | "Group pieces" >> beam.GroupByKey()
                | "Across cuts" >> count
            )
        add_up = SumByPartition("term counts", TermCounts.sum, self.sizing)
        sums, entries = tuple(step.main for step in steps) | "Sum" >> add_up
        checked = sums | "Check" >> flat_map(_receive, keyed=True).with_outputs(LEDGER, main="main")
        return Audited(checked.main, (*entries, *(step[LEDGER] for step in (*steps, checked))))


def table_of(counts: TermCounts) -> pa.Table:
    return pa.table([counts.terms.to_arrow(), counts.counts[0]], schema=SCHEMA)


def _counts_of(block: DocumentBlock, tokenizer: Tokenizer) -> tuple[TermCounts, Any]:
    tokens = tokenize(block, tokenizer)
    return TermCounts.of(tokens.terms, tokens.ids), tokens.rim


def _count(block: DocumentBlock, tokenizer: Tokenizer) -> Iterator[Any]:
    counts, rim = _counts_of(block, tokenizer)
    yield counts
    yield sent("tokens", counts.counts.sum())
    if block.piece and tokenizer.ngrams > 1:
        yield TaggedOutput(_RIMS, (block.piece, rim))
        yield sent(_RIMS, 1)


def _by_record(rim: Any) -> Iterator[Any]:
    yield rim[0].record, rim


def _count_seams(group: tuple[Any, Iterable[Any]], longest: int) -> Iterator[Any]:
    rims, terms = [rim for _, rim in sorted(group[1])], Dictionary()
    ids = terms.add(Strings.of(ngrams_across(rims, longest)))
    yield TermCounts.of(terms.strings, ids)
    yield sent("tokens", len(ids))
    yield received(_RIMS, len(rims))


def _receive(keyed: tuple[int, TermCounts]) -> Iterator[Any]:
    yield keyed
    yield received("tokens", keyed[1].counts.sum())


def _count_as_pairs(block: DocumentBlock, tokenizer: Tokenizer) -> Iterator[tuple[str, int]]:
    return rows_of(table_of(_counts_of(block, tokenizer)[0]))


def _pair_as_table(pair: tuple[str, int]) -> Iterator[tuple[None, TermCounts]]:
    yield None, TermCounts(Strings.of(pair[:1]), np.array([pair[1:]]))


def _deliver(keyed: tuple[Any, TermCounts], min_count: int, as_tables: bool) -> Iterable[Any]:
    table = table_of(keyed[1].at_least(min_count))
    return [table] * bool(len(table)) if as_tables else rows_of(table, WordCount)
