"""Declaring a command's flags, and parsing them. Help and template metadata use the same data."""

import difflib
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from beam_pipelines.engines.engine import runner_name
from transforms.blocks.errors import InputError

_BOOLEANS = {"true": True, "false": False}


@dataclass(frozen=True)
class Flag:
    """One `--name`.

    Attributes:
      type: `str`, `int`, `float` or `bool`.
      repeated: Takes several values, or a JSON list of them, and parses to a tuple.
      keep_empty: An empty value means something. Otherwise it counts as not given, since that is
        what a template passes for a field left blank.
    """

    name: str
    help: str
    type: Any = str
    default: Any = None
    choices: tuple[str, ...] = ()
    repeated: bool = False
    minimum: float | None = None
    maximum: float | None = None
    metavar: str = ""
    required: bool = False
    keep_empty: bool = False

    @property
    def fallback(self) -> Any:
        """The value when the flag is not given."""
        if self.default is None and self.repeated:
            return ()
        return bool(self.default) if self.type is bool else self.default

    def convert(self, text: str) -> Any:
        if self.type is bool:
            if text.lower() not in _BOOLEANS:
                raise InputError(f"--{self.name} must be true or false, not {text!r}.")
            return _BOOLEANS[text.lower()]
        if self.type in (int, float):
            return self._number(text)
        if self.choices and text not in self.choices:
            raise InputError(
                f"--{self.name} must be one of {', '.join(self.choices)}, not {text!r}."
                + did_you_mean(text, self.choices)
            )
        return text

    def _number(self, text: str) -> float:
        try:
            number = self.type(text)
            if not math.isfinite(number):
                raise ValueError(text)
        except (ValueError, OverflowError):
            kind = "a whole number" if self.type is int else "a number"
            raise InputError(f"--{self.name} must be {kind}, not {text!r}.") from None
        if self.minimum is not None and number < self.minimum:
            raise InputError(f"--{self.name} must be at least {self.minimum}, not {text}.")
        if self.maximum is not None and number > self.maximum:
            raise InputError(f"--{self.name} must be at most {self.maximum}, not {text}.")
        return number


@dataclass(frozen=True)
class Group:
    """Flags that appear under one heading."""

    title: str
    flags: tuple[Flag, ...]


@dataclass(frozen=True)
class Flags:
    """Parsed flags, read as attributes: `flags.window`.

    Attributes:
      rest: The arguments that are not the command's own, in order: Beam's options, or mistakes.
    """

    declared: Mapping[str, Flag]
    values: Mapping[str, Any]
    rest: tuple[str, ...] = ()

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("declared", ()):
            raise AttributeError(name)
        return self.values.get(name, self.declared[name].fallback)

    def given(self, name: str) -> bool:
        return name in self.values

    def given_among(self, *names: str) -> list[str]:
        return [name for name in names if self.given(name)]

    def updated(self, **values: Any) -> "Flags":
        """As if these had been given too."""
        return replace(self, values={**self.values, **values})

    @property
    def runner_name(self) -> str:
        return runner_name(self.runner)

    @property
    def is_local(self) -> bool:
        return self.runner_name in ("direct", "switchingdirect", "fnapi")

    @property
    def on_dataflow(self) -> bool:
        return "dataflow" in self.runner_name

    def check_required(self) -> None:
        for flag in self.declared.values():
            if flag.required and not self.given(flag.name):
                raise InputError(f"--{flag.name} is required. {flag.help}")


def parse(groups: Iterable[Group], arguments: Sequence[str]) -> Flags:
    declared = {flag.name: flag for group in groups for flag in group.flags}
    values: dict[str, Any] = {}
    rest: list[str] = []
    pending = list(arguments)
    while pending:
        argument = pending.pop(0)
        name, equals, text = argument.removeprefix("--").partition("=")
        if not argument.startswith("--") or name not in declared:
            rest.append(argument)
            continue
        flag = declared[name]
        for given in [text] if equals else _take_values(flag, pending):
            if flag.repeated:
                if items := [flag.convert(item) for item in _items(flag, given)]:
                    values[name] = (*values.get(name, ()), *items)
            elif given or flag.keep_empty:
                values[name] = flag.convert(given)
    return Flags(declared, values, tuple(rest))


def did_you_mean(word: str, known: Iterable[str], prefix: str = "") -> str:
    """A sentence to append to a message, or nothing if no known word is close."""
    known = list(known)
    word = word.lower().replace("-", "_")
    close = (
        difflib.get_close_matches(word, known, n=1, cutoff=0.8)
        or sorted((name for name in known if word and name.startswith(word)), key=len)
        or difflib.get_close_matches(word, known, n=1, cutoff=0.65)
    )
    return f" Did you mean {prefix}{close[0]}?" if close else ""


def _take_values(flag: Flag, pending: list[str]) -> list[str]:
    if flag.type is bool:
        return [pending.pop(0) if pending and pending[0].lower() in _BOOLEANS else "true"]
    taken: list[str] = []
    # A repeated flag takes every word that follows, as a shell makes of an unquoted glob.
    while pending and not pending[0].startswith("--") and (flag.repeated or not taken):
        taken.append(pending.pop(0))
    if not taken:
        raise InputError(f"--{flag.name} needs a value.")
    return taken


def _items(flag: Flag, text: str) -> list[str]:
    # A glob may start with a bracket too, but never with a bracket and a quote.
    if not "".join(text.split()).startswith(('["', "[]")):
        return [text] if text or flag.keep_empty else []
    try:
        items = json.loads(text)
    except ValueError as error:
        raise InputError(f"--{flag.name} is not a valid JSON list: {error}.") from None
    if not all(isinstance(item, str) for item in items):
        raise InputError(f"--{flag.name} must be a JSON list of strings, not {text}.")
    return items
