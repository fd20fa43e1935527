"""What the launcher needs to know about a runner."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


def runner_name(runner: str) -> str:
    """As Beam reads it: "FlinkRunner", "flinkrunner", a dotted path and "flink" give "flink"."""
    return runner.rpartition(".")[2].lower().removesuffix("runner")


def local_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _nowhere(result: Any) -> str | None:
    return None


@dataclass(frozen=True)
class Engine:
    """A runner that is ready to take a job.

    Attributes:
      workers: How many blocks it works on at once, as far as is known.
      scratch_root: A folder that all workers reach, in which each run gets a subfolder. None
        sends payloads through the shuffle.
      runner: A `PipelineRunner` to use instead of the one that the options name.
      waits: False when the job runs without its launcher (a template) or not at all (a dry run).
      locate: From the `PipelineResult` of a submitted job to its link.
      is_embedded: Its workers run as this user, so the scratch folder can be closed to others.
    """

    workers: int
    scratch_root: str | None = None
    runner: Any = None
    waits: bool = True
    locate: Callable[[Any], str | None] = _nowhere
    is_embedded: bool = False
