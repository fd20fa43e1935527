"""FlinkRunner: an embedded cluster, or the one at --flink_master."""

import contextlib
import dataclasses
import tempfile
from collections.abc import Iterator
from pathlib import Path

from apache_beam.options.pipeline_options import DebugOptions, FlinkRunnerOptions, PipelineOptions

from beam_pipelines.engines import portable
from beam_pipelines.engines.engine import Engine, local_cores
from beam_pipelines.engines.flink_cluster import Cluster, ClusterRunner
from beam_pipelines.engines.job_server import JobServer
from transforms.blocks.errors import InputError
from transforms.blocks.steps import DEAL_BY_RESHUFFLE

# From 2.0 on, Beam runs batch jobs through Flink's streaming operators.
_EMBEDDED_VERSION = "1.20"
# Flink places keys by hash, so with one key for each slot many slots would stay idle.
_KEYS_PER_SLOT = 4


@contextlib.contextmanager
def connect(
    options: PipelineOptions, scratch_location: str | None, input_bytes: int
) -> Iterator[Engine]:
    flink = options.view_as(FlinkRunnerOptions)
    embedded = flink.flink_master in ("[auto]", "[local]")
    portable.place_workers(options, embedded)
    scratch = portable.scratch_root(options, scratch_location, embedded)
    if embedded:
        version, slots, runner = _EMBEDDED_VERSION, local_cores(), None
        portable.add_defaults(options, disable_metrics=True)  # Nothing would show them.
    else:
        if "://" not in flink.flink_master:
            flink.flink_master = f"http://{flink.flink_master}"
        cluster = Cluster.at(flink.flink_master)
        version, slots, runner = cluster.version, cluster.slots, ClusterRunner(cluster)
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

    with tempfile.TemporaryDirectory(prefix="beam-pipelines-flink-") as folder:
        arguments = ["--flink-master", flink.flink_master]
        if embedded:
            _configure_embedded(Path(folder), flink.parallelism)
            arguments += ["--flink-conf-dir", folder]
        server = JobServer(
            "Flink",
            "--flink_job_server_jar",
            flink.flink_job_server_jar,
            f":runners:flink:{flink.flink_version}:job-server:shadowJar",
            arguments,
        )
        with server.serving(options, Path(folder)):
            engine = portable.engine(options, flink.parallelism * _KEYS_PER_SLOT, scratch)
            yield dataclasses.replace(engine, runner=runner)


def _configure_embedded(folder: Path, slots: int) -> None:
    settings = {
        "jobmanager.bind-host": "localhost",
        "taskmanager.bind-host": "localhost",
        "rest.bind-address": "localhost",
        # Flink divides these among all of a graph's operators, and its defaults suit a few.
        "taskmanager.memory.managed.size": f"{256 * slots}m",
        "taskmanager.memory.network.min": f"{64 * slots}m",
        "taskmanager.memory.network.max": f"{64 * slots}m",
        "taskmanager.network.sort-shuffle.min-buffers": 16,
    }
    (folder / "config.yaml").write_text("".join(f"{k}: {v}\n" for k, v in settings.items()))
