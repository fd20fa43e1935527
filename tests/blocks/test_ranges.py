"""Writing stretches of a file, and reading them back."""

import os

import pytest

from transforms.blocks.ranges import append, create, read_range

CHUNKS = [b"", b"one", memoryview(b"and another"), b"", *[b"x", b"yz"] * 1_000]


@pytest.mark.parametrize("name", ["file", "new folder/file"])
@pytest.mark.parametrize("most_bytes", [None, 5])
def test_every_byte_is_appended_once(tmp_path, monkeypatch, name, most_bytes):
    if most_bytes:  # The system may take less than it is given.
        monkeypatch.setattr(os, "writev", lambda to, cs: os.write(to, b"".join(cs)[:most_bytes]))
    with create(str(tmp_path / name)) as file:
        append(file, CHUNKS)
        append(file, [b"end"])
    assert (tmp_path / name).read_bytes() == b"".join(CHUNKS) + b"end"
    part = bytearray(6)
    assert read_range(str(tmp_path / name), 1, memoryview(part)) == 6
    assert part == b"neand "
