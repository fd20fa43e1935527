"""Beam steps for elements that are blocks."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import DebugOptions
from apache_beam.typehints.decorators import IOTypeHints
from apache_beam.typehints.typehints import AnyTypeConstraint

from transforms.blocks.arrays import size_of
from transforms.blocks.errors import InputError
from transforms.blocks.progress import checkpoint


class _BlockHint(AnyTypeConstraint):
    """`Any`, but with a coder of its own."""


class _BlockCoder(beam.coders.Coder):
    """Beam samples element sizes between fused steps, by default by encoding the whole element."""

    _encoding = beam.coders.FastPrimitivesCoder()

    def encode(self, value: Any) -> bytes:
        return self._encoding.encode(value)

    def decode(self, encoded: bytes) -> Any:
        return self._encoding.decode(encoded)

    def estimate_size(self, value: Any) -> int:
        return size_of(value)


beam.coders.registry.register_coder(_BlockHint, _BlockCoder)

BLOCK = _BlockHint()
"""The type hint for an element that may be large."""
KEYED_BLOCK = beam.typehints.Tuple[Any, BLOCK]


def flat_map(
    function: Callable[..., Iterable[Any]], *args: Any, keyed: bool = False, **kwargs: Any
) -> beam.ParDo:
    """`beam.FlatMap` for a function that yields blocks or, if `keyed`, (key, block) pairs.

    It may also yield `TaggedOutput`s: add `.with_outputs(...)` and keep those small or packed.
    """
    step = beam.ParDo(_Call(function), *args, **kwargs)
    return step.with_output_types(KEYED_BLOCK if keyed else BLOCK)


class _Call(beam.DoFn):
    """Unlike `beam.FlatMap`, does not inspect the function's source and bytecode at start-up."""

    def __init__(self, function: Callable[..., Iterable[Any]]) -> None:
        self._function = function

    def process(self, element: Any, *args: Any, **kwargs: Any) -> Any:
        checkpoint()
        return self._function(element, *args, **kwargs)


class Composite(beam.PTransform):
    """A composite transform, which may be a dataclass and may take or give any structure.

    Pass several PCollections as a tuple: Beam takes a list for a list of elements.
    """

    def default_type_hints(self) -> IOTypeHints:
        # Beam would take the annotations of `expand` for element types, and warn about most.
        return IOTypeHints.empty()


DEAL_BY_RESHUFFLE = "deal_by_reshuffle"
"""An experiment for Flink, which places keys by hash but reshuffles in turn, and so evenly."""
DEAL_WHEN_READY = "deal_when_ready"
"""An experiment for Spark, whose executors start Python at their first element. An idle stage has
them all do so; otherwise the one that listed the input takes the blocks while the rest start."""


class Deal(Composite):
    """(key, value) -> value, spread over the workers by key. Values must be small or packed.

    What one element fans out to stays on one worker until a shuffle; this is that shuffle.
    """

    def expand(self, keyed: beam.PCollection) -> beam.PCollection:
        experiment = keyed.pipeline.options.view_as(DebugOptions).lookup_experiment
        if experiment(DEAL_WHEN_READY):
            keyed = keyed | "Wake" >> beam.GroupByKey() | "Ready" >> flat_map(ungroup, keyed=True)
        if experiment(DEAL_BY_RESHUFFLE):
            return keyed | "Drop keys" >> flat_map(drop_key) | "In turn" >> beam.Reshuffle()
        return keyed | "Group" >> beam.GroupByKey() | "Drop keys" >> flat_map(_values)


def ungroup(group: tuple[Any, Iterable[Any]]) -> list[tuple[Any, Any]]:
    return [(group[0], value) for value in group[1]]


def drop_key(pair: tuple[Any, Any]) -> list[Any]:
    return [pair[1]]


def _values(group: tuple[Any, Iterable[Any]]) -> Iterable[Any]:
    return group[1]


class Gather(Composite):
    """A tuple of small PCollections -> the one element `function(*their iterables, *arguments)`.

    Unlike a global combine it takes a single stage, and also runs when all of them are empty.
    """

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self._function, self._arguments = function, arguments

    def expand(self, inputs: tuple[beam.PCollection, ...]) -> beam.PCollection:
        sides = map(beam.pvalue.AsIter, inputs)
        return (
            inputs[0].pipeline
            | "Once" >> beam.Impulse()
            | "Apply" >> flat_map(_apply_once, self._function, *sides, *self._arguments)
        )


def _apply_once(_: bytes, function: Callable[..., Any], *arguments: Any) -> list[Any]:
    return [function(*arguments)]


def flatten(label: str, pcollections: Sequence[beam.PCollection]) -> beam.PCollection:
    """`beam.Flatten`, without the stage that it costs when there is only one input."""
    if len(pcollections) == 1:
        return pcollections[0]
    return tuple(pcollections) | label >> beam.Flatten()


def require_global_window(pcollection: beam.PCollection, transform: str) -> None:
    if not pcollection.windowing.is_default():
        raise InputError(f"{transform} works on the global window only.")
