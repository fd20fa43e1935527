"""Asking a model of very many partitions: relays fetch the excerpts that their blocks need."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import apache_beam as beam
import numpy as np

from transforms.blocks.dictionary import Dictionary
from transforms.blocks.documents import BlockKey
from transforms.blocks.ledger import Audited
from transforms.blocks.parcels import Packed, Packer, pack, unpack
from transforms.blocks.routing import Routing
from transforms.blocks.steps import Composite, flat_map
from transforms.blocks.strings import Strings
from transforms.classification.asking import AskTheModel, only_asker
from transforms.classification.linear import FeatureRule, Shard, Weights
from transforms.classification.messages import Answer, WeightsRequest, in_order_asked

_WANTED = "wanted"


@dataclass(eq=False)
class FetchExcerpts(Composite):
    """(requests by relay, shards) -> Audited (relay, a packed Shard of the terms requested)."""

    routing: Routing
    rule: FeatureRule
    scratch: str | None

    def expand(self, inputs: tuple[beam.PCollection, beam.PCollection]) -> Audited:
        requests, shards = inputs
        pool = flat_map(_pool, self.routing, self.scratch, keyed=True)
        pooled, wanted = (
            requests
            | "Gather requests" >> beam.GroupByKey()
            | "Pool terms" >> pool.with_outputs(_WANTED, main="requests")
        )
        ask = AskTheModel("relayed answers", self.rule, self.scratch)
        answered = (wanted, pooled, shards) | "Ask the shards" >> ask
        excerpts = answered.output | "Make excerpts" >> flat_map(_excerpt, self.scratch, keyed=True)
        return Audited(excerpts, answered.entries)


def _pool(
    group: tuple[int, Iterable[tuple[BlockKey, Any]]], routing: Routing, scratch: str | None
) -> Iterator[Any]:
    relay, requests = group
    distinct = Dictionary()
    for _, request in requests:
        distinct.add(unpack(request).terms)
    terms = distinct.strings
    with Packer(scratch) as packer:
        pooled = {
            partition: packer.pack(WeightsRequest(terms.take(ids), ids))
            for partition, ids in routing.second_hop(terms, relay)
        }
        wanted = packer.pack((terms, list(pooled)))
    for partition, request in pooled.items():
        yield partition, (relay, request)
    yield beam.pvalue.TaggedOutput(_WANTED, (relay, wanted))


def _excerpt(
    group: tuple[int, tuple[list[Packed[tuple[Strings, list[int]]]], list[Answer]]],
    scratch: str | None,
) -> Iterator[tuple[int, Packed[Shard]]]:
    relay, (wanted, answers) = group
    terms, asked = only_asker(relay, wanted)
    answers = in_order_asked(answers, asked)
    ids, weights = zip(*(unpack(answer.parts[0]) for answer in answers), strict=True)
    known = terms.take(np.concatenate(ids))
    yield relay, pack(Shard(known, Weights.concat(weights), answers[0].label_count), scratch)
