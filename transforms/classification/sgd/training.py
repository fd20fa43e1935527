"""Training by SGD: documents are counted and dealt to shards, which then go through the rounds."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import apache_beam as beam

from transforms.blocks.counts import CountTable
from transforms.blocks.documents import BlockKey
from transforms.blocks.errors import ConservationError
from transforms.blocks.ledger import LEDGER, received, sent, shuffled, tally
from transforms.blocks.parcels import Packed, Packer, consume, pack, payload_bytes, unpack
from transforms.blocks.routing import Routing
from transforms.blocks.sizing import Sizing
from transforms.blocks.sparse import ONES
from transforms.blocks.steps import Composite, Gather, flat_map, flatten, require_global_window
from transforms.blocks.strings import Strings
from transforms.classification.model import LinearModel
from transforms.classification.naive_bayes import LabelTotals, count_by_label
from transforms.classification.settings import NaiveBayes
from transforms.classification.sgd import dealing, layout, shard
from transforms.classification.sgd.rounds import Rounds
from transforms.classification.sgd.settings import DEFAULT_ROUNDS, Sgd, shards_for
from transforms.classification.term_counting import CountTerms
from transforms.classification.terms import TermBlock
from transforms.classification.training import Counts, MergeCounts
from transforms.io.elements import Batch
from transforms.text.tokenizer import Tokenizer, TokenizerLike

_RECORDS = "long training records"
_HANDS, _TOTALS, _SHARDS = "hands", "totals", "shards"
_DOCUMENTS, _FRAGMENTS = "documents dealt to shards", "fragments of training records"


@dataclass(eq=False)
class TrainLogistic(Composite):
    """Documents, or Arrow tables with `labels` and `text` -> a model for `Classify`.

    A document counts once for each of its distinct labels; one without labels is skipped. The
    first six attributes are those of the `train` command. One shard of the documents, with the
    weights of its terms, must fit in memory: allow a shard for every 128 MiB of text.
    """

    algorithm: str = "logistic"
    rounds: int = DEFAULT_ROUNDS
    shards: int | None = None
    learning_rate: float | None = None
    alpha: float = 1.0
    min_count: int = 1
    tokenizer: TokenizerLike = "unicode"
    sizing: Sizing = Sizing()  # noqa: RUF009  (it is frozen)

    def expand(self, documents: beam.PCollection) -> LinearModel:
        require_global_window(documents, "TrainLogistic")
        shards = shards_for(self.algorithm) if self.shards is None else self.shards
        settings = Sgd(
            self.algorithm, self.rounds, shards, self.learning_rate, self.alpha, self.min_count
        )
        return (
            documents
            | "Batch" >> Batch(self.sizing.block_bytes)
            | "Train" >> TrainBySgd(Tokenizer.of(self.tokenizer), settings, self.sizing)
        )


@dataclass(eq=False)
class TrainBySgd(Composite):
    """DocumentBlocks -> LinearModel."""

    tokenizer: Tokenizer
    settings: Sgd
    sizing: Sizing
    long_records: bool = False

    def expand(self, documents: beam.PCollection) -> LinearModel:
        settings, sizing = self.settings, self.sizing
        terms = documents | "Terms" >> CountTerms(self.tokenizer, sizing, self.long_records)
        branches, counts = {"Deal": terms.output[0]}, Counts((), (), terms.entries)
        if self.long_records:
            branches["Deal long records"], entries = terms.output[1] | "Join" >> _JoinFragments(
                sizing
            )
            counts += Counts((), (), entries)
        hands, routing = [], Routing.plan(settings.shards, sizing.partitions, sizing.fan_out)
        for label, blocks in branches.items():
            deal = flat_map(_deal, blocks is not terms.output[0], routing, sizing.scratch)
            dealt = blocks | label >> deal.with_outputs(_HANDS, _TOTALS, LEDGER, main="tables")
            counts += Counts((dealt.tables,), (dealt[_TOTALS],), (dealt[LEDGER],))
            hands.append(dealt[_HANDS])
            hands[-1].element_type = beam.typehints.Tuple[Any, Any]

        # Documents by term and label are what Bernoulli Naive Bayes counts, too.
        merge = MergeCounts(counts, self.tokenizer, NaiveBayes("bernoulli"), sizing)
        counted = documents.pipeline | "Count documents" >> merge
        surveys = counted.shards | "Survey" >> flat_map(_survey, settings)
        plan = (surveys, counted.totals) | "Plan" >> Gather(_plan, settings, sizing)

        known, tables = beam.pvalue.AsSingleton(plan), counted.shards
        if sizing.partitions > sizing.fan_out:
            tables = (
                tables
                | "By range" >> flat_map(_by_range, known, keyed=True)
                | "Group ranges" >> beam.GroupByKey()
                | "Join ranges" >> flat_map(_join_range, known, sizing.scratch, keyed=True)
            )
        by_shard = flatten("Collect hands", hands)
        if routing.has_relays:
            relay = flat_map(_deal_on, settings.shards, sizing.scratch, keyed=True)
            by_shard = by_shard | "Group by relay" >> beam.GroupByKey() | "Deal on" >> relay
        gather = flat_map(_gather, known, sizing.scratch, keyed=True)
        requests, shards, gathered = (
            by_shard
            | "Group by shard" >> beam.GroupByKey()
            | "Request terms" >> gather.with_outputs(_SHARDS, LEDGER, main="requests")
        )
        shards.element_type = beam.typehints.Tuple[Any, Any]
        inputs = shards, requests, tables, plan
        (trained, head), entries = inputs | "Descend" >> Rounds(settings, sizing)
        rule, entries = layout.feature_rule(settings), (*counted.entries, gathered, *entries)
        return LinearModel(trained, head, self.tokenizer, rule, sizing.partitions, entries=entries)


@dataclass(eq=False)
class _JoinFragments(Composite):
    """Fragments -> (a TermBlock for each long record, ledger entries)."""

    sizing: Sizing

    def expand(self, fragments: beam.PCollection) -> Any:
        key = flat_map(_by_record, self.sizing.scratch, keyed=True)
        keyed, cut = fragments | "Key by record" >> key.with_outputs(LEDGER, main="keyed")
        records, joined = (
            keyed
            | "Gather" >> beam.GroupByKey()
            | "Concatenate" >> flat_map(_join).with_outputs(LEDGER, main="records")
        )
        return records, (cut, joined)


def _by_record(block: TermBlock, scratch: str | None) -> Iterator[Any]:
    assert block.fragment
    yield block.fragment.record, pack(block, scratch)
    yield sent(_FRAGMENTS, 1)


def _join(group: tuple[BlockKey, Iterable[Packed[TermBlock]]]) -> Iterator[Any]:
    fragments = [*map(unpack, group[1])]
    yield dealing.whole_record(fragments)
    yield sent(_RECORDS, 1)
    yield received(_FRAGMENTS, len(fragments))


def _deal(
    block: TermBlock, is_joined: bool, routing: Routing, scratch: str | None
) -> Iterator[Any]:
    yield received(_RECORDS, is_joined)
    block = dealing.bagged(block)
    dealt = dealing.deal(block.terms, dealing.hand_of(block), routing.partitions, routing.span)
    hands = _packed_hands(dealt, scratch, routing.first_relay(block.key))
    block = replace(block, occurrences=replace(block.occurrences, values=ONES))
    table, totals, unlabelled = count_by_label(block, once_per_document=False)
    yield table
    yield beam.pvalue.TaggedOutput(_TOTALS, totals)
    for hand in hands:
        yield beam.pvalue.TaggedOutput(_HANDS, hand)
    yield sent(_DOCUMENTS, len(block) - unlabelled)
    yield tally("training documents", len(block) - unlabelled)
    size = sum(payload_bytes(part) for _, (_, *parts) in hands for part in parts)
    yield from shuffled("training documents", len(hands), size)


def _deal_on(group: tuple[int, Iterable[Any]], shards: int, scratch: str | None) -> list[Any]:
    terms, hand = dealing.merged((consume(terms), consume(hand)) for _, terms, hand in group[1])
    return _packed_hands(dealing.deal(terms, hand, shards), scratch)


def _packed_hands(
    dealt: Iterable[tuple[int, Strings, dealing.Hand]], scratch: str | None, first: int = 0
) -> list[Any]:
    with Packer(scratch) as packer:
        return [
            (first + number, (len(hand.hashes), packer.pack(terms), packer.pack(hand)))
            for number, terms, hand in dealt
        ]


def _by_range(counted: tuple[int, Packed[CountTable]], plan: layout.Plan) -> Iterator[Any]:
    yield counted[0] // plan.routing.span, counted


def _join_range(
    group: tuple[int, Iterable[tuple[int, Packed[CountTable]]]],
    plan: layout.Plan,
    scratch: str | None,
) -> Iterator[Any]:
    number, span = group[0], plan.routing.span
    partitions, tables = zip(*sorted(group[1], key=lambda counted: counted[0]), strict=True)
    if [*partitions] != [*range(plan.routing.partitions)[number * span :][:span]]:
        raise ConservationError(f"The runner lost or repeated data (range {number} of the terms).")
    yield number, pack(CountTable.sum([*map(unpack, tables)]), scratch)


def _survey(counted: tuple[int, Packed[CountTable]], settings: Sgd) -> Iterator[layout.Survey]:
    yield layout.survey(unpack(counted[1]), settings)


def _plan(
    surveys: Iterable[layout.Survey], totals: Iterable[LabelTotals], settings: Sgd, sizing: Sizing
) -> layout.Plan:
    surveys, partitions = list(surveys), sizing.partitions
    if len(surveys) != partitions:
        raise ConservationError(f"{len(surveys)} partitions of terms arrived, for {partitions}.")
    return layout.make_plan(surveys, next(iter(totals)), settings, sizing)


def _gather(
    group: tuple[int, Iterable[Any]], plan: layout.Plan, scratch: str | None
) -> Iterator[Any]:
    number, hands = group[0], list(group[1])
    with Packer(scratch) as packer:
        dealt, requests = shard.gather((hand[1:] for hand in hands), plan.routing, packer)
    for partition, request in enumerate(requests):
        yield partition, (number, request)
    yield beam.pvalue.TaggedOutput(_SHARDS, (number, dealt))
    yield received(_DOCUMENTS, sum(hand[0] for hand in hands))
