"""Reading from a store that has no folders, by way of an in-memory file system."""

import gzip
import io

import pytest
from apache_beam.io.filesystem import FileMetadata
from apache_beam.io.localfilesystem import LocalFileSystem

from tests.reading.driver import read
from tests.reading.test_saved_files import parquet
from transforms.blocks.errors import InputError
from transforms.io.reading import Purpose, find_files

OBJECTS = {
    "listed://b/in/": b"",
    "listed://b/in/a.txt": b"one\n" * 9,
    "listed://b/in/x/b.txt.gz": gzip.compress(b"two\n" * 9),
    "listed://b/in/x/c.parquet": parquet(text=["three"] * 9),
    "listed://b/in/_old/d.txt": b"hidden",
    "listed://b/input.txt": b"outside",
}


class ObjectStore(LocalFileSystem):
    @classmethod
    def scheme(cls):
        return "listed"

    def has_dirs(self):
        return False

    def exists(self, path):
        return path in OBJECTS

    def metadata(self, path):
        return FileMetadata(path, len(OBJECTS[path]), 1.0)

    def _list(self, prefix):
        return [self.metadata(path) for path in OBJECTS if path.startswith(prefix)]

    def open(self, path, *_, **__):
        return io.BytesIO(OBJECTS[path])


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("in", ["a.txt", "x/b.txt.gz", "x/c.parquet"]),
        ("in/", ["a.txt", "x/b.txt.gz", "x/c.parquet"]),
        ("in/a.txt", ["a.txt"]),
        ("in/*.txt", ["a.txt"]),
        ("**/*.txt", ["in/a.txt", "input.txt"]),
    ],
)
def test_matches(pattern, names):
    assert [file.name for file in find_files([f"listed://b/{pattern}"])] == names


def test_missing_object():
    with pytest.raises(InputError, match="No file matches"):
        find_files(["listed://b/inp"])


@pytest.mark.parametrize("size", [10, 1 << 20])
def test_reads(size):
    rows = read("listed://b/in", Purpose.TEXT, size).rows
    assert rows == [(text,) for text in ("one", "two", "three") for _ in range(9)]
