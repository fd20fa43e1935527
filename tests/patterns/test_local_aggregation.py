import random
from collections import Counter

import apache_beam as beam
import numpy as np
import pytest
from apache_beam.testing.util import assert_that, equal_to
from apache_beam.transforms.combiners import ToSetCombineFn
from apache_beam.transforms.window import FixedWindows, Sessions, TimestampedValue

from tests.pipelines import collect, new_pipeline
from transforms.blocks.ledger import Balance
from transforms.patterns.local_aggregation import LocalAggregate, SumInBatches


@pytest.mark.parametrize("max_bytes", [1, 2_000, 1 << 30])
def test_sums_do_not_depend_on_how_often_the_table_is_flushed(max_bytes):
    numbers = random.Random(max_bytes)
    pairs = [(numbers.choice("abcdefghij"), numbers.randrange(2**40)) for _ in range(500)]
    expected = Counter()
    for key, value in pairs:
        expected[key] += value
    with new_pipeline("--direct_num_workers=2") as pipeline:
        sums = pipeline | beam.Create(pairs) | LocalAggregate(sum, max_bytes)
        assert_that(sums, equal_to(list(expected.items())))


def records_shuffled(pairs, aggregate):
    def build(pipeline):
        return (pipeline | beam.Create(pairs) | aggregate.with_ledger("s")).entries | Balance()

    return collect(build)[0].shuffles["s"]["records"]


def test_the_table_is_bounded_by_bytes_and_not_by_inputs():
    aggregate = LocalAggregate(ToSetCombineFn(), max_bytes=10_000)
    assert records_shuffled([("k", "x" * 1_000)] * 100, aggregate) == 1
    assert records_shuffled([("k", f"{n:1000}") for n in range(100)], aggregate) >= 10


def test_arrays_travel_by_reference(tmp_path):
    pairs = [(n % 2, np.full(1_000, n)) for n in range(6)]
    aggregate = LocalAggregate(SumInBatches(sum), max_bytes=20_000, scratch=str(tmp_path))
    sums = dict(collect(lambda pipeline: pipeline | beam.Create(pairs) | aggregate))
    assert {key: set(value) for key, value in sums.items()} == {0: {6}, 1: {9}}
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) >= 16_000


@pytest.mark.parametrize(
    ("windows", "expected"), [(FixedWindows(10), [10, 11, 30]), (Sessions(5), [21, 30])]
)
def test_windows_are_aggregated_apart(windows, expected):
    with new_pipeline() as pipeline:
        sums = (
            pipeline
            | beam.Create([3, 7, 11, 30])
            | beam.Map(lambda time: TimestampedValue(("k", time), time))
            | beam.WindowInto(windows)
            | LocalAggregate(sum)
        )
        assert_that(sums, equal_to([("k", total) for total in expected]))
