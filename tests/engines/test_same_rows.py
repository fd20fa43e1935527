"""Each embedded engine gives DirectRunner's rows."""

import os
import subprocess
import sys

import pytest
from apache_beam.options.pipeline_options import PipelineOptions, PortableOptions

from beam_pipelines import engines
from tests.engines import toolbox
from tests.engines.isolated import require_isolation
from tests.engines.jobs import (
    JOBS,
    assert_same_rows,
    assert_tidy,
    command_line,
    run_here,
    small_inputs,
)

pytestmark = pytest.mark.engines

PUBLISHED_JARS = {
    "flink": f"beam-runners-flink-1.20-job-server-{toolbox.BEAM_VERSION}.jar",
    "spark": f"beam-runners-spark-3-job-server-{toolbox.BEAM_VERSION}.jar",
}


@pytest.fixture(scope="module")
def direct(tmp_path_factory):
    """A folder with each job's result on DirectRunner."""
    require_isolation()
    return tmp_path_factory.mktemp("direct")


@pytest.fixture(scope="module")
def inputs(direct):
    inputs = small_inputs() | {"model": direct / "train"}
    for job in JOBS:
        assert run_here(*command_line(job, inputs, direct / job)) == 0
    return inputs


@pytest.fixture(scope="module", params=["flink", "spark", "prism"])
def engine(request):
    """An engine's flags. One job server takes all of its jobs, to save starting JVMs."""
    require_isolation()
    name = request.param
    flags = [f"--runner={name.title()}Runner"]
    if name == "prism":
        yield [*flags, f"--prism_location={toolbox.TOOLS / 'prism'}"]
        return
    options = PipelineOptions([*flags, f"--{name}_job_server_jar={toolbox.job_server_jar(name)}"])
    with engines.connect(options, None, 0):
        yield [*flags, f"--job_endpoint={options.view_as(PortableOptions).job_endpoint}"]


@pytest.fixture
def scratch(tmp_path):
    (tmp_path / "scratch").mkdir()
    return tmp_path / "scratch"


@pytest.mark.parametrize("job", JOBS)
def test_rows_are_direct_runners(engine, job, inputs, direct, tmp_path, scratch):
    output = tmp_path / "out"
    flags = [*engine, f"--scratch_location={scratch}"]
    assert run_here(*command_line(job, inputs, output, *flags)) == 0
    assert_same_rows(output, direct / job)
    assert_tidy(output, scratch)


def test_a_bad_record_is_one_message(engine, tmp_path, scratch, capsys):
    (tmp_path / "in.jsonl").write_text('{"text": "fine"}\n' * 50_000 + "{broken\n")
    paths = [f"--input={tmp_path}/in.jsonl", f"--output={tmp_path}/out"]
    assert run_here("wordcount", *paths, f"--scratch_location={scratch}", *engine) == 2
    message = capsys.readouterr().err
    assert "in.jsonl" in message and "Traceback" not in message and "java" not in message
    assert not (tmp_path / "out").exists() and not os.listdir(scratch)


@pytest.mark.parametrize("name", PUBLISHED_JARS)
def test_the_runner_is_the_only_flag_needed(name, inputs, direct, tmp_path, scratch):
    # Beam looks here before it downloads.
    cache = tmp_path / ".apache_beam/cache/jars"
    cache.mkdir(parents=True)
    (cache / PUBLISHED_JARS[name]).symlink_to(toolbox.job_server_jar(name))
    command, *flags = command_line("wordcount", inputs, tmp_path / "out")
    run = subprocess.run(
        [
            sys.executable,
            "-m",
            f"beam_pipelines.{command}",
            *flags,
            f"--runner={name.title()}Runner",
        ],
        env=os.environ | {"HOME": str(tmp_path), "TMPDIR": str(scratch)},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0 and "Traceback" not in run.stderr, run.stderr
    assert_same_rows(tmp_path / "out", direct / "wordcount")
    # Beam itself leaves some empty folders there.
    assert not [path for path in scratch.rglob("*") if path.is_file() or "pipelines" in path.name]
