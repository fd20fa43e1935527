"""The headline jobs as a user's own pipeline, on `rows` or Arrow `tables` (the variant)."""

import itertools
import os
import uuid
from collections.abc import Iterator
from operator import itemgetter
from typing import Any

import apache_beam as beam
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner

import transforms
from benchmarks.peers.task import CORES, Task

Span = tuple[str, int, int]
ROWS_PER_FILE = 100_000
BYTES_READ_AT_ONCE = 1 << 20


def whole_file(path: str) -> Span:
    return path, 0, os.path.getsize(path)


def spans(whole: Span, size: int) -> list[Span]:
    """Byte ranges of about `size` that hold whole lines."""
    path, cuts, end = whole[0], [whole[1]], whole[2]
    with open(path, "rb") as file:
        while cuts[-1] < end:
            file.seek(cuts[-1] + size)
            cuts.append(min(end, file.tell() + len(file.readline())))
    return [(path, start, stop) for start, stop in itertools.pairwise(cuts)]


def read_bytes(span: Span) -> bytes:
    with open(span[0], "rb") as file:
        return os.pread(file.fileno(), span[2] - span[1], span[1])


def read_table(span: Span) -> Iterator[pa.Table]:
    names = ["id", "labels", "text"] if span[0].endswith(".tsv") else ["text"]
    yield pyarrow.csv.read_csv(
        pa.py_buffer(read_bytes(span)),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 30),
        pyarrow.csv.ParseOptions(delimiter="\t", quote_char=False),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )


def read_rows(span: Span) -> Iterator[Any]:
    pieces = map(read_bytes, spans(span, BYTES_READ_AT_ONCE))
    lines = itertools.chain.from_iterable(piece.decode().split("\n")[:-1] for piece in pieces)
    if span[0].endswith(".tsv"):
        return (transforms.Document(*line.split("\t")) for line in lines)
    return lines


def write(table: pa.Table, folder: str) -> None:
    pq.write_table(table, f"{folder}/part-{uuid.uuid4().hex}.parquet", use_dictionary=False)


class WriteRows(beam.DoFn):
    """Not after `BatchElements`, since Beam pickles whole batches to learn their size."""

    def __init__(self, folder: str) -> None:
        self._folder = folder

    def start_bundle(self) -> None:
        self._rows: list[Any] = []

    def process(self, row: Any) -> None:
        self._rows.append(row)
        if len(self._rows) == ROWS_PER_FILE:
            self.finish_bundle()

    def finish_bundle(self) -> None:
        if self._rows:
            names = [name for name in self._rows[0]._fields if name != "top"]
            columns = {name: [*map(itemgetter(n), self._rows)] for n, name in enumerate(names)}
            write(pa.table(columns), self._folder)
            self._rows = []


def main(task: Task) -> None:
    as_tables = task.variant == "tables"
    size = sum(os.path.getsize(path) for path in (task.train, task.input) if path)
    sizing = transforms.Sizing.for_input(size, CORES, scratch=os.path.abspath("scratch"))
    options = PipelineOptions([], direct_num_workers=CORES)
    with beam.Pipeline(FnApiRunner(), options) as pipeline:

        def read(name: str, path: str) -> beam.PCollection:
            blocks = spans(whole_file(path), sizing.block_bytes)
            parts = pipeline | f"Cut {name}" >> beam.Create(blocks)
            return parts | f"Read {name}" >> beam.FlatMap(read_table if as_tables else read_rows)

        if task.command == "classify":
            model = read("training", task.train) | "Train" >> transforms.TrainNaiveBayes(
                sizing=sizing
            )
            step = transforms.Classify(model, sizing=sizing, as_tables=as_tables)
        elif task.command == "wordcount":
            step = transforms.CountWords(sizing=sizing, as_tables=as_tables)
        else:
            step = transforms.CoOccurrence(
                window=task.window,
                min_count=task.min_count,
                pruned_words=task.pruned_words,
                measures=[name for name in task.measures.split(",") if name != "none"],
                top_k=task.top_k or None,
                sizing=sizing,
                as_tables=as_tables,
            )
        result = read("input", task.input) | "Compute" >> step
        sink = beam.Map(write, task.output) if as_tables else beam.ParDo(WriteRows(task.output))
        result | "Write" >> sink


if __name__ == "__main__":
    main(Task.from_arguments())
