"""The command line that makes a tool do a job."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.corpora import Corpus
from benchmarks.jobs import OURS, Job, Run

PEERS = {
    "duckdb": ("duckdb_sql", "DuckDB SQL"),
    "sklearn": ("scikit_learn", "scikit-learn"),
    "sklearn-forked": ("scikit_learn", "scikit-learn, a vectorizer on each core"),
    "spark": ("spark_mllib", "Spark MLlib"),
    "fasttext": ("fast_text", "fastText"),
    "glove": ("glove", "GloVe"),
    "textbook-pairs-combiner": ("textbook_beam", "textbook Beam"),
}
OWN_PROGRAMS = ("library", "floor")


def title(tool: str) -> str:
    return PEERS[tool][1] if tool in PEERS else tool


@dataclass(frozen=True)
class Tools:
    """`peer_python` has the peers installed; `glove` is a folder with GloVe's binaries."""

    peer_python: str = sys.executable
    glove: Path | None = None

    def command(self, run: Run, output: Path, result_of: Callable[[Job], Path]) -> list[str]:
        def spelled(value: Any) -> Any:
            if isinstance(value, Job):
                return str(result_of(value))
            return str(getattr(value, "path", value)) if isinstance(value, Corpus | Path) else value

        job, (family, _, variant) = run.job, run.tool.partition("-")
        flags = {name: spelled(value) for name, value in job.flags.items()}
        if run.tool == OURS:
            first = flags.pop("result") if job.command == "show" else f"--output={output}"
            rest = [f"--{name}={_flag_text(value)}" for name, value in flags.items()]
            return [sys.executable, "-m", f"beam_pipelines.{job.command}", first, *rest]

        flags |= {"command": job.command, "output": str(output), "variant": variant}
        if family in OWN_PROGRAMS:
            return [sys.executable, "-m", f"benchmarks.{family}", json.dumps(flags)]
        if _spaces_suffice(job):
            flags["tokenizer"] = "whitespace"
        if family == "textbook":
            return [sys.executable, "-m", "benchmarks.peers.textbook_beam", json.dumps(flags)]
        if family == "glove":
            flags["variant"] = str(self.glove)
        return [self.peer_python, "-m", f"benchmarks.peers.{PEERS[run.tool][0]}", json.dumps(flags)]


def _flag_text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _spaces_suffice(job: Job) -> bool:
    """Peers may take their quickest way to the same tokens, though ours run the full tokenizer."""
    corpus = job.flags["input"]
    is_clean = isinstance(corpus, Corpus) and corpus.style in ("plain", "foreign")
    return is_clean and not {"tokenizer", "token_pattern"} & job.flags.keys()
