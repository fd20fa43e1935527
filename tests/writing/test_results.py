import io
import json
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.writing.stores import run_job, words_in
from transforms.blocks.errors import InputError
from transforms.io import folders, stretches
from transforms.io.results import open_result


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: None, "incomplete: part-00001.* is missing"),
        (lambda content: content[:-1], "damaged: part-00001.* bytes instead of"),
        (lambda content: content.replace(b"bbb", b"bbc"), "part-00001.* its checksum"),
    ],
)
def test_damage_to_a_part_is_named(folder, damage, message):
    path = f"{folder}/{run_job(folder, 'aaa', 'bbb')['files'][1]['name']}"
    content = damage(folders.read(path))
    folders.write(path, content) if content else folders.delete([path])
    with pytest.raises(InputError, match=message):
        words_in(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2, "files": "new"}, "format version 2, and this release reads up to"),
        ({"files": [{"name": "part-0"}]}, "list of files is malformed"),
        ({"settings": None}, "`settings` is missing"),
    ],
)
def test_an_unusable_manifest_is_refused(folder, change, message):
    manifest = run_job(folder, "a") | change
    folders.write(f"{folder}/_manifest.json", json.dumps(manifest).encode())
    with pytest.raises(InputError, match=message):
        open_result(folder)


def test_what_is_no_result_of_the_wanted_kind_is_refused(tmp_path):
    run_job(tmp_path / "out", "a")
    for path, message in {
        "out": "holds words, not model",
        "out/vocab.txt": "is a file",
        "nowhere": "does not exist",
        ".": "has no _manifest.json",
    }.items():
        with pytest.raises(InputError, match=message):
            open_result(tmp_path / path, "model")


@given(st.lists(st.binary(max_size=9)), st.integers(0, 60), st.integers(0, 20))
def test_any_range_of_a_file_reads_back_by_stretches(chunks, start, length):
    with mock.patch.object(stretches, "STRETCH_BYTES", 4):
        checksums, content = stretches.StretchChecksums(), b"".join(chunks)
        for chunk in chunks:
            checksums.update(memoryview(chunk))
        entry = {"bytes": len(content), **checksums.fields()}

    def read(content):
        reader = stretches.CheckedReader(io.BytesIO(content), entry)
        reader.seek(start)
        return reader.read(length)

    assert read(content) == content[start : start + length]
    if read(content):
        with pytest.raises(OSError, match="checksum"):
            read(content[:start] + bytes([content[start] ^ 1]) + content[start + 1 :])
