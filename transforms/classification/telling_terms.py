"""Each label's most telling terms: those whose weight for it most exceeds any other label's."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
import pyarrow.compute as pc

from transforms.blocks.arrays import Floats, Int32s, Int64s, Numbers, Out
from transforms.blocks.kernels import kernel
from transforms.blocks.ragged import group_order
from transforms.blocks.strings import Strings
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
    leads, is_best = leads.round(_DECIMALS), np.zeros(len(cells), np.bool_)
    for label in np.flatnonzero(np.diff(offsets[:-1])).tolist():
        terms = order[offsets[label] : offsets[label + 1]]
        is_best[_best(shard.terms, terms, leads.take(terms), count)] = True
    best, found = np.flatnonzero(is_best), defaultdict(list)
    named = zip(shard.terms.take(best).to_list(), leads[best].tolist(), strict=True)
    for label, term in zip(winners[best].tolist(), named, strict=True):
        found[head.labels[label]].append(term)
    return merge_telling_terms([found], count)


def merge_telling_terms(parts: Iterable[TellingTerms], count: int) -> TellingTerms:
    merged: TellingTerms = defaultdict(list)
    for part in parts:
        for label, terms in part.items():
            merged[label] += terms
    return {label: _ranked(merged[label], count) for label in sorted(merged)}


def _best(names: Strings, terms: Int32s, leads: Floats, count: int) -> Int32s:
    if len(terms) <= count:
        return terms
    cutoff = np.partition(leads, -count)[-count]
    above, tied = terms[leads > cutoff], terms[leads == cutoff]
    # Every term seen once has the same lead, so there may be millions at the cutoff.
    if len(above) + len(tied) > count:
        first = pc.bottom_k_unstable(names.take(tied).to_arrow(), count - len(above))
        tied = tied.take(first.to_pylist())
    return np.concatenate([above, tied])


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
