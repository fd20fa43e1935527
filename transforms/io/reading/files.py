"""Turning paths, folders and globs into a list of files."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import takewhile

from apache_beam.io.filesystem import BeamIOError
from apache_beam.io.filesystems import FileSystems

from transforms.blocks.errors import InputError
from transforms.io.folders import is_local

# Typical ratios for prose. They size the job's blocks, and the default shards of SGD.
_EXPANSION = {".gz": 3.0, ".bz2": 3.8, ".xz": 3.8, ".zst": 3.2}
_PARQUET_EXPANSION = 2.0
_WILDCARD = re.compile(r"[*?\[]")
_HIDDEN_BY_WINDOWS = re.compile(r"thumbs\.db|desktop\.ini|~\$.*", re.IGNORECASE)


@dataclass(frozen=True)
class InputFile:
    """`name` is the path below the folder that all of a read's inputs share."""

    path: str
    name: str
    size: int
    modified: float

    @cached_property
    def compression(self) -> str:
        """`.gz` and the like, or the empty string."""
        suffix = os.path.splitext(self.path)[1].lower()
        return suffix if suffix in _EXPANSION else ""

    @cached_property
    def extension(self) -> str:
        """The extension before any of compression, in lower case."""
        return os.path.splitext(self.path.lower().removesuffix(self.compression))[1]

    @property
    def is_remote(self) -> bool:
        return not is_local(self.path)

    @property
    def text_bytes(self) -> int:
        """An estimate, unless the file is plain text."""
        plain = _PARQUET_EXPANSION if self.extension == ".parquet" else 1
        return int(self.size * _EXPANSION.get(self.compression, plain))


def estimated_text_bytes(files: Iterable[InputFile]) -> int:
    return sum(file.text_bytes for file in files)


def find_files(patterns: str | Iterable[str]) -> list[InputFile]:
    """Each file once: in the order of the patterns, and within one in the order of the paths.

    Folders and wildcards pass over hidden names and those that start with `_`.
    """
    found: dict[str, tuple[str, int, float]] = {}
    bases = []
    for pattern in [patterns] if isinstance(patterns, str) else map(str, patterns):
        try:
            base, matches = (_match_local if is_local(pattern) else _match_remote)(pattern)
        except (OSError, BeamIOError, ValueError) as error:
            raise InputError(f"Cannot list {pattern}: {error}") from error
        if not matches:
            raise InputError(f"No file matches {pattern}.")
        bases.append(base.split("/"))
        for match in sorted(matches):
            found.setdefault(os.path.realpath(match[0]) if is_local(pattern) else match[0], match)
    shared = sum(
        1 for _ in takewhile(lambda names: len(set(names)) == 1, zip(*bases, strict=False))
    )
    return [
        InputFile(path, "/".join(path.split("/")[shared:]), size, modified)
        for path, size, modified in found.values()
    ]


def _is_hidden(name: str) -> bool:
    return name.startswith(("_", ".")) or bool(_HIDDEN_BY_WINDOWS.fullmatch(name))


def _folder_before_wildcard(pattern: str) -> str:
    return _WILDCARD.split(pattern, maxsplit=1)[0].rpartition("/")[0]


def _matches(parts: list[str], pattern: list[str]) -> bool:
    """Whether a path is, or lies in a folder that is, a match of the glob."""
    if not pattern:
        return not any(map(_is_hidden, parts))
    if not parts:
        return False
    if pattern[0] == "**":
        deeper = not _is_hidden(parts[0]) and _matches(parts[1:], pattern)
        return deeper or _matches(parts, pattern[1:])
    asked_for = not _is_hidden(parts[0]) or _is_hidden(pattern[0])
    return asked_for and fnmatchcase(parts[0], pattern[0]) and _matches(parts[1:], pattern[1:])


def _match_local(pattern: str) -> tuple[str, list[tuple[str, int, float]]]:
    # Beam's own matching would walk every folder below the first wildcard, and follow no links.
    if not pattern:
        return "", []
    pattern = os.path.expanduser(pattern)
    if os.path.exists(pattern):
        whole = os.path.abspath(pattern)
        base = whole if os.path.isdir(whole) else os.path.dirname(whole)
        paths = list(_files_at(whole, ()))
    else:
        folder = _folder_before_wildcard(pattern)
        base = os.path.abspath(folder or ("/" if os.path.isabs(pattern) else "."))
        wanted = pattern[len(folder) :].strip("/").split("/")
        paths = [
            path
            for match in glob.glob(pattern, recursive=True)
            for path in _files_at(os.path.abspath(match), ())
            if _matches(os.path.relpath(path, base).split("/"), wanted)
        ]
    stats = [(path, os.stat(path)) for path in paths]
    return base.rstrip("/"), [(path, stat.st_size, stat.st_mtime) for path, stat in stats]


def _files_at(path: str, ancestors: tuple[str, ...]) -> Iterator[str]:
    if os.path.isfile(path):
        yield path
    elif not os.path.isdir(path):
        raise OSError(f"{path} is a pipe, a device or a broken link, not a file")
    elif (real := os.path.realpath(path)) not in ancestors:
        for name in os.listdir(path):
            if not _is_hidden(name):
                yield from _files_at(os.path.join(path, name), (*ancestors, real))


def _match_remote(pattern: str) -> tuple[str, list[tuple[str, int, float]]]:
    def listed(query: str) -> list[tuple[str, int, float]]:
        entries = FileSystems.match([query])[0].metadata_list
        return [(e.path, e.size_in_bytes, e.last_updated_in_seconds) for e in entries]

    if _WILDCARD.search(pattern):
        base = _folder_before_wildcard(pattern)
        wanted = pattern[len(base) :].strip("/").split("/")
        prefix = _WILDCARD.split(pattern, maxsplit=1)[0]
    else:
        base, wanted = pattern.rstrip("/"), []
        is_bucket = base.count("/") == 2
        if not is_bucket and not pattern.endswith("/") and (exact := listed(pattern)):
            return base.rpartition("/")[0], exact
        prefix = base + "/"
    return base, [
        entry
        for entry in listed(prefix + "**")
        if not entry[0].endswith("/") and _matches(entry[0][len(base) + 1 :].split("/"), wanted)
    ]
