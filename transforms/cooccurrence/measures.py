"""Association measures, from a cell's count and its marginals."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from transforms.blocks.arrays import Floats, Numbers, Out
from transforms.blocks.kernels import inlined, kernel
from transforms.blocks.sparse import Sparse
from transforms.cooccurrence.settings import Settings


@dataclass(frozen=True, eq=False)
class Marginals:
    """Totals of the whole matrix, for the rows and columns of a part of it. None where not needed.

    Attributes:
      row_sums: By row. Without them, the rows at hand are whole and add up to their own.
      of_terms: n_a, by row.
      of_neighbors: n_b, by column.
      total: N.
      smoothed_total: The sum of every n_b to the power of `context_smoothing`.
    """

    row_sums: Numbers | None = None
    of_terms: Numbers | None = None
    of_neighbors: Numbers | None = None
    total: float = 0
    smoothed_total: float = 0

    def for_rows(self, rows: Numbers | slice) -> "Marginals":
        row_sums, of_terms = (a if a is None else a[rows] for a in (self.row_sums, self.of_terms))
        return replace(self, row_sums=row_sums, of_terms=of_terms)

    def for_columns(self, columns: Numbers) -> "Marginals":
        if self.of_neighbors is None:
            return self
        return replace(self, of_neighbors=self.of_neighbors.take(columns))


class Measures:
    """Each measure is the attribute of its name: one value for each of the cells."""

    def __init__(self, cells: Sparse, marginals: Marginals, settings: Settings) -> None:
        self._cells, self._marginals, self._settings = cells, marginals, settings
        self._total = float(marginals.total)

    def ranking(self) -> Floats:
        """What `top_k` ranks by, highest first."""
        name = str(self._settings.rank_by)
        return getattr(self, {"count": "_count", "llr": "_signed_llr"}.get(name, name))

    @property
    def count(self) -> Numbers:
        return self._count / self._settings.unit if self._settings.weighted else self._cells.values

    @property
    def relative_frequency(self) -> Floats:
        sums = self._marginals.row_sums
        return self._count / self._by_row(self._cells.row_sums() if sums is None else sums)

    @property
    def support(self) -> Floats:
        return self._count / self._total

    @property
    def confidence(self) -> Floats:
        return self._count / self._n_a

    @cached_property
    def lift(self) -> Floats:
        return self._count * self._total / (self._n_a * self._n_b)

    @cached_property
    def pmi(self) -> Floats:
        return np.log2(self.lift)

    @property
    def npmi(self) -> Floats:
        surprise = np.log2(self._total / self._count)
        npmi = np.divide(self.pmi, surprise, out=np.ones_like(surprise), where=surprise > 0)
        return npmi.clip(-1, 1)

    @property
    def ppmi(self) -> Floats:
        power = self._settings.context_smoothing
        if power == 1:
            pmi = self.pmi
        else:
            pmi = np.log2(self.confidence / self._n_b**power * self._marginals.smoothed_total)
        return np.maximum(0, pmi - math.log2(self._settings.shift))

    @property
    def jaccard(self) -> Floats:
        return self._count / (self._n_a + self._n_b - self._count)

    @property
    def llr(self) -> Floats:
        return np.abs(self._signed_llr)

    @cached_property
    def _signed_llr(self) -> Floats:
        scores = np.empty_like(self._count)
        _signed_llr(self._count, self._n_a, self._n_b, self._total, scores)
        return scores

    @cached_property
    def _count(self) -> Floats:
        return self._cells.values.astype(np.float64, copy=False)

    @cached_property
    def _n_a(self) -> Floats:
        assert self._marginals.of_terms is not None
        return self._by_row(self._marginals.of_terms)

    @cached_property
    def _n_b(self) -> Floats:
        assert self._marginals.of_neighbors is not None
        by_cell = self._marginals.of_neighbors.take(self._cells.columns)
        return by_cell.astype(np.float64, copy=False)

    def _by_row(self, numbers: Numbers) -> Floats:
        return np.repeat(numbers.astype(np.float64), np.diff(self._cells.offsets))


@inlined
def _deviance(observed: float, expected: float, excess: float) -> float:
    """O ln(O/E) - (O - E): never negative, and over a table the second terms cancel."""
    if abs(excess) < 1e-3 * expected:
        # The series is faster than a logarithm, and does not subtract near-equal numbers.
        x = excess / expected
        return excess * x * (1 / 2 - x * (1 / 6 - x * (1 / 12 - x * (1 / 20 - x / 30))))
    return observed * math.log(observed / expected) - excess if observed > 0 else expected


@kernel
def _signed_llr(counts: Floats, n_a: Floats, n_b: Floats, total: float, out: Out[Floats]) -> None:
    """Dunning's G², negative where a pair is rarer than by chance."""
    share = 1 / total
    for cell in range(len(counts)):
        both, a, b = counts[cell], n_a[cell], n_b[cell]
        only_a, only_b, neither = a - both, b - both, total - a - b + both
        excess = (both * neither - only_a * only_b) * share
        # Grouped so that swapping a and b, or a term and its absence, changes no rounding.
        alike = _deviance(both, a * b * share, excess) + _deviance(
            neither, (total - a) * (total - b) * share, excess
        )
        unlike = _deviance(only_a, a * (total - b) * share, -excess) + _deviance(
            only_b, b * (total - a) * share, -excess
        )
        out[cell] = math.copysign(2 * (alike + unlike), excess)
