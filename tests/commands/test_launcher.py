import contextlib
import json
import os
import pty
import signal
import subprocess
import sys
import time
from pathlib import Path

import apache_beam as beam
import pytest

from beam_pipelines import engines, wordcount
from beam_pipelines.engines.engine import Engine
from beam_pipelines.launch.failures import explain
from beam_pipelines.launch.local import stage_title
from beam_pipelines.launch.progress import Snapshot
from tests.commands.toy import COMMAND, DAWDLE_STEPS
from transforms.blocks import progress

ROOT = Path(__file__).parents[2]


@pytest.fixture
def arguments(tmp_path):
    (tmp_path / "scratch").mkdir()
    return [f"--output={tmp_path / 'out'}", f"--scratch_location={tmp_path / 'scratch'}"]


def left_behind(tmp_path):
    return [*tmp_path.glob("out"), *(tmp_path / "scratch").iterdir()]


def test_a_result_is_summed_up_then_kept_skipped_or_replaced(arguments, tmp_path, capsys):
    def run_id():
        return json.loads((tmp_path / "out/_manifest.json").read_text())["run_id"]

    assert COMMAND.run([*arguments, "--runner=DirectRunner"]) == 0
    summary, log = capsys.readouterr()
    assert log == ""
    assert summary.splitlines() == [
        "Read 4 rows.",
        "All well.",
        f"Result: {tmp_path}/out",
        f"Look at it: python -m beam_pipelines.show {tmp_path}/out",
    ]
    assert left_behind(tmp_path) == [tmp_path / "out"]
    first = run_id()

    assert COMMAND.run([*arguments, "--skip_if_complete", "--rows=4", "--partitions=9"]) == 0
    assert capsys.readouterr().out == summary
    assert COMMAND.run(arguments) == 2
    assert COMMAND.run([*arguments, "--skip_if_complete", "--rows=5"]) == 2
    assert COMMAND.run([*arguments, "--overwrite", "--fault=input"]) == 2
    assert run_id() == first
    assert COMMAND.run([*arguments, "--overwrite"]) == 0
    assert run_id() != first


def test_replayed_bundles_still_find_their_scratch(arguments, tmp_path):
    (tmp_path / "a.txt").write_text(" ".join(f"word{number}" for number in range(50)))
    flags = [f"--input={tmp_path / 'a.txt'}", "--direct_runner_bundle_repeat=1"]
    assert wordcount.COMMAND.run(arguments + flags) == 0
    assert json.loads((tmp_path / "out/_manifest.json").read_text())["rows"] == 50


def test_dataflow_is_not_sent_local_paths(tmp_path, capsys):
    assert COMMAND.run([f"--output={tmp_path / 'out'}", "--runner=DataflowRunner"]) == 2
    assert f"cannot reach {tmp_path / 'out'}" in capsys.readouterr().err


def test_a_template_with_nothing_to_do_still_hands_over_a_job(arguments, monkeypatch):
    submitted = []

    class Recorder(beam.runners.PipelineRunner):
        def run_pipeline(self, pipeline, options):
            submitted.append(pipeline)

    engine = contextlib.nullcontext(Engine(1, runner=Recorder()))
    monkeypatch.setattr(engines, "connect", lambda *_: engine)
    assert COMMAND.run(arguments) == 0
    flags = ["--skip_if_complete", "--runner=DataflowRunner", "--template_location=job"]
    assert COMMAND.run(arguments + flags) == 0
    assert [pipeline.applied_labels for pipeline in submitted] == [{"Already complete"}]


@pytest.mark.parametrize(
    ("fault", "status", "message"),
    [
        ("input", 2, "Error: a.tsv, line 3: no label.\n"),
        ("conservation", 1, "Error: The runner lost data.\n"),
        ("disk", 1, "Error: [Errno 28] No space left on device\n"),
    ],
)
def test_the_first_failure_stops_every_worker(arguments, tmp_path, capsys, fault, status, message):
    touched = tmp_path / "touched"
    flags = ["--rows=2", "--direct_num_workers=2", f"--fault={fault}", f"--dawdle={touched}"]
    before = progress.bytes_read()
    assert COMMAND.run([*arguments, *flags]) == status
    assert progress.bytes_read() - before < DAWDLE_STEPS
    assert capsys.readouterr() == ("", message)
    touched.unlink(missing_ok=True)
    time.sleep(0.05)
    assert not touched.exists()
    assert left_behind(tmp_path) == []


def test_a_bug_shows_its_traceback(arguments, capsys):
    assert COMMAND.run([*arguments, "--fault=bug"]) == 1
    assert "Traceback" in capsys.readouterr().err


def test_an_engines_account_of_a_bad_record_becomes_one_message():
    report = (
        "Pipeline failed: java.lang.RuntimeError: Traceback (most recent call last):\n"
        "transforms.blocks.errors.InputError: a.tsv, line 3. [while running 'Read']\n\tat org.x"
    )
    assert explain(RuntimeError(report)) == (2, "Error: a.tsv, line 3.")


def test_a_dry_run_writes_nothing(arguments, tmp_path, capsys):
    assert COMMAND.run([*arguments, "--dry_run=true", "--fault=bug"]) == 0
    assert capsys.readouterr().out.startswith("Dry run")
    assert left_behind(tmp_path) == []


def test_a_missing_required_flag(capsys):
    assert COMMAND.run([]) == 2
    assert capsys.readouterr().err.startswith("Error: --output is required.")


def test_beams_log_needs_verbose(arguments, capsys):
    assert COMMAND.run([*arguments, "--verbose"]) == 0
    assert "apache_beam" in capsys.readouterr().err


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_terminal_shows_progress_and_an_interrupt_leaves_nothing(arguments, tmp_path, stop):
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "tests.commands.toy", f"--dawdle={tmp_path / 'touched'}"]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    # A shell starts background jobs, perhaps these tests, with Ctrl-C ignored, and children too.
    # So does nohup with SIGHUP.
    before = signal.signal(stop, signal.default_int_handler)
    job = subprocess.Popen([*command, *arguments], stderr=terminal, cwd=ROOT, env=environment)
    signal.signal(stop, before)
    with job:
        os.close(terminal)
        shown = b""
        while b"left to read" not in shown:
            shown += os.read(screen, 4096)
        job.send_signal(stop)
        while b"Interrupted." not in shown:
            shown += os.read(screen, 4096)
    os.close(screen)
    assert job.returncode == 1
    assert b"Traceback" not in shown
    assert left_behind(tmp_path) == []


def test_a_progress_line():
    reading = Snapshot("Read", 75, read=250e6, total=1e9, reading=10, is_reading=True)
    assert str(reading) == "[1:15] Read: 250 MB of 1.0 GB, 25.0 MB/s, 0:30 left to read"
    assert str(Snapshot("Merge", 3725, read=1e9, total=1e9)) == "[1:02:05] Merge: 1.0 GB read"
    assert stage_title(["Read/Parse", "Read/Check", "Count/Add"]) == "Read, Count"
    assert stage_title(["Count/Merge/Add"]) == "Count: Merge"
