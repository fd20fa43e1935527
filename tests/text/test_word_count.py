import gc
from collections import Counter

import apache_beam as beam
import pyarrow as pa
import pytest
from apache_beam.testing.util import assert_that, equal_to
from apache_beam.transforms.window import FixedWindows, Sessions

from beam_pipelines import wordcount
from tests.cooccurrence.running import as_text, result, zipf_documents
from tests.pipelines import collect, new_pipeline, timed, with_window_start
from transforms import CountWords, Sizing
from transforms.io import elements
from transforms.word_counts.counting import WordCount


def test_strings_give_named_rows():
    with new_pipeline() as pipeline:
        rows = pipeline | beam.Create(["The cat, the hat.", ""]) | CountWords()
        assert_that(rows, equal_to([("the", 2), ("cat", 1), ("hat", 1)]))
        assert_that(rows | beam.Map(lambda row: row.count), equal_to([2, 1, 1]), label="Names")


@pytest.mark.parametrize("block_bytes", [300, 2_000, 10**6])
def test_strings_and_tables_mix_in_blocks_of_any_size(monkeypatch, block_bytes):
    monkeypatch.setattr(elements, "_BYTES_IN_CACHE", 500)
    texts = [(n % 20, f"a é{n % 7}") for n in range(100)]
    mixed = [(at, text if at % 5 else pa.table({"text": [text]})) for at, text in texts]
    count = CountWords(sizing=Sizing(block_bytes))
    found = collect(lambda p: with_window_start(timed(p, mixed, FixedWindows(10)) | count))
    expected = Counter((at // 10 * 10, word) for at, text in texts for word in text.split())
    assert sorted(found) == sorted((at, (word, n)) for (at, word), n in expected.items())


def test_only_rows_that_can_be_in_no_cycle_are_kept_from_the_collector():
    [flat] = elements.rows_of(pa.table({"term": ["a"], "count": [2]}), WordCount)
    [nested] = elements.rows_of(pa.table({"term": [["a"]], "count": [2]}), WordCount)
    assert (flat.count, gc.is_tracked(flat), gc.is_tracked(nested)) == (2, False, True)


def test_beam_finds_nothing_to_warn_of(caplog):
    new_pipeline() | beam.Create(["a"]) | CountWords()
    assert caplog.messages == []


def test_tables_and_a_function_for_a_tokenizer():
    count = CountWords(lambda text: text.split("/"), min_count=2, as_tables=True)
    tables = collect(lambda p: p | beam.Create([pa.table({"text": ["a b/c", "a b"]})]) | count)
    assert pa.concat_tables(tables).to_pylist() == [{"term": "a b", "count": 2}]


@pytest.mark.parametrize(
    ("windows", "expected"),
    [
        (FixedWindows(10), [(0, ("a", 2)), (0, ("b", 1)), (10, ("a", 1)), (10, ("b", 1))]),
        (Sessions(5), [(1, ("a", 2)), (12, ("a", 1)), (8, ("b", 2))]),
    ],
)
def test_each_window_is_counted_apart(windows, expected):
    texts = [(1, "a"), (4, "a"), (8, "b"), (12, "a b")]
    found = collect(lambda p: with_window_start(timed(p, texts, windows) | CountWords()))
    assert sorted(found) == sorted(expected)


@pytest.mark.parametrize(("ngrams", "block_bytes"), [(1, 10**6), (3, 7), (2, 90)])
def test_the_command_counts_across_the_cuts_of_long_lines(tmp_path, ngrams, block_bytes):
    documents = zipf_documents(6, [1, 70, 5, 30], terms=5)
    expected = Counter(
        " ".join(words[start : start + length])
        for words in documents
        for length in range(1, ngrams + 1)
        for start in range(len(words) - length + 1)
    )
    flags = {"ngrams": ngrams, "block_bytes": block_bytes, "partitions": 1, "min_count": 2}
    stored = result(tmp_path, as_text(documents), command=wordcount.COMMAND, **flags)
    ranked = sorted(expected.items(), key=lambda item: (-item[1], item[0]))
    assert [tuple(row.values()) for row in stored.read().to_pylist()] == [
        item for item in ranked if item[1] > 1
    ]
    totals = stored.manifest["totals"]
    assert (totals["tokens"], totals["terms"]) == (expected.total(), len(expected))
