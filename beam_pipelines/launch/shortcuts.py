"""Sparing a job the time that Beam loses on every step and every bundle."""

import contextlib
from collections.abc import Iterator
from functools import partialmethod
from types import MethodType
from typing import Any

from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.worker import statecache
from apache_beam.runners.worker.bundle_processor import BundleProcessor
from apache_beam.runners.worker.statesampler import StateSampler
from apache_beam.transforms import core, userstate

from beam_pipelines.launch.patching import patched

_SAMPLING_PERIOD_MS = 4


def prompt_bundle_ends() -> contextlib.AbstractContextManager[None]:
    """A bundle ends only when the thread that times its steps next wakes: up to 200 ms later."""
    sampling_often = partialmethod(StateSampler.__init__, sampling_period_ms=_SAMPLING_PERIOD_MS)
    return patched(StateSampler, "__init__", sampling_often)


@contextlib.contextmanager
def no_bookkeeping() -> Iterator[None]:
    """For DirectRunner, where every worker would do this in turn, under the GIL.

    Nobody reads its metrics. Side inputs are walked object by object to weigh them for a cache,
    although the runner keeps them all in memory anyway.
    """
    with (
        patched(BundleProcessor, "monitoring_infos", lambda _: []),
        patched(statecache, "get_deep_size", lambda *_: 1),
    ):
        yield


@contextlib.contextmanager
def remembering() -> Iterator[None]:
    """Keeps three answers that Beam works out hundreds of times, even for a small graph."""
    view_as, inspect_parameters = PipelineOptions.view_as, core.get_function_args_defaults
    inspect_state = userstate.get_dofn_specs
    views: dict[type, Any] = {}
    parameters: dict[Any, Any] = {}
    state_specs: dict[type, Any] = {}

    def remembered_view(options: Any, kind: type) -> Any:
        """Beam builds and runs an argument parser for each view."""
        view = views.get(kind)
        if view is None or view._all_options is not options._all_options:
            view = views[kind] = view_as(options, kind)
        return view

    def remembered_parameters(method: Any) -> tuple[list[Any], ...]:
        """Beam inspects the signature of every method of every DoFn, several times over."""
        if not isinstance(method, MethodType):
            return inspect_parameters(method)
        if method.__func__ not in parameters:
            parameters[method.__func__] = inspect_parameters(method)
        return tuple(map(list, parameters[method.__func__]))

    def remembered_state(step: core.DoFn) -> Any:
        """Beam searches every attribute of every DoFn for state and timers, in every worker."""
        if type(step) not in state_specs:
            state_specs[type(step)] = inspect_state(step)
        return state_specs[type(step)]

    with (
        patched(userstate, "get_dofn_specs", remembered_state),
        patched(PipelineOptions, "view_as", remembered_view),
        patched(core, "get_function_args_defaults", remembered_parameters),
    ):
        yield
