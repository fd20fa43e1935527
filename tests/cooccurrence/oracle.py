"""Co-occurrence in plain Python, with exact fractions, straight from the definitions."""

import math
import re
from collections import Counter
from fractions import Fraction
from types import SimpleNamespace

import pytest

DEFAULTS = {
    "context": "window",
    "window": 5,
    "direction": "both",
    "weighting": "none",
    "min_count": 1,
    "max_vocabulary": None,
    "pruned_words": "keep",
    "min_pair_count": 0,
    "top_k": None,
    "rank_by": None,
    "measures": (),
    "shift": 1,
    "context_smoothing": 1,
}


def sentences(text):
    return re.split(r"(?<=[.!?])(?=\s)|(?<=[。！？])", text)


def count(contexts, **settings):
    """Lists of tokens -> {(term, neighbor): count}, before any filter."""
    s = SimpleNamespace(**DEFAULTS | settings)
    frequencies = Counter(token for context in contexts for token in context)
    ranked = sorted(frequencies, key=lambda term: (-frequencies[term], term))
    kept = {term for term in ranked[: s.max_vocabulary] if frequencies[term] >= s.min_count}
    cells = Counter()
    for tokens in contexts:
        if s.context != "window":
            terms = kept.intersection(tokens)
            cells.update((a, b) for a in terms for b in terms if a != b)
            continue
        tokens = [token for token in tokens if token in kept or s.pruned_words == "keep"]
        for i, a in enumerate(tokens):
            first = i if s.direction == "right" else max(0, i - s.window)
            last = i if s.direction == "left" else i + s.window
            for j, b in enumerate(tokens[first : last + 1], first):
                if i != j and a in kept and b in kept:
                    cells[a, b] += Fraction(1, abs(i - j)) if s.weighting == "harmonic" else 1
    return cells


def matrix(contexts, **settings):
    """Lists of tokens -> {(term, neighbor): (count, *measures)}."""
    s, cells = SimpleNamespace(**DEFAULTS | settings), count(contexts, **settings)
    rows, columns = Counter(), Counter()
    for (a, b), n in cells.items():
        rows[a] += n
        columns[b] += n
    n_a, n_b, total = rows, columns, rows.total()
    if s.context != "window":
        n_a = n_b = Counter(term for context in contexts for term in set(context))
        total = sum(map(bool, contexts))
    smoothed = sum(n**s.context_smoothing for n in n_b.values())

    def measures(a, b):
        n = Fraction(cells[a, b])
        lift = n * total / (n_a[a] * n_b[b])
        share = n_b[b] ** s.context_smoothing / smoothed
        shifted = lift if s.context_smoothing == 1 else n / n_a[a] / share
        return {
            "count": n,
            "relative_frequency": n / rows[a],
            "support": n / total,
            "confidence": n / n_a[a],
            "lift": lift,
            "pmi": math.log2(lift),
            "npmi": 1 if n == total else math.log2(lift) / -math.log2(n / total),
            "ppmi": max(0, math.log2(shifted) - math.log2(s.shift)),
            "jaccard": n / (n_a[a] + n_b[b] - n),
            "llr": g_squared(n, n_a[a], n_b[b], total),
        }

    table = {pair: measures(*pair) for pair, n in cells.items() if n >= s.min_pair_count}
    if s.top_k:
        rank_by = s.rank_by or ("count" if s.weighting == "harmonic" else "llr")

        def rank(pair):
            sign = -1 if rank_by == "llr" and table[pair]["lift"] < 1 else 1
            return -round(sign * table[pair][rank_by], 11), pair

        best, taken = {}, Counter()
        for pair in sorted(table, key=rank):
            taken[pair[0]] += 1
            if taken[pair[0]] <= s.top_k:
                best[pair] = table[pair]
        table = best
    return {
        pair: tuple(float(values[name]) for name in ("count", *s.measures))
        for pair, values in table.items()
    }


def g_squared(both, n_a, n_b, total):
    table = [
        (both, n_a, n_b),
        (n_a - both, n_a, total - n_b),
        (n_b - both, total - n_a, n_b),
        (total - n_a - n_b + both, total - n_a, total - n_b),
    ]
    return 2 * math.fsum(n * math.log(Fraction(n * total) / (r * c)) for n, r, c in table if n)


def assert_same(rows, expected):
    """`rows` are (term, neighbor, count, *measures)."""
    assert sorted(row[:2] for row in rows) == sorted(expected)
    for row in rows:
        assert row[2:] == pytest.approx(expected[row[:2]], rel=1e-9, abs=1e-9), row
