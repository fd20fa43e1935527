"""A run's scratch folder: where it lives, and how those of killed runs are removed."""

import contextlib
import dataclasses
import os
import re
import tempfile
import time

from transforms.blocks.errors import InputError
from transforms.io import folders
from transforms.io.writing import locks
from transforms.io.writing.destination import Destination

_PREFIX = "beam-pipelines-scratch-"
_LOCK = "lock"
# Kept among the run's staged files, so that whoever clears them finds the scratch folder too.
_POINTER = "scratch"
# A folder with no lock yet may be one that another process is just making.
_SECONDS_TO_LOCK = 60


def local_scratch_root() -> str:
    """The temporary folder or, if that is held in memory, a folder on disk."""
    for root in (tempfile.gettempdir(), "/var/tmp", os.path.expanduser("~/.cache")):
        if os.access(root, os.W_OK | os.X_OK) and not _is_in_memory(root):
            return root
    return tempfile.gettempdir()


def add_scratch(destination: Destination, root: str | None, private: bool = True) -> Destination:
    """Gives the run a scratch folder under `root`, and removes those that dead runs left there.

    Args:
      private: Whether a local folder is closed to other users. A cluster's workers may be such.
    """
    if root is None:
        return destination
    root = folders.absolute(root)
    scratch = folders.join(root, _PREFIX + destination.run_id)
    try:
        folders.write(destination.staged(_POINTER), os.fsencode(scratch))
        if folders.is_local(root):
            os.makedirs(scratch, mode=0o700 if private else 0o777)
            locks.hold(folders.join(scratch, _LOCK))
            _sweep(root)
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"Cannot make a scratch folder in {root}: {cause}.") from error
    return dataclasses.replace(destination, scratch=scratch)


def remove_scratch(destination: Destination) -> None:
    scratch = destination.scratch or os.fsdecode(folders.read(destination.staged(_POINTER)) or b"")
    if scratch.endswith(f"/{_PREFIX}{destination.run_id}"):
        locks.let_go(folders.join(scratch, _LOCK))
        folders.delete_tree(scratch)


def _sweep(root: str) -> None:
    for name in os.listdir(root):
        if re.fullmatch(_PREFIX + "[0-9a-f]{32}", name):
            with contextlib.suppress(OSError):
                if _is_abandoned(folders.join(root, name)):
                    folders.delete_tree(folders.join(root, name))


def _is_abandoned(scratch: str) -> bool:
    lock = folders.join(scratch, _LOCK)
    # The lock file is empty until it is locked.
    if os.path.exists(lock) and os.path.getsize(lock):
        return not (locks.is_held(lock) or locks.is_from_elsewhere(lock))
    return time.time() - os.path.getmtime(scratch) > _SECONDS_TO_LOCK


def _is_in_memory(folder: str) -> bool:
    try:
        with open("/proc/self/mounts", errors="replace") as mounts:
            kinds = {point: kind for _, point, kind, *_ in map(str.split, mounts)}
    except OSError:
        return False
    folder = os.path.realpath(folder)
    while folder not in kinds and folder != "/":
        folder = os.path.dirname(folder)
    return kinds.get(folder) in ("tmpfs", "ramfs")
