"""Published figures, and those of other tools, on public data."""

import pytest
from pytest import approx

from beam_pipelines import wordcount
from tests.cooccurrence.running import METHODS, result
from transforms.cooccurrence.results import find_row, matrix_tables

pytestmark = pytest.mark.reference
methods = pytest.mark.parametrize("method", METHODS)
BESPIN_TOKENS = r"[a-z](?:\S*[a-z])?"


@pytest.fixture
def shakespeare(reference_data):
    return {"input": reference_data / "text/shakespeare.txt.gz", "token_pattern": BESPIN_TOKENS}


def cell(stored, term, neighbor):
    (found,) = (row for row in find_row(stored, term).to_pylist() if row["neighbor"] == neighbor)
    return found


def size_and_sum(stored):
    tables = list(matrix_tables(stored, ["count"]))
    return sum(map(len, tables)), sum(table["count"].to_numpy().sum() for table in tables)


def test_shakespeare_word_counts(tmp_path, shakespeare):
    table = result(tmp_path, command=wordcount.COMMAND, **shakespeare).read().to_pydict()
    counts = dict(zip(*table.values(), strict=True))
    assert (len(table["term"]), counts["a"], counts["hamlet"]) == (28_716, 14_593, 107)


@methods
def test_shakespeare_windows(tmp_path, shakespeare, method):
    stored = result(tmp_path, window=2, method=method, **shakespeare)
    assert size_and_sum(stored) == (963_247, 2_857_436)
    pairs = ("the", "of"), ("the", "and"), ("i", "am")
    assert [cell(stored, *pair)["count"] for pair in pairs] == [5_974, 2_923, 2_110]


@methods
def test_shakespeare_lines(tmp_path, shakespeare, method):
    flags = {"context": "document", "min_pair_count": 10, "measures": "pmi,support"}
    stored = result(tmp_path, method=method, **flags, **shakespeare)
    found = cell(stored, "maine", "anjou")
    assert (size_and_sum(stored)[0], found["count"]) == (77_198, 12)
    assert (found["pmi"], found["support"]) == (approx(11.949366, abs=1e-6), approx(12 / 112_710))


@methods
def test_bigrams_of_the_bible_and_shakespeare(tmp_path, reference_data, method):
    flags = {"tokenizer": "whitespace", "window": 1, "direction": "right", "method": method}
    stored = result(tmp_path, input=reference_data / "text/bible-shakespeare.txt.gz", **flags)
    assert size_and_sum(stored) == (424_462, 1_578_220)
    assert cell(stored, "of", "the")["count"] == 13_037
    assert cell(stored, "light", "and")["relative_frequency"] == approx(0.12555066, abs=1e-8)


@methods
@pytest.mark.parametrize(("window", "cells"), [(5, 40_531_451), (15, 93_446_170)])
def test_as_many_cells_as_glove(tmp_path, reference_data, method, window, cells):
    flags = {"tokenizer": "whitespace", "lowercase": False, "min_count": 5, "pruned_words": "drop"}
    flags |= {"window": window, "measures": "none", "method": method}
    stored = result(tmp_path, input=reference_data / "text/imdb-100k.txt.xz", **flags)
    assert stored.manifest["rows"] == cells


@methods
def test_groceries(tmp_path, reference_data, method):
    flags = {"context": "basket", "input_format": "txt", "method": method}
    stored = result(tmp_path, input=reference_data / "baskets/groceries.csv", **flags)
    assert len(stored.read(["term"])["term"].unique()) == 169
    found = cell(stored, "herbs", "root vegetables")
    assert (found["count"], found["confidence"]) == (69, 0.43125)
    assert found["lift"] == approx(3.956477, abs=1e-6)
