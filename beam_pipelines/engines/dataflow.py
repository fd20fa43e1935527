"""DataflowRunner: submitted directly, or by a Flex Template's launcher."""

import contextlib
import importlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from apache_beam.options.pipeline_options import (
    GoogleCloudOptions,
    PipelineOptions,
    SetupOptions,
    TestOptions,
    WorkerOptions,
)

from beam_pipelines.engines.engine import Engine
from transforms.blocks.errors import InputError

IMAGE_VARIABLE = "BEAM_PIPELINES_IMAGE"
"""Set in the template image to that image's own name, so that the workers run it too."""

# Beyond this many blocks, their number follows from the input's size and autoscaling from that.
_ASSUMED_WORKERS = 8


@contextlib.contextmanager
def connect(
    options: PipelineOptions, scratch_location: str | None, input_bytes: int
) -> Iterator[Engine]:
    cloud = options.view_as(GoogleCloudOptions)
    # Without a temp location, Beam would create a bucket.
    missing = [f"--{n}" for n in ("project", "region", "temp_location") if not getattr(cloud, n)]
    if missing:
        raise InputError(f"DataflowRunner needs {' and '.join(missing)}.")
    for flag, path in (
        ("temp_location", cloud.temp_location),
        ("scratch_location", scratch_location),
    ):
        if path and not (path.startswith("gs://") and "/" in path.removeprefix("gs://")):
            raise InputError(f"On Dataflow, --{flag} must be gs://BUCKET/FOLDER, not {path}.")
    if not _has_dataflow_client():
        raise InputError('DataflowRunner needs an extra: pip install ".[dataflow]" in the source.')
    _ship_package(options)

    def locate(result: Any) -> str | None:
        if not getattr(result, "has_job", False):
            return None
        return (
            f"https://console.cloud.google.com/dataflow/jobs/{cloud.region}/{result.job_id()}"
            f"?project={cloud.project}"
        )

    yield Engine(
        workers=max(_ASSUMED_WORKERS, options.view_as(WorkerOptions).num_workers or 0),
        scratch_root=scratch_location or cloud.temp_location,
        waits=not (cloud.template_location or options.view_as(TestOptions).dry_run),
        locate=locate,
    )


def _has_dataflow_client() -> bool:
    try:
        importlib.import_module("apache_beam.runners.dataflow.internal.apiclient")
    except ImportError:
        return False
    return True


def _ship_package(options: PipelineOptions) -> None:
    """Workers start from Beam's stock image, so they need ours or something to install."""
    worker, setup = options.view_as(WorkerOptions), options.view_as(SetupOptions)
    if not worker.sdk_container_image and os.environ.get(IMAGE_VARIABLE):
        worker.sdk_container_image = os.environ[IMAGE_VARIABLE]
    if worker.sdk_container_image:
        if setup.sdk_location == "default":
            setup.sdk_location = "container"
    elif not (setup.setup_file or setup.extra_packages):
        setup_file = Path(__file__).parents[2] / "setup.py"
        if setup_file.is_file() and setup_file.with_name("templates").is_dir():
            setup.setup_file = str(setup_file)
        elif not setup.requirements_file:
            raise InputError(
                "Dataflow's workers need this package. Give --sdk_container_image (built from "
                "templates/Dockerfile), --setup_file (its setup.py) or --extra_package (its wheel)."
            )
