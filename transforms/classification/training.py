"""Training Naive Bayes: counting terms by label, merged by the partition that owns each term."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import apache_beam as beam

from transforms.blocks.counts import CountTable
from transforms.blocks.errors import ConservationError
from transforms.blocks.ledger import LEDGER, Audited, received, sent, tally
from transforms.blocks.parcels import Packed, pack, unpack
from transforms.blocks.sizing import Sizing
from transforms.blocks.steps import Composite, Gather, flat_map, flatten, require_global_window
from transforms.classification import naive_bayes
from transforms.classification.linear import Head
from transforms.classification.model import LinearModel
from transforms.classification.naive_bayes import LabelTotals, ShardSums
from transforms.classification.settings import NaiveBayes
from transforms.classification.strategy import ModelSize
from transforms.classification.term_counting import CountTerms
from transforms.classification.terms import TermBlock
from transforms.io.elements import Batch
from transforms.patterns.partitioned_sums import SumByPartition
from transforms.text.tokenizer import Tokenizer, TokenizerLike

_TOTALS, _SUMS = "totals", "sums"


@dataclass(frozen=True, eq=False)
class NaiveBayesModel:
    """The word statistics table. It holds counts, so models add up.

    Attributes:
      shards: (partition, packed `CountTable` of terms by label), exactly one for each partition.
      totals: One `LabelTotals`.
    """

    shards: beam.PCollection
    totals: beam.PCollection
    tokenizer: Tokenizer
    settings: NaiveBayes
    partitions: int
    entries: tuple[beam.PCollection, ...] = ()
    size: ModelSize | None = None

    def with_settings(self, **changes: Any) -> "NaiveBayesModel":
        """The same counts under another alpha, prior, unseen_words, min_count or algorithm."""
        return replace(self, settings=self.settings.changed(**changes))

    def linear(self, scratch: str | None) -> LinearModel:
        totals = beam.pvalue.AsSingleton(self.totals)
        derive = flat_map(_derive_shard, totals, self.settings, scratch, keyed=True)
        shards, sums = self.shards | "Derive weights" >> derive.with_outputs(_SUMS, main="shards")
        head = (sums, self.totals) | "Derive biases" >> Gather(
            head_from_sums, self.settings, self.partitions
        )
        rule = naive_bayes.feature_rule(self.settings)
        return LinearModel(
            shards, head, self.tokenizer, rule, self.partitions, self.size, self.entries
        )


def _derive_shard(
    counted: tuple[int, Packed[CountTable]],
    totals: LabelTotals,
    settings: NaiveBayes,
    scratch: str | None,
) -> Iterator[Any]:
    partition, table = counted
    shard, sums = naive_bayes.derive_shard(unpack(table), totals, settings)
    yield partition, pack(shard, scratch)
    yield beam.pvalue.TaggedOutput(_SUMS, (partition, sums))


def head_from_sums(
    shards: Iterable[tuple[int, ShardSums]],
    totals: Iterable[LabelTotals],
    settings: NaiveBayes,
    partitions: int,
) -> Head:
    ordered = sorted(shards, key=lambda shard: shard[0])
    if [partition for partition, _ in ordered] != list(range(partitions)):
        raise ConservationError(f"{len(ordered)} shards of the model arrived, for {partitions}.")
    return naive_bayes.derive_head((sums for _, sums in ordered), next(iter(totals)), settings)


@dataclass(frozen=True, eq=False)
class Counts:
    """Counts on their way into a model, from documents, event counters or an earlier model.

    Attributes:
      tables: PCollections of `CountTable`s, cut in any way, each straight from the step that
        made it (they are not packed).
      totals: PCollections of `LabelTotals` that add up.
    """

    tables: tuple[beam.PCollection, ...]
    totals: tuple[beam.PCollection, ...]
    entries: tuple[beam.PCollection, ...] = ()

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(
            self.tables + other.tables, self.totals + other.totals, self.entries + other.entries
        )


@dataclass(eq=False)
class CountByLabel(Composite):
    """DocumentBlocks -> Counts."""

    tokenizer: Tokenizer
    once_per_document: bool
    sizing: Sizing
    long_records: bool = False

    def expand(self, documents: beam.PCollection) -> Counts:
        terms = documents | "Terms" >> CountTerms(self.tokenizer, self.sizing, self.long_records)
        counts = Counts((), (), terms.entries)
        for label, blocks in zip(("Count", "Count fragments"), terms.output, strict=False):
            count = flat_map(_count, self.once_per_document)
            tables, totals, entries = blocks | label >> count.with_outputs(
                _TOTALS, LEDGER, main="tables"
            )
            counts += Counts((tables,), (totals,), (entries,))
        return counts


def _count(block: TermBlock, once_per_document: bool) -> Iterator[Any]:
    table, totals, unlabelled = naive_bayes.count_by_label(block, once_per_document)
    yield table
    yield beam.pvalue.TaggedOutput(_TOTALS, totals)
    yield tally("training documents", len(block) * block.starts_records - unlabelled)


@dataclass(eq=False)
class MergeCounts(Composite):
    """Pipeline -> NaiveBayesModel of the given counts."""

    counts: Counts
    tokenizer: Tokenizer
    settings: NaiveBayes
    sizing: Sizing

    def expand(self, _: Any) -> NaiveBayesModel:
        partitions = self.sizing.partitions
        merged = self.counts.tables | "Add up" >> SumByPartition(
            "counts", CountTable.sum, self.sizing
        )
        keep = flat_map(_keep_shard, self.sizing.scratch, keyed=True)
        shards, kept = merged.output | "Keep shards" >> keep.with_outputs(LEDGER, main="shards")
        totals, added = self.counts.totals | "Add up labels" >> _AddUpLabels()
        entries = (*self.counts.entries, *merged.entries, kept, *added)
        return NaiveBayesModel(shards, totals, self.tokenizer, self.settings, partitions, entries)


class _AddUpLabels(Composite):
    def expand(self, totals: tuple[beam.PCollection, ...]) -> Audited:
        def declared(label: str, parts: beam.PCollection, side: Callable[[str, int], Any]) -> Any:
            return parts | label >> flat_map(_declare, side).with_outputs(LEDGER, main="totals")

        parts, entries = zip(
            *(declared(f"Send {n + 1}", part, sent) for n, part in enumerate(totals)), strict=True
        )
        added = (flatten("Collect", parts),) | "Add up" >> Gather(LabelTotals.sum)
        total, arrived = declared("Receive", added, received)
        return Audited(total, (*entries, arrived))


def _declare(totals: LabelTotals, side: Callable[[str, int], Any]) -> list[Any]:
    return [totals, side("label counts", sum(totals.documents.values()))]


def _keep_shard(merged: tuple[int, CountTable], scratch: str | None) -> Iterator[Any]:
    partition, table = merged
    yield partition, pack(table, scratch)
    yield tally("term counts", int(table.total))
    yield tally("terms", len(table))


@dataclass(eq=False)
class TrainNaiveBayes(Composite):
    """Documents, or Arrow tables with `labels` and `text` -> a model for `Classify`.

    A document counts once for each of its distinct labels; one without labels is skipped. The
    first five attributes are those of the `train` command. One partition of the model must fit
    in memory: for a large corpus, pass `sizing=Sizing.for_input(...)`.
    """

    algorithm: str = "multinomial"
    alpha: float = 1.0
    prior: str = "empirical"
    unseen_words: str = "ignore"
    min_count: int = 1
    tokenizer: TokenizerLike = "unicode"
    sizing: Sizing = Sizing()  # noqa: RUF009  (it is frozen)

    def expand(self, documents: beam.PCollection) -> NaiveBayesModel:
        require_global_window(documents, "TrainNaiveBayes")
        tokenizer = Tokenizer.of(self.tokenizer)
        settings = NaiveBayes(
            self.algorithm, self.alpha, self.prior, self.unseen_words, self.min_count
        )
        counts = (
            documents
            | "Batch" >> Batch(self.sizing.block_bytes)
            | "Count" >> CountByLabel(tokenizer, settings.counts_documents, self.sizing)
        )
        return documents.pipeline | "Merge" >> MergeCounts(counts, tokenizer, settings, self.sizing)
