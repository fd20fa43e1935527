"""Settings for a process that exists to run one command. Never applied to a library user's."""

import gc
import os
import signal
import sys
from typing import NoReturn


def prepare() -> None:
    """Call before importing NumPy or Beam."""
    gc.disable()
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def imports_done() -> None:
    """Turns the collector back on, exempting the million objects that importing made."""
    if not gc.isenabled():
        gc.freeze()
        gc.enable()


def leave(status: int) -> NoReturn:
    sys.exit(status)
