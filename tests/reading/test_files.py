import os

import pytest

from transforms.blocks.errors import InputError
from transforms.io.reading import find_files

NAMES = ["a.txt", "b[1].txt", "x/c.txt", "x/y/d.csv", "_log.txt", ".git/e.txt", "x/_old/f.txt"]


@pytest.mark.parametrize(
    ("patterns", "names"),
    [
        ([""], ["a.txt", "b[1].txt", "x/c.txt", "x/y/d.csv"]),
        (["*"], ["a.txt", "b[1].txt", "x/c.txt", "x/y/d.csv"]),
        (["*.txt"], ["a.txt", "b[1].txt"]),
        (["**/*.txt"], ["a.txt", "b[1].txt", "x/c.txt"]),
        (["b[1].txt"], ["b[1].txt"]),
        (["_log.txt", "x/_o*"], ["_log.txt", "x/_old/f.txt"]),
        (["x/y", "x", "x/../x/c.txt"], ["y/d.csv", "c.txt"]),
    ],
)
def test_matches(save, tmp_path, patterns, names):
    for name in NAMES:
        save(name, "abc")
    files = find_files([f"{tmp_path}/{pattern}" for pattern in patterns])
    assert [(file.name, file.size) for file in files] == [(name, 3) for name in names]


def test_relative_paths_and_links(save, tmp_path, monkeypatch):
    save("data/a.txt", "abc")
    (tmp_path / "data/loop").symlink_to(tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    for pattern in ("data", "./d*/a.txt"):
        assert [file.path for file in find_files([pattern])] == [str(tmp_path / "data/a.txt")]


def test_every_pattern_must_match(save, tmp_path):
    with pytest.raises(InputError, match=r"No file matches .*\*\.csv"):
        find_files([save("a.txt", ""), f"{tmp_path}/*.csv"])


def test_pipe_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="pipe"):
        find_files([tmp_path / "pipe"])
