"""Seeded, Zipf-distributed labelled text of any size, kept in `$BENCH_DATA`."""

import dataclasses
import gzip
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

MB = 1_000_000
GB = 1_000 * MB
CHUNK_BYTES = 16 * MB
BYTES_PER_TOKEN = {"plain": 5.95, "prose": 6.1, "foreign": 12.2, "han": 3.0, "baskets": 5.8}


def data_folder() -> Path:
    return Path(os.environ.get("BENCH_DATA", "build/bench/data")).absolute()


def size_name(size: int) -> str:
    unit, name = (GB, "GB") if size >= GB else (MB, "MB")
    return f"{size / unit:g}{name}"


@dataclasses.dataclass(frozen=True)
class Corpus:
    """A generated input. Corpora that differ in `form` or `files` alone hold the same documents.

    size: bytes of text; ids, labels and syntax come on top.
    form: `tsv`, `txt`, `csv`, `jsonl`, `parquet`, `tsv.gz`, `line.txt` (all text on one line),
        `record.tsv` (all text in one labelled record) or `items.csv` (one row per basket item).
    words: the mean length of a document.
    style: `plain` (lower case and spaces, so that every tool finds the same tokens), `prose`
        (capitals and punctuation), `foreign` (mostly non-ASCII), `han` (no spaces) or `baskets`.
    terms: if set, the corpus holds exactly so many distinct terms, whatever size that takes.
    rare: if set, one token in 16 is drawn evenly from so many terms.
    """

    size: int = 0
    form: str = "tsv"
    seed: int = 1
    labels: int = 20
    words: int = 150
    style: str = "plain"
    files: int = 1
    terms: int = 0
    rare: int = 0

    def but(self, **changes: object) -> "Corpus":
        return dataclasses.replace(self, **changes)  # type: ignore[arg-type]

    @property
    def path(self) -> Path:
        """A file or, for several files, their folder."""
        parts = [size_name(self.size)] if self.size else []
        for field in dataclasses.fields(self)[2:]:
            if (value := getattr(self, field.name)) != field.default:
                parts.append(value if field.name == "style" else f"{field.name}{value}")
        return data_folder() / ("-".join(parts) + ("." if self.files == 1 else "-") + self.form)

    def make(self) -> Path:
        """Writes the corpus unless it is there already."""
        if not self.path.exists():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            draft = self.path.with_name(f"_{os.getpid()}-{self.path.name}")
            try:
                if self.files == 1:
                    _write(self.tables(), self.form, draft)
                else:
                    draft.mkdir()
                    for number, table in enumerate(self.tables(self.size // self.files)):
                        _write(iter([table]), self.form, draft / f"{number:05}.{self.form}")
                draft.rename(self.path)
            finally:
                shutil.rmtree(draft) if draft.is_dir() else draft.unlink(missing_ok=True)
        return self.path

    def tables(self, chunk_bytes: int = CHUNK_BYTES) -> Iterator[pa.Table]:
        """The documents, as tables of `id`, `label` and `text`."""
        from benchmarks import words

        alphabets = {"foreign": ["accented", "cyrillic", "devanagari"], "han": ["han"]}
        letters = words.letter_codes(alphabets.get(self.style, ["latin"]))
        tables = (words.rank_quantiles(), letters, words.spelling_table(letters))
        style = words.Style(
            labels=self.labels,
            mean_words=float(self.words),
            heavy_tailed=self.style == "baskets",
            punctuated=self.style == "prose",
            separator={"baskets": ord(","), "han": 0}.get(self.style, ord(" ")),
            listed_terms=self.terms,
            rare_terms=self.rare,
        )
        names = pa.array([f"topic{label:04}" for label in range(self.labels)])
        state = np.array([self.seed << 44, 0], np.int64)
        text = np.empty(chunk_bytes + 200 * self.words + MB, np.uint8)
        offsets, labels = np.zeros(chunk_bytes + 1, np.int32), np.empty(chunk_bytes, np.int32)
        written = first = chunks = 0
        while state[1] < self.terms if self.terms else written < self.size:
            chunks += 1
            goal = chunks * chunk_bytes if self.terms else min(chunks * chunk_bytes, self.size)
            wanted = max(1, goal - written)
            count = words.fill(style, tables, state, wanted, (text, offsets, labels))
            ends, body = pa.py_buffer(offsets[: count + 1].copy()), text[: offsets[count]].copy()
            yield pa.table(
                {
                    "id": pa.array(np.arange(first + 1, first + count + 1)).cast(pa.string()),
                    "label": names.take(labels[:count]),
                    "text": pa.StringArray.from_buffers(count, ends, pa.py_buffer(body)),
                }
            )
            written, first = written + len(body), first + count


def _write(tables: Iterator[pa.Table], form: str, path: Path) -> None:
    if form in ("parquet", "csv", "items.csv"):
        tables = map(_item_rows, tables) if form == "items.csv" else tables
        head = next(tables)
        opener = pq.ParquetWriter if form == "parquet" else pyarrow.csv.CSVWriter
        with opener(path, head.schema) as writer:
            writer.write_table(head)
            for table in tables:
                writer.write_table(table)
        return
    with gzip.open(path, "wb", 1) if form.endswith(".gz") else open(path, "wb") as file:
        if form == "record.tsv":
            file.write(b"1\ttopic0000\t")
        for table in tables:
            file.write(_serialized(table, form))
        if form in ("record.tsv", "line.txt"):
            file.write(b"\n")


def _item_rows(table: pa.Table) -> pa.Table:
    items = pc.split_pattern(table["text"], ",")
    baskets = table["id"].take(pc.list_parent_indices(items))
    return pa.table({"id": baskets, "item": pc.list_flatten(items)})


def _serialized(table: pa.Table, form: str) -> pa.Buffer:
    """Generated text holds nothing that needs escaping, so records are plain concatenations."""
    ids, labels, text = table.columns
    pieces = {
        "tsv": [ids, "\t", labels, "\t", text, "\n"],
        "txt": [text, "\n"],
        "jsonl": ['{"id":"', ids, '","label":"', labels, '","text":"', text, '"}\n'],
        "line.txt": [text, " "],
        "record.tsv": [text, " "],
    }[form.removesuffix(".gz")]
    records = pc.binary_join_element_wise(*pieces, "").combine_chunks()
    return records.buffers()[2][: pc.sum(pc.binary_length(records)).as_py()]
