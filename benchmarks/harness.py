"""Measures runs one at a time, and keeps each as a JSON file as soon as it is known."""

import json
import multiprocessing
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks.corpora import Corpus, data_folder
from benchmarks.jobs import OURS, Job, Row, Run
from benchmarks.measure import measure
from benchmarks.tools import Tools

Record = dict[str, Any]
ROOT = Path(__file__).parent.parent
_MANIFEST_KEYS = ("rows", "totals", "shuffles", "pipeline_seconds", "floor")


class Results:
    """A folder with one record for each run."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    def get(self, run: Run) -> Record | None:
        path = self.folder / f"{run.key}.json"
        return json.loads(path.read_text()) if path.exists() else None

    def done(self, run: Run) -> Record | None:
        record = self.get(run)
        return record if record and record["status"] == "done" else None

    def put(self, run: Run, record: Record) -> None:
        (self.folder / f"{run.key}.json").write_text(json.dumps(record, indent=1))


def runs_of(row: Row) -> list[Run]:
    """Ours come first, so that a peer's time limit can follow from them."""
    ours = [row.run, *map(row.counterpart, row.peers), *(row.baseline or ())[:1]]
    return [*ours, *map(row.peer_run, row.peers)]


def make_inputs(jobs: Iterable[Job]) -> None:
    """In other processes: a child's peak memory is never reported as less than its parent's."""

    def corpora(job: Job) -> list[Corpus]:
        inherited = [corpus for source in job.inputs(Job).values() for corpus in corpora(source)]
        return [*job.inputs(Corpus).values(), *inherited]

    missing = {corpus for job in jobs for corpus in corpora(job) if not corpus.path.exists()}
    if missing:
        with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
            for path in pool.map(Corpus.make, missing):
                print(f"made {path.name}", file=sys.stderr)


class Harness:
    """Measures the runs that rows need and that are not on record.

    Args:
      again: Tools whose earlier records are measured again instead of reused.
      limit: Seconds after which any run is stopped.
      patience: If set, it replaces that of each row.
    """

    def __init__(
        self,
        results: Results,
        tools: Tools,
        again: Iterable[str] = (),
        limit: float = 3600,
        patience: float | None = None,
    ) -> None:
        self._results, self._tools, self._again = results, tools, set(again)
        self._limit, self._patience = limit, patience
        self._work = data_folder() / f"_work-{os.getpid()}"
        self._measured: set[str] = set()
        self._kept: set[str] = set()

    def measure(self, rows: list[Row]) -> None:
        runs = [run for row in rows for run in runs_of(row)]
        self._kept = {Run(job).key for run in runs for job in run.job.inputs(Job).values()}
        try:
            for row in rows:
                self._measure_row(row)
        finally:
            shutil.rmtree(self._work, ignore_errors=True)

    def _measure_row(self, row: Row) -> None:
        peers = {row.peer_run(tool).key for tool in row.peers}
        for run in runs_of(row):
            limit = self._limit_for_peer(row) if run.key in peers else self._limit
            if self._is_due(run, limit):
                make_inputs([run.job])
                self._run(run, limit)
        for tool in row.peers:
            if self._results.done(row.peer_run(tool)):
                self._add_digest(row.counterpart(tool))
                self._add_digest(row.peer_run(tool))
        for folder in self._work.glob("*"):
            if folder.name not in self._kept:
                shutil.rmtree(folder)

    def _limit_for_peer(self, row: Row) -> float:
        ours, patience = self._results.done(row.run), self._patience or row.patience
        return min(self._limit, patience * ours["wall"]) if patience and ours else self._limit

    def _is_due(self, run: Run, limit: float = 0) -> bool:
        record = self._results.get(run)
        if record and record["status"] == "stopped" and record["wall"] < 0.9 * limit:
            return True
        if run.key in self._measured:
            return False
        return not record or record["status"] == "failed" or run.tool.split("-")[0] in self._again

    def _result_of(self, run: Run) -> Path:
        """Measures the run again if its result is gone."""
        output = self._work / run.key / "result"
        if not output.exists():
            earlier = self._results.done(run)
            self._run(run, self._limit)
            if earlier and "digest" in earlier and output.exists():
                self._results.put(run, earlier)  # Ratios may already be quoted against it.
        return output

    def _lacks_digest(self, run: Run) -> bool:
        record = self._results.done(run)
        return bool(record and record["output_bytes"] and "digest" not in record)

    def _add_digest(self, run: Run) -> None:
        if self._lacks_digest(run):
            make_inputs([run.job])
            command = [self._tools.peer_python, "-m", "benchmarks.digests", self._result_of(run)]
            if record := self._results.done(run):
                scan = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True)
                self._results.put(run, record | {"digest": json.loads(scan.stdout)})

    def _run(self, run: Run, limit: float) -> None:
        folder = self._work / run.key
        command = self._tools.command(run, folder / "result", lambda job: self._result_of(Run(job)))
        environment = os.environ | {"PYTHONPATH": str(ROOT), "TMPDIR": str(folder)}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        for _ in range(2):  # A run that compiled kernels counts only as a warm-up.
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            _load_into_page_cache(run.job.files())
            os.sync()  # Or this run would pay for writing what the last one left.
            started = time.time()
            cost = measure(command, folder, environment, limit)
            log = (folder / "log").read_text(errors="replace")
            if not _compiled(run, log, started):
                break
        record = {"tool": run.tool, "job": str(run.job), "at": time.ctime(), **cost._asdict()}
        if cost.status == "done":
            record |= _facts(folder / "result")
        else:
            record["log"] = log[-2000:]
        self._results.put(run, record)
        self._measured.add(run.key)
        print(
            f"{cost.wall:7.1f} s {cost.cpu:7.1f} s CPU {cost.peak_bytes / 2**30:5.2f} GiB "
            f"{cost.status} {run.tool}: {run.job}",
            *([log[-600:]] if cost.status == "failed" else []),
            file=sys.stderr,
        )
        if cost.status != "done":
            shutil.rmtree(folder)


def _facts(output: Path) -> Record:
    facts: Record = {"output_bytes": sum(file.stat().st_size for file in output.glob("part*"))}
    if (output / "_manifest.json").exists():
        manifest = json.loads((output / "_manifest.json").read_text())
        facts |= {key: manifest[key] for key in _MANIFEST_KEYS if key in manifest}
    return facts


def _compiled(run: Run, log: str, since: float) -> bool:
    if run.tool == OURS:
        return "compiling kernels" in log
    indexes = ROOT.glob("transforms/**/*.nbi") if run.tool.startswith(("library", "floor")) else ()
    return any(index.stat().st_mtime > since for index in indexes)


def _load_into_page_cache(files: list[Path]) -> None:
    with open(os.devnull, "wb") as nowhere:
        for file in files:
            with open(file, "rb") as source:
                while os.sendfile(nowhere.fileno(), source.fileno(), None, 1 << 30):
                    pass
