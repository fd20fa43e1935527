"""`CoOccurrence`, as a user's pipeline calls it."""

import apache_beam as beam
import pyarrow as pa
import pytest
from apache_beam.testing.util import assert_that, equal_to

from tests.cooccurrence import oracle
from tests.cooccurrence.running import METHODS, zipf_documents
from tests.pipelines import collect, new_pipeline
from transforms import CoOccurrence, InputError, Sizing

DOCUMENTS = zipf_documents(4, [0, 1, 9, 20, 20])


@pytest.mark.parametrize("method", METHODS)
def test_strings_and_lists_give_named_rows(method):
    with new_pipeline() as pipeline:
        documents = pipeline | beam.Create(["P q", ["p", "New York"], [], ""])
        rows = documents | CoOccurrence(direction="right", method=method)
        assert_that(rows, equal_to([("p", "q", 1, 0.5), ("p", "New York", 1, 0.5)]))
        named = rows | beam.Reshuffle() | beam.Map(lambda row: (row.neighbor, row.count))
        assert_that(named, equal_to([("q", 1), ("New York", 1)]), label="Names")


@pytest.mark.parametrize("method", METHODS)
def test_tables_in_and_out(method):
    chosen = {"measures": ("pmi", "llr"), "top_k": 3, "min_count": 2, "window": 2}
    tables = [
        pa.table({"text": [" ".join(document) for document in DOCUMENTS[:4]]}),
        pa.table({"tokens": [*DOCUMENTS[4:], None]}),
    ]
    count = CoOccurrence(as_tables=True, method=method, sizing=Sizing(30, 2), **chosen)
    table = pa.concat_tables(collect(lambda pipeline: pipeline | beam.Create(tables) | count))
    assert table.schema.types == [pa.string(), pa.string(), pa.int64(), *[pa.float64()] * 2]
    rows = [tuple(row.values()) for row in table.to_pylist()]
    oracle.assert_same(rows, oracle.matrix(DOCUMENTS, **chosen))


@pytest.mark.parametrize("block_bytes", [1, 200, 10**6])
def test_tokens_in_many_chunks(block_bytes):
    chunks = [[document, None] for document in DOCUMENTS]
    table = pa.table({"tokens": pa.chunked_array(chunks, pa.list_(pa.string()))})
    count = CoOccurrence(measures=(), sizing=Sizing(block_bytes))
    rows = collect(lambda pipeline: pipeline | beam.Create([table]) | count)
    oracle.assert_same(rows, oracle.matrix(DOCUMENTS))


def test_baskets_as_lists_and_as_lines():
    baskets, count = [["Tea", " jam", "Tea"], "Tea, jam", ["jam"]], CoOccurrence(context="basket")
    rows = collect(lambda pipeline: pipeline | beam.Create(baskets) | count)
    assert sorted(rows) == [("Tea", "jam", 2, 1, 1), ("jam", "Tea", 2, 2 / 3, 1)]


def test_no_documents():
    assert collect(lambda pipeline: pipeline | beam.Create([]) | CoOccurrence(top_k=1)) == []


def test_mistakes_are_refused_as_the_pipeline_is_built():
    with pytest.raises(InputError, match="window must be a whole number"):
        CoOccurrence(window=0)
    with pytest.raises(InputError, match="direction is for the window context"):
        CoOccurrence(context="basket", direction="left")
    texts = new_pipeline() | beam.Create(["a"]) | beam.WindowInto(beam.window.FixedWindows(5))
    with pytest.raises(InputError, match="global window"):
        texts | CoOccurrence()
