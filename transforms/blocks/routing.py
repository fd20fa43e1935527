"""Which way a block's terms go to the partitions that own them.

Sending a slice from every block to every partition is quadratic, and the slices become tiny. Past
a fan-out, a block sends to relays instead. A relay serves one range of partitions for one lane of
blocks, combines what they send, and passes that on, so each hop has a fan-out near √partitions.
"""

import math
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

from transforms.blocks.arrays import Int32s
from transforms.blocks.dictionary import partitions_of
from transforms.blocks.ragged import group_order
from transforms.blocks.strings import Strings


@dataclass(frozen=True)
class Routing:
    """`span` partitions make a range. With a span of 1 there are no relays."""

    partitions: int
    span: int = 1
    lanes: int = 1

    @classmethod
    def plan(cls, partitions: int, blocks: int, fan_out: int) -> "Routing":
        if partitions <= fan_out:
            return cls(partitions)
        span = math.ceil(math.sqrt(partitions))
        # A relay then gets about one block's worth of terms.
        return cls(partitions, span, lanes=math.ceil(blocks * span / partitions))

    @property
    def has_relays(self) -> bool:
        return self.span > 1

    @property
    def ranges(self) -> int:
        return math.ceil(self.partitions / self.span)

    def first_relay(self, sender: object) -> int:
        """Of the sender's lane. The relays of the other ranges follow it."""
        return zlib.crc32(repr(sender).encode()) % self.lanes * self.ranges

    def first_hop(self, terms: Strings, sender: object) -> Iterator[tuple[int, Int32s]]:
        """For each partition, or each relay of the sender's lane, the indices of its terms."""
        ranges = partitions_of(terms, self.partitions) // self.span
        return _groups(ranges, self.first_relay(sender), self.ranges)

    def second_hop(self, terms: Strings, relay: int) -> Iterator[tuple[int, Int32s]]:
        """For each partition of the relay's range, the indices of its terms."""
        first = relay % self.ranges * self.span
        within = partitions_of(terms, self.partitions) - first
        return _groups(within, first, min(self.span, self.partitions - first))


def _groups(groups: Int32s, first: int, count: int) -> Iterator[tuple[int, Int32s]]:
    order, offsets = group_order(groups, count)
    for group in range(count):
        yield first + group, order[offsets[group] : offsets[group + 1]]
