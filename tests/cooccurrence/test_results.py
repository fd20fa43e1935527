"""The output formats, and reading them back."""

import struct
from collections import Counter
from pathlib import Path

import duckdb
import pandas as pd
import pytest

from tests.cooccurrence import oracle
from tests.cooccurrence.running import METHODS, as_text, result, rows_in, zipf_documents
from transforms import InputError, load_matrix
from transforms.cooccurrence import cells
from transforms.cooccurrence.results import find_row

DOCUMENTS = [*zipf_documents(3, [25] * 8), ["x" * 40 + end for end in "abc"], ["007", "null"]]
GLOVE = {"window": 15, "weighting": "harmonic", "pruned_words": "drop"}


@pytest.mark.parametrize(
    ("output_format", "method"),
    [
        ("parquet", "stripes"),
        ("parquet", "pairs"),
        ("tsv", "stripes"),
        ("jsonl", "pairs"),
        ("glove", "stripes"),
    ],
)
def test_rows_and_matrices_read_back(tmp_path, monkeypatch, output_format, method):
    monkeypatch.setattr(cells, "TABLE_BYTES", 1000)
    monkeypatch.setattr(cells, "_CELLS_IN_CACHE", 15)
    flags = {"method": method, "output_format": output_format, "partitions": 3}
    stored = result(tmp_path, as_text(DOCUMENTS), **flags)
    chosen = GLOVE if output_format == "glove" else {"measures": ("relative_frequency",)}
    expected = oracle.matrix(DOCUMENTS, **chosen)
    oracle.assert_same(rows_in(stored), expected)

    for term in ("w0", "w1é", "007", "null", "x" * 40 + "b", "absent", "", "zzz"):
        row = [tuple(cell.values()) for cell in find_row(stored, term).to_pylist()]
        oracle.assert_same(row, {pair: v for pair, v in expected.items() if pair[0] == term})

    matrix, terms = load_matrix(stored.folder, stored.columns[-1])
    found = {(terms[i], terms[j]): value for (i, j), value in matrix.todok().items()}
    assert found == pytest.approx({pair: values[-1] for pair, values in expected.items()})
    with pytest.raises(InputError, match="has no 'pmi'"):
        load_matrix(stored.folder, "pmi")


@pytest.mark.parametrize("output_format", ["parquet", "tsv", "jsonl", "glove"])
def test_an_empty_result_reads_back(tmp_path, output_format):
    stored = result(tmp_path, "", output_format=output_format)
    assert len(find_row(stored, "a")) == 0
    matrix, terms = load_matrix(stored.folder)
    assert (matrix.shape, terms) == ((0, 0), [])


@pytest.mark.parametrize("weighting", ["none", "harmonic"])
def test_other_tools_read_the_folder(tmp_path, weighting):
    folder = result(tmp_path, as_text(DOCUMENTS), partitions=3, weighting=weighting).folder
    expected = oracle.matrix(DOCUMENTS, measures=("relative_frequency",), weighting=weighting)
    oracle.assert_same([*pd.read_parquet(folder).itertuples(False, None)], expected)
    oracle.assert_same(duckdb.read_parquet(f"{folder}/*.parquet").fetchall(), expected)


@pytest.mark.parametrize("method", METHODS)
def test_the_files_for_glove(tmp_path, method):
    flags = {"output_format": "glove", "method": method, "min_count": 2, "partitions": 2}
    folder = Path(result(tmp_path, as_text(DOCUMENTS), **flags).folder)
    frequencies = Counter(word for document in DOCUMENTS for word in document)
    terms = sorted(
        (t for t in frequencies if frequencies[t] > 1), key=lambda t: (-frequencies[t], t)
    )
    assert (folder / "vocab.txt").read_text() == "".join(f"{t} {frequencies[t]}\n" for t in terms)
    records = b"".join(part.read_bytes() for part in folder.glob("part-*.bin"))
    found = [(terms[a - 1], terms[b - 1], n) for a, b, n in struct.iter_unpack("<iid", records)]
    oracle.assert_same(found, oracle.matrix(DOCUMENTS, min_count=2, **GLOVE))
