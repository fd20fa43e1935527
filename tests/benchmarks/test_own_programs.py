"""The benchmarks' own pipelines do the job that they stand for."""

import json
import os
import subprocess

import pytest

from benchmarks.corpora import MB, Corpus
from benchmarks.digests import differences, digest_of
from benchmarks.harness import ROOT
from benchmarks.jobs import OURS, Job, Run
from benchmarks.suites import counts_job
from benchmarks.tools import Tools


def result_of(job, tool, folder):
    job.flags["input"].make()
    command = Tools().command(Run(job, tool), folder / tool, None)
    subprocess.run(command, cwd=folder, env=os.environ | {"PYTHONPATH": str(ROOT)}, check=True)
    return folder / tool


@pytest.mark.parametrize("tool", ["library-rows", "library-tables"])
def test_a_library_pipeline_agrees_with_the_command(tmp_path, tool):
    job = Job("wordcount", {"input": Corpus(5 * MB, "txt")})
    digests = [digest_of(result_of(job, name, tmp_path)) for name in (OURS, tool)]
    assert not differences(*digests, {})


def test_the_floor_has_both_its_parts(tmp_path):
    manifest = result_of(counts_job(300_000), "floor", tmp_path) / "_manifest.json"
    assert json.loads(manifest.read_text())["floor"].keys() == {"tokenize", "write"}
