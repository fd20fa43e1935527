"""The commands as whole processes."""

import os
import re
import subprocess
import sys

import pytest

from beam_pipelines.command import JOB_COMMANDS, load
from beam_pipelines.metadata import template_metadata


def python(*arguments, **variables):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)


def imported(done):
    return set(re.findall(r"\| +(\S+)$", done.stderr, re.MULTILINE))


@pytest.mark.parametrize("name", [*JOB_COMMANDS, "show"])
def test_help_starts_with_an_example_and_imports_nothing_heavy(name):
    done = python("-X", "importtime", "-m", f"beam_pipelines.{name}", "--help")
    assert done.returncode == 0
    assert re.match(rf"Examples?:\n  python -m beam_pipelines.{name} ", done.stdout)
    assert "beam_pipelines.flags" in imported(done)
    assert not imported(done) & {"apache_beam", "numba", "numpy", "pyarrow"}


@pytest.mark.parametrize("name", JOB_COMMANDS)
def test_help_and_template_have_every_flag(name, capsys):
    command = load(name)
    names = [flag.name for group in command.groups for flag in group.flags]
    assert command.run(["--help"]) == 0
    assert re.findall(r"^  --(\w+)", capsys.readouterr().out, re.MULTILINE) == [*names, "runner"]
    assert [p["name"] for p in template_metadata(command)["parameters"]] == names
    assert command.parse([f"--{name}=" for name in names]).rest == ()


def test_the_package_lists_and_runs_its_commands():
    listing = python("-m", "beam_pipelines").stdout
    assert re.findall(r"^  (\w+) ", listing, re.MULTILINE) == [*JOB_COMMANDS, "show"]
    assert "--window" in python("-m", "beam_pipelines", "cooccur", "--help").stdout
    misspelt = python("-m", "beam_pipelines", "clasify")
    assert misspelt.returncode == 2
    assert "Did you mean classify?" in misspelt.stderr


def test_the_sample_is_quiet_and_lean_once_kernels_are_cached(tmp_path):
    sample = ["-m", "beam_pipelines.classify", "--runner", "DirectRunner"]
    assert python(*sample, TMPDIR=str(tmp_path)).returncode == 0
    done = python("-X", "importtime", *sample, TMPDIR=str(tmp_path))
    assert (done.returncode, "Percent correct" in done.stdout) == (0, True)
    assert [line for line in done.stderr.splitlines() if not line.startswith("import time")] == []
    assert "apache_beam.pipeline" in imported(done)
    heavy = {"pandas.core", "pymongo.common", "google.auth", "scipy.linalg", "beartype._conf"}
    assert not imported(done) & heavy


def test_compiling_is_announced_only_when_it_happens(tmp_path):
    script = """
import numpy as np
from beam_pipelines.launch import compiling, logs
from transforms.blocks.ragged import group_order
with logs.capturing(False), compiling.announced():
    print(group_order(np.array([1, 0]), 2)[0])
"""
    first, second = (python("-c", script, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert "compiling" in first.stderr
    assert (second.stdout, second.stderr) == ("[1 0]\n", "")


def test_deferred_libraries_work_when_beam_needs_them():
    script = """
from beam_pipelines.launch.lean_imports import import_beam_for_local_files
import_beam_for_local_files()
from apache_beam import coders
from apache_beam.typehints import typehints
assert typehints.is_consistent_with(bool, int) and not typehints.is_consistent_with(int, str)
coder = coders.AvroGenericCoder(
    '{"type": "record", "name": "r", "fields": [{"name": "n", "type": "int"}]}'
)
print(coder.decode(coder.encode(coders.avro_record.AvroRecord({"n": 7}))).record)
"""
    done = python("-c", script)
    assert done.stdout == "{'n': 7}\n", done.stderr
