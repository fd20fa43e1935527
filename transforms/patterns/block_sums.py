"""Local aggregation of blocks, with a check that every block arrives once."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from transforms.blocks.arrays import size_of
from transforms.blocks.ledger import LEDGER, Audited, received, sent
from transforms.blocks.sizing import MIB
from transforms.blocks.steps import Composite, flat_map
from transforms.patterns.local_aggregation import LocalAggregate, Pairs, SumInBatches


@dataclass(eq=False)
class SumBlocks(Composite):
    """(key, block) -> Audited (key, sum of its blocks). One key's sum must fit in memory.

    Attributes:
      name: Of the shuffle and its account, in the manifest.
      add_up: Takes a list of two or more blocks, and gives one.
      beside: As for `LocalAggregate`.
    """

    name: str
    add_up: Callable[[list[Any]], Any]
    scratch: str | None = None
    max_bytes: int = 128 * MIB
    beside: tuple[Any, ...] = ()

    def expand(self, blocks: Pairs) -> Audited:
        account = f"bytes of {self.name}"
        combine_fn = SumInBatches(partial(_add_stamped, self.add_up))
        aggregate = LocalAggregate(combine_fn, self.max_bytes, self.scratch, self.beside)
        check = flat_map(_unstamp, account, keyed=True).with_outputs(LEDGER, main="main")
        stamped = [
            branch
            | f"Stamp {number}"
            >> flat_map(_stamp, account, keyed=True).with_outputs(LEDGER, main="main")
            for number, branch in enumerate(blocks if isinstance(blocks, tuple) else (blocks,), 1)
        ]
        stamps = (branch[LEDGER] for branch in stamped)
        summed = tuple(branch.main for branch in stamped) | "Add up" >> aggregate.with_ledger(
            self.name
        )
        checked = summed.output | "Check stamps" >> check
        return Audited(checked.main, (*stamps, *summed.entries, checked[LEDGER]))


class _Stamped(NamedTuple):
    block: Any
    stamp: int
    """The size of all the blocks that went into this one. Unlike their values, always exact."""


def _stamp(keyed: tuple[Any, Any], account: str) -> Iterator[Any]:
    key, block = keyed
    stamp = max(1, size_of(block))
    yield key, _Stamped(block, stamp)
    yield sent(account, stamp)


def _add_stamped(add_up: Callable[[list[Any]], Any], parts: list[_Stamped]) -> _Stamped:
    return _Stamped(add_up([part.block for part in parts]), sum(part.stamp for part in parts))


def _unstamp(keyed: tuple[Any, Any], account: str) -> Iterator[Any]:
    key, value = keyed
    stamped, *beside = (value,) if isinstance(value, _Stamped) else value
    yield key, (stamped.block, *beside) if beside else stamped.block
    yield received(account, stamped.stamp)
