import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.writing.stores import DESCRIPTION, run_job, snapshot, stage, words_in
from transforms.blocks.errors import InputError
from transforms.io import folders
from transforms.io.writing import (
    abandon,
    add_scratch,
    claim_output,
    completed,
    local_scratch_root,
    locks,
    release,
)
from transforms.io.writing.commit import commit


def assert_refused(folder, message, **claim):
    before = snapshot(folder)
    with pytest.raises(InputError, match=message):
        claim_output(folder, **claim)
    assert snapshot(folder) == before


def test_a_result_is_replaced_only_on_request_and_leaves_no_old_shard(folder):
    run_job(folder, "a", "b", "c")
    assert_refused(folder, "already holds a result. Pass --overwrite")
    run_job(folder, "d", overwrite=True)
    assert words_in(folder) == ["d"]
    assert len(snapshot(folder)) == 3


@pytest.mark.parametrize("with_result", [False, True])
@pytest.mark.parametrize(
    "name", ["notes.txt", "part-00009.parquet", "_SUCCESS", ".env", "_rejected/mine", "sub/file"]
)
def test_foreign_files_are_refused_even_with_overwrite(folder, name, with_result):
    if with_result:
        run_job(folder, "a")
    folders.write(f"{folder}/{name}", b"mine")
    assert_refused(folder, f"not part of a result .*{name.split('/')[0]}", overwrite=True)


def test_a_file_managers_litter_is_no_obstacle_and_stays(folder):
    folders.write(f"{folder}/.DS_Store", b"view")
    run_job(folder, "a")
    run_job(folder, "b", overwrite=True)
    assert snapshot(folder)[".DS_Store"] == b"view"


@pytest.mark.parametrize("content", [b'{"files": []}', b"{", b"[]"])
def test_a_manifest_of_unknown_origin_is_never_replaced(folder, content):
    folders.write(f"{folder}/_manifest.json", content)
    assert_refused(folder, "_manifest.json (was not written by|is damaged)", overwrite=True)


def test_a_manifest_cannot_name_a_file_outside_its_folder(tmp_path):
    manifest = run_job(tmp_path / "out", "a")
    manifest["files"].append({"name": "../precious", "rows": 1, "bytes": 1})
    (tmp_path / "out/_manifest.json").write_text(json.dumps(manifest))
    assert_refused(tmp_path / "out", "list of files is malformed", overwrite=True)


def test_the_jobs_own_input_or_model_is_never_replaced(tmp_path):
    part = run_job(tmp_path / "out", "a")["files"][0]["name"]
    (tmp_path / "link").symlink_to(tmp_path / "out")
    for path in ("out", "out/", f"out/{part}", "link", f"link/{part}", "out/../out"):
        protected = [f"{tmp_path}/{path}"]
        assert_refused(tmp_path / "out", "The job reads", overwrite=True, protected_paths=protected)
    run_job(tmp_path / "out", "b", overwrite=True, protected_paths=[f"{tmp_path}/out.tsv"])


@pytest.mark.parametrize("path", ["file", "file/out"])
def test_a_file_in_the_folders_place_is_refused(tmp_path, path):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(InputError, match="a file is in the folder's place"):
        claim_output(tmp_path / path, overwrite=True)
    assert snapshot(tmp_path) == {"file": b"mine"}


def test_a_live_run_holds_its_folder_and_a_dead_one_does_not(folder):
    first = claim_output(folder)
    gathered = stage(first, "first")
    assert_refused(folder, "in use by a running job", overwrite=True)
    release(first)
    run_job(folder, "second")
    after = snapshot(folder)
    assert len(after) == 3
    # Its launcher is gone, but on a cluster the first job's workers may go on.
    with pytest.raises(InputError, match="no longer holds"):
        stage(first, "late")
    with pytest.raises(InputError, match="no longer holds"):
        commit(gathered, first, DESCRIPTION)
    abandon(first)
    assert snapshot(folder) == after


def test_of_simultaneous_claims_one_succeeds(tmp_path):
    def claim(folder):
        try:
            return claim_output(folder)
        except InputError as error:
            assert "in use" in str(error)

    with ThreadPoolExecutor(4) as pool:
        for attempt in range(8):
            (winner,) = filter(None, pool.map(claim, [tmp_path / str(attempt)] * 4))
            assert os.listdir(winner.folder) == [os.path.basename(winner.claim)]
            abandon(winner)


def test_abandon_removes_the_folders_that_the_claim_made(tmp_path):
    destination = add_scratch(claim_output(tmp_path / "a/b/out"), str(tmp_path))
    stage(destination, "a")
    abandon(destination)
    assert snapshot(tmp_path) == {}


def test_completed_needs_the_same_fingerprint_and_every_file(folder):
    assert completed(folder, "x") is None
    manifest = run_job(folder, "a", fingerprint="x")
    assert completed(folder, "x") == manifest
    assert completed(folder, "y") is None
    folders.delete([f"{folder}/{manifest['files'][0]['name']}"])
    assert completed(folder, "x") is None


def test_scratch_of_dead_runs_is_swept_and_nothing_else(tmp_path):
    root = tmp_path / "scratch"
    live, dead = (add_scratch(claim_output(tmp_path / name), str(root)) for name in "ab")
    (root / "beam-pipelines-scratch-mine").mkdir()
    locks.let_go(f"{dead.scratch}/lock")
    (foreign := root / f"beam-pipelines-scratch-{'0' * 32}").mkdir()
    (foreign / "lock").write_text('{"host": "another machine", "pid": 1}')
    new = add_scratch(claim_output(tmp_path / "c"), str(root))
    kept = {str(foreign), live.scratch, new.scratch, str(root / "beam-pipelines-scratch-mine")}
    assert set(map(str, root.iterdir())) == kept
    assert Path(new.scratch).stat().st_mode & 0o077 == 0


def test_the_next_run_removes_a_dead_runs_scratch_in_an_object_store(folder):
    dead = add_scratch(claim_output(folder), "objects://bucket/temp")
    folders.write(f"{dead.scratch}/payload", b"x")
    release(dead)
    run_job(folder, "a")
    assert snapshot(dead.scratch) == {}


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has /dev/shm.")
def test_scratch_is_not_put_in_memory(monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", "/dev/shm")
    assert not local_scratch_root().startswith("/dev/shm")


def test_claiming_and_opening_import_neither_beam_nor_numba(tmp_path):
    run_job(tmp_path / "old", "a")
    script = """
import sys
from transforms.io import results, writing
writing.abandon(writing.claim_output(sys.argv[1] + "/new"))
results.open_result(sys.argv[1] + "/old").read()
assert not {"apache_beam", "numba"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
