"""FlinkRunner: an embedded cluster, or the one at --flink_master."""

import contextlib
import json
import os
import tempfile
import time
import urllib.request
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from apache_beam.options.pipeline_options import (
    DebugOptions,
    FlinkRunnerOptions,
    GoogleCloudOptions,
    PipelineOptions,
)

from beam_pipelines.engines import portable
from beam_pipelines.engines.job_server import JobServer
from beam_pipelines.launch.engine import Engine
from transforms.blocks.errors import InputError
from transforms.blocks.steps import DEAL_BY_RESHUFFLE

# From 2.0 on, Beam runs batch jobs through Flink's streaming operators.
_EMBEDDED_VERSION = "1.20"
# Flink places keys by hash, so with one key for each slot many slots would stay idle.
_KEYS_PER_SLOT = 4
# Beam's --number_of_execution_retries does not reach a batch job on Flink 1.
_RESTARTS = {
    "restart-strategy.type": "fixed-delay",
    "restart-strategy.fixed-delay.attempts": 10,
    "restart-strategy.fixed-delay.delay": "3 s",
}


@contextlib.contextmanager
def connect(
    options: PipelineOptions, scratch_location: str | None, input_bytes: int
) -> Iterator[Engine]:
    flink = options.view_as(FlinkRunnerOptions)
    embedded = flink.flink_master in ("[auto]", "[local]")
    portable.place_workers(options, embedded)
    scratch = portable.scratch_root(options, scratch_location, embedded)
    if embedded:
        version, slots = _EMBEDDED_VERSION, portable.local_cores()
        portable.add_defaults(options, disable_metrics=True)  # Nothing would show them.
    else:
        if "://" not in flink.flink_master:
            flink.flink_master = f"http://{flink.flink_master}"
        version, slots = _survey(flink.flink_master)
    flink.parallelism = portable.given_parallelism(options) or slots
    if not portable.is_given(options, "flink_version"):
        flink.flink_version = version
    if not flink.flink_job_server_jar and flink.flink_version not in flink.PUBLISHED_FLINK_VERSIONS:
        raise InputError(
            f"The cluster runs Flink {version}, and Beam has job servers for "
            f"{', '.join(flink.PUBLISHED_FLINK_VERSIONS)}. Name one with --flink_job_server_jar."
        )
    # Pipelined exchanges can deadlock where a graph forks and joins again, as every join here does.
    portable.add_defaults(options, execution_mode_for_batch="BATCH_FORCED")
    options.view_as(DebugOptions).add_experiment(DEAL_BY_RESHUFFLE)

    with tempfile.TemporaryDirectory(prefix="beam-pipelines-flink-") as name:
        folder = Path(name)
        arguments = ["--flink-master", flink.flink_master]
        if not (portable.is_given(options, "flink_conf_dir") or os.environ.get("FLINK_CONF_DIR")):
            settings = _embedded_settings(flink.parallelism) if embedded else _RESTARTS
            (folder / "config.yaml").write_text("".join(f"{k}: {v}\n" for k, v in settings.items()))
            arguments += ["--flink-conf-dir", name]
        server = JobServer(
            "Flink",
            "--flink_job_server_jar",
            flink.flink_job_server_jar,
            f":runners:flink:{flink.flink_version}:job-server:shadowJar",
            arguments,
        )
        watch = contextlib.nullcontext() if embedded else _cancelling_if_interrupted(options)
        with server.serving(options, folder), watch:
            yield portable.engine(options, flink.parallelism * _KEYS_PER_SLOT, scratch)


def _ask(master: str, path: str, method: str = "GET") -> Any:
    request = urllib.request.Request(f"{master.rstrip('/')}/{path}", method=method)
    with urllib.request.urlopen(request, timeout=30) as response:
        return json.load(response)


@contextlib.contextmanager
def _cancelling_if_interrupted(options: PipelineOptions) -> Iterator[None]:
    """Beam's own cancel only stops its job server from waiting for the cluster."""
    master, cloud = (
        options.view_as(FlinkRunnerOptions).flink_master,
        options.view_as(GoogleCloudOptions),
    )
    if cloud.job_name:  # Someone else's job may have the same name.
        yield
        return
    cloud.job_name = name = f"beam-pipelines-{uuid.uuid4().hex[:12]}"
    try:
        yield
    except KeyboardInterrupt:
        with contextlib.suppress(OSError):
            for job in _ask(master, "jobs/overview")["jobs"]:
                if job["name"] == name:
                    _ask(master, f"jobs/{job['jid']}?mode=cancel", "PATCH")
                    # Its tasks must have stopped writing before their folders are removed.
                    for _ in range(100):
                        if _ask(master, f"jobs/{job['jid']}")["end-time"] > 0:
                            break
                        time.sleep(0.2)
        raise


def _survey(master: str) -> tuple[str, int]:
    """A cluster's Flink version, as major.minor, and its number of slots."""
    try:
        overview = _ask(master, "overview")
        version, slots = overview["flink-version"], overview["slots-total"]
    except (OSError, ValueError, KeyError) as error:
        raise InputError(
            f"--flink_master: no Flink cluster answers at {master} ({error}). "
            "Give the address of its web interface, usually port 8081."
        ) from error
    # A session on Kubernetes or YARN has no slots until a job asks for them.
    return ".".join(version.split(".")[:2]), max(1, slots)


def _embedded_settings(slots: int) -> Mapping[str, object]:
    return {
        "jobmanager.bind-host": "localhost",
        "taskmanager.bind-host": "localhost",
        "rest.bind-address": "localhost",
        # Flink divides these among all of a graph's operators, and its defaults suit a few.
        "taskmanager.memory.managed.size": f"{256 * slots}m",
        "taskmanager.memory.network.min": f"{64 * slots}m",
        "taskmanager.memory.network.max": f"{64 * slots}m",
        "taskmanager.network.sort-shuffle.min-buffers": 16,
    }
