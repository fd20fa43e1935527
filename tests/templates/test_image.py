"""The environment that the Dockerfile's own steps made (see tests/engines/toolbox.py)."""

import subprocess

import pytest

from beam_pipelines.command import JOB_COMMANDS
from tests.engines.isolated import require_isolation
from tests.engines.toolbox import IMAGE, ROOT, image_environment

pytestmark = pytest.mark.engines

# What a template's launcher adds to the user's parameters.
LAUNCHER = {
    "runner": "DataflowRunner",
    "project": "a-project",
    "region": "us-central1",
    "job_name": "a-job",
    "template_location": "gs://bucket/staging/template_launches/1/job_object",
    "temp_location": "gs://bucket/temp",
    "staging_location": "gs://bucket/staging",
    "service_account_email": "worker@a-project.example",
    "labels": '{"goog-dataflow-provided-template-type": "flex"}',
}
PARAMETERS = [
    ("wordcount", {"lowercase": "false"}),
    ("train", {}),
    ("train", {"algorithm": "logistic"}),
    ("classify", {"train": "{input}"}),
    ("cooccur", {"measures": "pmi,llr", "top_k": "5"}),
    ("cooccur", {"method": "pairs"}),
]


def in_image(command, *arguments):
    require_isolation()
    environment = image_environment(COMMAND=command, IMAGE="an-image:1")
    run = subprocess.run(
        [IMAGE / "venv/bin/python", *(word.format(**environment) for word in arguments)],
        cwd=IMAGE / "template",
        env=environment,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    return run


@pytest.fixture
def documents(tmp_path):
    lines = (f"{n}\tlabel{n % 3}\tSome words, and word{n % 50}.\n" for n in range(300))
    (tmp_path / "documents.tsv").write_text("".join(lines))
    return str(tmp_path / "documents.tsv")


def launch(command, parameters, documents):
    flags = [
        f"--{name}={value.replace('{input}', documents)}".replace("{", "{{").replace("}", "}}")
        for name, value in ({"input": documents} | parameters).items()
    ]
    return in_image(command, "{FLEX_TEMPLATE_PYTHON_PY_FILE}", *flags)


def test_google_accepts_the_metadata():
    code = (
        "import sys; from google.cloud.dataflow_v1beta3 import TemplateMetadata as Metadata\n"
        "for path in sys.argv[1:]: print(Metadata.from_json(open(path).read()).name)"
    )
    files = [f"{ROOT}/templates/{name}/metadata.json" for name in JOB_COMMANDS]
    names = in_image("train", "-c", code, *files).stdout.splitlines()
    assert names == [f"beam-pipelines {name}" for name in JOB_COMMANDS]


@pytest.mark.parametrize("command, parameters", PARAMETERS)
def test_a_command_translates_for_dataflow(command, parameters, documents):
    parameters = parameters | LAUNCHER | {"output": "gs://bucket/out", "dry_run": "True"}
    assert "translated" in launch(command, parameters, documents).stdout


@pytest.mark.parametrize("command, parameters", PARAMETERS[2:])
def test_the_kernels_are_compiled_in(command, parameters, documents, tmp_path):
    kernels = set((IMAGE / "template/kernels").rglob("*"))
    launch(command, parameters | {"output": str(tmp_path / "out")}, documents)
    assert kernels and set((IMAGE / "template/kernels").rglob("*")) == kernels
