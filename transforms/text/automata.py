"""Token patterns as deterministic automata, which a kernel runs without the GIL.

`re` still parses the pattern and says which characters each of its classes holds. Threads of the
search are kept in the order that backtracking would try them, so the matches are `re`'s too.
"""

import functools
import re
import sys
from re import _compiler, _constants, _parser  # type: ignore[attr-defined]
from typing import Any, NamedTuple

import numpy as np

from transforms.blocks.arrays import Bytes, Int32s, Int64s, Out
from transforms.blocks.intrinsics import decode_utf8
from transforms.blocks.kernels import kernel
from transforms.blocks.strings import Strings
from transforms.text.spans import Spans

_ONE_CHARACTER = (_constants.LITERAL, _constants.NOT_LITERAL, _constants.IN, _constants.ANY)
_MOST_SETS, _MOST_KINDS, _MOST_STEPS, _MOST_STATES = 60, 100, 300, 500
_MATCH, _CHOICE, _BOUNDARY = range(-3, 0)
"""The steps of a program. Any other step reads a character of the set with that number."""
_END = 0
"""The kind of the end of the text. Odd kinds are word characters."""
_DEAD, _START = range(2)
"""After a word character, a search starts in the state after _START."""


class Automaton(NamedTuple):
    """`moves[state, kind]` is twice the next state, plus 1 if a match ends before the character."""

    kinds: Bytes
    moves: Int32s

    def matches(self, documents: Strings) -> Spans:
        starts, ends = np.empty((2, len(documents.data)), np.int64)
        offsets = np.zeros(len(documents) + 1, np.int64)
        _find_matches(documents.data, documents.offsets, *self, starts, ends, offsets)
        return Spans(documents.data, starts[: offsets[-1]], ends[: offsets[-1]], offsets)


class _UnsuitableError(Exception):
    """The pattern needs more than an automaton has, or too large a one."""


@functools.cache
def automaton_of(pattern: str) -> Automaton | None:
    """None for look-around, anchors but `\\b`, back-references, and matches or loops of nothing."""
    parsed, program = _parser.parse(pattern), _Program()
    try:
        _require(parsed.getwidth()[0] > 0)
        first = program.sequence(parsed, program.add(_MATCH))
        kinds, members = _kinds_of_characters(program.sets, parsed.state)
        return Automaton(kinds, _moves(program, first, members))
    except _UnsuitableError:
        return None


def _require(condition: bool) -> None:
    if not condition:
        raise _UnsuitableError


class _Program:
    """Thompson's construction, from the last step back. A step lists those that may follow it."""

    def __init__(self) -> None:
        self.steps: list[tuple[int, list[int]]] = []
        self.sets: list[Any] = [(_constants.IN, [(_constants.CATEGORY, _constants.CATEGORY_WORD)])]

    def add(self, action: int, *following: int) -> int:
        self.steps.append((action, list(following)))
        _require(len(self.steps) <= _MOST_STEPS and len(self.sets) <= _MOST_SETS)
        return len(self.steps) - 1

    def sequence(self, items: Any, then: int) -> int:
        for item in reversed(list(items)):
            then = self._item(item, then)
        return then

    def _item(self, item: Any, then: int) -> int:
        operation, details = item
        if operation in _ONE_CHARACTER:
            if item not in self.sets:
                self.sets.append(item)
            return self.add(self.sets.index(item), then)
        if operation is _constants.BRANCH:
            return self.add(_CHOICE, *(self.sequence(branch, then) for branch in details[1]))
        if operation is _constants.SUBPATTERN:
            _, flags_on, flags_off, body = details
            _require(not (flags_on or flags_off))
            return self.sequence(body, then)
        if operation is _constants.AT and details is _constants.AT_BOUNDARY:
            return self.add(_BOUNDARY, then)
        _require(operation in (_constants.MAX_REPEAT, _constants.MIN_REPEAT))
        least, most, body = details
        return self._repeat(least, most, body, operation is _constants.MAX_REPEAT, then)

    def _repeat(self, least: int, most: int, body: Any, greedy: bool, then: int) -> int:
        _require(body.getwidth()[0] > 0)
        unbounded, start = most == _constants.MAXREPEAT, then
        for _ in range(1 if unbounded else most - least):
            choice = self.add(_CHOICE)
            more = self.sequence(body, choice if unbounded else start)
            self.steps[choice][1].extend((more, then) if greedy else (then, more))
            start = choice
        for _ in range(least):
            start = self.sequence(body, start)
        return start

    def readers(self, threads: tuple[int, ...], at_boundary: bool) -> tuple[list[int], bool]:
        """The steps that the threads lead to, best first, up to a match; and if there is one."""
        readers: list[int] = []
        seen, pending = set(), list(reversed(threads))
        while pending:
            if (step := pending.pop()) in seen:
                continue
            seen.add(step)
            action, following = self.steps[step]
            if action == _MATCH:
                return readers, True
            if action >= 0:
                readers.append(step)
            elif action == _CHOICE or at_boundary:
                pending += reversed(following)
        return readers, False


