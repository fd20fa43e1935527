"""Scoring documents. Partial scores add up, so any share of the terms can be scored anywhere."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from transforms.blocks.arrays import Floats, Int32s, Int64s, Out, runs_within
from transforms.blocks.intrinsics import add_scaled, prefetch
from transforms.blocks.kernels import kernel
from transforms.blocks.sparse import Sparse, bags
from transforms.classification.linear import FeatureRule, Head
from transforms.classification.lookup import Lookup

# Partial scores have a row for each document: a column for each label, and then these sums.
_SHARED, _SQUARES, _KNOWN_FEATURES, _KNOWN_TERMS, _ALL_FEATURES = range(-5, 0)
SUMS = 5
# Scores that differ by less than this share are equal but for the order of their additions.
TIE = 1e-12
_CELLS_AT_ONCE = 1 << 21
_OCCURRENCES_AT_ONCE = 1 << 18


def no_scores(documents: int, label_count: int) -> Floats:
    return np.zeros((documents, label_count + SUMS))


def stretches(documents: int, label_count: int) -> Iterator[tuple[int, int]]:
    """Cuts documents into (first, stop) runs whose partial scores take little memory."""
    step = max(1, _CELLS_AT_ONCE // (label_count + SUMS))
    for first in range(0, documents, step):
        yield first, min(first + step, documents)


def add_scores(
    partial: Floats, occurrences: Sparse, lookup: Lookup, rule: FeatureRule, first_pass: bool = True
) -> None:
    """Adds the share of the terms in `lookup`. Further passes over the same rows add others."""
    for first, stop in runs_within(occurrences.offsets, _OCCURRENCES_AT_ONCE):
        counts = bags(occurrences.slice(first, stop), len(lookup.places) // 2)
        frequencies = rule.frequencies(counts.values)
        _add_scores(
            counts.offsets, counts.columns, frequencies, *lookup, first_pass, partial[first:stop]
        )


@kernel
def _add_scores(
    offsets: Int64s,
    terms: Int32s,
    frequencies: Floats,
    places: Int32s,
    columns: Int32s,
    values: Floats,
    shared: Floats,
    scale: Floats,
    first_pass: bool,
    partial: Out[Floats],
) -> None:
    labels = partial.shape[1] - SUMS
    for document in range(len(offsets) - 1):
        scores = partial[document]
        all_features = known_features = squares = shared_sum = 0.0
        known_terms = 0
        for entry in range(offsets[document], offsets[document + 1]):
            if entry + 32 < len(terms):
                prefetch(places, 2 * terms[entry + 32])
                ahead = places[np.uint64(2 * terms[entry + 16])]
                for cache_line in range(3):
                    prefetch(values, ahead + 8 * cache_line)
                prefetch(columns, ahead if len(columns) else 0)
            term, feature = np.uint64(terms[entry]), frequencies[entry]
            all_features += feature
            first, stop = places[term + term], places[term + term + np.uint64(1)]
            if first < 0:
                continue
            if len(scale):
                feature *= scale[term]
            if len(shared):
                shared_sum += feature * shared[term]
            known_terms += 1
            known_features += feature
            squares += feature * feature
            if stop - first == labels:
                for label in range(0, labels - 3, 4):
                    add_scaled(scores, label, values, first + label, feature)
                for label in range(labels & ~3, labels):
                    scores[label] += feature * values[first + label]
            else:
                for cell in range(np.uint64(first), np.uint64(stop)):
                    scores[np.uint32(columns[cell])] += feature * values[cell]
        scores[_SHARED] += shared_sum
        scores[_SQUARES] += squares
        scores[_KNOWN_FEATURES] += known_features
        scores[_KNOWN_TERMS] += known_terms
        scores[_ALL_FEATURES] += all_features * first_pass


class Scores(NamedTuple):
    """Finished scores. `by_label` has a row for each document; the others are of its winner."""

    by_label: Floats
    winner: Int32s
    score: Floats
    probability: Floats
    runner_up: Floats
    known_terms: Int64s


def finish(partial: Floats, head: Head, rule: FeatureRule) -> Scores:
    """Turns complete partial scores into scores, overwriting them."""
    winner = np.empty(len(partial), np.int32)
    score, probability, runner_up = np.empty((3, len(partial)))
    settings = (head.bias, head.base, head.scores_unseen, rule.unit_length)
    _finish(partial, *settings, winner, score, probability, runner_up)
    known_terms = partial[:, _KNOWN_TERMS].astype(np.int64)
    return Scores(partial[:, :-SUMS], winner, score, probability, runner_up, known_terms)


@kernel
def _finish(
    partial: Out[Floats],
    bias: Floats,
    base: Floats,
    scores_unseen: bool,
    unit_length: bool,
    winner: Out[Int32s],
    score: Out[Floats],
    probability: Out[Floats],
    runner_up: Out[Floats],
) -> None:
    for document in range(len(partial)):
        scores = partial[document]
        features = scores[_ALL_FEATURES] if scores_unseen else scores[_KNOWN_FEATURES]
        length = np.sqrt(scores[_SQUARES]) if unit_length and scores[_SQUARES] > 0 else 1.0
        best = -np.inf
        for label in range(len(bias)):
            weighted = scores[label] + scores[_SHARED] + features * base[label]
            scores[label] = bias[label] + weighted / length
            best = max(best, scores[label])
        first_best, second, total = -1, -np.inf, 0.0
        for label in range(len(bias)):
            if scores[label] >= best - TIE * abs(best):
                scores[label] = best
            if scores[label] == best and first_best < 0:
                first_best = label
            else:
                second = max(second, scores[label])
            if scores[label] > best - 50:  # Anything less is lost in rounding.
                total += np.exp(scores[label] - best)
        winner[document], score[document] = max(first_best, 0), best
        probability[document], runner_up[document] = 1 / total, second
