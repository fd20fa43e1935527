"""DirectRunner: Beam's FnApiRunner, with in-memory workers on threads of this process.

The name `DirectRunner` itself would try to download Prism, and Beam's `multi_threading` mode can
drop elements. In-memory workers use no sockets, and kernels release the GIL.
"""

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import DirectOptions, PipelineOptions
from apache_beam.runners.portability.fn_api_runner.fn_runner import FnApiRunner
from apache_beam.runners.portability.fn_api_runner.worker_handlers import EmbeddedWorkerHandler

from beam_pipelines.engines.engine import local_cores
from beam_pipelines.launch.patching import patched
from beam_pipelines.launch.sharing import shared_inputs
from transforms.blocks import progress
from transforms.blocks.errors import InputError


def available_workers(options: PipelineOptions) -> int:
    """--direct_num_workers, or else the cores that this process may use."""
    asked = options.view_as(DirectOptions).direct_num_workers
    if asked < 0:
        raise InputError(f"--direct_num_workers must be at least 0, not {asked}.")
    if asked and any(flag.startswith("--direct_num_workers") for flag in options._flags):
        return asked
    return local_cores()


def run(pipeline: beam.Pipeline, workers: int, on_stage: Callable[[str], None]) -> None:
    """Runs to the end. On a failure, raises the first error once every worker has stopped."""
    pipeline.options.view_as(DirectOptions).direct_num_workers = workers
    crew = _Crew()
    with crew.watching(), shared_inputs(), _naming_stages(on_stage):
        try:
            pipeline.run()
        except BaseException as error:
            crew.stop(error)
            crew.wait()
    if crew.first_error:
        raise crew.first_error


def _naming_stages(on_stage: Callable[[str], None]) -> contextlib.AbstractContextManager[None]:
    execute = FnApiRunner._execute_bundle

    def named_execute(runner: Any, context: Any, bundle: Any, inputs: Any) -> Any:
        steps = [step for step in bundle.stage.transforms if "pardo" in step.spec.urn]
        if steps:
            on_stage(stage_title([step.unique_name for step in steps]))
        return execute(runner, context, bundle, inputs)

    return patched(FnApiRunner, "_execute_bundle", named_execute)


def stage_title(steps: list[str]) -> str:
    """Names fused steps by their outermost labels: ["Read/Parse", "Count/Add"] -> "Read, Count"."""
    outermost = list(dict.fromkeys(step.split("/")[0] for step in steps))
    return ", ".join(outermost) if len(outermost) > 1 else ": ".join(steps[-1].split("/")[:2])


class _Crew:
    """Beam leaves the other workers running when one fails; this stops them and waits."""

    def __init__(self) -> None:
        self.first_error: BaseException | None = None
        self._busy = 0
        self._changed = threading.Condition()

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        push = EmbeddedWorkerHandler.push

        def watched_push(handler: Any, request: Any) -> Any:
            with self._working():
                return push(handler, request)

        progress.stopping.clear()
        with patched(EmbeddedWorkerHandler, "push", watched_push):
            yield
        progress.stopping.clear()

    def stop(self, error: BaseException) -> None:
        with self._changed:
            self.first_error = self.first_error or error
            progress.stopping.set()

    def wait(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._busy)

    @contextlib.contextmanager
    def _working(self) -> Iterator[None]:
        with self._changed:
            if self.first_error:
                raise progress.Stopped("The job is stopping.")
            self._busy += 1
        try:
            yield
        except BaseException as error:
            self.stop(error)
            raise
        finally:
            with self._changed:
                self._busy -= 1
                self._changed.notify_all()
