"""Each label's most telling terms: those whose weight for it most exceeds any other label's."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
import pyarrow.compute as pc

from transforms.blocks.arrays import Floats, Int32s, Int64s, Numbers, Out
from transforms.blocks.kernels import kernel
from transforms.blocks.ragged import group_order
from transforms.classification.linear import Head, Shard

TellingTerms: TypeAlias = dict[str, list[tuple[str, float]]]
"""For each label, (term, lead over the next label) from the largest lead down; ties by term."""

# Leads are compared at this precision, so that rounding errors do not break ties.
_DECIMALS = 6


def telling_terms(shard: Shard, head: Head, count: int) -> TellingTerms:
    cells, labels = shard.weights.cells, len(head.labels)
    winners, leads = np.empty(len(cells), np.int32), np.empty(len(cells))
    by_base = np.argsort(-head.base).astype(np.int32)
    rows = (cells.offsets, cells.columns, cells.values)
    _find_leads(*rows, head.base, by_base, np.full(labels, -1), winners, leads)
    order, offsets = group_order(winners, labels + 1)
    found = {}
    for label in np.flatnonzero(np.diff(offsets[:-1])).tolist():
        terms = order[offsets[label] : offsets[label + 1]]
        found[head.labels[label]] = _best(shard, terms, leads.take(terms).round(_DECIMALS), count)
    return found


def merge_telling_terms(parts: Iterable[TellingTerms], count: int) -> TellingTerms:
    merged: TellingTerms = defaultdict(list)
    for part in parts:
        for label, terms in part.items():
            merged[label] += terms
    return {label: _ranked(merged[label], count) for label in sorted(merged)}


def _best(shard: Shard, terms: Int32s, leads: Floats, count: int) -> list[tuple[str, float]]:
    count = min(count, len(leads))
    cutoff = np.partition(leads, -count)[-count]
    # Every term seen once has the same lead, so there may be millions at the cutoff.
    tied = shard.terms.take(terms[leads == cutoff]).to_arrow()
    first_tied = tied.take(pc.bottom_k_unstable(tied, min(count, len(tied)))).to_pylist()
    is_above = leads > cutoff
    above = zip(shard.terms.take(terms[is_above]).to_list(), leads[is_above].tolist(), strict=True)
    return _ranked([*above, *((term, float(cutoff)) for term in first_tied)], count)


def _ranked(terms: Iterable[tuple[str, float]], count: int) -> list[tuple[str, float]]:
    return sorted(terms, key=lambda term: (-term[1], term[0]))[:count]


@kernel
def _find_leads(
    offsets: Int64s,
    columns: Int32s,
    values: Numbers,
    base: Floats,
    by_base: Int32s,
    last_term: Out[Int64s],
    winners: Out[Int32s],
    leads: Out[Floats],
) -> None:
    """A term that favours none of the labels it has cells for gets the winner len(base)."""
    for term in range(len(winners)):
        winner, best, second = 0, -np.inf, -np.inf
        for cell in range(offsets[term], offsets[term + 1]):
            label = columns[cell]
            last_term[label] = term
            weight = values[cell] + base[label]
            second = max(second, min(best, weight))
            if weight > best:
                winner, best = label, weight
        for label in by_base:
            if last_term[label] != term:
                second = max(second, base[label])
                break
        leads[term] = best - second
        winners[term] = winner if 10.0**-_DECIMALS < leads[term] < np.inf else len(base)
