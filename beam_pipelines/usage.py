"""The text of --help."""

import shutil
import textwrap
from collections.abc import Iterable, Sequence

from beam_pipelines.flags import Flag, Group

_INDENT = 28
_METAVARS = {int: "N", float: "X", str: "TEXT", bool: ""}


def wants_help(arguments: Sequence[str]) -> bool:
    return "--help" in arguments or list(arguments[:1]) == ["-h"]


def help_text(name: str, purpose: str, examples: Sequence[str], groups: Iterable[Group]) -> str:
    width = max(60, min(100, shutil.get_terminal_size().columns))
    lines = ["Example:" if len(examples) == 1 else "Examples:"]
    lines += [f"  python -m beam_pipelines.{name} {example}".rstrip() for example in examples]
    lines += ["", textwrap.fill(purpose, width)]
    for group in groups:
        lines += ["", f"{group.title}:"]
        for flag in group.flags:
            lines += _flag_lines(flag, width)
    return "\n".join(lines)


def describe(flag: Flag) -> str:
    """A flag's help, followed by what its declaration says."""
    notes = [flag.help]
    if flag.choices:
        notes.append(f"One of: {', '.join(flag.choices)}.")
    if flag.repeated:
        notes.append("May repeat, or be a JSON list.")
    if flag.required:
        notes.append("Required.")
    elif default := default_text(flag):
        notes.append(f"Default: {default}.")
    return " ".join(notes)


def default_text(flag: Flag) -> str:
    if flag.default is None or flag.default is False:
        return ""
    if flag.repeated:
        return ", ".join(flag.default)
    text = "true" if flag.default is True else str(flag.default)
    return text if not text or any(map(str.isalnum, text)) else repr(text)


def _flag_lines(flag: Flag, width: int) -> list[str]:
    metavar = flag.metavar or ("NAME" if flag.choices else _METAVARS[flag.type])
    head = f"  --{flag.name} {metavar}".rstrip()
    if flag.default is True:
        head += "[=false]"
    body = textwrap.wrap(describe(flag), width - _INDENT, break_on_hyphens=False)
    if len(head) > _INDENT - 2:
        return [head, *(" " * _INDENT + line for line in body)]
    return [head.ljust(_INDENT) + body[0], *(" " * _INDENT + line for line in body[1:])]
