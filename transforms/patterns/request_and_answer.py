"""A join in which neither side fits in memory."""

import pickle
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import apache_beam as beam
import xxhash

from transforms.blocks.errors import ConservationError, InputError
from transforms.blocks.steps import KEYED_BLOCK, Composite, flat_map

Answer: TypeAlias = Callable[..., Iterable[Any]]

_REQUESTS_REMEMBERED = 100_000


def send_value(key: Any, value: Any, requesters: Iterable[Any]) -> Iterator[Any]:
    """The default answer: each requester gets the key's whole value."""
    for requester in requesters:
        yield requester, (key, value)


@dataclass(eq=False)
class RequestAndAnswer(Composite):
    """(requests, table), as (K, requester) and (K, V) -> (requester, (K, V or None)), per window.

    Every request gets one answer. The table has at most one value for a key, and that value and
    about `max_group_size` requests must fit in memory: a key with more requests is spread over
    several groups, each with a copy of the value.

    Attributes:
      answer: Called where a key's value and requests meet, as
        `answer(key, value or None, requesters, *arguments)`, and yields the output. With large
        values, use it to send each requester only what it needs.
      arguments: Constants or side inputs for `answer`.
      tags: Side outputs of `answer`. With any, the result is the main output followed by these.
      max_group_size: None promises that no key has too many requests, and saves counting them.
    """

    answer: Answer = send_value
    arguments: tuple[Any, ...] = ()
    tags: tuple[str, ...] = ()
    max_group_size: int | None = 100_000

    def expand(self, inputs: tuple[beam.PCollection, beam.PCollection]) -> Any:
        requests, table = inputs
        if salted := self.max_group_size is not None:
            if requests.windowing.windowfn.is_merging():
                raise InputError("RequestAndAnswer needs max_group_size=None in merging windows.")
            salts = beam.pvalue.AsDict(
                requests
                | "Keys" >> beam.Map(_count_one).with_output_types(beam.typehints.Tuple[Any, int])
                | "Count requests" >> beam.CombinePerKey(sum)
                | "Find hot keys" >> flat_map(_salts_if_hot, self.max_group_size, keyed=True)
            )
            salt = beam.ParDo(_SaltRequests(), salts).with_output_types(KEYED_BLOCK)
            requests = requests | "Salt requests" >> salt
            table = table | "Copy hot values" >> flat_map(_copy_to_salts, salts, keyed=True)
        answer = flat_map(_answer_group, self.answer, salted, *self.arguments)
        return (
            (requests, table)
            | "Join" >> beam.CoGroupByKey()
            | "Answer" >> (answer.with_outputs(*self.tags, main="main") if self.tags else answer)
        )


def _count_one(request: Any) -> Any:
    return request[0], 1


def _salts_if_hot(counted: tuple[Any, int], max_group_size: int) -> Iterator[tuple[Any, int]]:
    key, requests = counted
    if requests > max_group_size:
        yield key, -(-requests // max_group_size)


class _SaltRequests(beam.DoFn):
    """Salts by content: with random salts, a replayed bundle could lose or repeat requests."""

    def start_bundle(self) -> None:
        self._repeats = Counter[int]()

    def process(self, request: Any, salts: Any) -> Any:
        key, requester = request
        salt = 0
        if key in salts:
            digest = xxhash.xxh3_64_intdigest(pickle.dumps(request))
            # Equal requests take the salts in turn.
            salt = (digest + self._repeats[digest]) % salts[key]
            if digest in self._repeats or len(self._repeats) < _REQUESTS_REMEMBERED:
                self._repeats[digest] += 1
        yield (key, salt), requester


def _copy_to_salts(entry: tuple[Any, Any], salts: dict[Any, int]) -> Iterator[Any]:
    key, value = entry
    for salt in range(salts.get(key, 1)):
        yield (key, salt), value


def _answer_group(group: Any, answer: Answer, salted: bool, *arguments: Any) -> Iterable[Any]:
    key, (requesters, values) = group
    key = key[0] if salted else key
    if len(values) > 1:
        raise ConservationError(f"The table has {len(values)} values for the key {key!r}.")
    return answer(key, values[0] if values else None, requesters, *arguments) if requesters else ()
