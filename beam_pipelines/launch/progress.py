"""Telling the user how a job is getting on, on stderr."""

import sys
import threading
import time
from dataclasses import dataclass
from typing import Any

from beam_pipelines.summary import byte_size
from transforms.blocks import progress

# A job that is over in a moment shows nothing.
_QUIET_SECONDS = 1.5
_REDRAW_SECONDS = 0.2
_FIRST_LINE_SECONDS = 15.0
_LONGEST_GAP_SECONDS = 300.0
# With less input, the time goes on compiling or on starting an engine, not on reading.
_BYTES_WORTH_A_RATE = 1_000_000


@dataclass(frozen=True)
class Snapshot:
    """A job at one moment. `reading` is the time spent in stages that read input."""

    stage: str
    elapsed: float
    read: int = 0
    total: int = 0
    reading: float = 0.0
    is_reading: bool = False

    @property
    def fraction(self) -> float | None:
        """Of the input, while it is being read and its estimated size has not been passed."""
        return self.read / self.total if self.is_reading and self.read < self.total else None

    @property
    def details(self) -> str:
        if self.total < _BYTES_WORTH_A_RATE:
            return ""
        if self.fraction is None:
            return f"{byte_size(self.read)} read" if self.read else ""
        rate = self.read / max(self.reading, 1e-3)
        done = f"{byte_size(self.read)} of {byte_size(self.total)}"
        left = clock((self.total - self.read) / rate)
        return f"{done}, {byte_size(rate)}/s, {left} left to read"

    def __str__(self) -> str:
        return f"[{clock(self.elapsed)}] {self.stage}" + (self.details and f": {self.details}")


class Progress:
    """While open, keeps one line up to date on a terminal, and otherwise prints a few lines."""

    def __init__(self, input_bytes: int) -> None:
        self._total = input_bytes
        self._started = self._stage_started = time.monotonic()
        self._first_byte = self._stage_first_byte = progress.bytes_read()
        self._stage = "Starting"
        self._reading = 0.0
        self._over = threading.Event()
        show = self._redraw if sys.stderr.isatty() else self._print_lines
        self._thread = threading.Thread(target=show, name="progress", daemon=True)

    def __enter__(self) -> "Progress":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self._thread.join()

    def begin(self, stage: str) -> None:
        self._reading = self.snapshot().reading
        self._stage, self._stage_started = stage, time.monotonic()
        self._stage_first_byte = progress.bytes_read()

    def snapshot(self) -> Snapshot:
        now, read = time.monotonic(), progress.bytes_read()
        is_reading = read > self._stage_first_byte
        reading = self._reading + (now - self._stage_started if is_reading else 0)
        read -= self._first_byte
        return Snapshot(self._stage, now - self._started, read, self._total, reading, is_reading)

    def _print_lines(self) -> None:
        gap = _FIRST_LINE_SECONDS
        while not self._over.wait(gap):
            print(self.snapshot(), file=sys.stderr, flush=True)
            gap = min(1.5 * gap, _LONGEST_GAP_SECONDS)

    def _redraw(self) -> None:
        if self._over.wait(_QUIET_SECONDS):
            return
        from rich.console import Console
        from rich.live import Live

        console = Console(stderr=True)
        with Live(
            console=console, auto_refresh=False, transient=True, redirect_stdout=False
        ) as live:
            while not self._over.wait(_REDRAW_SECONDS):
                live.update(_bar(self.snapshot()), refresh=True)


def clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"


def _bar(now: Snapshot) -> Any:
    from rich.console import Group
    from rich.progress_bar import ProgressBar
    from rich.table import Table
    from rich.text import Text

    bar = ProgressBar(total=1, completed=now.fraction or 0, pulse=now.fraction is None, width=20)
    row = Table.grid(padding=(0, 1))
    row.add_row(clock(now.elapsed), bar, Text(now.details, no_wrap=True))
    return Group(Text(now.stage, style="bold", no_wrap=True, overflow="ellipsis"), row)
