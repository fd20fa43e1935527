"""Parsing event counters and word statistics. docs/formats.md gives their grammar."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from transforms.blocks.arrays import Bytes, Int32s, Int64s, Out
from transforms.blocks.counts import CountTable
from transforms.blocks.dictionary import Dictionary
from transforms.blocks.kernels import inlined, kernel
from transforms.blocks.sparse import Sparse, add_at
from transforms.blocks.strings import Strings

LARGEST_COUNT = 10**15
# What one block may add up to, so that no later sum can pass int64.
_LARGEST_TOTAL = 10**17

_TAB, _SPACE, _COMMA, _EQUALS, _STAR, _BACKSLASH = b"\t ,=*\\"
_W, _Y, _DOT, _PLUS, _MINUS, _ZERO, _NINE, _E, _U, _A, _F = b"WY.+-09euaf"
_LOWER_CASE = 0x20

# In place of the start of a term or label: there is none, or it is `*`.
_ABSENT, _ANY = -1, -2
# In place of a count, or as the kernel's verdict on a line.
_NOT_A_NUMBER, _NOT_A_COUNT, _MALFORMED, _AMBIGUOUS, _EMPTY = -1, -2, -3, -4, -5
_CAUSES = {
    _NOT_A_COUNT: f"a count must be a whole number from 0 to {LARGEST_COUNT:,}",
    _MALFORMED: "expected a counter such as `W=hockey,Y=sports 3` or `Y=sports 3`, or word "
    "statistics such as `hockey<TAB>sports=3,news=1`",
    _AMBIGUOUS: "the key has more than one W= or Y=; write a comma in a term or label as `\\,`",
    _EMPTY: "a term or label is empty",
}


@dataclass(frozen=True)
class Counters:
    """What some lines add up to.

    Attributes:
      table: The `W=term,Y=label` counts.
      documents: The `Y=label` counts.
      tokens: The `W=*,Y=label` counts.
      all_documents: The `Y=*` count.
    """

    table: CountTable
    documents: dict[str, int]
    tokens: dict[str, int]
    all_documents: int


def parse_counters(
    text: Bytes, starts: Int64s, ends: Int64s, error: Callable[[int, str], Exception]
) -> Counters:
    """Parses lines of valid UTF-8, raising `error(line's index, cause)` at the first bad one."""
    # Every cell has an equals sign of its own.
    capacity = int(np.count_nonzero(text == _EQUALS))
    plain = np.empty(len(text), np.uint8)
    cells, verdict = np.empty((capacity, 5), np.int64), np.zeros(2, np.int64)
    cells = cells[: _parse(text, starts, ends, plain, cells, verdict)]
    if verdict[1]:
        raise error(int(verdict[0]), _CAUSES[int(verdict[1])])
    if cells[:, 4].sum(dtype=np.float64) > _LARGEST_TOTAL:
        raise error(0, f"the counts from here on add up to more than {_LARGEST_TOTAL:,}")

    all_documents = int(cells[(cells[:, 0] == _ABSENT) & (cells[:, 2] == _ANY), 4].sum())
    # `W=term,Y=*` only repeats what the other lines say.
    terms, term_ends, *label_spans, counts = np.ascontiguousarray(cells[cells[:, 2] >= 0].T)
    labels = Dictionary()
    ids = labels.add_spans(plain, *label_spans)
    kept = np.flatnonzero((terms >= 0) & (counts > 0))
    table = CountTable(
        Strings.from_spans(plain, terms[kept], term_ends[kept]),
        labels.strings,
        Sparse(np.arange(len(kept) + 1), ids[kept], counts[kept]),
    )
    documents, tokens = (
        _by_label(labels.strings, ids[terms == kind], counts[terms == kind])
        for kind in (_ABSENT, _ANY)
    )
    return Counters(CountTable.sum([table]), documents, tokens, all_documents)


def _by_label(labels: Strings, ids: Int32s, counts: Int64s) -> dict[str, int]:
    sums = np.zeros(len(labels), np.int64)
    add_at(sums, ids, counts)
    named = np.flatnonzero(np.bincount(ids))
    return dict(zip(labels.take(named).to_list(), sums[named].tolist(), strict=True))


@inlined
def _is_blank(byte: int) -> bool:
    return (byte == _SPACE) | (byte == _TAB)


@inlined
def _trimmed(text: Bytes, start: int, end: int) -> tuple[int, int]:
    while start < end and _is_blank(text[start]):
        start += 1
    while start < end and _is_blank(text[end - 1]):
        end -= 1
    return start, end


@inlined
def _find(text: Bytes, start: int, end: int, byte: int) -> int:
    """The first `byte` that no backslash escapes, or `end`."""
    while start < end and text[start] != byte:
        start += 2 if text[start] == _BACKSLASH and _is_escape(text, start, end) else 1
    return start


@inlined
def _is_escape(text: Bytes, at: int, end: int) -> bool:
    byte = text[at + 1] if at + 1 < end else 0
    return (byte == _COMMA) | (byte == _EQUALS) | (byte == _STAR) | (byte == _BACKSLASH)


@inlined
def _starts_field(text: Bytes, at: int, end: int) -> bool:
    return at + 1 < end and text[at + 1] == _EQUALS and (text[at] == _W or text[at] == _Y)


@inlined
def _digit(text: Bytes, at: int, end: int) -> int:
    return int(text[at]) - _ZERO if at < end and _ZERO <= text[at] <= _NINE else -1


@kernel
def _parse(
    text: Bytes,
    starts: Int64s,
    ends: Int64s,
    plain: Out[Bytes],
    cells: Out[Int64s],
    verdict: Out[Int64s],
) -> int:
    """Fills rows of `cells` with a term's and a label's span in `plain`, and a count."""
    filled = 0
    for line in range(len(starts)):
        start, end = _trimmed(text, starts[line], ends[line])
        last_field = end
        while last_field > start and not _is_blank(text[last_field - 1]):
            last_field -= 1
        count = _number(text, last_field, end) if _starts_field(text, start, end) else _NOT_A_NUMBER
        if count == _NOT_A_NUMBER:
            filled = _statistics(text, start, end, plain, cells, filled)
        else:
            filled = _counter(text, start, last_field, count, plain, cells, filled)
        if filled < 0:
            verdict[0], verdict[1] = line, filled
            return 0
    return filled


@inlined
def _counter(
    text: Bytes, start: int, end: int, count: int, plain: Bytes, cells: Int64s, filled: int
) -> int:
    if count < 0:
        return count
    first_end = second = end
    comma = _find(text, start, end, _COMMA)
    while comma < end:
        field = comma + 1
        while field < end and _is_blank(text[field]):
            field += 1
        if _starts_field(text, field, end):
            if second < end or text[field] == text[start]:
                return _AMBIGUOUS
            first_end, second = comma, field
        comma = _find(text, field, end, _COMMA)
    if second == end and text[start] == _W:
        return _MALFORMED
    first = _unescape(text, start + 2, first_end, plain)
    other = _unescape(text, second + 2, end, plain) if second < end else (_ABSENT, 0)
    term, label = (first, other) if text[start] == _W else (other, first)
    return _add_cell(cells, filled, term, label, count)


@inlined
def _statistics(text: Bytes, start: int, end: int, plain: Bytes, cells: Int64s, filled: int) -> int:
    at = _find(text, start, end, _TAB)
    if at == end:
        at = _find(text, start, end, _SPACE)
    if at == end:
        return _MALFORMED
    term = _unescape(text, start, at, plain)
    while at < end and filled >= 0:
        item_end = _find(text, at + 1, end, _COMMA)
        equals = _find(text, at + 1, item_end, _EQUALS)
        if equals == item_end:
            return _MALFORMED
        digits, digits_end = _trimmed(text, equals + 1, item_end)
        count = _number(text, digits, digits_end)
        if count < 0:
            return _MALFORMED if count == _NOT_A_NUMBER else count
        filled = _add_cell(cells, filled, term, _unescape(text, at + 1, equals, plain), count)
        at = item_end
    return filled


@inlined
def _add_cell(
    cells: Int64s, filled: int, term: tuple[int, int], label: tuple[int, int], count: int
) -> int:
    if term[0] == term[1] or label[0] == label[1]:
        return _EMPTY
    cells[filled, 0], cells[filled, 1] = term
    cells[filled, 2], cells[filled, 3] = label
    cells[filled, 4] = count
    return filled + 1


@inlined
def _unescape(text: Bytes, start: int, end: int, plain: Bytes) -> tuple[int, int]:
    """Writes the name into `plain` where it stands in `text`; it can only get shorter."""
    start, end = _trimmed(text, start, end)
    if end - start == 1 and text[start] == _STAR:
        return _ANY, 0
    at = written = start
    while at < end:
        byte, width = text[at], 1
        if byte == _BACKSLASH:
            code = _control_code(text, at, end)
            if code >= 0:
                byte, width = code, 6
            elif _is_escape(text, at, end):
                byte, width = text[at + 1], 2
        plain[written] = byte
        at, written = at + width, written + 1
    return start, written


@inlined
def _control_code(text: Bytes, at: int, end: int) -> int:
    """The character that `\\u0000` to `\\u0020` stands for, or -1."""
    if at + 6 > end or text[at + 1] != _U or text[at + 2] != _ZERO or text[at + 3] != _ZERO:
        return -1
    high, low = _digit(text, at + 4, end), _digit(text, at + 5, end)
    if _A <= text[at + 5] <= _F:
        low = int(text[at + 5]) - _A + 10
    return 16 * high + low if high >= 0 and low >= 0 and 16 * high + low <= _SPACE else -1


@inlined
def _number(text: Bytes, at: int, end: int) -> int:
    """The exact value of `3`, `3.0` or `1.25E7`, which is how Java prints a large double."""
    negative = at < end and text[at] == _MINUS
    at += negative
    if _digit(text, at, end) < 0:
        return _NOT_A_NUMBER
    # The number is `value` * 10 ** `power`. Zeros wait in `zeros` until another digit follows.
    value = power = zeros = 0
    in_fraction = False
    while at < end:
        digit = _digit(text, at, end)
        if digit < 0:
            if in_fraction or text[at] != _DOT:
                break
            in_fraction = True
        else:
            power -= in_fraction
            zeros += 1
            if digit:
                value, zeros = _scaled(value, zeros) + digit, 0
        at += 1
    if at < end and text[at] | _LOWER_CASE == _E:
        sign = text[at + 1] if at + 1 < end else 0
        at += 2 if sign == _PLUS or sign == _MINUS else 1  # noqa: SIM109
        if _digit(text, at, end) < 0:
            return _NOT_A_NUMBER
        exponent = 0
        while _digit(text, at, end) >= 0:
            exponent, at = _scaled(exponent, 1) + _digit(text, at, end), at + 1
        power += -exponent if sign == _MINUS else exponent
    if at < end:
        return _NOT_A_NUMBER
    if value and (negative or power + zeros < 0):
        return _NOT_A_COUNT
    value = _scaled(value, power + zeros)
    return value if value <= LARGEST_COUNT else _NOT_A_COUNT


@inlined
def _scaled(value: int, power: int) -> int:
    """value * 10 ** power, or something else above LARGEST_COUNT if that is."""
    while power > 0 and 0 < value <= LARGEST_COUNT:
        value, power = value * 10, power - 1
    return min(value, LARGEST_COUNT + 1)
