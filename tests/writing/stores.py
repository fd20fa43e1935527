"""A small job without a pipeline, and an object store to run it against."""

import io
from pathlib import Path
from types import SimpleNamespace

import pyarrow as pa
from apache_beam.io.filesystem import FileMetadata, FileSystem

from transforms.blocks.ledger import Entry, Ledger
from transforms.io import folders
from transforms.io.results import open_result
from transforms.io.writing import abandon, claim_output, write_bytes, write_part
from transforms.io.writing.commit import Description, Gathered, commit

SCHEMA = pa.schema([("word", pa.string())])
DESCRIPTION = Description("words", {"window": 5}, SCHEMA)


def stage(destination, *words):
    """One part for each word, and a file whose name every run shares."""
    parts = [
        write_part(destination, (key,), [pa.table({"word": [word]})], SCHEMA)
        for key, word in enumerate(words)
    ]
    parts.append(
        write_bytes(destination, (), [(" ".join(words).encode(), 1)], "", name="vocab.txt")
    )
    return Gathered(parts[::-1], Ledger.of([Entry("sent", "output files", len(parts))]))


def run_job(folder, *words, **claim):
    destination = claim_output(folder, **claim)
    try:
        return commit(stage(destination, *words), destination, DESCRIPTION)
    finally:
        abandon(destination)


def words_in(folder):
    result = open_result(folder)
    words = result.read()["word"].to_pylist()
    assert result.read_bytes(result.manifest["files"][-1]).decode().split() == words
    return words


def snapshot(folder):
    """Every file's content and, on a local disk, every subfolder."""
    folder = str(folder)
    if not folders.is_local(folder):
        return {name: folders.read(f"{folder}/{name}") for name in folders.sizes(folder)}
    return {
        str(path.relative_to(folder)): path.read_bytes() if path.is_file() else None
        for path in Path(folder).rglob("*")
    }


class _Upload(io.BytesIO):
    def __init__(self, path):
        super().__init__()
        self._path = path

    def close(self):
        if not self.closed:
            content = self.getvalue()
            super().close()
            STORE.before_change()
            STORE.objects[self._path] = content


STORE = SimpleNamespace(objects={}, before_change=lambda: None)


class ObjectStore(FileSystem):
    """`objects://`: like Cloud Storage, it has no folders, and renames by copying and deleting."""

    @classmethod
    def scheme(cls):
        return "objects"

    def has_dirs(self):
        return False

    def _list(self, prefix):
        objects = STORE.objects.items()
        return [FileMetadata(path, len(data)) for path, data in objects if path.startswith(prefix)]

    def create(self, path, *_, **__):
        return _Upload(path)

    def open(self, path, *_, **__):
        return io.BytesIO(self._content(path))

    def copy(self, sources, targets):
        for source, target in zip(sources, targets, strict=True):
            STORE.before_change()
            STORE.objects[target] = self._content(source)

    def rename(self, sources, targets):
        self.copy(sources, targets)
        self.delete(sources)

    def delete(self, paths):
        trees = [file.path for path in paths if path.endswith("/") for file in self._list(path)]
        for path in (*paths, *trees):
            STORE.before_change()
            STORE.objects.pop(path, None)

    def exists(self, path):
        return path in STORE.objects

    def _content(self, path):
        if path not in STORE.objects:
            raise OSError(f"404 {path}")
        return STORE.objects[path]

    join = split = mkdirs = size = last_updated = metadata = None
