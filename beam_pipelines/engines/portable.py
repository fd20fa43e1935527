"""What runners behind a job server share: where Python runs, and where payloads lie."""

import contextlib
import functools
import logging
import os
import sysconfig
import threading
from collections.abc import Iterator
from typing import Any

import grpc
from apache_beam.options.pipeline_options import (
    DebugOptions,
    FlinkRunnerOptions,
    GoogleCloudOptions,
    PipelineOptions,
    PortableOptions,
)
from apache_beam.runners.worker import sdk_worker

from beam_pipelines.engines.engine import Engine, local_cores
from transforms.blocks.errors import InputError
from transforms.io.writing import local_scratch_root

WORKER_COMMAND = "beam-pipelines-worker"

_KEEP_WORKERS_MILLIS = 60_000


@contextlib.contextmanager
def connect(
    options: PipelineOptions, scratch_location: str | None, input_bytes: int
) -> Iterator[Engine]:
    """For a runner that this package knows nothing about, such as someone's own job server."""
    scratch = scratch_location or options.view_as(GoogleCloudOptions).temp_location
    yield engine(options, given_parallelism(options) or local_cores(), scratch)


def engine(options: PipelineOptions, workers: int, scratch: str | None) -> Engine:
    in_this_process = options.view_as(PortableOptions).environment_type == "LOOPBACK"
    if in_this_process:
        _hush_workers()
    return Engine(workers, scratch, is_embedded=in_this_process)


@functools.cache
def _hush_workers() -> None:
    """Beam's workers print what they also report, and take the job server's end for a crash."""
    sdk_worker.print = lambda *_, **__: None
    report = threading.excepthook

    def report_others(failure: threading.ExceptHookArgs) -> None:
        if not isinstance(failure.exc_value, grpc.RpcError):
            report(failure)

    threading.excepthook = report_others
    # The command's own log filter is gone by the time that the workers notice.
    logging.getLogger("apache_beam.runners.worker").addHandler(logging.NullHandler())


def given_parallelism(options: PipelineOptions) -> int | None:
    parallelism = options.view_as(FlinkRunnerOptions).parallelism
    return parallelism if parallelism > 0 else None


def is_given(options: PipelineOptions, name: str) -> bool:
    return any(flag.partition("=")[0] == f"--{name}" for flag in options._flags)


def add_defaults(options: PipelineOptions, **defaults: Any) -> None:
    """Sets options that only the job server knows, which Beam reads from the unparsed flags."""
    added = [
        f"--{name}" if value is True else f"--{name}={value}"
        for name, value in defaults.items()
        if not is_given(options, name)
    ]
    options._flags = [*options._flags, *added]


def place_workers(options: PipelineOptions, embedded: bool) -> None:
    """Runs Python in this process or, on a cluster, from the same install on each machine.

    Beam's own default for a cluster is a stock container, which lacks this package.
    """
    portable = options.view_as(PortableOptions)
    if not portable.environment_type:
        portable.environment_type = "LOOPBACK" if embedded else "PROCESS"
    if portable.environment_type == "PROCESS" and not (
        portable.environment_config or portable.lookup_environment_option("process_command")
    ):
        command = os.path.join(sysconfig.get_path("scripts"), WORKER_COMMAND)
        portable.add_environment_option(f"process_command={command}")
    # Otherwise an engine starts Python anew, imports and all, for every stage.
    portable.environment_cache_millis = portable.environment_cache_millis or _KEEP_WORKERS_MILLIS
    options.view_as(DebugOptions).add_experiment("disable_logging_submission_environment")


def scratch_root(options: PipelineOptions, scratch_location: str | None, embedded: bool) -> str:
    given = scratch_location or options.view_as(GoogleCloudOptions).temp_location
    if given:
        return given
    if embedded and options.view_as(PortableOptions).environment_type in ("LOOPBACK", "PROCESS"):
        return local_scratch_root()
    raise InputError(
        "The workers need a scratch location that all of them reach. "
        "Give --temp_location: a shared folder, mounted at the same path everywhere, or gs://..."
    )
