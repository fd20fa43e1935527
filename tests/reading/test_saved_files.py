"""Files as people, spreadsheets and Windows save them."""

import csv
import datetime
import decimal
import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.reading.driver import read
from transforms.io.reading import Purpose

CLEAN = [("1", ["spam"], "win, café"), ("2", ["ham"], "see you")]
CSV = 'id,label,text\n1,spam,"win, café"\n2,ham,see you\n'
TSV = "1\tspam\twin, café\n2\tham\tsee you\n"


def parquet(**columns):
    out = io.BytesIO()
    pq.write_table(pa.table(columns), out)
    return out.getvalue()


@pytest.mark.parametrize("size", [8, 1 << 20])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("A.CSV", CSV),
        ("mac.csv", CSV.replace("\n", "\r")),
        ("doubled.csv", CSV.replace("\n", "\r\r\n")),
        ("title.csv", "Text,,\nExported:,today,\n,,\n" + CSV),
        ("sep.csv", "sep=;\nid;label;text\n1;spam;win, café\n;;\n2;ham;see you"),
        ("typed.csv", 'ID, Label, Text\n1, "spam", "win, café"\n2, ham,see you\n'),
        ("spaced.csv", 'label, id, text\nspam, 1,"win, café"\nham, 2, see you\n'),
        ("ragged.csv", 'id,label,text,note\n1,spam,"win, café"\n2,ham,see you,,,\n"","",""\n'),
        ("margin.csv", ',id,label,text,,\n0,1,spam,"win, café",,\n1,2,ham,see you,,\n'),
        ("joined.csv", CSV.replace("2,ham", "\ufeffid,label,text\n2,ham")),
        ("header.tsv", 'text\tid\tlabel\n"win, café"\t1\tspam\nsee you\t2\tham\n'),
        ("title.tsv", "Messages\t\t\n\t\t\nid\tlabels\ttext\n" + TSV),
        ("commas.tsv", CSV),
        ("mac.tsv", TSV.replace("\n", "\r")),
        ("joined.tsv", TSV.replace("\n", "\n\ufeff")),
    ],
)
def test_gives_the_clean_result(save, name, content, size):
    assert read(save(name, content), block_bytes=size).rows == CLEAN


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-be", "utf-8-sig", "utf-32"])
@pytest.mark.parametrize(("name", "content"), [("a.csv", CSV), ("a.tsv.gz", TSV)])
def test_stated_encoding(save, name, content, encoding):
    assert (
        read(save(name, content.encode(encoding)), block_bytes=8, encoding=encoding).rows == CLEAN
    )


def test_rows_end_with_cr_and_lines_in_cells_with_lf(save):
    assert read(save("a.csv", 'id,text\r1,"a\nb"\r2,c')).rows == [("1", [], "a\nb"), ("2", [], "c")]


def test_named_columns(save):
    path = save("a.csv", 'Key,Subject,Mail  body,Kind,Sent\n7,Hi,there,"Food, Drink",007\n')
    names = {"id_column": "key", "label_column": "kind", "text_columns": ("subject", "mail body")}
    result = read(path, **names, keep_columns=("sent",))
    assert result.rows == [("7", ["Food, Drink"], "007", "Hi\nthere")]
    assert result.blocks[0].fields.column_names == ["id", "labels", "sent"]


@pytest.mark.parametrize(("name", "content"), [("a.tsv", "a\tb\tc\n"), ("a.csv", "a;b\tc\n")])
def test_columns_of_a_file_without_a_header(save, name, content):
    assert read(save(name, content), columns=("label", "text")).rows == [("1", ["a"], "b\tc")]


def test_records_are_not_taken_for_a_header(save):
    rows = [("1", ["a"], "b"), ("2", ["a"], "text"), ("id", ["label"], "text")]
    assert read(save("a.tsv", "1\ta\tb\n2\ta\ttext\nid\tlabel\ttext\n")).rows == rows


def test_first_record_may_hold_a_column_name(save):
    assert read(save("a.tsv", "d1\ttext\thello\nd2\ta\tb\n")).rows[0] == ("d1", ["text"], "hello")
    assert read(save("a.tsv", "1\tlabel\ttext\n")).rows == [("1", ["label"], "text")]


@pytest.mark.parametrize("first", ["Unnamed: 0", "md5", "sha256"])
def test_header_may_start_with_a_name_that_has_digits(save, first):
    path = save("a.tsv", f"{first}\ttext\tlabel\n0\thello\tham\n")
    assert read(path, Purpose.TRAINING).rows == [(["ham"], "hello")]


