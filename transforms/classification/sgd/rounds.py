"""The rounds of training, unrolled into the graph.

In each, a shard's request to a partition carries its last update, and the answer is the averaged
weights. Shards and partitions hand their state on to the next round, so that no PCollection is
read by two rounds, which FnApiRunner could not schedule.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import apache_beam as beam
import numpy as np

from transforms.blocks.arrays import Floats
from transforms.blocks.counts import CountTable
from transforms.blocks.errors import ConservationError
from transforms.blocks.ledger import LEDGER, Audited, shuffled, tally
from transforms.blocks.parcels import Packed, Packer, pack_values, unpack
from transforms.blocks.sizing import Sizing
from transforms.blocks.steps import Composite, Gather, flat_map
from transforms.classification.linear import Head
from transforms.classification.sgd import partition, shard
from transforms.classification.sgd.layout import Plan
from transforms.classification.sgd.partition import Partition
from transforms.classification.sgd.settings import Sgd
from transforms.patterns.request_and_answer import RequestAndAnswer

T = TypeVar("T")

_STATE, _BIASES = "state", "biases"


@dataclass(eq=False)
class Rounds(Composite):
    """(shards, their requests, document counts, plan) -> Audited((model's shards, head))."""

    settings: Sgd
    sizing: Sizing

    def expand(self, inputs: tuple[beam.PCollection, ...]) -> Audited:
        shards, requests, partitions, plans = inputs
        plan, job = beam.pvalue.AsSingleton(plans), (self.settings, self.sizing)
        for number in range(1, self.settings.rounds + 1):
            first = number == 1
            # A shard asks a partition once, so no key has more requests than there are shards.
            answer, arguments = (_start, (plan, *job)) if first else (_advance, (self.sizing,))
            join = RequestAndAnswer(answer, arguments, (_STATE,), max_group_size=None)
            answers, partitions = _keyed((requests, partitions) | f"Weights {number}" >> join)
            met = (shards, answers) | f"Return weights {number}" >> beam.CoGroupByKey()
            if first:
                met |= "Make features" >> flat_map(_prepare, plan, *job, keyed=True)
            run = flat_map(_run_pass, *job, keyed=True)
            requests, shards = _keyed(
                met | f"Round {number}" >> run.with_outputs(_STATE, main="main")
            )
        join = RequestAndAnswer(_finish, (plan, *job), (_BIASES, LEDGER), max_group_size=None)
        trained, biases, entries = (requests, partitions) | "Last weights" >> join
        head = (biases, plans) | "Biases" >> Gather(_head)
        return Audited((*_keyed([trained]), head), (entries,))


def _keyed(outputs: Iterable[beam.PCollection]) -> list[beam.PCollection]:
    outputs = list(outputs)
    for output in outputs:
        output.element_type = beam.typehints.Tuple[Any, Any]
    return outputs


def _arrived(state: T | None, number: int) -> T:
    if state is None:
        raise ConservationError(f"Partition {number} of the model did not arrive.")
    return state


def _start(
    number: int,
    table: Packed[CountTable] | None,
    requests: list[Any],
    plan: Plan,
    settings: Sgd,
    sizing: Sizing,
) -> Iterator[Any]:
    if len(dict(requests)) != len(requests):
        raise ConservationError(f"A shard's terms reached partition {number} twice.")
    counts = unpack(_arrived(table, number))
    has_bias = number == partition.bias_partition(plan.routing)
    with Packer(sizing.scratch) as packer:
        state, answers = partition.start(counts, has_bias, dict(requests), plan, settings, packer)
    return _outputs(number, state, answers.items())


def _advance(
    number: int, state: Partition | None, updates: list[Any], sizing: Sizing
) -> Iterator[Any]:
    with Packer(sizing.scratch) as packer:
        state, answers = partition.advance(_arrived(state, number), updates, packer)
    return _outputs(number, state, answers.items())


def _outputs(sender: int, state: Any, messages: Iterable[tuple[int, Any]]) -> Iterator[Any]:
    for receiver, message in messages:
        yield receiver, (sender, message)
    yield beam.pvalue.TaggedOutput(_STATE, (sender, state))


def _only_state(group: Any) -> tuple[int, Any]:
    number, (states, _) = group
    if len(states) != 1:
        raise ConservationError(f"Shard {number} of the documents arrived {len(states)} times.")
    return number, states[0]


def _answers(group: Any, partitions: int) -> list[Any]:
    """The answer of each partition, in order."""
    answers = sorted(group[1][1], key=lambda answer: answer[0])
    if [sender for sender, _ in answers] != list(range(partitions)):
        raise ConservationError(f"{partitions} requests for weights got {len(answers)} answers.")
    return [answer for _, answer in answers]


def _prepare(group: Any, plan: Plan, settings: Sgd, sizing: Sizing) -> Iterator[Any]:
    number, dealt = _only_state(group)
    found, weights = zip(*_answers(group, plan.routing.ranges), strict=True)
    with Packer(sizing.scratch) as packer:
        prepared = shard.prepare(dealt, found, plan.labels, settings, packer)
    yield number, ([prepared], list(enumerate(weights)))


def _run_pass(group: Any, settings: Sgd, sizing: Sizing) -> Iterator[Any]:
    number, prepared = _only_state(group)
    weights = _answers(group, len(prepared.bounds) - 1)
    with Packer(sizing.scratch) as packer:
        updates = [*map(packer.pack, shard.run_pass(prepared, weights, settings))]
    return _outputs(number, prepared, enumerate(updates))


def _finish(
    number: int,
    state: Partition | None,
    updates: list[Any],
    plan: Plan,
    settings: Sgd,
    sizing: Sizing,
) -> Iterator[Any]:
    state = _arrived(state, number)
    trained, biases = partition.finish(state, updates, len(plan.labels), settings)
    cut = (
        (
            address,
            replace(trained, terms=trained.terms.take(rows), weights=trained.weights.take(rows)),
        )
        for address, rows in plan.routing.second_hop(trained.terms, number)
    )
    yield from pack_values(cut if plan.routing.span > 1 else [(number, trained)], sizing.scratch)
    yield beam.pvalue.TaggedOutput(_BIASES, (number, biases))
    messages = settings.rounds * len(updates)
    yield from shuffled("weights", messages, state.sent_bytes)
    yield from shuffled("updates", messages, state.received_bytes + partition.update_bytes(updates))
    yield tally("weights", len(trained.weights.cells.values))
    if biases is not None:
        yield tally("least documents for a weight", plan.support)


def _head(parts: Iterable[tuple[int, Floats | None]], plans: Iterable[Plan]) -> Head:
    parts, [plan] = list(parts), plans
    if sorted(number for number, _ in parts) != list(range(plan.routing.ranges)):
        raise ConservationError(
            f"{len(parts)} shards of the model arrived, for {plan.routing.ranges}."
        )
    [biases] = [biases for _, biases in parts if biases is not None]
    return Head(plan.labels, biases, np.zeros(len(biases)))
