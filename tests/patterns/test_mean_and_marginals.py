import math
import statistics
from collections import Counter

import apache_beam as beam
import numpy as np
import pytest
from apache_beam.testing.util import assert_that, equal_to
from apache_beam.transforms.window import FixedWindows
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.pipelines import collect, new_pipeline, timed, with_window_start
from transforms import MeanPerKey, RelativeFrequencies, WithMarginals
from transforms.patterns.mean import MeanFn


@given(st.lists(st.lists(st.integers(-(10**20), 10**20)), min_size=1).filter(any))
def test_a_mean_is_the_same_however_it_is_combined(bundles):
    mean, merged = MeanFn(), MeanFn().create_accumulator()
    for bundle in bundles:
        merged = mean.merge_accumulators(
            [merged, mean.add_inputs(mean.create_accumulator(), bundle)]
        )
    assert mean.extract_output(merged) == float(statistics.mean(n for b in bundles for n in b))


def test_means_per_key_and_window():
    pairs = [(1, ("a", np.int8(100))), (2, ("a", np.int8(101))), (3, ("b", 0.5)), (11, ("a", 7))]
    found = collect(lambda p: with_window_start(timed(p, pairs, FixedWindows(10)) | MeanPerKey()))
    assert sorted(found) == [(0, ("a", 100.5)), (0, ("b", 0.5)), (10, ("a", 7))]


@settings(max_examples=5)
@given(
    st.lists(st.tuples(st.tuples(st.sampled_from("a*"), st.sampled_from("x*")), st.integers(0, 9))),
    st.sampled_from([1, 1000]),
)
def test_every_cell_gets_its_rows_marginal(cells, max_group_size):
    marginals = Counter()
    for (row, _), count in cells:
        marginals[row] += count
    with new_pipeline() as pipeline:
        found = pipeline | beam.Create(cells) | WithMarginals(max_group_size=max_group_size)
        assert_that(found, equal_to([(pair, (n, marginals[pair[0]])) for pair, n in cells]))


def test_relative_frequencies_per_window():
    cells = [(1, (("a", "x"), 1)), (2, (("a", "y"), 3)), (11, (("a", "x"), 5)), (12, (("b", 1), 0))]
    shares = RelativeFrequencies()
    found = collect(lambda p: with_window_start(timed(p, cells, FixedWindows(10)) | shares))
    expected = {(0, "a", "x"): 0.25, (0, "a", "y"): 0.75, (10, "a", "x"): 1, (10, "b", 1): math.nan}
    assert {(start, *pair): share for start, (pair, share) in found} == pytest.approx(
        expected, nan_ok=True
    )
