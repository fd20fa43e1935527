"""Pruning without a vocabulary in any one place: each block asks which of its terms stay."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import apache_beam as beam
import numpy as np
from apache_beam.pvalue import AsSingleton

from transforms.blocks.arrays import Bools
from transforms.blocks.dictionary import MISSING, Dictionary, rows_by_partition
from transforms.blocks.errors import ConservationError
from transforms.blocks.ledger import LEDGER, Audited, tally
from transforms.blocks.parcels import Packed, pack, pack_values, unpack
from transforms.blocks.steps import Composite, flat_map
from transforms.blocks.strings import Strings
from transforms.cooccurrence.contexts import Contexts
from transforms.cooccurrence.settings import Settings
from transforms.patterns.request_and_answer import RequestAndAnswer
from transforms.text.vocabulary import GatherTerms, TermCounts


class Pruned(NamedTuple):
    """A block, and which of its terms stay; None if all do."""

    block: Contexts
    keep: Packed[Bools] | None = None

    def kept(self) -> Bools | None:
        return None if self.keep is None else unpack(self.keep)


@dataclass(eq=False)
class PruneBlocks(Composite):
    """(Contexts, term counts in `partitions`) -> Audited `Pruned`."""

    settings: Settings
    partitions: int
    scratch: str | None

    def expand(self, inputs: tuple[beam.PCollection, beam.PCollection]) -> Audited:
        blocks, term_counts = inputs
        settings, scratch = self.settings, self.scratch
        last: tuple[Any, ...] = ()
        entries: tuple[beam.PCollection, ...] = ()
        if settings.max_vocabulary:
            gather = GatherTerms("vocabulary", scratch, settings.min_count, settings.max_vocabulary)
            commonest, entries = term_counts | "Commonest terms" >> gather
            last = (AsSingleton(commonest | "Last term" >> flat_map(_last_term)),)
        table = term_counts | "Frequent" >> flat_map(_frequent, settings, scratch, keyed=True)
        requests = blocks | "Request" >> flat_map(_request, self.partitions, scratch, keyed=True)
        join = RequestAndAnswer(_answer, (scratch, *last), (LEDGER,), max_group_size=None)
        answers = (requests, table) | "Look up" >> join
        pruned = (
            (
                blocks | "Key blocks" >> flat_map(_keyed, keyed=True),
                answers.main | "Key answers" >> flat_map(_as_is, keyed=True),
            )
            | "Back to blocks" >> beam.CoGroupByKey()
            | "Mark terms" >> flat_map(_mark, self.partitions, scratch)
        )
        return Audited(pruned, (*entries, answers[LEDGER]))


def _last_term(packed: Packed[TermCounts]) -> Iterator[tuple[int, str]]:
    """The count and the name of the last term to stay."""
    table = unpack(packed)
    lowest = int(table.counts[0].min()) if len(table) else 0
    tied = table.where(table.counts[0] == lowest).ranked().terms
    yield lowest, tied.slice(len(tied) - 1, len(tied)).to_list()[0] if len(tied) else ""


def _frequent(keyed: tuple[int, TermCounts], settings: Settings, scratch: str | None) -> list[Any]:
    return pack_values([(keyed[0], keyed[1].at_least(settings.min_count))], scratch)


def _request(block: Contexts, partitions: int, scratch: str | None) -> Iterator[Any]:
    terms = unpack(block.terms).terms
    asked = (
        (partition, terms.take(rows)) for partition, rows in rows_by_partition(terms, partitions)
    )
    for partition, packed in pack_values(asked, scratch):
        yield partition, (block.key, packed)


def _answer(
    partition: int,
    packed: Packed[TermCounts] | None,
    requests: Iterable[tuple[Any, Packed[Strings]]],
    scratch: str | None,
    last: tuple[int, str] | None = None,
) -> Iterator[Any]:
    if packed is None:
        raise ConservationError("The runner lost data (a partition of the term counts).")
    table = unpack(packed)
    if last:
        import pyarrow.compute as pc  # Slow to import.

        early = pc.less_equal(table.terms.to_arrow(), last[1]).to_numpy(zero_copy_only=False)
        table = table.where(table.counts[0] + early > last[0])
    known = Dictionary.of(table.terms)
    answers = ((key, known.find(unpack(terms)) != MISSING) for key, terms in requests)
    for key, keep in pack_values(answers, scratch):
        yield key, (partition, keep)
    yield tally("terms", len(table))


def _keyed(block: Contexts) -> Iterator[Any]:
    yield block.key, block


def _as_is(answer: Any) -> Iterator[Any]:
    yield answer


def _mark(group: Any, partitions: int, scratch: str | None) -> Iterator[Pruned]:
    blocks, answers = group[1]
    for block in blocks:
        terms = unpack(block.terms).terms
        asked = dict(rows_by_partition(terms, partitions))
        if sorted(partition for partition, _ in answers) != sorted(asked):
            raise ConservationError("The runner lost or repeated data (answers about terms).")
        keep = np.empty(len(terms), np.bool_)
        for partition, answer in answers:
            keep[asked[partition]] = unpack(answer)
        yield Pruned(block, pack(keep, scratch))
