"""What a job cannot do without: reading and tokenizing its input, and writing its result.

The job is run in this process with the Parquet writer timed, less the time spent making the tables
that it is handed. Reading and tokenizing are then timed alone, on every core and without Beam.
"""

import importlib
import json
import sys
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from benchmarks.library import Span, read_bytes, spans, whole_file
from benchmarks.peers.task import CORES
from transforms.blocks.documents import DocumentBlock
from transforms.blocks.sizing import DEFAULT_BLOCK_BYTES
from transforms.io.writing import parquet
from transforms.text.tokenizer import Tokenizer
from transforms.text.tokens import tokenize

DOCUMENT_BYTES = 100_000
"""The floor does not look for each line's end."""


def time_tokenizing(paths: list[str]) -> float:
    def work(span: Span) -> None:
        text = np.frombuffer(read_bytes(span), np.uint8)
        cuts = np.array([0, *(stop - span[1] for *_, stop in spans(span, DOCUMENT_BYTES))])
        tokenize(DocumentBlock((0,), text, cuts[:-1], cuts[1:], pa.table({})), Tokenizer())

    started = time.perf_counter()
    with ThreadPoolExecutor(CORES) as pool:
        blocks = [span for path in paths for span in spans(whole_file(path), DEFAULT_BLOCK_BYTES)]
        list(pool.map(work, blocks))
    return time.perf_counter() - started


def time_writing(command: str, flags: dict[str, Any]) -> float:
    """The writer's CPU time, shared evenly among the cores."""
    seconds: list[float] = []
    write = parquet.write_parquet

    def untimed(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
        started = time.thread_time()
        for table in tables:
            seconds.append(started - time.thread_time())
            yield table
            started = time.thread_time()
        seconds.append(started - time.thread_time())

    def timed(sink: Any, tables: Iterable[pa.Table], *rest: Any) -> None:
        started = time.thread_time()
        write(sink, untimed(tables), *rest)
        seconds.append(time.thread_time() - started)

    parquet.write_parquet = timed  # type: ignore[assignment]
    arguments = [f"--{name}={value}" for name, value in flags.items()]
    if importlib.import_module(f"beam_pipelines.{command}").COMMAND.run(arguments) or not seconds:
        raise SystemExit("The job failed, or did not use the timed writer.")
    return sum(seconds) / CORES


def main(flags: dict[str, Any]) -> None:
    command, _ = flags.pop("command"), flags.pop("variant")
    floor = {
        "write": time_writing(command, flags),
        "tokenize": time_tokenizing([flags[name] for name in ("train", "input") if name in flags]),
    }
    Path(flags["output"], "_manifest.json").write_text(json.dumps({"floor": floor}))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
