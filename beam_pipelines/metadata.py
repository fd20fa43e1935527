"""A Flex Template's metadata.json, from the flags that its command declares."""

from typing import Any

from beam_pipelines.command import Command
from beam_pipelines.flags import Flag
from beam_pipelines.usage import describe


def template_metadata(command: Command) -> dict[str, Any]:
    return {
        "name": f"beam-pipelines {command.name}",
        "description": command.purpose,
        "parameters": [_parameter(flag) for group in command.groups for flag in group.flags],
    }


def _parameter(flag: Flag) -> dict[str, Any]:
    # No defaultValue: the launcher would pass it, and a command tells given flags from defaults.
    parameter: dict[str, Any] = {
        "name": flag.name,
        "label": flag.name.replace("_", " ").capitalize(),
        "helpText": describe(flag).replace("May repeat, or be", "May be"),
        # Without an output, a template has no sample to fall back on.
        "isOptional": not flag.required and flag.name != "output",
        "paramType": "TEXT",
    }
    if pattern := _pattern(flag):
        parameter["regexes"] = [f"^({pattern})?$"]
    return parameter


def _pattern(flag: Flag) -> str | None:
    if flag.repeated:
        return None
    if flag.choices:
        return "|".join(flag.choices)
    return {bool: "true|false", int: "-?[0-9]+", float: "[-+.0-9eE]+"}.get(flag.type)
