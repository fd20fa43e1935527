"""How input is shared out, and the transforms in real pipelines."""

import resource
import tempfile
from pathlib import Path

import apache_beam as beam
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.pipelines import collect
from tests.reading.driver import read, rows_of
from transforms.blocks.ledger import Balance
from transforms.blocks.sizing import Sizing
from transforms.blocks.steps import flat_map
from transforms.io.reading import (
    Purpose,
    ReadColumns,
    ReadDocuments,
    ReadLines,
    ReadOptions,
    find_files,
    limits,
    tasks,
)


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
def test_plain_file_gives_each_worker_equal_blocks(save, name):
    path = save(name, "text\n" + "some words\n" * 10_000)
    sizes = [block.text_bytes for block in read(path, Purpose.TEXT, 25_000, workers=3).blocks]
    assert len(sizes) == 6
    assert max(sizes) < 1.2 * min(sizes)


@pytest.mark.parametrize("name", ["a.tsv", "a.tsv.gz"])
def test_enormous_line_comes_in_small_pieces(save, name):
    text = "some words " * 300_000
    result = read(
        save(name, f"1\ta\tb\n2\tc\t{text}\r\n3\t\td"), block_bytes=1 << 16, cut_long_records=True
    )
    assert result.rows == [("1", ["a"], "b"), ("2", ["c"], text), ("3", [], "d")]
    assert max(block.text_bytes for block in result.blocks) <= 1.5 * (1 << 16)


def test_cut_never_falls_within_a_line_ending(save, monkeypatch):
    monkeypatch.setattr(limits, "WHOLE_LINE_BYTES", 4)
    path = save("a.txt", "a b c d e f\r\ng\r\n")
    for size in range(1, 14):
        assert read(path, Purpose.TEXT, size, cut_long_records=True).rows == [
            ("a b c d e f",),
            ("g",),
        ]


FORMS = {
    "txt": ("", ["one", "two words", "", " "]),
    "csv": ("label,text\n", ["a,one", ",none", 'b,"two\nlines"', "", 'c,"open', 'd,shut"']),
    "jsonl": ('{"label": "", "text": ""}\n', ['{"label": "a", "text": "one"}', "", '{"text":']),
}


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=40, deadline=None)
@given(data=st.data())
def test_small_files_give_together_what_each_gives_alone(form, data):
    head, lines = FORMS[form]
    bodies = st.lists(st.sampled_from(lines), max_size=3).map("\n".join)
    files = st.tuples(st.sampled_from(["", "\ufeff"]), bodies, st.sampled_from(["", "\r\n"]))
    with tempfile.TemporaryDirectory() as folder:
        rows, rejected = [], []
        for number, (mark, body, end) in enumerate(
            data.draw(st.lists(files, min_size=2, max_size=5))
        ):
            path = Path(folder, f"{number}.{form}")
            path.write_bytes((mark + head + body + end).encode())
            alone = read(str(path), max_bad_records=99)
            rows += [(f"{path.name}:{id}", *rest) for id, *rest in alone.rows]
            rejected += alone.rejected
        together = read([*map(str, sorted(Path(folder).iterdir()))], max_bad_records=99)
    assert (together.rows, together.rejected) == (rows, rejected)


def test_many_small_files_fill_few_blocks_with_few_open_files(save, tmp_path):
    for number in range(5000):
        save(f"{number:04}.txt", f"word {number}")
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limit[1]))
    try:
        result = read(tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limit)
    assert result.rows == [(f"{n:04}.txt:1", [], f"word {n}") for n in range(5000)]
    assert len(result.blocks) <= 2


def outputs(build):
    """The elements of each PCollection in the dict that `build(pipeline)` returns."""

    def tagged(pipeline):
        named = build(pipeline).items()
        return (
            tuple(p | f"Tag {n}" >> flat_map(lambda e, n=n: [(n, e)]) for n, p in named)
            | beam.Flatten()
        )

    found = {}
    for name, element in collect(tagged):
        found.setdefault(name, []).append(element)
    return found


def read_in_pipeline(paths, scratch=None, **settings):
    def build(pipeline):
        options = ReadOptions(Purpose.CLASSIFYING, **settings)
        read = pipeline | ReadDocuments(find_files(paths), options, Sizing(20, scratch=scratch))
        named = read._asdict() | {"entries": read.entries | Balance()}
        return {name: output for name, output in named.items() if output is not None}

    return outputs(build)


def test_pipeline_numbers_records_and_sets_bad_ones_aside(save, tmp_path):
    lines = b"one two\n" * 5 + b"\xff\n\nlast\n"
    paths = [save("a.txt", lines), save("b.txt.gz", lines), save("c.csv", b"text\n" + lines)]
    found = read_in_pipeline(paths, str(tmp_path / "_scratch"), max_bad_records=3)
    assert rows_of(found["blocks"], *found["numbering"]) == [
        (f"{name}:{number}", [], "last" if number == 7 else "one two")
        for name in ("a.txt", "b.txt.gz", "c.csv")
        for number in (1, 2, 3, 4, 5, 7)
    ]
    places = sorted((row.file, row.position) for row in found["rejected"])
    assert places == list(zip(paths, ["line 6", "line 6", "line 7"], strict=True))
    assert found["entries"][0].totals["classifying bad records"] == 3


def test_limit_on_bad_records_is_for_all_chunks_together(save):
    path = save("a.txt", (b"\xff" + b" " * 30 + b"\n") * 3)
    with pytest.raises(Exception, match=r"3 bad records, and --max_bad_records is 2.*line 1"):
        read_in_pipeline([path], max_bad_records=2)


@pytest.mark.parametrize("name", ["a.txt", "a.txt.gz"])
@pytest.mark.parametrize("copies", [0, 2])
def test_lost_or_repeated_chunk_fails_the_job(save, monkeypatch, name, copies):
    class FaultyDeal(tasks.Deal):
        def expand(self, keyed):
            faulty = flat_map(
                lambda pair: [pair] * (copies if pair[0] == (0, 0) else 1), keyed=True
            )
            return super().expand(keyed | faulty)

    monkeypatch.setattr(tasks, "Deal", FaultyDeal)
    with pytest.raises(Exception, match="lost or repeated"):
        read_in_pipeline([save(name, "one two\n" * 20)])


def test_raw_lines_and_columns_know_their_lines(save):
    lines = find_files([save("a.tsv.gz", "W=a\t1\r\n\nW=b\t2\n")])
    tables = find_files(
        [save("w.csv", "Weight,term,label\n\n0.5,NA,x\n"), save("w.tsv", '"\ty\t1\n')]
    )

    def build(pipeline):
        raw = pipeline | ReadLines(lines, Sizing(8), "counters")
        named = pipeline | ReadColumns(tables, ("term", "label", "weight"), Sizing(), "weights")
        ledger = (*raw.entries, *named.entries) | Balance()
        return {"lines": raw.output, "tables": named.output, "ledger": ledger}

    found = outputs(build)
    last = max(found["lines"], key=lambda block: block.key)
    assert last.text[last.starts[-1] : last.ends[-1]].tobytes() == b"W=b\t2"
    assert str(last.error(len(last) - 1, "why")).endswith("a.tsv.gz, line 3: why.")
    csv, tsv = sorted(found["tables"], key=lambda block: block.key)
    assert csv.table.to_pylist() == [{"term": "NA", "label": "x", "weight": "0.5"}]
    assert tsv.table.to_pylist() == [{"term": '"', "label": "y", "weight": "1"}]
    assert "w.csv, line 3" in str(csv.error(0, "why"))
