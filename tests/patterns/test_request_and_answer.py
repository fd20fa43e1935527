import apache_beam as beam
import pytest
from apache_beam.testing.util import assert_that, equal_to
from apache_beam.transforms.window import FixedWindows, TimestampedValue

from tests.pipelines import collect, new_pipeline
from transforms.patterns.request_and_answer import RequestAndAnswer


def joined(pipeline, requests, table, join):
    return (pipeline | "r" >> beam.Create(requests), pipeline | "t" >> beam.Create(table)) | join


@pytest.mark.parametrize("max_group_size", [None, 1, 100])
def test_every_request_gets_one_answer(max_group_size):
    requests = [("a", 1), ("a", 1), ("a", 2), ("b", 2), ("missing", 3)]
    table = {"a": "A", "b": "B", "unwanted": "U"}
    with new_pipeline() as pipeline:
        join = RequestAndAnswer(max_group_size=max_group_size)
        assert_that(
            joined(pipeline, requests, table.items(), join),
            equal_to([(who, (key, table.get(key))) for key, who in requests]),
        )


@pytest.mark.parametrize("requesters", [3_000, 1])
def test_a_hot_key_is_answered_in_small_groups(requesters):
    join = RequestAndAnswer(lambda key, value, who: [(value, len(who))], max_group_size=100)
    requests = [("the", n % requesters) for n in range(3_000)]
    groups = collect(lambda pipeline: joined(pipeline, requests, [("the", 7)], join))
    assert {value for value, _ in groups} == {7}
    assert sum(size for _, size in groups) == 3_000
    assert max(size for _, size in groups) < 200


def test_requests_meet_the_table_of_their_own_window():
    def windowed(pipeline, name, timed):
        stamped = pipeline | name >> beam.Create(timed) | f"{name} at" >> beam.MapTuple(stamp)
        return stamped | f"{name} windows" >> beam.WindowInto(FixedWindows(10))

    def stamp(pair, time):
        return TimestampedValue(pair, time)

    with new_pipeline() as pipeline:
        requests = windowed(pipeline, "r", [(("k", who), who) for who in (1, 2, 11, 21)])
        table = windowed(pipeline, "t", [(("k", "early"), 5), (("k", "late"), 15)])
        assert_that(
            (requests, table) | RequestAndAnswer(max_group_size=1),
            equal_to(
                [(1, ("k", "early")), (2, ("k", "early")), (11, ("k", "late")), (21, ("k", None))]
            ),
        )


def test_a_repeated_table_key_is_refused():
    with pytest.raises(Exception, match="2 values for the key 'a'"):
        collect(lambda p: joined(p, [("a", 1)], [("a", 1), ("a", 2)], RequestAndAnswer()))
