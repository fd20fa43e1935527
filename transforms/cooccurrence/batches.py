"""Which blocks are counted together, and how their counts reach the partitions that own them."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import apache_beam as beam

from transforms.blocks.documents import BlockKey
from transforms.blocks.ledger import LEDGER, Audited, received
from transforms.blocks.sizing import Sizing
from transforms.blocks.steps import Composite, flat_map
from transforms.cooccurrence.contexts import FOR_PLANNING, Contexts
from transforms.patterns.block_sums import SumBlocks


class Batches(NamedTuple):
    """The batch of each block, of `in_all` batches; and N, the contexts that have any term."""

    numbers: dict[BlockKey, int]
    in_all: int
    contexts: int

    def merge_group(self, batch: int, fan_out: int) -> int:
        """Which batches add up their first-level slices: as many as make one batch's worth."""
        return batch % math.ceil(self.in_all / fan_out)


@dataclass(eq=False)
class PlanBatches(Composite):
    """Contexts -> Audited: one `Batches`, each of about `positions` or else of one block."""

    positions: int | None
    workers: int

    def expand(self, blocks: beam.PCollection) -> Audited:
        sizes, entries = (
            blocks
            | "Sizes" >> flat_map(_size, keyed=True)
            | "Collect" >> SumBlocks("block sizes", _chain)
        )
        plan = flat_map(_plan, self.positions, self.workers).with_outputs(LEDGER, main="main")
        planned = sizes | "Plan" >> plan
        return Audited(planned.main, (*entries, planned[LEDGER]))


def _size(block: Contexts) -> Iterator[Any]:
    yield 0, [(block.key, block.size, block.filled)]


def _chain(lists: list[list[Any]]) -> list[Any]:
    return list(itertools.chain.from_iterable(lists))


def _plan(keyed: tuple[int, list[Any]], limit: int | None, workers: int) -> Iterator[Any]:
    blocks = sorted(keyed[1])
    total = sum(size for _, size, _ in blocks)
    yield received(FOR_PLANNING, total)
    count = len(blocks)
    if limit and total:  # There is nothing to share out if every context was rejected.
        count = min(count, workers * math.ceil(total / (workers * limit)))
    batches = batch_numbers([size for _, size, _ in blocks], count)
    numbers = {key: batch for (key, _, _), batch in zip(blocks, batches, strict=True)}
    yield Batches(numbers, count, sum(filled for _, _, filled in blocks))


def batch_numbers(sizes: list[int], count: int) -> list[int]:
    """Cuts blocks into at most `count` even runs. Larger runs go first, so workers end together."""
    if count >= len(sizes):
        return list(range(len(sizes)))
    numbers, batch, held, left = [], 0, 0, sum(sizes)
    for size in sizes:
        # A batch that lacks only a sliver of its share is full.
        if held and batch + 1 < count and held + size / 4 > left / (count - batch):
            batch, held, left = batch + 1, 0, left - held
        numbers.append(batch)
        held += size
    return numbers


def in_two_levels(sizing: Sizing) -> bool:
    return sizing.partitions > sizing.fan_out


@dataclass(eq=False)
class MergeCounts(Composite):
    """((band, merge group), counts) -> Audited (partition, the sum of its counts).

    A band is a share of the rows, and `split(band, counts)` cuts it into (partition, counts). In a
    large job, several batches' counts for a band are added up before that.
    """

    name: str
    add_up: Callable[[list[Any]], Any]
    split: Callable[[Any, Any], Iterable[tuple[Any, Any]]]
    sizing: Sizing
    beside: tuple[Any, ...] = ()

    def expand(self, bands: beam.PCollection) -> Audited:
        scratch, entries = self.sizing.scratch, ()
        if in_two_levels(self.sizing):
            name = f"bands of {self.name}"
            bands, entries = bands | "Sum bands" >> SumBlocks(name, self.add_up, scratch)
        merged = (
            bands
            | "Split" >> flat_map(_split, self.split, keyed=True)
            | "Sum" >> SumBlocks(self.name, self.add_up, scratch, beside=self.beside)
        )
        return Audited(merged.output, (*entries, *merged.entries))


def _split(keyed: tuple[Any, Any], split: Callable[[Any, Any], Iterable[Any]]) -> Iterable[Any]:
    (band, _), counts = keyed
    return split(band, counts)
