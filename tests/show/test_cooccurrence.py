import math
import random
from collections import Counter

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from beam_pipelines.show.associations import strongest
from beam_pipelines.show.command import run
from beam_pipelines.show.rows import best_of
from tests.show.jobs import make, rows_under, show
from transforms.io.results import open_result

WORDS = [f"w{number}" for number in range(15)]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    generator, path = random.Random(5), tmp_path_factory.mktemp("matrix") / "text.txt"
    weights = [1 / rank for rank in range(1, len(WORDS) + 1)]
    lines = [" ".join(generator.choices(WORDS, weights, k=6)) for _ in range(80)]
    path.write_text("\n".join([*lines, *["w0 w0 w0 w0"] * 30, *["w8 w9"] * 9, "once only"]))
    return path


def matrix(corpus, folder, *flags):
    return make("cooccur", folder / "matrix", f"--input={corpus}", "--partitions=3", *flags)


@pytest.fixture(scope="module")
def measured(corpus):
    folder = matrix(corpus, corpus.parent, "--measures=pmi,llr,lift")
    frame = pd.read_parquet(folder).astype({"term": str, "neighbor": str})
    return folder, frame.assign(signed=frame.llr.where(frame.lift >= 1, -frame.llr))


@pytest.mark.parametrize(
    ("flags", "column"),
    [([], "pmi"), (["--rank_by=count"], "count"), (["--rank_by=llr"], "signed")],
)
def test_neighbors_by_any_stored_measure(measured, flags, column):
    folder, frame = measured
    expected = frame[frame.term == "w0"].sort_values([column, "neighbor"], ascending=[0, 1])
    shown = rows_under("Neighbors", show(folder, "--term=W0", "--top_k=6", *flags))
    assert [row[0] for row in shown] == list(expected.neighbor[:6])


def test_the_strongest_pairs_are_listed_once_and_attract(measured):
    folder, frame = measured
    expected = frame[frame.term < frame.neighbor].sort_values("signed", ascending=False)
    table, links = strongest(open_result(folder), None, 8)
    assert [strength for *_, strength in links.pairs] == pytest.approx(list(expected.signed[:8]))
    assert len({frozenset(row[:2]) for row in table.rows}) == 8
    assert frame[frame.term != frame.neighbor].sort_values("llr").lift.iloc[-8:].min() < 1


@pytest.mark.parametrize("format_", ["parquet", "tsv", "glove"])
def test_counts_alone_are_ranked_by_their_own_totals(corpus, measured, tmp_path, format_):
    frame = measured[1].query("term < neighbor")
    flags = [f"--output_format={format_}", "--window=5", "--weighting=none", "--measures=none"]
    folder = matrix(corpus, tmp_path, *flags)
    _, links = strongest(open_result(folder), None, 5)
    assert [strength for *_, strength in links.pairs] == pytest.approx(
        sorted(frame["count"] * frame.pmi, reverse=True)[:5]
    )
    assert rows_under("Neighbors", show(folder, "--term=once")) == [["only", "1"]]
    show(folder, "--html", tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text().count("<path") == 20


def test_one_offs_do_not_lead_a_ratio_unless_asked_for(corpus, tmp_path):
    folder = matrix(corpus, tmp_path, "--measures=pmi")
    assert all(int(row[2]) >= 5 for row in rows_under("Strongest", show(folder)))
    assert rows_under("Strongest", show(folder, "--rank_by=pmi"))[0][:2] == ["once", "only"]


def test_a_top_k_result_keeps_its_own_ranking(corpus, measured, tmp_path):
    frame = measured[1].query("term == 'w1'").sort_values("signed", ascending=False)
    shown = rows_under("Neighbors by llr", show(matrix(corpus, tmp_path, "--top_k=4"), "--term=w1"))
    assert [row[0] for row in shown] == list(frame.neighbor[:4])


def test_what_is_not_stored_is_named(measured, capsys):
    assert run([str(measured[0]), "--term=w0", "--rank_by=jaccard"]) == 2
    assert "only count, pmi, llr, lift" in capsys.readouterr().err
    assert run([str(measured[0]), "--term=nothing"]) == 2


@pytest.mark.parametrize("command", ["cooccur", "wordcount"])
def test_an_empty_result(command, tmp_path):
    (tmp_path / "empty.txt").touch()
    folder = make(command, tmp_path / "out", f"--input={tmp_path / 'empty.txt'}")
    assert "0" in show(folder).split()
    show(folder, "--html", tmp_path / "report.html")
    assert run([str(folder), "--term=a"]) == 2


def test_word_counts(corpus, tmp_path):
    counts = Counter(corpus.read_text().split())
    folder = make("wordcount", tmp_path / "out", f"--input={corpus}", "--partitions=3")
    expected = sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:10]
    assert [(t, int(n)) for t, n, _ in rows_under("Commonest", show(folder))] == expected
    [(_, count, rate)] = rows_under("Count", show(folder, "--term=W3"))
    assert int(count) == counts["w3"]
    assert math.isclose(
        float(rate.replace(",", "")), 1e6 * counts["w3"] / counts.total(), rel_tol=1e-4
    )


def test_rates_are_of_all_tokens_and_damage_is_noticed(tmp_path, capsys):
    (tmp_path / "a.txt").write_text("a a b c\n")
    folder = make("wordcount", tmp_path / "out", f"--input={tmp_path / 'a.txt'}", "--min_count=2")
    [(_, _, rate)] = rows_under("Commonest", show(folder))
    assert float(rate.replace(",", "")) == 500_000

    [part] = folder.glob("part-*")
    content = bytearray(part.read_bytes())
    content[len(content) // 3] ^= 1
    part.write_bytes(content)
    assert run([str(folder)]) == 2
    assert "does not match its checksum" in capsys.readouterr().err


@given(
    st.lists(st.lists(st.tuples(st.integers(0, 5), st.text("ab", max_size=3)))), st.integers(1, 6)
)
def test_the_best_rows_of_any_pieces(pieces, count):
    schema = pa.schema({"n": pa.int64(), "name": pa.string()})
    tables = [pa.table([[n for n, _ in p], [name for _, name in p]], schema=schema) for p in pieces]
    best = best_of(tables, [("n", "descending"), ("name", "ascending")], count)
    rows = sorted((row for piece in pieces for row in piece), key=lambda row: (-row[0], row[1]))
    assert best.rows(["n", "name"]) == rows[:count]
