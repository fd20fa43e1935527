import random

import pytest


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """The current folder, with two small labelled files and an empty scratch folder."""
    for seed, name in enumerate(("input.tsv", "earlier.tsv")):
        generator = random.Random(seed)
        words = [f"w{number}" for number in range(40)]
        lines = [
            f"{name}{row}\t{'abc'[row % 3]}\t{' '.join(generator.choices(words, k=9))}\n"
            for row in range(60)
        ]
        (tmp_path / name).write_text("".join(lines))
    (tmp_path / "scratch").mkdir()
    monkeypatch.chdir(tmp_path)
    return tmp_path