def test_flags_settle_whether_the_first_line_is_a_header(save):
    path = save("a.tsv", "idx\tsentence\tlabel\n0\thello\tham\n")
    assert read(path, Purpose.TRAINING, text_columns=("sentence",)).rows == [(["ham"], "hello")]
    assert len(read(path, Purpose.TRAINING, columns=("id", "labels", "text")).rows) == 2


def test_quotes_in_tsv_without_a_header_that_are_text(save):
    assert read(save("a.tsv", '1\t"\t"a, b"\n')).rows == [("1", ['"'], '"a, b"')]
    assert read(save("a.tsv", '1\t"a"\tb\n'), input_format="tsv").rows == [("1", ['"a"'], "b")]


def test_long_cells_leave_the_csv_module_as_it_was(save):
    limit = csv.field_size_limit()
    text = "a, " * 50_000
    path = save("a.csv", f'id,text\n1,"{text}"\n2, "{text}"\n')
    assert read(path).rows == [("1", [], text), ("2", [], text)]
    assert csv.field_size_limit() == limit


def test_tsv_with_a_header_but_no_quoting(save):
    path = save("a.tsv", 'label\ttext\na,b\t"Hi" she said\nc\tone\ttwo\nd\t5" nail\n')
    expected = [(["a", "b"], '"Hi" she said'), (["c"], "one\ttwo"), (["d"], '5" nail')]
    assert read(path, Purpose.TRAINING).rows == expected


def test_training_data_of_unknown_kind_is_tsv(save):
    assert len(read(save("abstract.tiny.train", TSV), Purpose.TRAINING).rows) == 2


def test_flags_for_documents_leave_training_data_alone(save):
    flags = {"shared": True, "input_format": "jsonl", "keep_columns": ("other",)}
    assert len(read(save("a.csv", CSV), Purpose.TRAINING, **flags).rows) == 2


def test_numbers_become_strings(save):
    expected = [("7", ["1"], "a"), ("9007199254740993", ["2.5"], ""), ("", [], "c")]
    columns = {
        "id": [7, 2**53 + 1, None],
        "label": [1.0, 2.5, float("nan")],
        "text": pa.array(["a", None, "c"]).dictionary_encode(),
    }
    assert read(save("a.parquet", parquet(**columns))).rows == expected
    lines = """{"id": 7.0, "label": 1, "text": "a"}
        {"id": 9007199254740993, "label": 2.5, "text": null}
        {"label": NaN, "text": "c"}"""
    assert read(save("a.jsonl", lines)).rows == expected
    assert read(save("b.jsonl", lines.replace("  ", ""))).rows == expected


def test_kept_columns_of_any_type_are_strings(save):
    kept = {
        "a": [datetime.date(2020, 1, 2)],
        "b": [[1, 2]],
        "c": [True],
        "d": [decimal.Decimal("7.0")],
    }
    path = save("a.parquet", parquet(text=["x"], **kept))
    assert read(path, keep_columns=tuple(kept)).rows == [
        ("1", [], "2020-01-02", "[1, 2]", "true", "7", "x")
    ]


def test_json_strings_are_not_taken_for_dates(save):
    path = save("a.jsonl", '{"id": "2020-01-02", "text": "2020-01-02T03:04:05"}\n')
    assert read(path).rows == [("2020-01-02", [], "2020-01-02T03:04:05")]


@pytest.mark.parametrize("name", ["a.txt", "a.tsv", "a.csv", "a.jsonl", "a.csv.gz"])
@pytest.mark.parametrize("content", ["", "\ufeff\r\n\r\n"])
@pytest.mark.parametrize("purpose", [Purpose.TRAINING, Purpose.CLASSIFYING])
def test_file_without_records(save, name, content, purpose):
    assert read(save(name, content), purpose).rows == []


def test_basket_rows(save):
    path = save("a.csv", "Order,Item\n007,NA\n7,null\n,tea\n8, \n")
    result = read(
        path, Purpose.BASKET_ROWS, id_column="order", item_column="item", max_bad_records=2
    )
    assert result.rows == [("007", "NA"), ("7", "null")]
    causes = [(row.position, row.cause) for row in result.rejected]
    assert causes == [("line 4", "its 'Order' is empty"), ("line 5", "its 'Item' is empty")]


def test_basket_lines_are_never_cut(save):
    path = save("a.csv", "whole milk,root vegetables\n")
    result = read(path, Purpose.BASKET_LINES, 4, input_format="txt", cut_long_records=True)
    assert [block.piece for block in result.blocks] == [None]
