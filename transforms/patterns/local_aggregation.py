"""In-mapper combining, bounded by bytes."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import apache_beam as beam
from apache_beam.transforms.window import BoundedWindow
from apache_beam.utils.windowed_value import WindowedValue

from transforms.blocks.ledger import LEDGER, Audited, shuffled
from transforms.blocks.parcels import consume, pack_values, payload_bytes
from transforms.blocks.progress import checkpoint
from transforms.blocks.sizing import MIB
from transforms.blocks.steps import KEYED_BLOCK, Composite, flatten
from transforms.patterns.weighing import weigh

Pairs: TypeAlias = beam.PCollection | tuple[beam.PCollection, ...]

_BYTES_PER_ENTRY = 200  # The dictionary slot, its key tuple and the _Held record.


@dataclass(eq=False)
class LocalAggregate(Composite):
    """(K, V) -> (K, result), per window: `CombinePerKey` with a table of bounded size in bytes.

    Each mapper adds values to accumulators until those hold `max_bytes`, then sends them all.
    One key's final accumulator must fit in memory. The input may be a tuple of PCollections, which
    are then accumulated before they are flattened.

    Attributes:
      combine_fn: A `CombineFn`, or a function of an iterable such as `sum`.
      max_bytes: The memory that one mapper's accumulators may hold.
      scratch: A folder through which accumulators travel by reference; worth it for large arrays.
      beside: Side inputs. With any, each output is (K, (result, *their values)), which spares a
        large result the copy that entering a step with side inputs costs.
    """

    combine_fn: beam.CombineFn | Callable[[Iterable[Any]], Any]
    max_bytes: int = 64 * MIB
    scratch: str | None = None
    beside: tuple[Any, ...] = ()

    def expand(self, pairs: Pairs) -> beam.PCollection:
        return self.audited(pairs).output

    def with_ledger(self, shuffle: str) -> beam.PTransform:
        """The same, giving `Audited` with the shuffle's statistics under that name."""
        return _WithLedger(self, shuffle)

    def audited(self, pairs: Pairs, shuffle: str | None = None) -> Audited:
        combine_fn = beam.CombineFn.maybe_from_callable(self.combine_fn, has_side_inputs=False)
        partials, entries = [], []
        for number, branch in enumerate(pairs if isinstance(pairs, tuple) else (pairs,)):
            accumulate = beam.ParDo(_Accumulate(combine_fn, self.max_bytes, self.scratch, shuffle))
            accumulate = accumulate.with_output_types(beam.typehints.Tuple[Any, Any])
            label = f"Accumulate {number + 1}" if number else "Accumulate"
            if shuffle:
                partial, statistics = branch | label >> accumulate.with_outputs(LEDGER, main="main")
                entries.append(statistics)
            else:
                partial = branch | label >> accumulate
            partials.append(partial)
        merge = beam.ParDo(_Merge(combine_fn, self.max_bytes), *self.beside)
        merge = merge.with_output_types(KEYED_BLOCK)
        merged = flatten("Collect", partials) | "Group" >> beam.GroupByKey() | "Merge" >> merge
        return Audited(merged, tuple(entries))


@dataclass(eq=False)
class _WithLedger(Composite):
    aggregate: LocalAggregate
    shuffle: str

    def expand(self, pairs: Pairs) -> Audited:
        return self.aggregate.audited(pairs, self.shuffle)


@dataclass(slots=True)
class _Held:
    accumulator: Any
    weighed: int = 0
    added_since: int = 0


class _CombineFnUser(beam.DoFn):
    def __init__(self, combine_fn: beam.CombineFn, max_bytes: int) -> None:
        self._combine_fn, self._max_bytes = combine_fn, max_bytes

    def setup(self) -> None:
        self._combine_fn.setup()

    def teardown(self) -> None:
        self._combine_fn.teardown()


class _Accumulate(_CombineFnUser):
    def __init__(
        self, combine_fn: beam.CombineFn, max_bytes: int, scratch: str | None, shuffle: str | None
    ) -> None:
        super().__init__(combine_fn, max_bytes)
        self._scratch, self._shuffle = scratch, shuffle

    def start_bundle(self) -> None:
        self._table: dict[tuple[BoundedWindow, type, Any], _Held] = {}
        self._bytes = 0

    def process(self, pair: Any, window: Any = beam.DoFn.WindowParam) -> Any:
        key, value = pair
        # Python takes 1, 1.0 and True for one key; Beam does not.
        slot = (window, type(key), key)
        held = self._table.get(slot)
        if held is None:
            held = self._table[slot] = _Held(self._combine_fn.create_accumulator())
            self._bytes += _BYTES_PER_ENTRY + weigh(key)
        held.accumulator = self._combine_fn.add_input(held.accumulator, value)
        # An accumulator is assumed to grow by its input, and weighed whenever that would double
        # it, which keeps the cost of weighing linear.
        added = weigh(value)
        held.added_since += added
        self._bytes += added
        if held.added_since > held.weighed:
            weighed = weigh(held.accumulator)
            self._bytes += weighed - held.weighed - held.added_since
            held.weighed, held.added_since = weighed, 0
        return self.finish_bundle() if self._bytes > self._max_bytes else None

    def finish_bundle(self) -> Any:
        table = self._table
        self.start_bundle()
        compacted = ((s, self._combine_fn.compact(table.pop(s).accumulator)) for s in list(table))
        outputs: list[Any] = []
        for (window, _, key), packed in pack_values(compacted, self._scratch):
            outputs.append(WindowedValue((key, packed), window.max_timestamp(), [window]))
        if self._shuffle and outputs:
            size = sum(payload_bytes(output.value[1]) for output in outputs)
            for entry in shuffled(self._shuffle, len(outputs), size):
                outputs.append(beam.pvalue.TaggedOutput(LEDGER, outputs[0].with_value(entry.value)))
        return outputs


class _Merge(_CombineFnUser):
    def process(self, group: Any, *beside: Any) -> Any:
        checkpoint()
        key, packed = group
        result = self._combine_fn.extract_output(self._merged(map(consume, packed)))
        yield key, (result, *beside) if beside else result

    def _merged(self, accumulators: Iterator[Any]) -> Any:
        waiting, waiting_bytes, limit = [], 0, self._max_bytes
        for accumulator in accumulators:
            waiting.append(accumulator)
            waiting_bytes += weigh(accumulator)
            if waiting_bytes > limit and len(waiting) > 1:
                waiting = [self._combine_fn.compact(self._combine_fn.merge_accumulators(waiting))]
                waiting_bytes = weigh(waiting[0])
                limit = max(limit, 2 * waiting_bytes)
        return waiting[0] if len(waiting) == 1 else self._combine_fn.merge_accumulators(waiting)


class SumInBatches(beam.CombineFn):
    """For values that are cheaper to add up many at a time, as blocks are.

    `add_up` takes a list of two or more values and gives one of the same kind.
    """

    def __init__(self, add_up: Callable[[list[Any]], Any]) -> None:
        self._add_up = add_up

    def create_accumulator(self) -> list[Any]:
        return []

    def add_input(self, values: list[Any], value: Any) -> list[Any]:
        values.append(value)
        return values

    def merge_accumulators(self, accumulators: Iterable[list[Any]]) -> list[Any]:
        return [value for values in accumulators for value in values]

    def compact(self, values: list[Any]) -> list[Any]:
        return [self._add_up(values)] if len(values) > 1 else values

    def extract_output(self, values: list[Any]) -> Any:
        return self.compact(values)[0]
