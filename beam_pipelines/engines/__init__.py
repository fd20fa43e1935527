"""What each runner other than DirectRunner needs, so that the same command works on all of them."""

from __future__ import annotations

import importlib
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from apache_beam.options.pipeline_options import PipelineOptions

    from beam_pipelines.launch.engine import Engine

_MODULES = {"flink": "flink", "spark": "spark", "dataflow": "dataflow", "prism": "prism"}


def connect(
    options: PipelineOptions, scratch_location: str | None, input_bytes: int
) -> AbstractContextManager[Engine]:
    """Completes `options` for their runner and starts what it needs, until the `with` ends.

    An option that the user gave is never changed.

    Raises:
      InputError: Something that the runner needs is missing.
    """
    from apache_beam.options.pipeline_options import StandardOptions

    # Beam takes any letter case, a dotted path, and the name without "Runner".
    name = options.view_as(StandardOptions).runner.lower().rpartition(".")[2].removesuffix("runner")
    module = importlib.import_module(f"{__name__}.{_MODULES.get(name, 'portable')}")
    return module.connect(options, scratch_location, input_bytes)
