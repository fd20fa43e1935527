import csv
import gzip
import json
from collections import Counter

import pyarrow.parquet as pq
import pytest

from benchmarks.corpora import BYTES_PER_TOKEN, Corpus

SMALL = Corpus(100_000)


def records(corpus):
    return [line.split("\t") for line in corpus.make().read_text("utf-8").splitlines()]


def test_the_seed_alone_decides_the_text():
    first = records(SMALL)
    SMALL.path.unlink()
    assert records(SMALL) == first != records(SMALL.but(seed=2))
    assert records(SMALL.but(size=200_000))[: len(first)] == first


def test_word_frequencies_follow_zipfs_law():
    counts = Counter(word for *_, text in records(Corpus(2_000_000)) for word in text.split())
    ranked = counts.most_common()
    assert 7 < ranked[9][1] / ranked[99][1] < 13
    assert 7 < ranked[99][1] / ranked[999][1] < 13
    assert sum(len(w) for w, _ in ranked[:50]) < sum(len(w) for w, _ in ranked[-50:]) / 2


@pytest.mark.parametrize("terms", [100, 100_000])
def test_exactly_so_many_terms(terms):
    assert len(set(Corpus(form="txt", terms=terms).make().read_text().split())) == terms


@pytest.mark.parametrize("style", ["plain", "prose", "foreign"])
def test_bytes_per_token(style):
    tokens = sum(len(text.split()) for *_, text in records(SMALL.but(style=style)))
    assert SMALL.size / tokens == pytest.approx(BYTES_PER_TOKEN[style], rel=0.05)


def test_every_form_holds_the_same_documents():
    expected = records(SMALL)

    def lines(form):
        return SMALL.but(form=form).make().read_text().splitlines()

    assert list(csv.reader(lines("csv")))[1:] == expected
    assert [list(json.loads(line).values()) for line in lines("jsonl")] == expected
    table = pq.read_table(SMALL.but(form="parquet").make())
    assert [list(row.values()) for row in table.to_pylist()] == expected
    assert gzip.decompress(SMALL.but(form="tsv.gz").make().read_bytes()) == SMALL.path.read_bytes()
    assert lines("line.txt") == ["".join(f"{text} " for *_, text in expected)]
    assert len(list(SMALL.but(files=20).make().iterdir())) == 20
