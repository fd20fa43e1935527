"""The side of the documents: what a shard asks for, and what it does with the answers.

Terms are looked up once. After that, a shard and a partition agree on a list of rows, and a round
moves nothing but their weights.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from transforms.blocks.arrays import Int32s, Int64s, Numbers, join_offsets, offsets_from
from transforms.blocks.dictionary import MISSING, Dictionary
from transforms.blocks.parcels import Packed, Packer, consume, unpack
from transforms.blocks.progress import checkpoint
from transforms.blocks.routing import Routing
from transforms.blocks.strings import Strings
from transforms.classification.sgd.averaging import Update, changes
from transforms.classification.sgd.dealing import Hand
from transforms.classification.sgd.descent import LANES, descend
from transforms.classification.sgd.examples import Examples, Rows, examples_of
from transforms.classification.sgd.layout import BIAS_TERM, Layout
from transforms.classification.sgd.settings import Sgd


class Dealt(NamedTuple):
    """A shard while its terms are being looked up.

    Attributes:
      hands: Each with the shard's number for each of the hand's terms. The bias term is 0.
      asked: Those numbers in the order of the requests, partition after partition.
    """

    hands: list[tuple[Packed[Hand], Packed[Int32s]]]
    asked: Packed[Int32s]


class Found(NamedTuple):
    """A partition's answer to a list of terms: which it knows, and the layout of those."""

    known: Numbers
    layout: Layout


@dataclass(frozen=True, eq=False)
class Prepared:
    """A shard between rounds. Partition p owns its weights from bounds[p] to bounds[p + 1]."""

    examples: list[Packed[Examples]]
    layout: Packed[tuple[Int64s, Numbers, Numbers]]
    bounds: list[int]
    label_count: int


def gather(
    hands: Iterable[tuple[Packed[Strings], Packed[Hand]]], routing: Routing, packer: Packer
) -> tuple[Dealt, list[Packed[Strings]]]:
    """The shard, and its request to each partition."""
    numbers = Dictionary.of(Strings.of([BIAS_TERM]))
    numbered = [(hand, packer.pack(numbers.add(consume(terms)))) for terms, hand in hands]
    asked = [ids for _, ids in routing.first_hop(numbers.strings, sender=None)]
    requests = [packer.pack(numbers.strings.take(ids)) for ids in asked]
    return Dealt(numbered, packer.pack(np.concatenate(asked))), requests


def prepare(
    dealt: Dealt,
    answers: Sequence[Packed[Found]],
    labels: Sequence[str],
    settings: Sgd,
    packer: Packer,
) -> Prepared:
    known, layouts = zip(*map(consume, answers), strict=True)
    bounds = offsets_from([len(layout.labels) for layout in layouts]).tolist()
    scale = np.concatenate([layout.scale for layout in layouts])
    joined = packer.pack(
        (
            join_offsets([layout.offsets for layout in layouts]),
            np.concatenate([layout.labels for layout in layouts]),
            np.concatenate([*(layout.ratios for layout in layouts), np.ones(LANES, np.float32)]),
        )
    )
    del layouts
    asked = unpack(dealt.asked)
    row_of_term = np.full(len(asked), MISSING, np.int32)
    row_of_term[asked[np.concatenate(known)]] = np.arange(len(scale))
    hands = ((consume(hand), row_of_term.take(consume(terms))) for hand, terms in dealt.hands)
    examples = examples_of(hands, Rows(int(row_of_term[0]), scale), labels, settings)
    return Prepared([*map(packer.pack, examples)], joined, bounds, len(labels))


def run_pass(
    shard: Prepared,
    answers: Sequence[Packed[Numbers]],
    settings: Sgd,
) -> Iterator[Update]:
    """The update for each partition, after a pass that starts from the weights in `answers`."""
    owned = list(map(slice, shard.bounds, shard.bounds[1:]))
    weights, squares = np.zeros((2, shard.bounds[-1] + LANES), np.float32)
    for cells, answer in zip(owned, answers, strict=True):
        weights[cells] = consume(answer)
    layout = unpack(shard.layout)
    for examples in shard.examples:
        checkpoint()
        descend(unpack(examples), layout, shard.label_count, settings, weights, squares)
    for cells in owned:
        yield changes(weights[cells], squares[cells])
