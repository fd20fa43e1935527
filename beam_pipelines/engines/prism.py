"""PrismRunner: Beam's own portable runner, on this machine."""

import contextlib
from collections.abc import Iterator

from apache_beam.options.pipeline_options import PipelineOptions

from beam_pipelines.engines import portable
from beam_pipelines.engines.engine import Engine, local_cores


@contextlib.contextmanager
def connect(
    options: PipelineOptions, scratch_location: str | None, input_bytes: int
) -> Iterator[Engine]:
    portable.place_workers(options, embedded=True)
    workers = portable.given_parallelism(options) or local_cores()
    scratch = portable.scratch_root(options, scratch_location, embedded=True)
    yield portable.engine(options, workers, scratch)
