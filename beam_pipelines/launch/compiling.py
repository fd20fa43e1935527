"""Saying why the first run is slow."""

import contextlib
import logging
import threading
from collections.abc import Iterator
from typing import Any

from numba.core import event

from transforms.blocks import progress

_LOG = logging.getLogger(__name__)


class _Notice(event.Listener):
    def __init__(self) -> None:
        self._once = threading.Lock()

    def on_start(self, _: Any) -> None:
        progress.checkpoint()
        if self._once.acquire(blocking=False):
            _LOG.info("First run: compiling kernels. They are cached, so later runs start at once.")

    def on_end(self, _: Any) -> None:
        pass


@contextlib.contextmanager
def announced() -> Iterator[None]:
    """Numba raises this event only for a kernel that is not in its disk cache."""
    with event.install_listener("numba:compile", _Notice()):
        yield
