"""Parsing JSON Lines: with Arrow while a chunk's keys and types are uniform, else line by line."""

import contextlib
import functools
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms.blocks.arrays import Bools, Bytes
from transforms.blocks.errors import InputError
from transforms.io.reading import limits
from transforms.io.reading.cells import (
    BadRecord,
    Cells,
    Spans,
    as_json,
    as_strings,
    check_encoding,
    is_valid,
    not_one_item,
)
from transforms.io.reading.columns import (
    Columns,
    choose_columns,
    id_names,
    label_names,
    plain_name,
    text_names,
)
from transforms.io.reading.options import Purpose, ReadOptions
from transforms.io.reading.scanning import scan_lines

_SAMPLE_RECORDS = 200
_ARROW_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
_NOT_AN_OBJECT = "it is not a JSON object; JSON Lines has one whole {...} on each line"
_TOO_DEEP = f"its JSON is nested too deeply; the limit is {limits.MAX_JSON_DEPTH} levels"
_LATE_ID = (
    f"it has an id, but the first {limits.JSON_HEAD_LINES:,} lines (or the first MiB) show none, "
    'so the records are being numbered; start the first record with an "id" too'
)
_plain_key = functools.lru_cache(maxsize=1024)(plain_name)


def choose_keys(head: bytes, newline: int, options: ReadOptions, path: str) -> Columns:
    """The columns of a file are the keys of its first records, but labels may start later."""
    lines = head.split(bytes([newline]), limits.JSON_HEAD_LINES)
    keys: dict[str, str] = {}
    for record in _objects(lines[: limits.JSON_HEAD_LINES]):
        for key in record:
            keys.setdefault(_plain_key(key), key)
    if not keys:
        # The first record is damaged or very long; the parser will say what it lacks.
        named = (*text_names(options), *options.kept, *label_names(options)[:1])
        keys = {plain_name(name): name for name in named}
        if options.id_column or b'"id"' in head:
            keys[plain_name(id_names(options)[0])] = id_names(options)[0]
    saw_all = len(lines) <= limits.JSON_HEAD_LINES and len(head) < limits.HEAD_BYTES
    if not saw_all and keys.keys().isdisjoint(map(plain_name, label_names(options))):
        with contextlib.suppress(InputError):
            return choose_columns([*keys.values(), label_names(options)[0]], options, path)
    return choose_columns(list(keys.values()), options, path)


def parse(data: Bytes, newline: int, columns: Columns, options: ReadOptions) -> Cells:
    lines = Spans(data, *scan_lines(data, newline, 1))
    bad: list[BadRecord] = []
    lines = lines.take(check_encoding(lines, options, bad))
    lines = lines.take(_check_depth(lines, bad))
    spellings = {i: {plain_name(columns.names[i])} for i in columns.used}
    if columns.label is not None:
        spellings[columns.label] |= set(map(plain_name, label_names(options)))
    many = len(lines.starts) > limits.FEW_RECORDS
    if many and not bad and (parsed := _parse_uniform(lines, columns, spellings, options)):
        return Cells(lines.starts, parsed)
    return _parse_each(lines, columns, spellings, options, bad)


def _check_depth(lines: Spans, bad: list[BadRecord]) -> Bools:
    """Which lines are within the limit on nesting. The others are added to `bad`."""
    shallow, most = np.ones(len(lines.starts), bool), limits.MAX_JSON_DEPTH + 1
    if (lines.ends - lines.starts).max(initial=0) > most:
        openers = np.flatnonzero(_are_brackets(lines.data, "{"))
        counts = np.searchsorted(openers, lines.ends) - np.searchsorted(openers, lines.starts)
        for row in np.flatnonzero(counts > most).tolist():
            if _depth(lines.at(row)) > most:
                shallow[row] = False
                bad.append(BadRecord.of(lines.starts[row], _TOO_DEEP, lines.at(row)))
    return shallow


def _depth(line: bytes) -> int:
    unescaped = line.replace(b"\\\\", b"").replace(b'\\"', b"")
    outside_strings = np.frombuffer(b"".join(unescaped.split(b'"')[::2]), np.uint8)
    opens, closes = (_are_brackets(outside_strings, brace) for brace in "{}")
    return int(np.cumsum(opens.astype(np.int8) - closes).max(initial=0))


def _are_brackets(data: Bytes, brace: str) -> Bools:
    """A brace and its square bracket differ in one bit."""
    return (data | 0x20) == ord(brace)


def _numbers_records(columns: Columns, options: ReadOptions) -> bool:
    return options.purpose is Purpose.CLASSIFYING and columns.id is None


def _objects(lines: Iterable[bytes]) -> Iterator[dict[str, Any]]:
    for line in lines:
        with contextlib.suppress(ValueError, RecursionError):
            if isinstance(record := json.loads(line.decode("utf-8-sig", "replace")), dict):
                yield record


