"""Adding up tables whose rows are keyed by strings, in the partition that owns each key."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import xxhash

from transforms.blocks.ledger import Audited
from transforms.blocks.routing import Routing
from transforms.blocks.sizing import MIB, Sizing
from transforms.blocks.steps import Composite, flat_map
from transforms.patterns.block_sums import SumBlocks
from transforms.patterns.local_aggregation import Pairs

_MAPPER_BYTES = 96 * MIB
_Take = Callable[[Any, Any], Any]


def _rows(table: Any, rows: Any) -> Any:
    return table.take(rows)


@dataclass(eq=False)
class SumByPartition(Composite):
    """Tables, which have `terms` -> Audited (partition, their sum).

    Given any table at all, every partition gets a sum, if only an empty one. The input may be a
    tuple of PCollections. `take(table, rows)` makes the slice that a partition gets.
    """

    name: str
    add_up: Callable[[list[Any]], Any]
    sizing: Sizing
    take: _Take = _rows

    def expand(self, tables: Pairs) -> Audited:
        partitions, scratch = self.sizing.partitions, self.sizing.scratch
        routing = Routing.plan(partitions, blocks=partitions, fan_out=self.sizing.fan_out)
        slices: Pairs = tuple(
            branch | f"Split {number}" >> flat_map(_first_hop, routing, self.take, keyed=True)
            for number, branch in enumerate(tables if isinstance(tables, tuple) else (tables,), 1)
        )
        relayed = Audited(None)
        if routing.has_relays:
            relay = SumBlocks(f"relayed {self.name}", self.add_up, scratch, _MAPPER_BYTES)
            relayed = slices | "Sum in relays" >> relay
            slices = relayed.output | "Split again" >> flat_map(
                _second_hop, routing, self.take, keyed=True
            )
        sums, entries = slices | "Sum" >> SumBlocks(self.name, self.add_up, scratch, _MAPPER_BYTES)
        return Audited(sums, relayed.entries + entries)


def _first_hop(table: Any, routing: Routing, take: _Take) -> Iterator[tuple[int, Any]]:
    # By content: an engine may replay a mapper for only some of its receivers.
    sender = xxhash.xxh3_64_intdigest(table.terms.data.data) if routing.has_relays else 0
    for address, rows in routing.first_hop(table.terms, sender):
        yield address, take(table, rows)


def _second_hop(
    relayed: tuple[int, Any], routing: Routing, take: _Take
) -> Iterator[tuple[int, Any]]:
    relay, table = relayed
    for partition, rows in routing.second_hop(table.terms, relay):
        yield partition, take(table, rows)
