"""What each runner other than DirectRunner needs, so that the same command works on all of them."""

from __future__ import annotations

import importlib
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from beam_pipelines.engines.engine import Engine, runner_name

if TYPE_CHECKING:
    from apache_beam.options.pipeline_options import PipelineOptions

_MODULES = ("flink", "spark", "dataflow", "prism")


def connect(
    options: PipelineOptions, scratch_location: str | None, input_bytes: int
) -> AbstractContextManager[Engine]:
    """Completes `options` for their runner and starts what it needs, until the `with` ends.

    An option that the user gave is never changed.

    Raises:
      InputError: Something that the runner needs is missing.
    """
    from apache_beam.options.pipeline_options import StandardOptions

    name = runner_name(options.view_as(StandardOptions).runner)
    module = importlib.import_module(f"{__name__}.{name if name in _MODULES else 'portable'}")
    return module.connect(options, scratch_location, input_bytes)
