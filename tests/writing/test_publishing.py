"""Stops a commit before each of its changes to the folder in turn."""

import itertools
import os
from functools import partial

import pytest

from tests.writing.stores import DESCRIPTION, STORE, run_job, snapshot, stage, words_in
from transforms.blocks.errors import ConservationError, InputError
from transforms.io import folders
from transforms.io.writing import abandon, add_scratch, claim_output, release
from transforms.io.writing.commit import commit

OLD, NEW = ["old", "older", "oldest"], ["new", "newer"]


class Killed(BaseException):
    pass


def interrupted(action, step, event):
    """Runs `action`, with `event` before its nth change. False if it makes fewer than that."""
    steps, happened = itertools.count(), []

    def before_change():
        if next(steps) == step:
            happened.append(True)
            event()

    def hooked(change):
        return lambda *args, **kwargs: (before_change(), change(*args, **kwargs))[1]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(STORE, "before_change", before_change)
        patch.setattr(os, "replace", hooked(os.replace))
        patch.setattr(os, "unlink", hooked(os.unlink))
        try:
            action()
        except Killed:
            return True
    return bool(happened)


def kill():
    raise Killed


def overwriting_runs(folder):
    for step in itertools.count():
        place = f"{folder}/{step}"
        run_job(place, *OLD)
        before = snapshot(place)
        destination = add_scratch(claim_output(place, overwrite=True), f"{folder}/scratch")
        folders.write(f"{destination.scratch}/payload", b"x")
        yield step, destination, stage(destination, *NEW), before


def killed_commits(folder):
    for step, destination, gathered, before in overwriting_runs(folder):
        if not interrupted(partial(commit, gathered, destination, DESCRIPTION), step, kill):
            assert step > 10
            return
        yield destination, gathered, before


def assert_only(words, destination):
    assert words_in(destination.folder) == words
    assert len(snapshot(destination.folder)) == len(words) + 2
    assert not snapshot(destination.scratch)


def test_a_manifest_only_ever_stands_beside_its_own_parts(folder):
    seen = []
    for destination, _, _ in killed_commits(folder):
        names = snapshot(destination.folder)
        if "_manifest.json" in names:
            seen.append(words_in(destination.folder))
            assert sum(name.endswith(".parquet") for name in names) == len(seen[-1])
        else:
            seen.append("refused")
            with pytest.raises(InputError, match="incomplete"):
                words_in(destination.folder)
        assert seen[-1] == NEW or "payload" in snapshot(destination.scratch)
    assert [state for state, _ in itertools.groupby(seen)] == [OLD, "refused", NEW]


@pytest.mark.parametrize("rewritten", [False, True])
def test_a_replay_finishes_the_commit(folder, rewritten):
    for destination, gathered, _ in killed_commits(folder):
        commit(stage(destination, *NEW) if rewritten else gathered, destination, DESCRIPTION)
        assert_only(NEW, destination)


def test_abandon_restores_the_earlier_result_unless_the_new_one_is_whole(folder):
    for destination, _, before in killed_commits(folder):
        committed = destination.committed()
        abandon(destination)
        assert_only(NEW if committed else OLD, destination)
        assert committed or snapshot(destination.folder) == before


def test_the_next_run_succeeds(folder):
    for destination, _, _ in killed_commits(folder):
        release(destination)
        run_job(destination.folder, "next", overwrite=True)
        assert_only(["next"], destination)


def test_an_interrupted_undo_loses_nothing(folder, monkeypatch):
    def move_all_but_a_new_manifest(moves, move=folders.move):
        if any("/manifest-" in source for source, _ in moves):
            raise Killed
        move(moves)

    for step, destination, gathered, before in overwriting_runs(folder):
        with monkeypatch.context() as patch, pytest.raises(Killed):
            patch.setattr(folders, "move", move_all_but_a_new_manifest)
            commit(gathered, destination, DESCRIPTION)
        stopped = interrupted(partial(abandon, destination), step, kill)
        abandon(destination)
        assert snapshot(destination.folder) == before
        if not stopped:
            assert step > 10
            break


def test_a_stalled_attempt_cannot_harm_its_twins_result(folder):
    for step, destination, gathered, _ in overwriting_runs(folder):
        attempt = partial(commit, gathered, destination, DESCRIPTION)
        if not interrupted(attempt, step, attempt):
            break
        assert_only(NEW, destination)


def test_files_of_dead_attempts_are_not_published(folder):
    destination = claim_output(folder)
    stage(destination, "dead", "dead")
    commit(stage(destination, *NEW), destination, DESCRIPTION)
    stage(destination, "late")
    assert words_in(folder) == NEW
    assert len(snapshot(folder)) == 4


def test_a_damaged_staged_file_stops_the_commit_before_it_begins(folder):
    _, destination, gathered, before = next(overwriting_runs(folder))
    folders.write(destination.staged(gathered.parts[1].staged), b"PAR1")
    with pytest.raises(ConservationError, match="wrong size"):
        commit(gathered, destination, DESCRIPTION)
    abandon(destination)
    assert snapshot(destination.folder) == before


def test_a_file_that_appears_during_the_job_is_not_written_over(folder):
    destination = claim_output(folder)
    folders.write(f"{folder}/vocab.txt", b"mine")
    with pytest.raises(InputError, match="appeared while the job ran"):
        commit(stage(destination, *NEW), destination, DESCRIPTION)
    abandon(destination)
    assert snapshot(folder) == {"vocab.txt": b"mine"}
