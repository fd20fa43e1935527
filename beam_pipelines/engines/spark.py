"""SparkRunner: an embedded cluster, or the one at --spark_master_url."""

import contextlib
import re
import socket
import tempfile
from collections.abc import Iterator
from pathlib import Path

from apache_beam.options.pipeline_options import DebugOptions, PipelineOptions, SparkRunnerOptions

from beam_pipelines.engines import portable
from beam_pipelines.engines.engine import Engine, local_cores
from beam_pipelines.engines.job_server import JobServer
from transforms.blocks.errors import InputError
from transforms.blocks.sizing import DEFAULT_BLOCK_BYTES
from transforms.blocks.steps import DEAL_WHEN_READY

_LOCAL = re.compile(r"local(?:\[(?:(\d+)|\*)(?:,\s*\d+)?\])?")
_MOST_TASKS = 2000


@contextlib.contextmanager
def connect(
    options: PipelineOptions, scratch_location: str | None, input_bytes: int
) -> Iterator[Engine]:
    spark = options.view_as(SparkRunnerOptions)
    given = portable.given_parallelism(options)
    if not portable.is_given(options, "spark_master_url"):
        spark.spark_master_url = f"local[{given or local_cores()}]"
    local = _LOCAL.fullmatch(spark.spark_master_url)
    portable.place_workers(options, embedded=bool(local))
    scratch = portable.scratch_root(options, scratch_location, embedded=bool(local))
    if local:
        tasks = given or int(local[1] or local_cores())
        settings = {
            "spark.driver.host": "localhost",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
        }
    else:
        _require_master(spark.spark_master_url)
        # Spark's default counts the executors that have joined, and Beam asks before any has.
        tasks = given or min(max(2, input_bytes // (2 * DEFAULT_BLOCK_BYTES)), _MOST_TASKS)
        options.view_as(DebugOptions).add_experiment(DEAL_WHEN_READY)
        settings = {
            # Another executor cannot fetch a step's cached output, and would run the step again.
            "spark.locality.wait": "60s",
            "spark.shuffle.reduceLocality.enabled": "false",
        }
    settings["spark.default.parallelism"] = str(tasks)

    server = JobServer(
        "Spark",
        "--spark_job_server_jar",
        spark.spark_job_server_jar,
        f":runners:spark:{spark.spark_version}:job-server:shadowJar",
        ["--spark-master-url", spark.spark_master_url],
        [f"-D{name}={value}" for name, value in settings.items()],
    )
    with (
        tempfile.TemporaryDirectory(prefix="beam-pipelines-spark-") as folder,
        server.serving(options, Path(folder)),
    ):
        yield portable.engine(options, tasks, scratch)


def _require_master(url: str) -> None:
    """Spark itself takes a minute to give up on a standalone master, and then blames the job."""
    if not url.startswith("spark://"):
        return
    faults = []
    for master in url.removeprefix("spark://").split(","):
        host, _, port = master.rstrip("/").rpartition(":")
        try:
            with socket.create_connection((host.strip("[]"), int(port)), timeout=30):
                return
        except (OSError, ValueError, OverflowError) as error:
            faults.append(str(error))
    raise InputError(
        f"--spark_master_url: no Spark master answers at {url} ({'; '.join(faults)}). "
        "Give spark://HOST:PORT, usually port 7077."
    )
