"""The arithmetic of Naive Bayes: documents to counts, and counts to weights."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from transforms.blocks.arrays import Floats, Int64s
from transforms.blocks.counts import CountTable
from transforms.blocks.dictionary import MISSING, Dictionary
from transforms.blocks.errors import InputError
from transforms.blocks.sparse import Sparse, bags, sum_rows
from transforms.blocks.strings import Strings
from transforms.classification.linear import FeatureRule, Head, Shard, Weights, in_label_order
from transforms.classification.settings import NaiveBayes, check_label_count
from transforms.classification.terms import TermBlock


@dataclass(frozen=True)
class LabelTotals:
    """What a model has for each label.

    Attributes:
      documents: Training documents with the label. Every label of the model is a key.
      unlisted: Tokens that event counters gave in a label's total but under no term.
    """

    documents: dict[str, int]
    unlisted: dict[str, int] = field(default_factory=dict)

    @classmethod
    def sum(cls, parts: Iterable["LabelTotals"]) -> "LabelTotals":
        documents, unlisted = Counter[str](), Counter[str]()
        for part in parts:
            documents.update(part.documents)
            unlisted.update(part.unlisted)
            check_label_count(len(documents))
        if not documents:
            raise InputError("The training data has no labelled documents.")
        _refuse_look_alikes(documents)
        return cls(dict(sorted(documents.items())), dict(sorted(unlisted.items())))

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(sorted(self.documents))

    def document_counts(self) -> Int64s:
        return np.array([self.documents[label] for label in self.labels], np.int64)


def _refuse_look_alikes(labels: Iterable[str]) -> None:
    """Labels are kept as given, so two encodings of one accent would split a label unseen."""
    first_seen: dict[str, str] = {}
    for label in sorted(labels):
        other = first_seen.setdefault(unicodedata.normalize("NFC", label), label)
        if other != label:
            raise InputError(
                f"The training data spells the label {label!r} with two sequences of code points, "
                f"{other!a} and {label!a}. Use one of them throughout."
            )


class Counted(NamedTuple):
    table: CountTable
    totals: LabelTotals
    unlabelled: int


def count_by_label(block: TermBlock, once_per_document: bool) -> Counted:
    """How often each term occurs under each label, or in how many of its documents."""
    labels, labelling = block.labels()
    check_label_count(len(labels))
    members, width = labelling.transposed(len(labels)), len(block.terms)
    occurrences = block.occurrences
    if once_per_document:
        occurrences = bags(occurrences, width)
        occurrences.values.fill(1)
    cells = sum_rows(occurrences, members.columns, members.offsets, width).transposed(width)
    table = CountTable(block.terms, labels, cells)
    unlabelled = len(block) - np.count_nonzero(np.diff(labelling.offsets))
    if unlabelled:
        table = table.take(np.flatnonzero(np.diff(cells.offsets)))
    documents = np.diff(members.offsets) * block.starts_records
    totals = LabelTotals(dict(zip(labels.to_list(), documents.tolist(), strict=True)))
    return Counted(table, totals, int(unlabelled) * block.starts_records)


class ShardSums(NamedTuple):
    """A shard's share of what the head needs: its terms, and two sums for each label."""

    terms: int
    tokens: Int64s
    log_absence: Floats


def feature_rule(settings: NaiveBayes) -> FeatureRule:
    return FeatureRule("binary" if settings.counts_documents else "count")


def derive_shard(
    table: CountTable, totals: LabelTotals, settings: NaiveBayes
) -> tuple[Shard, ShardSums]:
    """The weights of a table's terms, as differences from those of a count of 0."""
    if settings.min_count > 1:
        table = table.take(np.flatnonzero(table.cells.row_sums() >= settings.min_count))
    label_count, alpha = len(totals.labels), settings.alpha
    positions = Dictionary.of(Strings.of(totals.labels)).find(table.columns)
    if MISSING in positions:
        stray = table.columns.to_list()[positions.argmin()]
        raise InputError(f"The model counts terms under {stray!r}, which is not among its labels.")
    counts = Sparse(table.cells.offsets, positions.take(table.cells.columns), table.cells.values)
    counts = in_label_order(counts, label_count)

    shared, log_absence = np.zeros(0), np.zeros(label_count)
    if settings.algorithm == "complement":
        in_all_labels = counts.row_sums()
        shared, lengths = -np.log(in_all_labels + alpha), np.diff(counts.offsets)
        in_other_labels = in_all_labels.repeat(lengths) - counts.values
        values = np.log1p(counts.values / (in_other_labels + alpha))
    else:
        values = np.log1p(counts.values / alpha)
    if settings.algorithm == "bernoulli":
        without_term = totals.document_counts().take(counts.columns) - counts.values
        absence = np.log1p(counts.values / (without_term + alpha))
        values += absence
        log_absence -= np.bincount(counts.columns, absence, label_count)
    weights = Weights(Sparse(counts.offsets, counts.columns, values), shared)
    sums = ShardSums(len(table), counts.column_sums(label_count), log_absence)
    return Shard(table.terms, weights, label_count), sums


def derive_head(shards: Iterable[ShardSums], totals: LabelTotals, settings: NaiveBayes) -> Head:
    labels, alpha, documents = totals.labels, settings.alpha, totals.document_counts()
    tokens = np.array([totals.unlisted.get(label, 0) for label in labels], np.int64)
    terms, log_absence = 0, np.zeros(len(labels))
    for shard in shards:
        terms += shard.terms
        tokens += shard.tokens
        log_absence += shard.log_absence
    pseudo_counts = alpha * max(terms, 1)

    if settings.algorithm == "complement":  # Its scores have no prior.
        return Head(labels, np.zeros(len(labels)), np.log(tokens.sum() - tokens + pseudo_counts))
    bias = _log_prior(totals, settings.prior)
    if settings.algorithm == "bernoulli":
        bias += terms * np.log1p(-alpha / (documents + 2 * alpha)) + log_absence
        return Head(labels, bias, math.log(alpha) - np.log(documents + alpha))
    base = math.log(alpha) - np.log(tokens + pseudo_counts)
    return Head(labels, bias, base, scores_unseen=settings.unseen_words == "smooth")


def _log_prior(totals: LabelTotals, prior: str) -> Floats:
    documents = totals.document_counts()
    shares = {"empirical": documents, "laplace": documents + 1, "uniform": documents * 0 + 1}[prior]
    if not documents.any() and prior != "uniform":
        raise InputError("The counts have no Y=label lines to give a prior: use --prior uniform.")
    if not shares.all():
        raise InputError(
            f"The counts have no Y={totals.labels[shares.argmin()]} line: add one, or use "
            "--prior laplace or --prior uniform."
        )
    return np.log(shares) - math.log(shares.sum())
