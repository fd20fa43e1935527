"""Whatever is written, by an independent writer, is read back at any block size."""

import csv
import io
import json
import uuid
from unittest import mock

import pyarrow as pa
import pyarrow.parquet as pq
from hypothesis import given
from hypothesis import strategies as st

from tests.reading.driver import read
from transforms.io.reading import Purpose, limits, place_of

AWKWARD = ["a", "bc", " ", " ", '"', ",", ";", "\t", "é", "今", "\u2028", "\x85", "\f", "x" * 40]
line_texts = st.lists(st.sampled_from([*AWKWARD, "a\0b"]), max_size=12).map("".join)
texts = st.lists(st.sampled_from([*AWKWARD, "\n", "\r\n", "\r", '""']), max_size=12).map("".join)
ids = st.sampled_from(["007", "7", "1e3", "NA", "null", "é"])
labels = st.lists(st.sampled_from(["2", "10", "spam", "é x"]), max_size=3)
sizes = st.sampled_from([1, 16, 50, 300, 1 << 20])
compressions = st.sampled_from(["", "", "", ".gz", ".bz2", ".xz", ".zst"])
endings = st.sampled_from(["\n", "\r\n", "\n\n", "\r\n \r\n"])
marks = st.sampled_from(["", "\ufeff"])


def records(text):
    return st.lists(st.tuples(ids, labels, text), max_size=12)


@given(records(line_texts), sizes, compressions, endings, marks, st.booleans(), st.booleans())
def test_tsv(save, rows, size, compression, ending, mark, last_ending, cut):
    lines = [f"{id}\t{','.join(names)}\t{text}" for id, names, text in rows]
    path = save("a.tsv" + compression, mark + ending.join(lines) + ending * last_ending)
    with mock.patch.object(limits, "WHOLE_LINE_BYTES", 32):
        assert read(path, block_bytes=size, cut_long_records=cut).rows == rows
        training = read(path, Purpose.TRAINING, size, cut_long_records=cut)
    assert training.rows == [(names, text) for _, names, text in rows if names]
    assert training.totals.get("read unlabelled records", 0) == sum(not row[1] for row in rows)


@given(
    st.lists(st.lists(line_texts, max_size=8), min_size=2, max_size=4),
    sizes,
    compressions,
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.booleans(),
    st.integers(1, 3),
)
def test_lines_are_numbered_within_their_file(save, files, size, compression, ending, cut, workers):
    files = [[line and "x" + line for line in lines] for lines in files]
    names = [f"{number}.txt{compression}" for number in range(len(files))]
    paths = [save(n, "\ufeff" + ending.join(lines)) for n, lines in zip(names, files, strict=True)]
    with mock.patch.object(limits, "WHOLE_LINE_BYTES", 32):
        result = read(
            paths, Purpose.CLASSIFYING, size, workers, input_format="txt", cut_long_records=cut
        )
    assert result.rows == [
        (f"{name}:{number}", [], line)
        for name, lines in zip(names, files, strict=True)
        for number, line in enumerate(filter(None, lines), 1)
    ]


@given(
    records(texts),
    sizes,
    compressions,
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    marks,
    st.booleans(),
)
def test_csv(save, rows, size, compression, delimiter, quoting, mark, cut):
    # Spaces before a quote are taken for typing style, as in `1, "a, b"`.
    rows = [(id, names, text if quoting else text.lstrip(" ")) for id, names, text in rows]
    out = io.StringIO()
    writer = csv.writer(out, delimiter=delimiter, quoting=quoting)
    writer.writerow([" Text", "extra", "ID ", "Labels"])
    writer.writerows([text, text, id, "+".join(names)] for id, names, text in rows)
    path = save("a.csv" + compression, mark + out.getvalue())
    assert read(path, block_bytes=size, label_separator="+", cut_long_records=cut).rows == rows


@given(
    st.lists(st.sampled_from(['"', '"', ",", ",", "\n", "\r", "a", " ", "\r\n"]), max_size=40),
    sizes,
    st.sampled_from("\n\r"),
)
def test_damaged_csv_reads_the_same_at_any_block_size(save, pieces, size, ending):
    path = save("a.csv", f"label,text{ending}" + "".join(pieces))
    small, whole = (read(path, block_bytes=n, max_bad_records=99) for n in (size, 1 << 20))
    assert (small.rows, small.rejected) == (whole.rows, whole.rejected)


