"""What a block of documents and a shard of the model send each other.

Under the `weights` strategy a block sends its distinct terms and gets their weights. Under
`partial_scores` it sends the terms' counts in each document too, and gets that share of the scores.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa

from transforms.blocks.arrays import Floats, Int32s
from transforms.blocks.dictionary import Dictionary
from transforms.blocks.documents import Piece
from transforms.blocks.errors import ConservationError
from transforms.blocks.parcels import Packed, Packer, discard, payload_bytes, unpack
from transforms.blocks.routing import Routing
from transforms.blocks.sizing import MIB
from transforms.blocks.sparse import Sparse, bags
from transforms.blocks.strings import Strings
from transforms.classification.linear import FeatureRule, Shard
from transforms.classification.lookup import Lookup
from transforms.classification.scoring import add_scores, no_scores, stretches
from transforms.classification.terms import TermBlock

# More weights than this are applied to a block in several passes.
_WEIGHT_BYTES_AT_ONCE = 64 * MIB


class WeightsRequest(NamedTuple):
    terms: Strings
    term_ids: Int32s


class ScoresRequest(NamedTuple):
    terms: Strings
    postings: Sparse
    """For each term, its count in each document that has it."""
    documents: int


@dataclass(frozen=True, eq=False)
class Waiting:
    """A block while its requests are out. It keeps `occurrences` only if weights will come."""

    documents: int
    width: int
    occurrences: Sparse | None
    fields: pa.Table
    fragment: Piece | None
    asked: list[int]


class Answer(NamedTuple):
    """`parts` is one (term ids, Weights), or the partial scores of each stretch of documents."""

    address: int
    label_count: int
    parts: list[Any]


def ask(
    block: TermBlock, routing: Routing, for_scores: bool, packer: Packer
) -> tuple[Packed[Waiting], dict[int, Packed[WeightsRequest | ScoresRequest]]]:
    """The block's request to each partition, or relay, that serves any of its terms."""
    width, requests = len(block.terms), {}
    postings = bags(block.occurrences, width).transposed(width) if for_scores else None
    for address, term_ids in routing.first_hop(block.terms, block.key):
        if not len(term_ids):
            continue
        terms = block.terms.take(term_ids)
        requests[address] = packer.pack(
            WeightsRequest(terms, term_ids)
            if postings is None
            else ScoresRequest(terms, postings.take(term_ids), len(block))
        )
    kept = None if for_scores else block.occurrences
    waiting = Waiting(len(block), width, kept, block.fields, block.fragment, list(requests))
    return packer.pack(waiting), requests


class Answerer:
    """Answers requests from one shard."""

    def __init__(self, shard: Shard, rule: FeatureRule) -> None:
        self._shard, self._rule, self._rows = shard, rule, Dictionary.of(shard.terms)

    def answer(self, request: WeightsRequest | ScoresRequest) -> Iterator[object]:
        known, rows = self._rows.matches(request.terms)
        weights = self._shard.weights.take(rows)
        if isinstance(request, WeightsRequest):
            yield request.term_ids.take(known), weights
            return
        lookup = Lookup.of([(known, weights)], len(request.terms), self._shard.label_count)
        occurrences = request.postings.transposed(request.documents)
        for first, stop in stretches(request.documents, self._shard.label_count):
            partial = no_scores(stop - first, self._shard.label_count)
            add_scores(partial, occurrences.slice(first, stop), lookup, self._rule)
            yield partial


def in_order_asked(answers: list[Answer], asked: list[int]) -> list[Answer]:
    answers = sorted(answers, key=lambda answer: answer.address)
    if [answer.address for answer in answers] != asked:
        raise ConservationError(f"{len(asked)} requests got {len(answers)} answers.")
    return answers


def apply_answers(
    block: Waiting, answers: list[Answer], label_count: int, rule: FeatureRule
) -> Iterator[tuple[int, Floats]]:
    """The partial scores of each stretch of the block, after its first document's row."""
    answers = in_order_asked(answers, block.asked)
    passes = [] if block.occurrences is None else _passes([a.parts[0] for a in answers])

    def look_up(parts: list[Any]) -> Lookup:
        return Lookup.of([unpack(part) for part in parts], block.width, label_count)

    only = look_up(passes[0]) if len(passes) == 1 else None
    for number, (first, stop) in enumerate(stretches(block.documents, label_count)):
        partial = no_scores(stop - first, label_count)
        if block.occurrences is None:
            for answer in answers:
                partial += unpack(answer.parts[number])
        else:
            occurrences = block.occurrences.slice(first, stop)
            for parts in passes:
                lookup = only or look_up(parts)
                add_scores(partial, occurrences, lookup, rule, first_pass=parts is passes[0])
        yield first, partial
    discard(*(part for answer in answers for part in answer.parts))


def _passes(parts: list[Packed]) -> list[list[Packed]]:
    passes: list[list[Packed]] = []
    held = _WEIGHT_BYTES_AT_ONCE
    for part in parts:
        size = payload_bytes(part)
        if not passes or held + size > _WEIGHT_BYTES_AT_ONCE:
            passes.append([])
            held = 0
        passes[-1].append(part)
        held += size
    return passes
