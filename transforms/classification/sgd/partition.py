"""The side of the model: a partition keeps its terms' weights, and answers the shards."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from transforms.blocks.arrays import Floats, Int32s, Int64s, Numbers
from transforms.blocks.counts import CountTable
from transforms.blocks.dictionary import MISSING, Dictionary, partitions_of
from transforms.blocks.errors import ConservationError, InputError
from transforms.blocks.parcels import Packed, Packer, consume, payload_bytes, unpack
from transforms.blocks.ragged import take_rows
from transforms.blocks.routing import Routing
from transforms.blocks.sparse import Sparse
from transforms.blocks.strings import Strings
from transforms.classification.linear import Shard, Weights
from transforms.classification.sgd.averaging import Update, averaged
from transforms.classification.sgd.layout import BIAS_TERM, Layout, Plan, lay_out
from transforms.classification.sgd.settings import Sgd
from transforms.classification.sgd.shard import Found


@dataclass(frozen=True, eq=False)
class Partition:
    """A partition between rounds.

    Attributes:
      offsets: Those of the layout, which is all of it that a round needs.
      rows: For each shard, the rows that it asks for.
      sent_bytes: The size of all weights sent so far, and `received_bytes` that of all updates.
    """

    terms_and_layout: Packed[tuple[Strings, Layout]]
    offsets: Packed[Int64s]
    weights: Packed[Numbers]
    rows: dict[int, Packed[Int32s]]
    has_bias: bool
    sent_bytes: int = 0
    received_bytes: int = 0


def bias_partition(routing: Routing) -> int:
    return int(partitions_of(Strings.of([BIAS_TERM]), routing.partitions)[0]) // routing.span


def start(
    table: CountTable,
    has_bias: bool,
    requests: Mapping[int, Packed[Strings]],
    plan: Plan,
    settings: Sgd,
    packer: Packer,
) -> tuple[Partition, dict[int, tuple[Packed[Found], Packed[Numbers]]]]:
    """The partition, and for each shard what was found of its terms and their first weights."""
    terms, layout, weights = lay_out(table, has_bias, plan, settings)
    row_of_term, rows, answers = Dictionary.of(terms), {}, {}
    for shard, request in requests.items():
        found = row_of_term.find(unpack(request))
        known = found != MISSING
        asked = found[known]
        rows[shard] = packer.pack(asked)
        first_weights = packer.pack(_weights_of(asked, layout.offsets, weights))
        answers[shard] = packer.pack(Found(known, layout.take(asked))), first_weights
    kept = packer.pack((terms, layout)), packer.pack(layout.offsets), packer.pack(weights)
    sent_bytes = sum(payload_bytes(sent) for _, sent in answers.values())
    return Partition(*kept, rows, has_bias, sent_bytes), answers


def advance(
    partition: Partition, updates: list[tuple[int, Packed[Update]]], packer: Packer
) -> tuple[Partition, dict[int, Packed[Numbers]]]:
    """The partition after a round, and each shard's weights for the next."""
    weights, offsets = _updated(partition, updates), unpack(partition.offsets)
    answers = {
        shard: packer.pack(_weights_of(unpack(rows), offsets, weights))
        for shard, rows in partition.rows.items()
    }
    return replace(
        partition,
        weights=packer.pack(weights),
        sent_bytes=partition.sent_bytes + sum(map(payload_bytes, answers.values())),
        received_bytes=partition.received_bytes + update_bytes(updates),
    ), answers


def finish(
    partition: Partition, updates: list[tuple[int, Packed[Update]]], label_count: int, settings: Sgd
) -> tuple[Shard, Floats | None]:
    """The partition as the scorer takes it, and the biases if it has them."""
    weights, (terms, layout) = _updated(partition, updates), unpack(partition.terms_and_layout)
    if not np.isfinite(weights).all():
        raise InputError("Training diverged: give a smaller learning_rate.")
    if settings.one_against_rest and label_count == 2:
        # The two scores are s and -s, and the softmax of half of each is the trained probability.
        weights /= 2
    count = len(terms) - partition.has_bias
    cells = Sparse(layout.offsets, layout.labels.astype(np.int32), weights).slice(0, count)
    scale = np.zeros(0) if settings.one_against_rest else layout.scale[:count]
    shard = Shard(terms.slice(0, count), Weights(cells, scale=scale), label_count)
    biases = weights[-label_count:].astype(np.float64) * settings.steps.bias_feature
    return shard, biases if partition.has_bias else None


def update_bytes(updates: list[tuple[int, Packed[Update]]]) -> int:
    return sum(payload_bytes(update) for _, update in updates)


def _weights_of(rows: Int32s, offsets: Int64s, weights: Numbers) -> Numbers:
    return take_rows(offsets, rows, weights)[1][0]


def _updated(partition: Partition, updates: list[tuple[int, Packed[Update]]]) -> Numbers:
    # In the shards' order, so that rounding does not depend on the runner.
    updates = sorted(updates, key=lambda update: update[0])
    if [shard for shard, _ in updates] != sorted(partition.rows):
        raise ConservationError(f"{len(updates)} updates came from {len(partition.rows)} shards.")
    loaded = ((unpack(partition.rows[shard]), consume(update)) for shard, update in updates)
    return averaged(consume(partition.weights), unpack(partition.offsets), loaded, len(updates))
