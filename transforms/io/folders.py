"""File operations on result folders, local or on any of Beam's file systems.

Local paths go straight to the operating system: Beam takes a second to import, and its local file
system reads `[` and `*` in a name as a pattern. Every failure is an OSError.
"""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

from transforms.blocks.errors import name_file

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")


def is_local(path: str) -> bool:
    return not _SCHEME.match(path)


def absolute(path: str | os.PathLike[str]) -> str:
    """The path as every worker can use it, with no trailing slash."""
    path = os.fspath(path)
    return os.path.realpath(os.path.expanduser(path)) if is_local(path) else path.rstrip("/")


def join(folder: str, *names: str) -> str:
    return "/".join([folder.rstrip("/"), *names])


def create(path: str) -> BinaryIO:
    if is_local(path):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        return open(path, "wb")
    with _remote() as beam_files:
        return beam_files.create(path, compression_type="uncompressed")


def open_file(path: str) -> BinaryIO:
    if is_local(path):
        return open(path, "rb")
    with _remote() as beam_files:
        return beam_files.open(path, compression_type="uncompressed")


def write(path: str, data: bytes) -> None:
    try:
        with create(path) as file:
            file.write(data)
    except OSError as error:
        name_file(error, path)
        raise


def read(path: str) -> bytes | None:
    """The file's content, or None if there is no such file."""
    if not is_local(path) and not exists(path):
        return None
    try:
        with open_file(path) as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None


def exists(path: str) -> bool:
    if is_local(path):
        return os.path.lexists(path)
    with _remote() as beam_files:
        return beam_files.exists(path)


def sizes(folder: str, subfolders: str = "") -> dict[str, int]:
    """The size of each file under a folder, by relative path; nothing if there is no folder.

    Args:
      subfolders: A regular expression. Other local subfolders are listed but not entered.
    """
    if not is_local(folder):
        with _remote() as beam_files:
            files = beam_files.match([join(folder, "**")])[0].metadata_list
        found = {file.path[len(folder) + 1 :]: file.size_in_bytes for file in files}
        # Consoles stand in for a folder with an empty object whose name ends in a slash.
        return {name: size for name, size in found.items() if name and not name.endswith("/")}
    found = {}
    with contextlib.suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False) and re.match(subfolders, entry.name):
                found |= {f"{entry.name}/{name}": n for name, n in sizes(entry.path).items()}
            else:
                with contextlib.suppress(FileNotFoundError):
                    found[entry.name] = os.stat(entry.path if _leads_on(entry) else folder).st_size
    return found


def move(moves: Sequence[tuple[str, str]]) -> None:
    """Moves each source onto its target. In an object store that is a copy, then a delete."""
    if moves and not is_local(moves[0][0]):
        with _remote() as beam_files:
            beam_files.rename(*map(list, zip(*moves, strict=True)))
        return
    for source, target in moves:
        os.makedirs(os.path.dirname(target), exist_ok=True)
        os.replace(source, target)


def keep_aside(pairs: Sequence[tuple[str, str]]) -> None:
    """Puts each source's content at its target the cheapest way; the source may stay or go."""
    if pairs and not is_local(pairs[0][0]):
        with _remote() as beam_files:
            beam_files.copy(*map(list, zip(*pairs, strict=True)))
    else:
        move(pairs)


def delete(paths: Sequence[str]) -> None:
    """Deletes those of the files that exist."""
    if paths and not is_local(paths[0]):
        with _remote() as beam_files:
            beam_files.delete(list(paths))
        return
    for path in paths:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)


def delete_tree(folder: str) -> None:
    if is_local(folder):
        shutil.rmtree(folder, ignore_errors=True)
    else:
        delete([f"{folder}/"])  # In batches, where a list of files would go one by one.


def delete_if_empty(folder: str) -> None:
    if is_local(folder):
        with contextlib.suppress(OSError):
            os.rmdir(folder)


def _leads_on(entry: os.DirEntry[str]) -> bool:
    """False for a broken link, which is listed all the same."""
    return not entry.is_symlink() or os.path.exists(entry.path)


@contextlib.contextmanager
def _remote() -> Iterator[Any]:
    from apache_beam.io.filesystems import FileSystems

    try:
        yield FileSystems
    except OSError:
        raise
    except Exception as error:  # Each store's client has failure types of its own.
        raise OSError(str(error)) from error
