"""Which weights a model has, and how features are scaled. Both are fixed before the first round.

Every term has a weight for every label while a shard can hold that many. Beyond that, a term has
them for the labels that it was seen with (or for all, if that is half of them), so the model grows
with the data rather than with terms times labels. Either way, a round moves bare numbers.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from transforms.blocks.arrays import Floats, Int64s, Numbers, offsets_from
from transforms.blocks.counts import CountTable
from transforms.blocks.dictionary import Dictionary
from transforms.blocks.ragged import row_of_each, take_rows
from transforms.blocks.routing import Routing
from transforms.blocks.sizing import Sizing
from transforms.blocks.sparse import Sparse
from transforms.blocks.strings import Strings
from transforms.classification.linear import FeatureRule
from transforms.classification.naive_bayes import LabelTotals
from transforms.classification.sgd.settings import Sgd

BIAS_TERM = ""
"""The biases are the weights of a term that every document has and no tokenizer gives."""

_SUPPORTS = 1 << np.arange(40)
_WEIGHTS_PER_RANGE = 4_000_000


def feature_rule(settings: Sgd) -> FeatureRule:
    return FeatureRule("binary") if settings.one_against_rest else FeatureRule("sublinear", True)


class Survey(NamedTuple):
    """What a partition adds to the `Plan`.

    Attributes:
      filled: How many of its terms and labels occur together.
      cells: For each label, the sum of its terms' document counts.
      requests: At most how many terms all shards together ask for.
      held: For each of _SUPPORTS, the same for cells with at least that count.
    """

    terms: int
    filled: int
    cells: dict[str, int]
    requests: int
    held: Int64s


@dataclass(frozen=True, eq=False)
class Plan:
    """What every partition must know of the whole.

    Attributes:
      documents: For each label, its training documents.
      cells: As in `Survey`.
      support: A term counts as seen with a label if this many documents have both. With 0,
        every term has every weight.
      routing: During the rounds, each of its ranges of partitions acts as one.
    """

    labels: tuple[str, ...]
    documents: Int64s
    terms: int
    cells: Int64s
    support: int
    routing: Routing


def frequent_terms(table: CountTable, settings: Sgd) -> CountTable:
    if settings.min_count <= 1:
        return table
    return table.take(np.flatnonzero(table.cells.row_sums() >= settings.min_count))


def survey(table: CountTable, settings: Sgd) -> Survey:
    filled, table = len(table.cells.values), frequent_terms(table, settings)
    counts = table.cells
    askers = np.minimum(counts.row_sums(), settings.shards)
    highest_support = np.frexp(counts.values)[1] - 1
    held = np.bincount(highest_support, askers.repeat(np.diff(counts.offsets)), len(_SUPPORTS))
    cells = zip(
        table.columns.to_list(), counts.column_sums(len(table.columns)).tolist(), strict=True
    )
    held = held[::-1].cumsum(dtype=np.int64)[::-1]
    return Survey(len(table), filled, dict(cells), int(askers.sum()), held)


def make_plan(
    surveys: Sequence[Survey], totals: LabelTotals, settings: Sgd, sizing: Sizing
) -> Plan:
    labels, allowed = totals.labels, settings.weights_per_shard * settings.shards
    cells = np.array([sum(part.cells.get(label, 0) for part in surveys) for label in labels])
    support = 0
    if sum(part.requests for part in surveys) * len(labels) > allowed:
        support = int(_SUPPORTS[np.argmax(sum(part.held for part in surveys) <= allowed)])
    terms = sum(part.terms for part in surveys)
    # A range holds its counts, and at most twice as many weights unless every term has them all.
    weights = max(2 * sum(part.filled for part in surveys), 0 if support else terms * len(labels))
    # Partitions allow for every token being a new term, and every shard talks to each in every
    # round. Now that the model's size is known, as few as will hold it are enough.
    needed = max(sizing.fan_out, sizing.workers, weights // _WEIGHTS_PER_RANGE)
    routing = Routing(sizing.partitions, span=max(1, sizing.partitions // needed))
    return Plan(labels, totals.document_counts(), terms, cells, support, routing)


@dataclass(frozen=True, eq=False)
class Layout:
    """Term i has the weights from offsets[i] to offsets[i + 1] of one flat array.

    Attributes:
      labels: The label of each weight. A row that has every label has them in order.
      ratios: For nbsvm, the log-count ratio of each weight; otherwise empty.
      scale: What each term's frequency is multiplied by.
    """

    offsets: Int64s
    labels: Numbers
    ratios: Numbers
    scale: Floats

    def take(self, rows: Numbers) -> "Layout":
        offsets, (labels,) = take_rows(self.offsets, rows, self.labels)
        ratios = take_rows(self.offsets, rows, self.ratios)[1][0] if len(self.ratios) else None
        return Layout(offsets, labels, self.ratios if ratios is None else ratios, self.scale[rows])


def lay_out(
    table: CountTable, has_bias: bool, plan: Plan, settings: Sgd
) -> tuple[Strings, Layout, Numbers]:
    """A partition's terms, their layout and their first weights. The bias term comes last."""
    table, label_count = frequent_terms(table, settings), len(plan.labels)
    positions = Dictionary.of(Strings.of(plan.labels)).find(table.columns)
    counts = Sparse(table.cells.offsets, positions.take(table.cells.columns), table.cells.values)
    with_term = counts.row_sums()
    cells = _weighted_cells(counts, label_count, plan.support)
    scale, ratios = np.ones(len(table)), np.zeros(0)
    if settings.one_against_rest:
        ratios = _log_count_ratios(cells, with_term, plan, settings.alpha)
    else:
        scale += np.log((1 + plan.documents.sum()) / (1 + with_term))
    terms, offsets, labels = table.terms, cells.offsets, cells.columns
    weights = np.zeros(len(labels) + has_bias * label_count, np.float32)
    if has_bias:
        terms = Strings.concat([terms, Strings.of([BIAS_TERM])])
        offsets, scale = np.append(offsets, len(weights)), np.append(scale, 1)
        labels = np.append(labels, np.arange(label_count))
        ratios = np.append(ratios, np.ones(label_count * settings.one_against_rest))
        weights[-label_count:] = _first_biases(plan, settings) / settings.steps.bias_feature
    labels = labels.astype(np.uint16 if label_count <= 1 << 16 else np.uint32)
    return terms, Layout(offsets, labels, ratios.astype(np.float32), scale), weights


