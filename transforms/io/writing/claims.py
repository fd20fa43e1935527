"""Taking an output folder for one run, on the launcher, and giving it back."""

import dataclasses
import os
import random
import time
import uuid
from collections.abc import Iterable

from transforms.blocks.errors import InputError
from transforms.io import folders
from transforms.io.manifest import MANIFEST, REJECTED, Manifest, file_names, read_manifest
from transforms.io.writing import locks
from transforms.io.writing.destination import WORKING_NAME, Destination
from transforms.io.writing.publishing import clear, read_plan

# A file manager leaves these in any folder that it shows. They stay, and are no obstacle.
_IGNORED = (".DS_Store",)
_TRIES = 5


def claim_output(
    folder: str | os.PathLike[str],
    overwrite: bool = False,
    protected_paths: Iterable[str] = (),
    fingerprint: str | None = None,
) -> Destination:
    """Takes the folder for a new run, or raises an InputError and leaves it as it was.

    Args:
      overwrite: Whether the run may replace an earlier result, once it has written its own.
      protected_paths: The files and models that the job reads.
      fingerprint: See `completed`.
    """
    if not os.fspath(folder):
        raise InputError("The output folder has no name.")
    folder = folders.absolute(folder)
    if not folders.is_local(folder) and set(folder) & set("*?["):
        raise InputError(f"The output folder {folder} must not have *, ? or [ in its name.")
    for path in protected_paths:
        if f"{folders.absolute(path)}/".startswith(f"{folder}/"):
            raise InputError(
                f"The job reads {path}, so it cannot write to {folder}. Choose another --output."
            )
    try:
        for _ in range(_TRIES):
            if destination := _try_claim(folder, overwrite):
                return dataclasses.replace(destination, fingerprint=fingerprint)
            time.sleep(random.SystemRandom().uniform(0, 0.2))
    except NotADirectoryError as error:
        raise InputError(f"Cannot write to {folder}: a file is in the folder's place.") from error
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror or error}.") from error
    raise _in_use(folder)


def completed(folder: str | os.PathLike[str], fingerprint: str) -> Manifest | None:
    """The manifest, if the folder holds a whole result of a run claimed with this fingerprint."""
    folder = folders.absolute(folder)
    manifest = read_manifest(folder)
    if not manifest or manifest.get("fingerprint") != fingerprint:
        return None
    sizes = folders.sizes(folder, subfolders=REJECTED)
    if any(sizes.get(file["name"]) != file["bytes"] for file in manifest["files"]):
        return None
    # The run may have been killed between writing the manifest and tidying up.
    run = Destination(folder, manifest["run_id"])
    if any(name.startswith(f"_run-{run.run_id}") for name in sizes):
        clear(run)
    return manifest


def abandon(destination: Destination) -> None:
    """Ends a run whose workers have stopped. Unless it committed, all is as before its claim."""
    try:
        clear(destination)
    finally:
        release(destination)
    for folder in destination.created:
        folders.delete_if_empty(folder)


def release(destination: Destination) -> None:
    """Stops guarding the folder from this process, and leaves the rest to a job that runs on."""
    locks.let_go(destination.claim)


def _try_claim(folder: str, overwrite: bool) -> Destination | None:
    """None if another job claimed the folder at the same moment; then both step back."""
    names = _list(folder)
    if any(locks.is_held(run.claim) for run in _runs(folder, names)):
        raise _in_use(folder)
    _check(folder, names, overwrite)
    destination = Destination(folder, uuid.uuid4().hex, created=_missing_folders(folder))
    try:
        if folders.is_local(folder):
            os.makedirs(folder, exist_ok=True)
        locks.hold(destination.claim)
        others = [run for run in _runs(folder, _list(folder)) if run.run_id != destination.run_id]
        if any(locks.is_held(run.claim) for run in others) or not folders.exists(destination.claim):
            abandon(destination)
            return None
        for run in others:
            clear(run)
        earlier = _check(folder, _list(folder), overwrite)
    except FileNotFoundError:  # The other job removed the folder as it stepped back.
        abandon(destination)
        return None
    except BaseException:
        abandon(destination)
        raise
    return dataclasses.replace(destination, replaces=earlier["run_id"] if earlier else None)


def _check(folder: str, names: list[str], overwrite: bool) -> Manifest | None:
    """Returns the manifest of the result that a run would replace."""
    earlier = read_manifest(folder)
    ours = {MANIFEST, *file_names(earlier)} if earlier else set()
    for run in _runs(folder, names):
        if plan := read_plan(run):
            ours.update(plan.sources, plan.replaced)
    foreign = [
        name
        for name in names
        if name not in ours and name not in _IGNORED and not WORKING_NAME.match(name)
    ]
    if foreign:
        shown = ", ".join(foreign[:3]) + (f" and {len(foreign) - 3:,} more" if foreign[3:] else "")
        raise InputError(
            f"{folder} holds files that are not part of a result ({shown}), which even --overwrite "
            "leaves alone. Move them, or choose another --output."
        )
    if earlier and not overwrite:
        raise InputError(
            f"{folder} already holds a result. Pass --overwrite to replace it, or choose another "
            "--output."
        )
    return earlier


def _list(folder: str) -> list[str]:
    return sorted(folders.sizes(folder, subfolders=f"{REJECTED}$"))


def _runs(folder: str, names: list[str]) -> list[Destination]:
    ids = {match[1] for name in names if (match := WORKING_NAME.match(name))}
    return [Destination(folder, run_id) for run_id in sorted(ids)]


def _missing_folders(folder: str) -> tuple[str, ...]:
    if not folders.is_local(folder) or os.path.exists(folder):
        return ()
    return (folder, *_missing_folders(os.path.dirname(folder)))


def _in_use(folder: str) -> InputError:
    return InputError(f"{folder} is in use by a running job. Wait, or choose another --output.")
