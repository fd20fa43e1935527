"""The harness must refuse a ratio when results differ, and the SQL must count what it claims."""

import os
import sys
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from benchmarks.corpora import Corpus
from benchmarks.digests import differences, digest_of
from benchmarks.harness import Results
from benchmarks.jobs import Row
from benchmarks.measure import measure
from benchmarks.peers import duckdb_sql, scikit_learn
from benchmarks.peers.task import Task
from benchmarks.suites import counts_job
from benchmarks.tables import compare

CELLS = {("a", "b"): 2, ("b", "a"): 3, ("b", "c"): 5}


def digest(folder, cells):
    folder.mkdir()
    rows = [{"term": a, "neighbor": b, "count": n} for (a, b), n in cells.items()]
    pq.write_table(pa.Table.from_pylist(rows), folder / "part-0.parquet")
    return digest_of(folder)


def peer_digest(peer, folder, command, **flags):
    folder.mkdir()
    peer.main(Task(command, output=str(folder), **flags))
    return digest_of(folder)


@pytest.mark.parametrize(
    ("cells", "agrees"),
    [
        (dict(reversed(CELLS.items())), True),
        ({("a", "b"): 3, ("b", "a"): 2, ("b", "c"): 5}, False),
        ({("a", "b"): 2, ("b", "a"): 3, ("b", "d"): 5}, False),
        ({("a", "b"): 2, ("b", "a"): 8}, False),
    ],
)
def test_a_ratio_needs_the_same_cells(tmp_path, cells, agrees):
    row, results = Row("Counts", counts_job(1000), peers={"duckdb": 2}), Results(tmp_path / "runs")
    results.put(row.run, {"status": "done", "wall": 2, "digest": digest(tmp_path / "a", CELLS)})
    theirs = {"status": "done", "wall": 6, "digest": digest(tmp_path / "b", cells)}
    results.put(row.peer_run("duckdb"), theirs)
    assert compare(results, row, "duckdb").ratio == (3 if agrees else None)


def test_glove_records_digest_as_parquet_does(tmp_path):
    (tmp_path / "vocab.txt").write_text("b 9\nc 5\na 5\n")
    np.array([(3, 1, 2), (1, 3, 3), (1, 2, 5)], "i4,i4,f8").tofile(tmp_path / "part-0.bin")
    assert digest_of(tmp_path) == digest(tmp_path / "parquet", CELLS)


@pytest.mark.parametrize("rule", ["keep", "drop"])
def test_sql_windows_equal_a_plain_count(tmp_path, rule):
    path = Corpus(20_000, "txt").make()
    counts, cells = Counter(path.read_text().split()), Counter()
    for line in path.read_text().splitlines():
        words = [word for word in line.split() if rule == "keep" or counts[word] >= 3]
        for i, a in enumerate(words):
            for b in words[max(0, i - 5) : i] + words[i + 1 : i + 6]:
                if min(counts[a], counts[b]) >= 3:
                    cells[a, b] += 1
    flags = {"input": str(path), "min_count": 3, "pruned_words": rule}
    counted = peer_digest(duckdb_sql, tmp_path / "sql", "cooccur", **flags)
    assert counted == digest(tmp_path / "plain", cells)


def test_sql_naive_bayes_equals_scikit_learns(tmp_path):
    data = {"train": str(Corpus(100_000).make()), "input": str(Corpus(50_000, seed=2).make())}
    sql = peer_digest(duckdb_sql, tmp_path / "sql", "classify", **data)
    same = peer_digest(scikit_learn, tmp_path / "same", "classify", **data)
    other = peer_digest(scikit_learn, tmp_path / "other", "classify", algorithm="bernoulli", **data)
    assert not differences(sql, same, {})
    assert differences(sql, other, {})


@pytest.mark.parametrize(
    ("program", "limit", "status"),
    [
        ("pass", 60, "done"),
        ("1 / 0", 60, "failed"),
        ("import time; time.sleep(60)", 0.1, "stopped"),
    ],
)
def test_how_a_process_ended(tmp_path, program, limit, status):
    assert measure([sys.executable, "-c", program], tmp_path, os.environ, limit).status == status