def _weighted_cells(counts: Sparse, label_count: int, support: int) -> Sparse:
    """The cells that get a weight, with their counts, which may be 0."""
    rows = row_of_each(counts.offsets)
    seen = counts.values >= support
    lengths = np.bincount(rows[seen], minlength=len(counts))
    full = 2 * lengths >= label_count * bool(support)
    offsets = offsets_from(np.where(full, label_count, lengths))
    columns, values = np.empty(offsets[-1], np.int32), np.zeros(offsets[-1], np.int64)
    in_full_row, from_full_row = full.repeat(np.diff(offsets)), full.take(rows)
    columns[in_full_row] = np.tile(np.arange(label_count, dtype=np.int32), np.count_nonzero(full))
    places = offsets.take(rows[from_full_row]) + counts.columns[from_full_row]
    values[places] = counts.values[from_full_row]
    others = seen & ~from_full_row
    columns[~in_full_row], values[~in_full_row] = counts.columns[others], counts.values[others]
    return Sparse(offsets, columns, values)


def _log_count_ratios(cells: Sparse, with_term: Int64s, plan: Plan, alpha: float) -> Floats:
    """ln P(term | label) - ln P(term | any other label), as in Wang and Manning (2012)."""
    smoothing = alpha * max(plan.terms, 1)
    sizes = np.log((plan.cells.sum() - plan.cells + smoothing) / (plan.cells + smoothing))
    elsewhere = with_term.repeat(np.diff(cells.offsets)) - cells.values
    return np.log((cells.values + alpha) / (elsewhere + alpha)) + sizes.take(cells.columns)


def _first_biases(plan: Plan, settings: Sgd) -> Floats:
    """Those that predict each label's share of the documents."""
    total = plan.documents.sum()
    others = np.maximum(total - plan.documents, 1) if settings.one_against_rest else total
    return np.log(plan.documents / others)
