"""From blocks of documents to blocks of terms, including records too long for one block."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import apache_beam as beam
import numpy as np
import pyarrow as pa

from transforms.blocks.counts import CountTable
from transforms.blocks.documents import BlockKey, DocumentBlock, Piece
from transforms.blocks.ledger import LEDGER, Audited, received, sent
from transforms.blocks.sizing import Sizing
from transforms.blocks.sparse import Sparse
from transforms.blocks.steps import KEYED_BLOCK, Composite, flat_map
from transforms.blocks.strings import Strings
from transforms.classification.terms import TermBlock
from transforms.patterns.local_aggregation import LocalAggregate, SumInBatches
from transforms.text.seams import Rim, ngrams_across
from transforms.text.tokenizer import Tokenizer
from transforms.text.tokens import tokenize

_SHARES, _RIMS = "shares", "rims"
_TERMS_ACCOUNT, _PIECES_ACCOUNT = "terms of long records", "rims of long records"


@dataclass(eq=False)
class CountTerms(Composite):
    """DocumentBlocks -> Audited(a tuple of PCollections of TermBlocks).

    The first has the ordinary documents. With `long_records`, a second has the fragments of
    records that came in pieces. Binary, sublinear and unit-length features do not add up over
    pieces, so counts are merged by (record, term) first. The blocks are not packed: apply the
    next step to each PCollection, and flatten after it.
    """

    tokenizer: Tokenizer
    sizing: Sizing
    long_records: bool = False

    def expand(self, documents: beam.PCollection) -> Audited:
        step = flat_map(_count_terms, self.tokenizer, self.sizing.partitions)
        if not self.long_records:
            return Audited((documents | "Tokenize" >> step,))
        whole, shares, rims, cut = documents | "Tokenize" >> step.with_outputs(
            _SHARES, _RIMS, LEDGER, main="whole"
        )
        shares.element_type = KEYED_BLOCK
        branches, entries = [shares], [cut]
        if self.tokenizer.ngrams > 1:
            stitch = flat_map(_stitch, self.tokenizer.ngrams, self.sizing.partitions, keyed=True)
            across, stitched = (
                rims
                | "Gather rims" >> beam.GroupByKey()
                | "Stitch n-grams" >> stitch.with_outputs(LEDGER, main="across")
            )
            branches.append(across)
            entries.append(stitched)
        fragments, merged = (
            tuple(branches)
            | "Merge pieces" >> LocalAggregate(SumInBatches(_add), scratch=self.sizing.scratch)
            | "Make fragments" >> flat_map(_fragment).with_outputs(LEDGER, main="fragments")
        )
        return Audited((whole, fragments), (*entries, merged))


class _Share(NamedTuple):
    """The counts of one partition's terms in part of a record, in a table of one column."""

    counts: CountTable
    fields: pa.Table


def _count_terms(documents: DocumentBlock, tokenizer: Tokenizer, partitions: int) -> Iterator[Any]:
    block = tokenize(documents, tokenizer)
    if not block.piece:
        yield TermBlock.of(block)
        return
    record, position = block.piece
    counts = np.bincount(block.ids, minlength=len(block.terms))
    for share in _shares(record, block.terms, counts, block.fields, partitions):
        yield beam.pvalue.TaggedOutput(_SHARES, share)
    yield sent(_TERMS_ACCOUNT, len(block.ids))
    if tokenizer.ngrams > 1:
        yield beam.pvalue.TaggedOutput(_RIMS, (record, (position, block.rim, block.fields)))
        yield sent(_PIECES_ACCOUNT, 1)


def _shares(
    record: BlockKey, terms: Strings, counts: Any, fields: pa.Table, partitions: int
) -> Iterator[tuple[tuple[BlockKey, int], _Share]]:
    cells = Sparse(np.arange(len(terms) + 1), np.zeros(len(terms), np.int32), counts)
    parts = CountTable(terms, Strings.of([""]), cells).split(partitions)
    # Partition 0 stands for the record, so it exists even when it owns no term.
    for partition, part in {0: CountTable.empty(), **dict(parts)}.items():
        yield (record, partition), _Share(part, fields)


def _stitch(
    group: tuple[BlockKey, Iterable[tuple[int, Rim[str], pa.Table]]], ngrams: int, partitions: int
) -> Iterator[Any]:
    record, numbered = group
    _, rims, fields = zip(*sorted(numbered, key=lambda piece: piece[0]), strict=True)
    across = Counter(ngrams_across(rims, ngrams))
    counts = np.fromiter(across.values(), np.int64)
    yield from _shares(record, Strings.of(across), counts, fields[0], partitions)
    yield sent(_TERMS_ACCOUNT, across.total())
    yield received(_PIECES_ACCOUNT, len(rims))


def _add(shares: list[_Share]) -> _Share:
    return _Share(CountTable.sum([share.counts for share in shares]), shares[0].fields)


def _fragment(merged: tuple[tuple[BlockKey, int], _Share]) -> Iterator[Any]:
    (record, partition), (counts, fields) = merged
    size = len(counts)
    occurrences = Sparse(np.array([0, size]), np.arange(size, dtype=np.int32), counts.cells.values)
    key = (*record, -1 - partition)
    yield TermBlock(key, counts.terms, occurrences, fields, Piece(record, partition))
    yield received(_TERMS_ACCOUNT, int(counts.total))
