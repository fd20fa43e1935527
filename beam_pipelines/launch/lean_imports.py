"""Importing Beam without the libraries that a command will not use, in about half the time.

Beam imports every connector and optional library that is installed. It copes with their absence,
so some are made to look absent; others are imported only if Beam ever calls them.
"""

import importlib
import sys
from types import ModuleType
from typing import Any

# Arrow would import pandas later on, just to ask whether a list is a Series.
_NEVER_USED = ("pandas", "pymongo", "bson")
_CLOUD = (
    "apache_beam.io.aws",
    "apache_beam.io.azure",
    "apache_beam.io.gcp.bigquery",
    "apache_beam.io.gcp.gcsfilesystem",
    "apache_beam.io.hadoopfilesystem",
)
# Modules that Beam insists on, with the functions that it imports from them by name.
_DEFERRED = {
    "apache_beam.internal.http_client": ("get_new_http",),
    "beartype": (),
    "beartype.door": (),
    "beartype.roar": (),
    "fastavro": ("parse_schema", "schemaless_reader", "schemaless_writer"),
    "fastavro.read": ("block_reader",),
    "fastavro.write": ("Writer",),
}


def hide_unused() -> None:
    """For the rest of the process, importing these fails as if they were not installed."""
    sys.meta_path.insert(0, _Hider())


def import_beam_for_local_files() -> None:
    """Beam will then know no file system but the local one."""
    stand_ins: dict[str, Any] = dict.fromkeys(_CLOUD)
    stand_ins |= {name: _Deferred(name, functions) for name, functions in _DEFERRED.items()}
    stand_ins["beartype.door"].is_subhint = _is_subhint
    stand_ins["beartype.roar"].BeartypeDoorException = _UnsupportedHint
    added = stand_ins.keys() - sys.modules.keys()
    sys.modules.update({name: stand_ins[name] for name in added})
    try:
        importlib.import_module("apache_beam")
    finally:
        for name in added:
            if sys.modules.get(name) is stand_ins[name]:
                sys.modules.pop(name, None)


class _Hider:
    def find_spec(self, name: str, path: Any, target: Any = None) -> None:
        if name in _NEVER_USED:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)


class _Deferred(ModuleType):
    """Stands in for a module until something of it is used."""

    def __init__(self, name: str, functions: tuple[str, ...]) -> None:
        super().__init__(name)
        for function in functions:
            setattr(self, function, _deferred_call(name, function))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(_real(self.__name__), name)


def _real(name: str) -> ModuleType:
    for other in _DEFERRED:
        if other.split(".")[0] == name.split(".")[0] and isinstance(
            sys.modules.get(other), _Deferred
        ):
            del sys.modules[other]
    return importlib.import_module(name)


def _deferred_call(module: str, function: str) -> Any:
    return lambda *args, **kwargs: getattr(_real(module), function)(*args, **kwargs)


class _UnsupportedHint(Exception):
    """What Beam catches in place of beartype's own error."""


def _is_subhint(hint: Any, other: Any) -> bool:
    try:
        return _real("beartype.door").is_subhint(hint, other)
    except _real("beartype.roar").BeartypeDoorException as error:
        raise _UnsupportedHint from error