@given(records(texts), sizes, compressions, endings, st.randoms())
def test_json_lines(save, rows, size, compression, ending, random):
    def line(id, names, text):
        mixed = random.random() < 0.2
        record = {
            "id": 7.0 if id == "7" and mixed else id,
            "Text" if mixed else "text": text or None,
        }
        if names:
            record["Labels" if mixed else "labels"] = (
                names[0] if mixed and len(names) == 1 else names
            )
        return json.dumps(record | {"more": {"text": 1}}, ensure_ascii=random.random() < 0.5)

    path = save("a.jsonl" + compression, ending.join(line(*row) for row in rows))
    assert read(path, block_bytes=size).rows == rows


@given(records(texts), sizes, compressions, st.integers(1, 20), st.booleans())
def test_parquet(save, rows, size, compression, group_rows, with_ids):
    schema = {"id": pa.string(), "labels": pa.large_list(pa.string()), "text": pa.large_string()}
    table = pa.Table.from_pylist(
        [dict(zip(schema, row, strict=True)) for row in rows], pa.schema(schema)
    )
    out = io.BytesIO()
    pq.write_table(table if with_ids else table.drop_columns("id"), out, row_group_size=group_rows)
    expected = [(row[0] if with_ids else str(n), *row[1:]) for n, row in enumerate(rows, 1)]
    assert read(save("a.parquet" + compression, out.getvalue()), block_bytes=size).rows == expected


@given(
    st.lists(st.sampled_from(["good", "good", "blank", "short", "bytes"]), max_size=15),
    st.sampled_from(["tsv", "csv", "jsonl"]),
    sizes,
    compressions,
)
def test_bad_records_are_set_aside_with_their_lines(save, kinds, format, size, compression):
    good, short = {
        "tsv": (b"1\ta\tsome words", b"1\tx"),
        "csv": (b'1,a,"some words"', b'1,a,"x" y'),
        "jsonl": (b'{"id":1,"label":"a","text":"some words"}', b'{"id":1,'),
    }[format]
    forms = {"good": good, "blank": b"", "short": short, "bytes": good.replace(b"some", b"\xe9")}
    top = [b"title", b"id,label,text"] if format == "csv" else [good]
    path = save(f"a.{format}{compression}", b"\n".join(top + [forms[kind] for kind in kinds]))
    result = read(path, block_bytes=size, max_bad_records=15, cut_long_records=True)
    assert result.rows == [("1", ["a"], "some words")] * (kinds.count("good") + (format != "csv"))
    assert [(row.position, row.record) for row in result.rejected] == [
        (f"line {number}", forms[kind].decode(errors="backslashreplace"))
        for number, kind in enumerate(kinds, len(top) + 1)
        if kind in ("short", "bytes")
    ]


@given(
    st.lists(st.booleans(), max_size=20),
    st.sampled_from(["txt", "txt.gz", "csv", "parquet"]),
    sizes,
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_locations(save, filled, extension, size, ending):
    lines = ["text", *(f"this is at {n} " * 3 * full for n, full in enumerate(filled, 2))]
    content = ending.join(lines)
    if extension == "parquet":
        pq.write_table(pa.table({"text": lines}), out := io.BytesIO(), row_group_size=3)
        content = out.getvalue()
    paths = [save(f"{uuid.uuid4()}.{extension}", content) for _ in range(2)]
    with mock.patch.object(limits, "WHOLE_LINE_BYTES", 16):
        blocks = read(paths, Purpose.TEXT, size, locations=True, cut_long_records=True).blocks
    found = [place_of(block.fields, row) for block in blocks for row in range(len(block))]
    unit = "row" if extension == "parquet" else "line"
    assert list(dict.fromkeys(found)) == [
        (path, f"{unit} {number}")
        for path in paths
        for number, line in enumerate(lines, 1)
        if (line or unit == "row") and (number > 1 or extension != "csv")
    ]
