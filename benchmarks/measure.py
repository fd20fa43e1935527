"""Wall time, CPU time and peak resident memory of a whole process tree, on Linux."""

import contextlib
import os
import select
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

SAMPLE_SECONDS = 0.2


class Cost(NamedTuple):
    """`status` is `done`, `failed`, or `stopped` at the time limit."""

    status: str
    wall: float
    cpu: float
    peak_bytes: int


def measure(
    command: Sequence[str], folder: Path, environment: Mapping[str, str], limit: float
) -> Cost:
    """Runs `command` in `folder`, where its output goes to the file `log`."""
    with open(folder / "log", "wb") as log:
        started = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=log, stderr=log, start_new_session=True
        )
    ended, peak, handle = False, 0, os.pidfd_open(process.pid)
    try:
        while not ended and time.perf_counter() - started < limit:
            peak = max(peak, _resident_bytes(process.pid))
            ended = bool(select.select([handle], [], [], SAMPLE_SECONDS)[0])
        wall = time.perf_counter() - started
    finally:
        os.close(handle)
        os.killpg(process.pid, signal.SIGKILL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    outcome = "stopped" if not ended else "failed" if process.returncode else "done"
    # The kernel's own figure misses no spike, but is that of the largest process, not of their sum.
    return Cost(outcome, wall, usage.ru_utime + usage.ru_stime, max(peak, usage.ru_maxrss * 1024))


def _resident_bytes(pid: int) -> int:
    total = 0
    with contextlib.suppress(OSError):  # It has just ended.
        total = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            total += sum(_resident_bytes(int(child)) for child in children.read_text().split())
    return total
