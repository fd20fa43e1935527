"""Adding up tables whose rows are keyed by strings, in the partition that owns each key."""

import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from transforms.blocks.ledger import Audited
from transforms.blocks.routing import Routing
from transforms.blocks.sizing import MIB, Sizing
from transforms.blocks.steps import Composite, flat_map
from transforms.patterns.block_sums import SumBlocks
from transforms.patterns.local_aggregation import Pairs

_MAPPER_BYTES = 96 * MIB


@dataclass(eq=False)
class SumByPartition(Composite):
    """Tables, which have `terms` and `take(rows)` -> Audited (partition, their sum).

    Given any table at all, every partition gets a sum, if only an empty one. The input may be a
    tuple of PCollections.
    """

    name: str
    add_up: Callable[[list[Any]], Any]
    sizing: Sizing

    def expand(self, tables: Pairs) -> Audited:
        partitions, scratch = self.sizing.partitions, self.sizing.scratch
        routing = Routing.plan(partitions, blocks=partitions, fan_out=self.sizing.fan_out)
        slices: Pairs = tuple(
            branch | f"Split {number}" >> flat_map(_first_hop, routing, keyed=True)
            for number, branch in enumerate(tables if isinstance(tables, tuple) else (tables,), 1)
        )
        relayed = Audited(None)
        if routing.has_relays:
            relay = SumBlocks(f"relayed {self.name}", self.add_up, scratch, _MAPPER_BYTES)
            relayed = slices | "Sum in relays" >> relay
            slices = relayed.output | "Split again" >> flat_map(_second_hop, routing, keyed=True)
        sums, entries = slices | "Sum" >> SumBlocks(self.name, self.add_up, scratch, _MAPPER_BYTES)
        return Audited(sums, relayed.entries + entries)


def _first_hop(table: Any, routing: Routing) -> Iterator[tuple[int, Any]]:
    for address, rows in routing.first_hop(table.terms, sender=uuid.uuid4()):
        yield address, table.take(rows)


def _second_hop(relayed: tuple[int, Any], routing: Routing) -> Iterator[tuple[int, Any]]:
    relay, table = relayed
    for partition, rows in routing.second_hop(table.terms, relay):
        yield partition, table.take(rows)
