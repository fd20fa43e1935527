"""Ambiguous, damaged and oversized input gets a message with the place and the cause."""

import gzip
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.reading.driver import read
from tests.reading.test_saved_files import parquet
from transforms.blocks.errors import InputError
from transforms.io.reading import Purpose, ReadOptions, limits

TRAINING = {"purpose": Purpose.TRAINING}
BASKETS = {"purpose": Purpose.BASKET_ROWS, "id_column": "id", "item_column": "items"}


@pytest.mark.parametrize("size", [8, 1 << 20])
@pytest.mark.parametrize(
    ("name", "content", "flags", "message"),
    [
        ("a.tsv", "spam\twin\n", {}, r"a.tsv, line 1: expected 3 .* found 2.*--columns"),
        ("a.tsv.gz", "1\ta\tb\n\n2\n", {}, "line 3: expected 3"),
        ("a.tsv", "doc\tkind\ttext\n1\ta\tb\n", {}, "may be a header or a record"),
        ("a.tsv", "md5\ttext\tkind\n9f\ta\tb\n", {}, "may be a header or a record"),
        ("a.tsv", "idx\tsentence\tlabel\n0\ta\tb\n", {}, "or a record.*--text_column.*--columns"),
        ("a.tsv", "id\tcategory\tbody\n1\ta\tb\n", TRAINING, "may be a header or a record"),
        ("a.tsv", "id\tlabel\tbody\n", {}, "no column 'text'.*'body'.*--text_column"),
        ("a.tsv", "1\ta\tb\n", {"text_columns": ("body",)}, "no column 'body'"),
        ("a.tsv", '1\t"a,b"\tc\n', {}, "cells in quotes.*--input_format tsv"),
        ("a.tsv", "1\ta\tb\n" * 60 + '61\t"a,b"\tc', TRAINING, "line 61: .*cells in quotes"),
        ("a.tsv", '1\ta\tb\n"2"\ta\tb\n', {}, "line 2: .*cells in quotes"),
        ("a.csv", ",type,message\n0,text,hello\n1,image,x\n", {}, "no column 'text'.*'message'"),
        ("a.csv", "spam,win\nham,hi\n", {}, "'spam', 'win'.*--text_column.*--columns"),
        ("a.csv", "text,kind\nx,y\n", TRAINING, "no column 'label'.*--label_column"),
        ("a.csv", "text\nx\n", {"label_column": "kind"}, "no column 'kind'"),
        ("a.csv", "text,Text\nx,y\n", {}, "columns 'text' and 'Text'"),
        ("a.csv", 'id,text\n1,"a\nb"\n2,x,y\n', {}, "line 4: expected 2 columns but found 3"),
        ("a.csv", 'id,text\n1,"open\n2,"b"\n', {}, "line 2: a quoted cell is not closed"),
        ("a.csv", 'id,text\n1,a\n2,"cut sho', {}, "line 3: a quoted cell is not closed"),
        ("a.csv", "id,text\n1\n", {}, "line 2: expected 2 columns but found 1"),
        ("a.csv", "id,text\n1,a\n2,é\n".encode("cp1252"), {}, "line 3: .*not utf-8.*--encoding"),
        ("a.txt", b"caf\x81", {"encoding": "cp1252"}, "a.txt, at b'caf.*not cp1252.*--encoding"),
        ("a.txt", "ab".encode("utf-16")[:-1], {"encoding": "utf-16"}, "not utf-16.*--encoding"),
        ("a.txt", "some words".encode("utf-16"), {}, "line 1: .*not utf-8.*--encoding"),
        ("a.csv", "id,text\n1,a\n".encode("utf-16"), {}, "not utf-8.*--encoding"),
        ("a.tsv", "id\tlabel\ttext\n1\ta\tb\n".encode("utf-16"), {}, "not utf-8.*--encoding"),
        ("a.txt", "1\ta\tb\n2\ta\tb\n", {}, "all hold tabs.*--input_format"),
        ("a.txt", "a\n", {"text_columns": ("body",)}, "no columns.*--input_format"),
        ("a.dat", gzip.compress(b"a"), {}, "gzip"),
        ("a.xlsx", b"PK\x03\x04", {}, "save it as CSV"),
        ("a.csv", "a,b\n", {"purpose": Purpose.BASKET_LINES}, "--input_format txt"),
        ("a.jsonl", '{"body": "a"}\n', {}, "no column 'text'; it has 'body'\\."),
        ("a.jsonl", '{"text": "a"}\n', TRAINING, "no column 'label'"),
        ("a.jsonl", '{"text": "a"}\n{"body": "a"}\n', {}, "line 2: it has no key 'text'"),
        ("a.jsonl", '{"text": "a"}\n{"text": "a"}{"text": "b"}', {}, "line 2: .*not a JSON object"),
        ("a.json", '[\n{"text": "a"}\n]', {}, "line 1: .*not a JSON object"),
        ("a.jsonl", '{"text": "a"}\n{"text": "\\udc00"}', {}, "line 2: .*surrogate"),
        ("a.jsonl", '{"text": ' + "[" * 9999 + "]" * 9999 + "}", {}, "nested too deeply"),
        ("a.jsonl", '{"text": "", "x": ' + "[" * 501 + "]" * 501 + "}", {}, "limit is 500 levels"),
        ("a.jsonl", '{"id": 1, "items": ["a", "b"]}', BASKETS, "line 1: its 'items' holds a list"),
        ("a.parquet", parquet(id=[1], items=[["a", "b"]]), BASKETS, "'items' holds a list"),
        ("a.parquet", "id,text\n", {}, "Cannot read .*a.parquet as Parquet"),
        ("a.parquet", parquet(text=[b"a", b"\xff"]), {}, "row 2: .*not UTF-8"),
        ("a.parquet", parquet(text=pa.array([b"\xff"]).view(pa.string())), {}, "row 1: "),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_message(save, name, content, flags, message, size):
    with pytest.raises(InputError, match=message):
        read(save(name, content), block_bytes=size, **flags)


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz", ".zst"])
def test_compressed_file_cut_short(save, suffix):
    path = Path(save("a.txt" + suffix, "".join(f"line {n}\n" for n in range(50_000))))
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match=r"Cannot read .*a\.txt"):
        read(path)


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz", ".zst"])
def test_compressed_files_joined_end_to_end(save, suffix):
    path = Path(save("a.txt" + suffix, "a\n"))
    path.write_bytes(path.read_bytes() * 2)
    assert len(read(path).rows) == 2


@pytest.mark.parametrize("size", [16, 1 << 20])
@pytest.mark.parametrize(
    ("name", "top", "record"),
    [
        ("a.txt", "a", "{}"),
        ("a.txt.gz", "a", "{}"),
        ("a.csv", "text", '"{}"'),
        ("a.jsonl", '{"text": ""}', '{{"text": "{}"}}'),
    ],
)
def test_record_size_limit(save, monkeypatch, name, top, record, size):
    monkeypatch.setattr(limits, "MAX_RECORD_BYTES", 200)
    assert read(save(name, f"{top}\n{record.format('a ' * 90)}\n"), block_bytes=size).rows
    with pytest.raises(InputError, match="line 2: it is longer than the limit"):
        read(save(name, f"{top}\n{record.format('a ' * 200)}\n"), block_bytes=size)


@pytest.mark.parametrize(
    ("line", "message"),
    [(b"a" * 500, "without any white space"), (b"a " * 100 + b"\xff", "bytes that are not utf-8")],
)
def test_line_that_cannot_be_cut(save, monkeypatch, line, message):
    monkeypatch.setattr(limits, "MAX_RECORD_BYTES", 200)
    monkeypatch.setattr(limits, "WHOLE_LINE_BYTES", 32)
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        read(save("a.txt", b"a\n" + line), block_bytes=16, cut_long_records=True, max_bad_records=1)


def test_json_nested_to_the_stated_limit(save):
    nested = "[" * 500 + "]" * 500
    assert read(save("a.jsonl", f'{{"text": {nested}}}')).rows == [("1", [], nested)]


def test_brackets_in_json_strings_are_not_nesting(save):
    text = '\\"[{' * 600 + "\\"
    line = json.dumps({"text": text, "more": [[]] * 600})
    assert read(save("a.jsonl", line)).rows == [("1", [], text)]


@pytest.mark.parametrize("late", ['"id": "x"', '"ID": 7'])
def test_id_that_first_appears_late_is_not_replaced_by_a_number(save, late):
    path = save("a.jsonl", '{"text": "a"}\n' * 1000 + f'{{{late}, "text": "b"}}\n')
    with pytest.raises(InputError, match="line 1001: it has an id"):
        read(path)
    assert len(read(path, Purpose.TEXT).rows) == 1001


def test_parquet_rows_are_checked_against_the_metadata(save, monkeypatch):
    path, batches = save("a.parquet", parquet(text=["a", "b", "c"])), pq.ParquetFile.iter_batches

    def losing_a_row(*arguments, **options):
        return (batch.slice(1) for batch in batches(*arguments, **options))

    monkeypatch.setattr(pq.ParquetFile, "iter_batches", losing_a_row)
    with pytest.raises(InputError, match=r"a\.parquet .*found 2 rows where its metadata states 3"):
        read(path)


@pytest.mark.parametrize(
    "settings", [{"encoding": "utf-9"}, {"encoding": "hex"}, {"input_format": "xls"}]
)
def test_unknown_settings(settings):
    with pytest.raises(InputError, match=f"--{next(iter(settings))}"):
        ReadOptions(**settings)
