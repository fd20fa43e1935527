"""Co-occurrence as textbooks write it in Beam: an element for every pair, or for every stripe.

The variant is `pairs` or `stripes`, a hyphen, and how values are added up before the shuffle:
`none`, `combiner` or `local` (LocalAggregate). It runs on one worker, as its threads would share
one interpreter lock.
"""

import json
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import apache_beam as beam
import pyarrow as pa
import pyarrow.parquet as pq
from apache_beam.runners.portability.fn_api_runner import FnApiRunner, execution

from benchmarks.peers.task import Task

SCHEMA = pa.schema([("term", pa.string()), ("neighbor", pa.string()), ("count", pa.int64())])


def neighborhoods(words: list[str], window: int) -> Iterator[tuple[str, list[str]]]:
    for i, word in enumerate(words):
        yield word, words[max(0, i - window) : i] + words[i + 1 : i + 1 + window]


def pairs(words: list[str], window: int) -> Iterator[tuple[tuple[str, str], int]]:
    for word, neighbors in neighborhoods(words, window):
        for neighbor in neighbors:
            yield (word, neighbor), 1


def stripes(words: list[str], window: int) -> Iterator[tuple[str, dict[str, int]]]:
    for word, neighbors in neighborhoods(words, window):
        yield word, dict(Counter(neighbors))


class AddStripes(beam.CombineFn):
    def create_accumulator(self) -> dict[str, int]:
        return {}

    def add_input(self, total: dict[str, int], stripe: dict[str, int]) -> dict[str, int]:
        for neighbor, count in stripe.items():
            total[neighbor] = total.get(neighbor, 0) + count
        return total

    def merge_accumulators(self, stripes: Iterable[dict[str, int]]) -> dict[str, int]:
        total = self.create_accumulator()
        for stripe in stripes:
            self.add_input(total, stripe)
        return total

    def extract_output(self, total: dict[str, int]) -> dict[str, int]:
        return total


def add_up(elements: beam.PCollection, add: beam.CombineFn, aggregation: str) -> beam.PCollection:
    if aggregation == "local":
        from transforms import LocalAggregate

        return elements | "Add up" >> LocalAggregate(add)
    if aggregation == "combiner":
        return elements | "Add up" >> beam.CombinePerKey(add)
    grouped = elements | "Group" >> beam.GroupByKey()
    return grouped | "Add up" >> beam.MapTuple(lambda key, values: (key, add.apply(values)))


def watch_shuffles() -> Counter[str]:
    """Counts what the runner groups, after any combining; no public metric tells that."""
    shuffled: Counter[str] = Counter()
    append, partition = execution.GroupingBuffer.append, execution.GroupingBuffer.partition

    def counted_append(buffer: Any, data: bytes) -> None:
        shuffled["bytes"] += len(data)
        append(buffer, data)

    def counted_partition(buffer: Any, parts: int) -> Any:
        shuffled["records"] += sum(map(len, buffer._table.values()))
        return partition(buffer, parts)

    execution.GroupingBuffer.append = counted_append
    execution.GroupingBuffer.partition = counted_partition
    return shuffled


def main(task: Task) -> None:
    method, aggregation = task.variant.split("-")
    shuffled = watch_shuffles()
    started = time.perf_counter()
    with beam.Pipeline(FnApiRunner()) as pipeline:
        lines = pipeline | "Read" >> beam.io.ReadFromText(task.input)
        documents = lines | "Tokenize" >> beam.Map(lambda line: line.lower().split())
        if task.min_count > 1:
            vocabulary = (
                documents
                | "Words" >> beam.FlatMap(lambda words: words)
                | "Count words" >> beam.combiners.Count.PerElement()
                | "Prune" >> beam.Filter(lambda counted: counted[1] >= task.min_count)
            )
            documents |= "Drop rare words" >> beam.Map(
                lambda words, kept: [word for word in words if word in kept],
                beam.pvalue.AsDict(vocabulary),
            )
        if method == "pairs":
            emitted = documents | "Pairs" >> beam.FlatMap(pairs, task.window)
            cells = add_up(emitted, beam.combiners.CountCombineFn(), aggregation)
        else:
            emitted = documents | "Stripes" >> beam.FlatMap(stripes, task.window)
            cells = add_up(emitted, AddStripes(), aggregation) | "Cells" >> beam.FlatMapTuple(
                lambda term, row: (((term, neighbor), n) for neighbor, n in row.items())
            )
        rows = cells | "Rows" >> beam.MapTuple(
            lambda pair, n: {"term": pair[0], "neighbor": pair[1], "count": n}
        )
        rows | "Write" >> beam.io.WriteToParquet(
            f"{task.output}/part", SCHEMA, file_name_suffix=".parquet"
        )
    notes: dict[str, Any] = {"pipeline_seconds": time.perf_counter() - started}
    notes["shuffles"] = {"all": shuffled}
    notes["rows"] = sum(pq.read_metadata(part).num_rows for part in Path(task.output).glob("part*"))
    Path(task.output, "_manifest.json").write_text(json.dumps(notes))


if __name__ == "__main__":
    main(Task.from_arguments())
