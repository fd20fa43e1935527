"""What is set for each engine, and what is said when something is missing. Needs no Java."""

import contextlib
import http.server
import json
import socket
import threading

import pytest
from apache_beam.options.pipeline_options import PipelineOptions

from beam_pipelines import engines
from beam_pipelines.engines.failures import worker_error
from transforms.blocks.errors import ConservationError, InputError

RUNNING = "--job_endpoint=localhost:1"  # Stands for a job server; nothing connects to it.


def connect(*flags, input_bytes=0):
    options = PipelineOptions(list(flags))
    with engines.connect(options, None, input_bytes) as engine:
        return engine, options.get_all_options(retain_unknown_options=True)


@contextlib.contextmanager
def web_server(pages):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path in pages else 404)
            self.end_headers()
            self.wfile.write(json.dumps(pages.get(self.path)).encode())

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def flink_cluster(version):
    overview = {"flink-version": version, "slots-total": 12}
    return web_server({"/overview": overview, "/jobmanager/config": []})


def fake_java(folder, version):
    java = folder / "java"
    java.write_text(f"#!/bin/sh\necho 'openjdk version \"{version}\"' >&2\n")
    java.chmod(0o755)
    return f"--job_server_java_launcher={java}"


def test_a_flink_cluster_gives_its_version_and_slots():
    with flink_cluster("1.19.2") as address:
        engine, options = connect(
            "--runner=FlinkRunner", f"--flink_master={address}", "--temp_location=/shared", RUNNING
        )
    assert (options["flink_version"], options["parallelism"]) == ("1.19", 12)
    assert options["environment_type"] == "PROCESS"
    assert options["environment_options"][0].endswith("/beam-pipelines-worker")
    assert engine.workers >= 12 and engine.scratch_root == "/shared" and not engine.is_embedded


def test_given_options_stay():
    given = {
        "parallelism": 3,
        "flink_version": "2.0",
        "environment_type": "DOCKER",
        "execution_mode_for_batch": "PIPELINED",
        "temp_location": "/shared",
    }
    _, options = connect("--runner=flink", RUNNING, *(f"--{k}={v}" for k, v in given.items()))
    assert {name: options[name] for name in given} == given


def test_spark_has_more_tasks_for_more_input():
    with socket.create_server(("127.0.0.1", 0)) as master:
        url = f"--spark_master_url=spark://127.0.0.1:{master.getsockname()[1]}"
        flags = ("--runner=SparkRunner", url, "--temp_location=/shared", RUNNING)
        assert connect(*flags)[0].workers == 2
        assert connect(*flags, input_bytes=10**10)[0].workers > 100


@pytest.mark.parametrize(
    "flags, message",
    [
        ("FlinkRunner --job_server_java_launcher=no-java", "Flink needs Java 11 to 21, and there"),
        ("FlinkRunner --flink_master=localhost:1", "Give --temp_location"),
        ("SparkRunner --spark_master_url=spark://localhost:1", "Give --temp_location"),
        ("DataflowRunner --project=p", "needs --region and --temp_location"),
        ("DataflowRunner --project=p --region=r --temp_location=/tmp", "gs://BUCKET/FOLDER"),
    ],
)
def test_what_is_missing_is_named(flags, message):
    with pytest.raises(InputError, match=message):
        connect("--runner", *flags.split())


def test_a_master_that_does_not_answer():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address, shared = f"127.0.0.1:{deaf.getsockname()[1]}", "--temp_location=/shared"
        with pytest.raises(InputError, match="no Flink cluster answers"):
            connect("--runner=FlinkRunner", f"--flink_master={address}", shared)
        with pytest.raises(InputError, match="no Spark master answers"):
            connect("--runner=SparkRunner", f"--spark_master_url=spark://{address}", shared)


def test_a_flink_that_beam_has_no_job_server_for():
    with flink_cluster("1.9.0") as address, pytest.raises(InputError, match=r"runs Flink 1\.9,"):
        connect("--runner=FlinkRunner", f"--flink_master={address}", "--temp_location=/shared")


@pytest.mark.parametrize("version, said", [("1.8.0_392", "Java 8"), ("25.0.1", "Java 25")])
def test_the_wrong_java(version, said, tmp_path):
    with pytest.raises(InputError, match=said):
        connect("--runner=SparkRunner", fake_java(tmp_path, version))


def test_a_job_server_that_cannot_be_had(tmp_path):
    flags = ("--runner=SparkRunner", fake_java(tmp_path, "17.0.1"), f"--jar_cache_dir={tmp_path}")
    with web_server({"/page.jar": "a login page"}) as address:
        for jar, message in [
            (tmp_path / "absent.jar", "there is no file"),
            (f"http://{address}/absent.jar", "Cannot download .*404"),
            (f"http://{address}/page.jar", "is not a jar"),
        ]:
            with pytest.raises(InputError, match=message):
                connect(*flags, f"--spark_job_server_jar={jar}")


@pytest.mark.parametrize("kind", [InputError, ConservationError])
def test_our_errors_are_found_in_an_engines_report(kind):
    raised = f"transforms.blocks.errors.{kind.__name__}: two\nlines"
    report = (
        f"java.lang.RuntimeException: Traceback (most recent call last):\n{raised}\n\nDuring...\n\n"
        f"Traceback (most recent call last):\n{raised} [while running 'Read']\n\tat org.apache"
    )
    found = worker_error(RuntimeError(report))
    assert (type(found), str(found)) == (kind, "two\nlines")


def test_other_errors_stay_as_they_are():
    error = RuntimeError("ZeroDivisionError: a bug [while running 'Read']")
    assert worker_error(error) is error
