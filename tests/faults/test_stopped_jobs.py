"""Real processes that are killed, interrupted, out of disk space, or given one folder."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from beam_pipelines.command import load
from tests.writing.stores import snapshot
from transforms.blocks.errors import InputError
from transforms.io.results import open_result

pytestmark = pytest.mark.usefixtures("workspace")

ROOT = Path(__file__).parents[2]
FLAGS = ["--scratch_location=scratch", "--block_bytes=1000", "--partitions=3", "--overwrite"]


def arguments(command, source="input.tsv", output="out"):
    training = ["--train=earlier.tsv"] if command == "classify" else []
    return [*training, f"--input={source}", f"--output={output}", *FLAGS]


def run(command, *places):
    return load(command).run(arguments(command, *places))


def start(phase, fault, command):
    path = os.pathsep.join([os.environ["PYTHONPATH"], str(ROOT)])
    return subprocess.Popen(
        [sys.executable, "-m", "tests.faults.saboteur", phase, fault, command, *arguments(command)],
        env=os.environ | {"PYTHONPATH": path},
        text=True,
        **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
    )


def sabotaged(phase, fault, command):
    with start(phase, fault, command) as job:
        _, log = job.communicate(timeout=120)
    return job.returncode, log


def rows(folder):
    """What must be the same in every run; a model's lists are in no fixed order."""
    table = open_result(folder).read()
    names = {"id", "predicted", "term", "neighbor", "count"}.intersection(table.column_names)
    return sorted(map(repr, table.select(sorted(names)).to_pylist()))


def assert_tidy():
    names = [file["name"] for file in open_result("out").manifest["files"]]
    assert sorted(snapshot("out")) == ["_manifest.json", *names]
    assert snapshot("scratch") == {}


@pytest.mark.parametrize(
    ("command", "phase", "left"),
    [
        ("classify", "reading", "earlier"),
        ("classify", "shuffling", "earlier"),
        ("classify", "writing", "earlier"),
        ("classify", "committing", "incomplete"),
        ("classify", "tidying", "new"),
        ("train", "committing", "incomplete"),
        ("cooccur", "writing", "earlier"),
    ],
)
def test_after_a_kill_the_same_command_succeeds(command, phase, left):
    assert run(command, "earlier.tsv") == run(command, "input.tsv", "expected") == 0
    earlier = snapshot("out")
    assert sabotaged(phase, "kill", command)[0] == -signal.SIGKILL
    assert snapshot("scratch")
    if left == "incomplete":
        with pytest.raises(InputError, match="incomplete"):
            open_result("out")
    elif left == "new":
        assert rows("out") == rows("expected")
    else:
        assert {n: data for n, data in snapshot("out").items() if "_run-" not in n} == earlier
    assert run(command) == 0
    assert rows("out") == rows("expected")
    assert_tidy()


def test_a_killed_first_run_is_no_obstacle_and_any_job_sweeps_its_scratch():
    assert sabotaged("committing", "kill", "classify")[0] == -signal.SIGKILL
    assert list(Path("out").glob("part-*"))
    assert run("wordcount", "input.tsv", "elsewhere") == 0
    assert snapshot("scratch") == {}
    assert load("classify").run(arguments("classify")[:-1]) == 0
    assert_tidy()


@pytest.mark.parametrize(
    ("fault", "phase", "message"),
    [
        *(("interrupt", p, "Interrupted.") for p in ("reading", "shuffling", "writing")),
        ("full", "spilling", "File too large: .*/scratch/"),
        *(("full", phase, "File too large: .*/out/") for phase in ("writing", "planning")),
    ],
)
def test_ctrl_c_and_a_full_disk_leave_everything_as_it_was(workspace, fault, phase, message):
    assert run("classify", "earlier.tsv") == 0
    before = snapshot(workspace)
    status, log = sabotaged(phase, fault, "classify")
    assert status == 1
    assert re.search(message, log.splitlines()[-1]) and "Traceback" not in log
    assert snapshot(workspace) == before
    assert run("classify") == 0


def test_ctrl_c_during_the_commit_leaves_one_result_whole():
    assert run("classify", "earlier.tsv") == run("classify", "input.tsv", "expected") == 0
    earlier = rows("out")
    status, log = sabotaged("committing", "interrupt", "classify")
    assert "Traceback" not in log
    assert rows("out") == rows("expected") or (status == 1 and rows("out") == earlier)
    assert_tidy()


def test_a_second_job_is_refused_and_does_the_first_no_harm(workspace, capsys):
    assert run("classify", "input.tsv", "expected") == 0
    with start("committing", "pause", "classify") as first:
        assert first.stdout.readline() == "paused\n"
        before = snapshot(workspace)
        assert run("classify", "earlier.tsv") == 2
        assert "in use by a running job" in capsys.readouterr().err
        assert snapshot(workspace) == before
        assert run("wordcount", "input.tsv", "elsewhere") == 0
        assert snapshot("scratch")
        first.communicate("\n", timeout=120)
    assert first.returncode == 0
    assert rows("out") == rows("expected")
    assert_tidy()