def _kinds_of_characters(sets: list[Any], state: Any) -> tuple[Bytes, list[int]]:
    """Each code point's kind, and for each kind a bit for every set that holds it."""
    codes = np.arange(sys.maxunicode + 1, dtype="<u4")
    everything = codes.tobytes().decode("utf-32-le", "surrogatepass")
    toggles: dict[int, int] = {0: 0}
    for number, item in enumerate(sets):
        repeat = (1, _constants.MAXREPEAT, _parser.SubPattern(state, [item]))
        runs = _compiler.compile(_parser.SubPattern(state, [(_constants.MAX_REPEAT, repeat)]))
        for run in re.finditer(runs, everything):
            for edge in run.span():
                toggles[edge] = toggles.get(edge, 0) ^ 1 << number
    edges = sorted(toggles)
    bits = np.bitwise_xor.accumulate([toggles[edge] for edge in edges])
    distinct, numbers = np.unique(bits, return_inverse=True)
    _require(len(distinct) <= _MOST_KINDS)
    kinds = (2 * (numbers + 1) + (bits & 1)).astype(np.uint8)
    return kinds.repeat(np.diff([*edges, len(codes)])), [0, 0, *distinct.repeat(2).tolist()]


def _moves(program: _Program, first: int, members: list[int]) -> Int32s:
    """The subset construction. A state is its threads, and whether it follows a word character."""
    states = [((), False), ((first,), False), ((first,), True)]
    numbers = {state: number for number, state in enumerate(states)} | {((), True): _DEAD}
    moves = []
    for threads, after_word in states:  # The list grows meanwhile.
        reached = [program.readers(threads, after_word != is_word) for is_word in (False, True)]
        for kind, bits in enumerate(members):
            readers, matched = reached[kind & 1]
            steps = (program.steps[reader] for reader in readers)
            following = dict.fromkeys(then for action, [then] in steps if bits >> action & 1)
            state = tuple(following), bool(kind & 1)
            if state not in numbers:
                numbers[state] = len(states)
                states.append(state)
            moves.append(2 * numbers[state] + matched)
        _require(len(states) <= _MOST_STATES)
    return np.array(moves, np.int32).reshape(len(states), len(members))


@kernel
def _find_matches(
    text: Bytes,
    documents: Int64s,
    kinds: Bytes,
    moves: Int32s,
    starts: Out[Int64s],
    ends: Out[Int64s],
    offsets: Out[Int64s],
) -> None:
    count = 0
    for document in range(len(documents) - 1):
        start, end, state = documents[document], documents[document + 1], _START
        while start < end:
            # The search goes on after the match or, if there is none, after one character.
            code, length = decode_utf8(text, start)
            kind = kinds[np.uint64(code)]
            resume, resumed_state, matched = start + length, _START + (kind & 1), False
            at, state = resume, moves[np.uint64(state), kind] >> 1
            while state != _DEAD:
                previous, kind = kind, np.uint8(_END)
                if at < end:
                    code, length = decode_utf8(text, at)
                    kind = kinds[np.uint64(code)]
                move = moves[np.uint64(state), kind]
                if move & 1:
                    resume, resumed_state, matched = at, _START + (previous & 1), True
                at, state = at + length, move >> 1
            starts[np.uint64(count)], ends[np.uint64(count)] = start, resume
            count += matched
            start, state = resume, resumed_state
        offsets[document + 1] = count
