"""The two joins of a request: to the shard that answers it, and back to whoever asked."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import apache_beam as beam

from transforms.blocks.errors import ConservationError
from transforms.blocks.ledger import LEDGER, Audited, shuffled
from transforms.blocks.parcels import Packed, Packer, consume, payload_bytes, unpack
from transforms.blocks.progress import checkpoint
from transforms.blocks.steps import KEYED_BLOCK, Composite
from transforms.classification.linear import FeatureRule, Shard
from transforms.classification.messages import Answer, Answerer
from transforms.patterns.request_and_answer import RequestAndAnswer

T = TypeVar("T")


@dataclass(eq=False)
class AskTheModel(Composite):
    """(askers, requests, shards) -> Audited (key, ([asker], [Answer])).

    Askers are (key, packed state), requests (address, (key, packed request)), and shards
    (address, packed Shard). `name` is that of the answers' shuffle in the manifest.
    """

    name: str
    rule: FeatureRule
    scratch: str | None

    def expand(self, inputs: tuple[beam.PCollection, ...]) -> Audited:
        askers, requests, shards = inputs
        arguments = (self.name, self.rule, self.scratch)
        # An asker sends a shard one request, so no key has too many.
        join = RequestAndAnswer(_answer, arguments, (LEDGER,), max_group_size=None)
        answers, statistics = (requests, shards) | "Request and answer" >> join
        answers.element_type = askers.element_type = KEYED_BLOCK
        return Audited((askers, answers) | "Return answers" >> beam.CoGroupByKey(), (statistics,))


def only_asker(key: object, askers: list[Packed[T]]) -> T:
    if len(askers) != 1:
        raise ConservationError(f"Block {key} arrived {len(askers)} times to meet its answers.")
    return consume(askers[0])


def _answer(
    address: int,
    packed: Packed[Shard] | None,
    requests: list[tuple[Any, Any]],
    name: str,
    rule: FeatureRule,
    scratch: str | None,
) -> Iterator[Any]:
    if packed is None:
        raise ConservationError(f"Shard {address} of the model did not arrive.")
    shard = unpack(packed)
    answerer, answers = Answerer(shard, rule), []
    with Packer(scratch) as packer:
        for key, request in requests:
            checkpoint()
            parts = [packer.pack(part) for part in answerer.answer(consume(request))]
            answers.append((key, Answer(address, shard.label_count, parts)))
    yield from answers
    size = sum(payload_bytes(part) for _, answer in answers for part in answer.parts)
    yield from shuffled(name, len(answers), size)
