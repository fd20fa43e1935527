"""Finds this package's own errors in an engine's account of a failed job."""

import re

from transforms.blocks.errors import ConservationError, InputError

_KINDS = {kind.__name__: kind for kind in (InputError, ConservationError)}
_RAISED = re.compile(
    rf"{re.escape(InputError.__module__)}\.({'|'.join(_KINDS)}): "
    r"((?:(?!\nTraceback ).)*?) \[while running '",
    re.DOTALL,
)
_NO_PROGRAM = re.compile(r'Cannot run program "([^"]+)"')


def worker_error(error: Exception) -> Exception:
    """The error that a worker raised, if it was one of ours; otherwise `error` itself."""
    report = str(error)
    if raised := _RAISED.search(report):
        return _KINDS[raised[1]](raised[2])
    if missing := _NO_PROGRAM.search(report):
        return InputError(
            f"A worker cannot run {missing[1]}. Install this package at the same path on every "
            "machine, or give --environment_options=process_command=PATH/beam-pipelines-worker."
        )
    return error
