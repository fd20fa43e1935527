"""What a peer is asked to do, in the words of the package's own flags."""

import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

CORES = len(os.sched_getaffinity(0))
MEMORY_GIB = int(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") * 0.8) >> 30


@dataclass(frozen=True)
class Task:
    """`output` is a folder to create; the working directory is for temporary files."""

    command: str
    input: str
    output: str
    train: str = ""
    variant: str = ""
    input_format: str = ""
    output_format: str = "parquet"
    tokenizer: str = "unicode"
    token_pattern: str = ""
    lowercase: bool = True
    ngrams: int = 1
    algorithm: str = "multinomial"
    context: str = "window"
    window: int = 5
    direction: str = "both"
    weighting: str = ""
    min_count: int = 1
    pruned_words: str = "keep"
    min_pair_count: int = 1
    measures: str = "none"
    top_k: int = 0
    id_column: str = ""
    item_column: str = ""

    @classmethod
    def from_arguments(cls) -> "Task":
        task = cls(**json.loads(sys.argv[1]))
        Path(task.output).mkdir()
        return task

    @property
    def result_file(self) -> str:
        return f"{self.output}/part-0.{self.output_format}"


def files_of(path: str) -> list[str]:
    return sorted(map(str, Path(path).iterdir())) if Path(path).is_dir() else [path]
