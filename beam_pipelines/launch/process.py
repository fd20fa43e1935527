"""Settings for a process that exists to run one command. Never applied to a library user's."""

import atexit
import contextlib
import gc
import os
import signal
import sys
from typing import NoReturn

from beam_pipelines.launch import lean_imports


def prepare() -> None:
    """Call before importing NumPy or Beam."""
    gc.disable()
    # A scheduler's request to stop gets the same clean-up as Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # So does a closed terminal, unless under nohup. An engine's JVM would otherwise live on.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    # Each worker has a core already, and OpenBLAS's idle threads spin from the moment they start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    lean_imports.hide_unused()
    # Labels and terms may hold characters that the terminal's encoding lacks.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]


def imports_done() -> None:
    """Turns the collector back on, exempting the many objects that importing made."""
    if not gc.isenabled():
        gc.freeze()
        gc.enable()


def leave(status: int) -> NoReturn:
    """Exits without taking the interpreter apart object by object."""
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError):  # A closed pipe does not undo a committed result.
            stream.flush()
    os._exit(status)
