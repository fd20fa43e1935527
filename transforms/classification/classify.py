"""Classification as a join: blocks of documents request, and the model's shards answer."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import apache_beam as beam
import numpy as np
import pyarrow as pa

from transforms.blocks.arrays import Floats
from transforms.blocks.documents import BlockKey
from transforms.blocks.errors import InputError, require_choice
from transforms.blocks.ledger import LEDGER, Audited, Balance, received, sent, shuffled
from transforms.blocks.parcels import Packed, Packer, payload_bytes
from transforms.blocks.routing import Routing
from transforms.blocks.sizing import Sizing
from transforms.blocks.steps import Composite, flat_map, flatten, require_global_window
from transforms.classification.asking import AskTheModel, only_asker
from transforms.classification.linear import FeatureRule, Head
from transforms.classification.messages import Answer, Waiting, apply_answers, ask
from transforms.classification.model import Model
from transforms.classification.predictions import prediction_rows, prediction_table
from transforms.classification.relays import FetchExcerpts
from transforms.classification.scoring import finish
from transforms.classification.settings import STRATEGIES
from transforms.classification.strategy import Strategy
from transforms.classification.term_counting import CountTerms
from transforms.classification.terms import TermBlock
from transforms.io.elements import Batch

_WAITING, _FRAGMENTS = "waiting", "fragments"
_FRAGMENT_SCORES = "scores of long records"
PREDICTIONS = "predictions"
"""The account of records that asked for one. Whoever takes the tables reports them received."""


@dataclass(eq=False)
class Classify(Composite):
    """Documents, strings or Arrow tables -> exactly one `Prediction` for each document.

    Neither the model nor the documents need fit in memory: a block of documents and one partition
    of the model must.

    Attributes:
      model: From `TrainNaiveBayes`, `TrainLogistic` or `ReadModel`.
      top_k: How many labels to list in `top`, best first.
      strategy: "weights", "partial_scores", or "auto" for the one that moves fewer bytes.
      as_tables: Give Arrow tables with the same columns instead of rows.
    """

    model: Model
    top_k: int = 0
    strategy: str = "auto"
    sizing: Sizing = Sizing()  # noqa: RUF009  (it is frozen)
    as_tables: bool = False

    def expand(self, documents: beam.PCollection) -> beam.PCollection:
        require_global_window(documents, "Classify")
        (tables,), entries = (
            documents
            | "Batch" >> Batch(self.sizing.block_bytes)
            | "Join" >> ClassifyBlocks(self.model, self.sizing, self.top_k, self.strategy)
        )
        deliver = flat_map(_deliver, self.as_tables).with_outputs(LEDGER, main="predictions")
        predictions, delivered = tables | "Deliver" >> deliver
        (*entries, delivered) | "Check" >> Balance()
        return predictions


def _deliver(keyed: tuple[BlockKey, pa.Table], as_tables: bool) -> Iterator[Any]:
    _, table = keyed
    yield from [table] if as_tables else prediction_rows(table)
    yield received(PREDICTIONS, len(table))


class AddIds(NamedTuple):
    """`function(fields, key, rows, side input)` gives the fields with an `id` column."""

    function: Callable[..., pa.Table]
    side_input: beam.PCollection | None


@dataclass(eq=False)
class ClassifyBlocks(Composite):
    """DocumentBlocks -> Audited(a tuple of PCollections of (key, table of predictions)).

    With `long_records`, those records' predictions come in a second PCollection.
    """

    model: Model
    sizing: Sizing
    top_k: int = 0
    strategy: str = "auto"
    long_records: bool = False
    add_ids: AddIds | None = None

    def expand(self, documents: beam.PCollection) -> Audited:
        require_choice("strategy", self.strategy, STRATEGIES)
        if self.top_k < 0:
            raise InputError(f"top_k cannot be negative, as {self.top_k} is.")
        scratch = self.sizing.scratch
        model = self.model.linear(scratch)
        # The job's own partitions follow from its input's size, as its blocks do.
        routing = Routing.plan(model.partitions, self.sizing.partitions, self.sizing.fan_out)
        if not routing.has_relays and self.sizing.partitions > self.sizing.fan_out:
            # Or a model of few partitions would leave all the answering to as few workers.
            lanes = self.sizing.partitions // self.sizing.fan_out + 1
            routing = replace(routing, lanes=max(lanes, self.sizing.workers // model.partitions))
        strategy = Strategy(self.strategy, routing.ranges, model.size)
        # A fragment's terms then all belong to one shard.
        sizing = Sizing(self.sizing.block_bytes, model.partitions, scratch=scratch)
        terms = documents | "Terms" >> CountTerms(model.tokenizer, sizing, self.long_records)

        asked = [
            blocks
            | label
            >> flat_map(_request, strategy, routing, scratch, keyed=True).with_outputs(
                _WAITING, LEDGER, main="requests"
            )
            for label, blocks in zip(
                ("Request", "Request for fragments"), terms.output, strict=False
            )
        ]
        requests = flatten("Collect requests", [branch.requests for branch in asked])
        waiting = flatten("Collect blocks", [branch.waiting for branch in asked])
        shards = Audited(model.shards)
        if routing.has_relays:
            fetch = FetchExcerpts(routing, model.rule, scratch)
            shards = (requests, model.shards) | "Fetch excerpts" >> fetch
        elif routing.lanes > 1:
            shards = Audited(model.shards | "Copy" >> flat_map(_to_each_lane, routing, keyed=True))
        ask_model = AskTheModel("answers", model.rule, scratch)
        answered = (waiting, requests, shards.output) | "Ask the model" >> ask_model

        head = beam.pvalue.AsSingleton(model.head)
        function, numbering = self.add_ids or (None, None)
        numbering = numbering and beam.pvalue.AsSingleton(numbering)
        score = flat_map(_score, head, model.rule, self.top_k, function, numbering, keyed=True)
        tables, fragments = answered.output | "Score" >> score.with_outputs(
            _FRAGMENTS, main="tables"
        )
        entries = (*model.entries, *terms.entries, *(a[LEDGER] for a in asked))
        entries += shards.entries + answered.entries
        if not self.long_records:
            return Audited((tables,), entries)
        add_up = flat_map(_score_record, head, model.rule, self.top_k, keyed=True)
        long_tables, added = (
            fragments
            | "Gather fragments" >> beam.GroupByKey()
            | "Score long records" >> add_up.with_outputs(LEDGER, main="tables")
        )
        return Audited((tables, long_tables), (*entries, added))


def _to_each_lane(shard: tuple[int, Any], routing: Routing) -> list[tuple[int, Any]]:
    return [(lane * routing.ranges + shard[0], shard[1]) for lane in range(routing.lanes)]


def _request(
    block: TermBlock, strategy: Strategy, routing: Routing, scratch: str | None
) -> Iterator[Any]:
    with Packer(scratch) as packer:
        waiting, requests = ask(block, routing, strategy.asks_for_scores(block), packer)
    for address, request in requests.items():
        yield address, (block.key, request)
    yield beam.pvalue.TaggedOutput(_WAITING, (block.key, waiting))
    yield sent(PREDICTIONS, len(block) * block.starts_records)
    yield sent(_FRAGMENT_SCORES, bool(block.fragment))
    yield from shuffled("requests", len(requests), sum(map(payload_bytes, requests.values())))
    yield from shuffled("documents", 1, payload_bytes(waiting))


def _score(
    group: tuple[BlockKey, tuple[list[Packed[Waiting]], list[Answer]]],
    head: Head,
    rule: FeatureRule,
    top_k: int,
    add_ids: Callable[..., pa.Table] | None,
    numbering: Any,
) -> Iterator[Any]:
    key, (blocks, answers) = group
    block = only_asker(key, blocks)
    fields = block.fields
    if add_ids:
        record = block.fragment.record if block.fragment else key
        fields = add_ids(fields, record, block.documents, numbering)
    partials = apply_answers(block, answers, len(head.labels), rule)
    if block.fragment:
        [(_, partial)] = partials
        yield beam.pvalue.TaggedOutput(_FRAGMENTS, (block.fragment.record, (key, partial, fields)))
        return
    tables = [
        prediction_table(finish(p, head, rule), head.labels, fields.slice(first, len(p)), top_k)
        for first, p in partials
    ]
    if tables:
        yield key, pa.concat_tables(tables)


def _score_record(
    group: tuple[BlockKey, Iterable[tuple[BlockKey, Floats, pa.Table]]],
    head: Head,
    rule: FeatureRule,
    top_k: int,
) -> Iterator[Any]:
    record, fragments = group
    _, partials, fields = zip(*sorted(fragments, key=lambda fragment: fragment[0]), strict=True)
    scores = finish(np.sum(partials, axis=0), head, rule)
    yield record, prediction_table(scores, head.labels, fields[0], top_k)
    yield received(_FRAGMENT_SCORES, len(partials))
