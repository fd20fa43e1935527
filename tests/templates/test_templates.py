"""The templates' metadata and script. Needs neither Google Cloud nor Docker."""

import json
import os
import subprocess

import pytest

from beam_pipelines.command import JOB_COMMANDS, load
from beam_pipelines.metadata import template_metadata
from tests.engines.toolbox import ROOT

TEMPLATES = ROOT / "templates"


@pytest.mark.parametrize("name", JOB_COMMANDS)
def test_metadata_is_that_of_the_flags(name):
    stored = json.loads((TEMPLATES / name / "metadata.json").read_text())
    assert stored == template_metadata(load(name)), "Run: python templates/write_metadata.py"


@pytest.fixture
def script(tmp_path):
    """Runs the script with a gcloud that only records; gives the status and gcloud's calls."""
    calls, gcloud = tmp_path / "calls", tmp_path / "gcloud"
    calls.touch()
    gcloud.write_text(f"#!/bin/sh\nprintf '%s\\t' \"$@\" >> {calls}\necho >> {calls}\n")
    gcloud.chmod(0o755)
    settings = {
        "PROJECT": "p",
        "REGION": "r",
        "BUCKET": "gs://b/",
        "REPOSITORY": "repo",
        "TAG": "1",
    }

    def run(*arguments):
        environment = {"PATH": f"{tmp_path}{os.pathsep}{os.defpath}", **settings}
        status = subprocess.call([TEMPLATES / "flex_template.sh", *arguments], env=environment)
        return status, [line.split("\t") for line in calls.read_text().splitlines()]

    return run


def test_build_makes_the_images_and_then_each_template(script):
    status, (images, *templates) = script("build")
    assert status == 0 and images[:2] == ["builds", "submit"]
    for name, call in zip(JOB_COMMANDS, templates, strict=True):
        assert f"gs://b/templates/{name}.json" in call
        assert f"repo/beam-pipelines-{name}:1" in call
        assert os.path.isfile(call[call.index("--metadata-file") + 1])


def test_run_passes_each_parameter_whole(script):
    status, (call,) = script("run", "cooccur", 'input=["gs://b/a b", "gs://b/c"]', "measures=a,b")
    assert status == 0 and "gs://b/templates/cooccur.json" in call
    assert '^~|~^input=["gs://b/a b", "gs://b/c"]' in call and "^~|~^measures=a,b" in call


@pytest.mark.parametrize("arguments", [(), ("run", "show", "a=b"), ("run", "train", "--input")])
def test_a_mistake_calls_nothing(script, arguments):
    assert script(*arguments) == (2, [])
