"""Files that tell whether the process that made them is still alive.

A local file is locked, and the system drops the lock however its process ends. An object store has
no locks, so there the file names its process, and one on another machine counts as gone.
"""

import contextlib
import json
import os
import socket
from typing import Any, BinaryIO

from transforms.io import folders

try:
    import fcntl
except ImportError:  # Windows
    fcntl = None  # type: ignore[assignment]

_held: dict[str, BinaryIO | None] = {}


def hold(path: str) -> None:
    """Creates the file, held by this process until `let_go`."""
    owner = json.dumps({"host": socket.gethostname(), "pid": os.getpid()}).encode()
    _held[path] = None
    if not (fcntl and folders.is_local(path)):
        folders.write(path, owner)
        return
    _held[path] = file = open(path, "xb", buffering=0)  # noqa: SIM115
    with contextlib.suppress(OSError):  # Some network file systems have no locks.
        fcntl.flock(file, fcntl.LOCK_EX)
    file.write(owner)


def let_go(path: str) -> None:
    if file := _held.pop(path, None):
        file.close()


def is_held(path: str) -> bool:
    if fcntl and folders.is_local(path):
        try:
            with open(path, "rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            return False
        except (BlockingIOError, PermissionError):
            return True
        except OSError:
            pass
    return _owner_runs_here(path)


def is_from_elsewhere(path: str) -> bool:
    """A shared mount may not show another machine's locks."""
    owner = _owner(path)
    return bool(owner) and owner["host"] != socket.gethostname()


def _owner(path: str) -> dict[str, Any]:
    try:
        return json.loads(folders.read(path) or b"")
    except ValueError:
        return {}


def _owner_runs_here(path: str) -> bool:
    owner = _owner(path)
    if owner.get("host") != socket.gethostname():
        return False
    if owner["pid"] == os.getpid() or os.name != "posix":
        return path in _held
    try:
        os.kill(owner["pid"], 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True
