"""Dealing documents to shards by a hash of their content, so that input order has no effect."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from transforms.blocks.arrays import Int32s, Int64s, Out, UInt64s
from transforms.blocks.dictionary import Dictionary, stable_hashes
from transforms.blocks.kernels import inlined, kernel
from transforms.blocks.ragged import group_order
from transforms.blocks.sparse import ONES, Sparse, bags
from transforms.blocks.strings import Strings
from transforms.classification.terms import TermBlock


@dataclass(frozen=True, eq=False)
class Hand:
    """The documents that one block deals to one shard. Their terms travel apart from them.

    Attributes:
      counts: For each document, its distinct terms and their counts.
      labelling: For each document, its distinct labels as indices into `labels`.
    """

    counts: Sparse
    labels: Strings
    labelling: Sparse
    hashes: UInt64s


def bagged(block: TermBlock) -> TermBlock:
    """The same block, with each term once in a row."""
    return replace(block, occurrences=bags(block.occurrences, len(block.terms)))


def whole_record(fragments: Sequence[TermBlock]) -> TermBlock:
    """A long record as an ordinary document. Its distinct terms must fit in memory."""
    terms = Strings.concat([fragment.terms for fragment in fragments])
    counts = np.concatenate([fragment.occurrences.values for fragment in fragments])
    row = Sparse(np.array([0, len(terms)]), np.arange(len(terms), dtype=np.int32), counts)
    return TermBlock(fragments[0].key, terms, row, fragments[0].fields)


def hand_of(block: TermBlock) -> Hand:
    """All documents of a bagged block."""
    counts, (labels, labelling) = block.occurrences, block.labels()
    hashes = np.zeros(len(block), np.uint64)
    _add_hashes(counts.offsets, counts.columns, counts.values, stable_hashes(block.terms), hashes)
    _add_hashes(labelling.offsets, labelling.columns, ONES, stable_hashes(labels), hashes)
    # Counts are mostly tiny, and every byte that is dealt is written and read once.
    narrow = counts.values.astype(np.min_scalar_type(counts.values.max(initial=1)))
    return Hand(replace(counts, values=narrow), labels, labelling, hashes)


def merged(hands: Iterable[tuple[Strings, Hand]]) -> tuple[Strings, Hand]:
    """Several hands and their terms as one."""
    terms, labels = Dictionary(), Dictionary()
    parts = [
        (
            replace(hand.counts, columns=terms.add(own).take(hand.counts.columns)),
            replace(hand.labelling, columns=labels.add(hand.labels).take(hand.labelling.columns)),
            hand.hashes,
        )
        for own, hand in hands
    ]
    counts, labellings, hashes = zip(*parts, strict=True)
    hand = Hand(
        Sparse.concat(counts), labels.strings, Sparse.concat(labellings), np.concatenate(hashes)
    )
    return terms.strings, hand


def deal(
    terms: Strings, hand: Hand, shards: int, span: int = 1
) -> Iterator[tuple[int, Strings, Hand]]:
    """(shard, terms, hand) for the labelled documents; or the same for ranges of `span` shards."""
    labelled = np.flatnonzero(np.diff(hand.labelling.offsets))
    receivers = hand.hashes.take(labelled) % np.uint64(shards) // np.uint64(span)
    order, offsets = group_order(receivers, shards)
    new_ids, used = np.zeros((2, len(terms) + 1), np.int32)
    for receiver in np.flatnonzero(np.diff(offsets)).tolist():
        rows = labelled.take(order[offsets[receiver] : offsets[receiver + 1]])
        counts = hand.counts.take(rows)
        own = terms.take(used[: _renumber(counts.columns, new_ids, used)])
        yield (
            receiver,
            own,
            Hand(counts, hand.labels, hand.labelling.take(rows), hand.hashes.take(rows)),
        )


def visiting_order(hashes: UInt64s) -> Int64s:
    """A shuffle that depends on content alone, and keeps copies of one document apart."""
    by_hash = np.argsort(hashes)
    keys = hashes.take(by_hash)
    _scatter_copies(keys)
    return by_hash.take(np.argsort(keys))


@inlined
def _scrambled(word: np.uint64) -> np.uint64:
    """The finaliser of SplitMix64."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@kernel
def _add_hashes(
    offsets: Int64s, columns: Int32s, counts: Int64s, of_column: UInt64s, hashes: Out[UInt64s]
) -> None:
    """A sum, because the order of a long record's terms depends on how it was cut."""
    for row in range(len(hashes)):
        total = hashes[row]
        for cell in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            count = np.uint64(counts[cell] if len(counts) else 0)
            total += _scrambled(of_column[np.uint32(columns[cell])] + count)
        hashes[row] = total


@kernel
def _scatter_copies(sorted_hashes: Out[UInt64s]) -> None:
    previous, copy = np.uint64(0), 0
    for index in range(len(sorted_hashes)):
        copy = copy + 1 if index and sorted_hashes[index] == previous else 0
        previous = sorted_hashes[index]
        sorted_hashes[index] = _scrambled(previous + np.uint64(copy))


@kernel
def _renumber(columns: Out[Int32s], new_ids: Out[Int32s], used: Out[Int32s]) -> int:
    """Numbers columns from 0 and lists their old numbers. `new_ids` is zero before and after."""
    count = 0
    for cell in range(len(columns)):
        old = np.uint32(columns[cell])
        # Without a branch, which would be a coin toss.
        is_new = new_ids[old] == 0
        used[np.uint64(count)] = old
        count += is_new
        new_id = new_ids[old] + is_new * count
        new_ids[old], columns[cell] = new_id, new_id - 1
    for index in range(count):
        new_ids[used[index]] = 0
    return count
