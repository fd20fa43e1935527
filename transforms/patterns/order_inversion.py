"""Order inversion: a row's marginal reaches its cells, though no worker holds the row.

MapReduce sorts the marginal ahead of the cells. Beam has no secondary sort, so marginals are
combined first, on the map side, and the cells then request them.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import apache_beam as beam

from transforms.blocks.errors import ConservationError
from transforms.blocks.parcels import pack_values, unpack
from transforms.blocks.steps import Composite, flat_map
from transforms.patterns.local_aggregation import LocalAggregate
from transforms.patterns.mean import plain_number
from transforms.patterns.request_and_answer import RequestAndAnswer


def _whole_marginal(marginal: Any) -> Callable[[Any], Any]:
    return lambda value: (value, marginal)


@dataclass(eq=False)
class WithMarginals(Composite):
    """((a, b), n) -> ((a, b), (n, marginal of a)), per window. No row is held in memory.

    Each input gives one output; a cell that occurs twice is not added up.

    Attributes:
      share: What a value adds to its row's marginal; by default itself.
      combine_fn: Adds shares up.
      attach: Takes a marginal, and gives the function from a value of its row to the output.
      max_group_size: A row of more cells is spread over several workers. None: no row is.
      scratch: A folder through which marginals travel by reference; worth it for large arrays.
    """

    share: Callable[[Any], Any] = plain_number
    combine_fn: beam.CombineFn | Callable[[Iterable[Any]], Any] = sum
    attach: Callable[[Any], Callable[[Any], Any]] = _whole_marginal
    max_group_size: int | None = 100_000
    scratch: str | None = None

    def expand(self, cells: beam.PCollection) -> beam.PCollection:
        marginals = (
            cells
            | "Shares" >> flat_map(_share_of_row, self.share, keyed=True)
            | "Marginals" >> LocalAggregate(self.combine_fn, scratch=self.scratch)
            | "Pack" >> flat_map(_packed, self.scratch, keyed=True)
        )
        requests = cells | "Requests" >> flat_map(_request_row, keyed=True)
        join = RequestAndAnswer(_answer_row, (self.attach,), max_group_size=self.max_group_size)
        return (requests, marginals) | "Join" >> join


class RelativeFrequencies(Composite):
    """((a, b), n) -> ((a, b), n / marginal of a), per window; NaN where a row adds up to 0."""

    def expand(self, cells: beam.PCollection) -> beam.PCollection:
        return cells | "Divide by marginals" >> WithMarginals(attach=_divide_by)


def _divide_by(marginal: Any) -> Callable[[Any], float]:
    return lambda value: value / marginal if marginal else float("nan")


def _share_of_row(cell: Any, share: Callable[[Any], Any]) -> Iterator[Any]:
    (row, _), value = cell
    yield row, share(value)


def _request_row(cell: Any) -> Iterator[Any]:
    (row, column), value = cell
    yield row, (column, value)


def _answer_row(row: Any, marginal: Any, cells: Iterable[Any], attach: Any) -> Iterator[Any]:
    if marginal is None:
        raise ConservationError(f"The runner lost data (the marginal of {row!r}).")
    with_marginal = attach(unpack(marginal))
    for column, value in cells:
        yield (row, column), with_marginal(value)


def _packed(marginal: tuple[Any, Any], scratch: str | None) -> list[Any]:
    return pack_values([marginal], scratch)
