"""What is measured: a job, the tool that runs it, and the rows of a table."""

import dataclasses
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.corpora import Corpus

OURS = "ours"
# These choose how we do a job and not what comes out, so rows that differ in them share peers.
HOW_FLAGS = ("method", "strategy", "sub_stripes", "direct_num_workers")


@dataclass(frozen=True)
class Job:
    """A command and its flags. An input is a `Corpus`, a `Path`, or a `Job` for its result."""

    command: str
    flags: Mapping[str, Any]

    def but(self, **flags: Any) -> "Job":
        return Job(self.command, {**self.flags, **flags})

    def with_corpora(self, **changes: Any) -> "Job":
        """The same job on another kind of text."""
        return self.but(**{name: c.but(**changes) for name, c in self.inputs(Corpus).items()})

    def inputs(self, *kinds: type) -> dict[str, Any]:
        return {name: value for name, value in self.flags.items() if isinstance(value, kinds)}

    def files(self) -> list[Path]:
        """The text that the job reads."""
        paths = [getattr(value, "path", value) for value in self.inputs(Corpus, Path).values()]
        return [file for p in paths for file in (sorted(p.iterdir()) if p.is_dir() else [p])]

    @property
    def for_peers(self) -> "Job":
        return Job(self.command, {k: v for k, v in self.flags.items() if k not in HOW_FLAGS})

    def __str__(self) -> str:
        def shown(value: Any) -> str:
            if isinstance(value, Job):
                return f"({value})"
            return value.path.name if isinstance(value, Corpus) else getattr(value, "name", value)

        flags = (f"--{name} {shown(value)}" for name, value in sorted(self.flags.items()))
        return " ".join([self.command, *flags])


@dataclass(frozen=True)
class Run:
    """One process. A run that several rows name is measured once, unless their takes differ."""

    job: Job
    tool: str = OURS
    take: int = 0

    @property
    def key(self) -> str:
        digest = hashlib.sha256(str(self.job).encode()).hexdigest()[:10]
        return f"{self.tool}-{self.job.command}-{digest}" + f"-{self.take}" * bool(self.take)


@dataclass(frozen=True)
class Row:
    """One of our runs and what it is held against.

    Attributes:
      peers: Tools that do the same job, each with the speed-up aimed at, if any.
      sample: A smaller job for peers that cannot finish this one; they compare per byte.
      baseline: Another run of ours, and how many times as long as it this one may take.
      patience: A peer is stopped once it has taken so many times as long as ours.
    """

    name: str
    job: Job
    tool: str = OURS
    peers: Mapping[str, float | None] = field(default_factory=dict)
    sample: Job | None = None
    baseline: tuple[Run, float | None] | None = None
    max_seconds: float | None = None
    max_gib: float | None = None
    patience: float | None = None
    take: int = 0

    @property
    def run(self) -> Run:
        return Run(self.job, self.tool, self.take)

    def peer_run(self, tool: str) -> Run:
        return Run(self._job_of(tool).for_peers, tool)

    def counterpart(self, tool: str) -> Run:
        """Our run whose result the peer's must agree with."""
        return Run(self._job_of(tool), self.tool, self.take)

    def only(self, peers: list[str] | None) -> "Row":
        kept = {tool: aim for tool, aim in self.peers.items() if peers is None or tool in peers}
        return dataclasses.replace(self, peers=kept)

    def _job_of(self, tool: str) -> Job:
        return self.sample if self.sample and tool.startswith("textbook") else self.job
