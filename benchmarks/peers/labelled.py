"""Labelled text in and predictions out, for the peers that are Python libraries."""

import os
import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.peers.task import Task


def read_records(path: str, part: int = 0, parts: int = 1) -> Iterator[list[str]]:
    """The [id, label, text] of each line that starts in one of `parts` equal byte ranges."""
    start, stop = (os.path.getsize(path) * n // parts for n in (part, part + 1))
    with open(path, "rb") as file:
        if start:
            file.seek(start - 1)
            start += len(file.readline()) - 1
        for line in file:
            if start >= stop:
                return
            start += len(line)
            yield line.decode().rstrip("\n").split("\t", 2)


def splitter(task: Task) -> Callable[[str], list[str]]:
    if task.tokenizer == "whitespace":
        return str.split
    return re.compile(task.token_pattern or r"[^\W_]+").findall


def write_predictions(
    task: Task, ids: Sequence[str], labels: Sequence[str], **columns: np.ndarray | list
) -> None:
    table = pa.table({"id": ids, "labels": [[label] for label in labels], **columns})
    pq.write_table(table, task.result_file)
