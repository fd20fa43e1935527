"""A mean that may be combined any number of times, because sums and counts travel, not means."""

from collections.abc import Iterable
from typing import Any

import apache_beam as beam

from transforms.blocks.steps import Composite
from transforms.patterns.local_aggregation import LocalAggregate


class MeanPerKey(Composite):
    """(K, number) -> (K, mean), per window."""

    def expand(self, pairs: beam.PCollection) -> beam.PCollection:
        return pairs | "Sum and count" >> LocalAggregate(MeanFn())


class MeanFn(beam.CombineFn):
    """Numbers -> their mean, by (sum, count)."""

    def create_accumulator(self) -> tuple[Any, int]:
        return 0, 0

    def add_input(self, accumulator: tuple[Any, int], number: Any) -> tuple[Any, int]:
        return accumulator[0] + plain_number(number), accumulator[1] + 1

    def merge_accumulators(self, accumulators: Iterable[tuple[Any, int]]) -> tuple[Any, int]:
        sums, counts = zip(*accumulators, strict=True)
        return sum(sums), sum(counts)

    def extract_output(self, accumulator: tuple[Any, int]) -> float:
        return accumulator[0] / accumulator[1] if accumulator[1] else float("nan")


def plain_number(number: Any) -> Any:
    """A NumPy scalar as Python's own number, whose sums cannot wrap around."""
    return number.item() if getattr(number, "shape", None) == () else number