def _parse_uniform(
    lines: Spans, columns: Columns, spellings: dict[int, set[str]], options: ReadOptions
) -> dict[int, pa.Array] | None:
    """None unless the result is sure to be that of `_parse_each`."""
    import pyarrow.json

    is_object = (lines.data[lines.starts] == ord("{")) & (lines.data[lines.ends - 1] == ord("}"))
    if not is_object.all():
        return None
    step = max(1, len(lines.starts) // _SAMPLE_RECORDS)
    sample = list(_objects(map(lines.at, range(0, len(lines.starts), step))))
    names = {i: columns.names[i] for i in columns.used}
    types = {
        i: _type_of([r.get(name) for r in sample], i == columns.label) for i, name in names.items()
    }
    absent = ("id", "Id", "ID") if _numbers_records(columns, options) else ()
    schema = pa.schema(
        [*((names[i], types[i]) for i in names), *((key, pa.string()) for key in absent)]
    )
    try:
        table = pyarrow.json.read_json(
            pa.BufferReader(pa.py_buffer(lines.data)),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(lines.data) + 1),
            pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
        )
    except pa.ArrowException:
        return None
    if len(table) != len(lines.starts) or not is_valid(table):
        return None
    if any(table[key].null_count < len(table) for key in absent):
        return None
    for i, name in names.items():
        column = table[name]
        if types[i] == pa.float64() and (pc.max(pc.abs(column)).as_py() or 0) >= 2**53:
            return None
        if column.null_count:
            empty = lines.take(column.is_null().to_numpy()).to_arrow()
            if not _truly_null(empty, name, spellings[i], required=i in columns.texts):
                return None
    return {i: as_strings(table[name], keep_lists=i == columns.label) for i, name in names.items()}


def _type_of(values: list[Any], lists: bool) -> pa.DataType:
    kinds = set(map(type, values))
    if lists and list in kinds:
        items = [item for value in values if isinstance(value, list) for item in value]
        return pa.list_(_type_of(items, lists=False))
    return next((_ARROW_TYPES[k] for k in (str, float, int, bool) if k in kinds), pa.string())


def _truly_null(lines: pa.Array, name: str, spellings: set[str], required: bool) -> bool:
    """Whether lines in which Arrow found no `name` do not have it under another spelling."""
    if not name.isascii():
        return False
    keys = "|".join(r"\s+".join(map(re.escape, spelling.split())) for spelling in spellings)
    elsewhere = pc.match_substring_regex(lines, rf'(?i)"\s*({keys})\s*"\s*:\s*[^n\s]')
    as_null = pc.match_substring_regex(lines, rf'"{re.escape(name)}"\s*:\s*null')
    return not pc.any(elsewhere).as_py() and (not required or pc.all(as_null).as_py())


def _parse_each(
    lines: Spans,
    columns: Columns,
    spellings: dict[int, set[str]],
    options: ReadOptions,
    bad: list[BadRecord],
) -> Cells:
    places, rows = [], []
    allowed = len(bad) + options.max_bad_records
    for row, place in enumerate(lines.starts.tolist()):
        try:
            rows.append(_values(json.loads(lines.at(row).decode()), columns, spellings, options))
            places.append(place)
            continue
        except json.JSONDecodeError as error:
            cause = f"{_NOT_AN_OBJECT} ({error.msg}: character {error.pos + 1})"
        except RecursionError:
            cause = _TOO_DEEP
        except UnicodeEncodeError:
            cause = "it has half of a surrogate pair (\\ud800 to \\udfff), which is no character"
        except ValueError as error:
            cause = str(error)
        bad.append(BadRecord.of(place, cause, lines.at(row)))
        if len(bad) > allowed:
            break
    parsed = {
        i: pa.array(
            [row[i] for row in rows], pa.list_(pa.string()) if i == columns.label else pa.string()
        )
        for i in columns.used
    }
    return Cells(np.array(places, np.int64), parsed, bad)


def _values(
    record: Any, columns: Columns, spellings: dict[int, set[str]], options: ReadOptions
) -> dict[int, Any]:
    if not isinstance(record, dict):
        raise ValueError(_NOT_AN_OBJECT)
    if _numbers_records(columns, options) and any(
        value is not None and _plain_key(key) == "id" for key, value in record.items()
    ):
        raise ValueError(_LATE_ID)
    values: dict[int, Any] = {}
    lacking = 0
    for i, names in spellings.items():
        value = record.get(columns.names[i])
        if value is None:
            found = [value for key, value in record.items() if _plain_key(key) in names]
            lacking += not found and i in columns.texts
            value = next((value for value in found if value is not None), None)
        is_item = options.purpose is Purpose.BASKET_ROWS and i in columns.texts
        if is_item and isinstance(value, list | dict):
            raise ValueError(not_one_item(columns.names[i]))
        if i != columns.label:
            values[i] = _string(value)
        elif isinstance(value, list):
            values[i] = [_string(item) for item in value]
        else:
            label = _string(value) or ""
            values[i] = label.split(options.label_separator) if options.label_separator else [label]
    if lacking == len(set(columns.texts)):
        raise ValueError(f"it has no key {columns.names[columns.texts[0]]!r}")
    return values


def _string(value: Any) -> str | None:
    if isinstance(value, float):
        return as_strings(pa.array([value]))[0].as_py()
    string = value if isinstance(value, str) else as_json(value)
    if string and not string.isascii():
        string.encode()
    return string
