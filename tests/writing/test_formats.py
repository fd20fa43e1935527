import csv
import datetime
import io
import json
import math

import duckdb
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from transforms.blocks.errors import InputError
from transforms.blocks.ledger import Entry, Ledger
from transforms.io.results import open_result
from transforms.io.writing import ParquetTuning, claim_output, write_part
from transforms.io.writing.commit import Description, Gathered, commit
from transforms.io.writing.lines import jsonl_chunks, tsv_chunks

TOP = pa.list_(pa.struct([("label", pa.string()), ("probability", pa.float64())]))
SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "labels": pa.list_(pa.string()),
        "score": pa.float64(),
        "count": pa.int64(),
        'the "top"': TOP,
    }
)
FORMATS = ["parquet", "jsonl", "tsv"]

texts = st.text('"\\\t\r\n\0\x1f\x7f\x85\u2028\ufeff ,aé今😀', max_size=5) | st.sampled_from(
    ["007", "NA", "null", "1e3", "2024-01-01"]
)
floats = st.floats(allow_nan=False, allow_infinity=False)
top = st.fixed_dictionaries({"label": texts, "probability": floats})
values = [
    texts,
    st.lists(texts | st.none()),
    floats,
    st.integers(-(2**63), 2**63 - 1),
    st.lists(top),
]
rows = st.lists(
    st.fixed_dictionaries({n: v | st.none() for n, v in zip(SCHEMA.names, values, strict=True)}),
    max_size=6,
)


def tables_of(rows):
    """In two slices, one with a dictionary-encoded column."""
    table = pa.Table.from_pylist(rows, SCHEMA)
    return [table.set_column(0, "id", table["id"].dictionary_encode())[:2], table[2:]]


def store(folder, tables, format, schema=SCHEMA, **options):
    destination = claim_output(folder)
    part = write_part(destination, 0, tables, schema, format, **options)
    gathered = Gathered([part], Ledger.of([Entry("sent", "output files", 1)]))
    commit(gathered, destination, Description("predictions", {}, schema, format))
    return open_result(folder)


@given(rows)
def test_json_lines_are_read_back_by_the_standard_library(rows):
    lines = b"".join(jsonl_chunks(tables_of(rows), SCHEMA)).split(b"\n")
    assert lines.pop() == b""
    assert repr([json.loads(line) for line in lines]) == repr(
        pa.Table.from_pylist(rows, SCHEMA).to_pylist()
    )


@given(rows)
def test_tsv_is_read_back_by_the_standard_library(rows):
    text = b"".join(tsv_chunks(tables_of(rows), SCHEMA)).decode()
    header, *records = csv.reader(io.StringIO(text, newline=""), "excel-tab")
    assert header == SCHEMA.names
    found = [[cells[0], *(json.loads(cell or "null") for cell in cells[1:])] for cells in records]
    assert found == [[row["id"] or "", *(row[name] for name in header[1:])] for row in rows]


@pytest.mark.parametrize("format", FORMATS)
@given(rows)
def test_a_result_reads_back_as_it_was_written(tmp_path_factory, format, rows):
    result = store(tmp_path_factory.mktemp("out"), tables_of(rows), format)
    assert result.read().to_pylist() == rows
    assert result.manifest["rows"] == len(rows)


@pytest.mark.parametrize("ids", [[], ['say "hi"', "a\tb", "two\nlines", "back\\slash", "今"]])
def test_pandas_and_duckdb_need_no_options(tmp_path, ids):
    schema = pa.schema({"id": pa.string(), "score": pa.float64()})
    table = pa.table(
        {"id": pa.array(ids, pa.string()).dictionary_encode(), "score": [1.0] * len(ids)}
    )
    paths = {f: (r := store(tmp_path / f, [table], f, schema)).path(r.parts[0]) for f in FORMATS}
    frames = [
        pd.read_parquet(tmp_path / "parquet"),
        pd.read_csv(paths["tsv"], sep="\t"),
        *(duckdb.sql(f"from '{tmp_path}/{f}/*.{f}'").df() for f in FORMATS if ids or f != "jsonl"),
    ]
    for frame in frames:
        assert frame.to_dict("list") == {"id": ids, "score": [1.0] * len(ids)}
        assert not isinstance(frame["id"].dtype, pd.CategoricalDtype)
        assert not ids or frame["score"].dtype == "float64"


def test_kept_columns_of_other_types_become_text():
    table = pa.table(
        {
            "day": [datetime.date(2024, 1, 31)],
            "flag": [True],
            "nothing": [None],
            "margin": [math.inf],
            "map": pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int8())),
        }
    )
    assert json.loads(b"".join(jsonl_chunks([table], table.schema))) == {
        "day": "2024-01-31",
        "flag": True,
        "nothing": None,
        "margin": None,
        "map": [{"key": "k", "value": 1}],
    }
    assert b"\n2024-01-31\ttrue\t\tinf\t" in b"".join(tsv_chunks([table], table.schema))
    binary = pa.table({"image": [b"\xff"]})
    with pytest.raises(InputError, match="--output_format parquet"):
        list(jsonl_chunks([binary], binary.schema))


def test_tuning_shapes_the_row_groups(tmp_path):
    table = pa.table({"term": list("abcde"), "count": range(5)})
    tuning = ParquetTuning(2, encodings={"count": "DELTA_BINARY_PACKED"})
    result = store(tmp_path, [table], "parquet", table.schema, tuning=tuning, info={"shard": 3})
    assert result.parts[0]["shard"] == 3
    with result.parquet(result.parts[0]) as file:
        groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
    assert [group.num_rows for group in groups] == [2, 2, 1]
    assert "DELTA_BINARY_PACKED" in groups[0].column(1).encodings
