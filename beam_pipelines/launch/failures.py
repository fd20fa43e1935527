"""From whatever a job raised, on whichever worker, to a message and an exit status."""

import re
import sys
import traceback

from beam_pipelines.engines.failures import worker_error
from transforms.blocks.errors import ConservationError, InputError

USAGE_STATUS = 2
FAILURE_STATUS = 1

_STEP_NOTE = re.compile(r" \[while running '.*", re.DOTALL)


def report(error: BaseException) -> int:
    """Prints what went wrong, and returns the exit status."""
    status, message = explain(error)
    print(message, file=sys.stderr)
    return status


def explain(error: BaseException) -> tuple[int, str]:
    """The exit status, and the text for stderr: a traceback only for what nobody foresaw."""
    if not isinstance(error, Exception):
        return FAILURE_STATUS, "Interrupted."
    for cause in (_original(error), worker_error(error)):
        message = f"Error: {_STEP_NOTE.sub('', str(cause))}"
        if isinstance(cause, InputError):
            return USAGE_STATUS, message
        if isinstance(cause, ConservationError | OSError):
            return FAILURE_STATUS, message
        if isinstance(cause, MemoryError):
            advice = "Try a smaller --block_bytes or more --partitions."
            return FAILURE_STATUS, f"Error: Out of memory. {advice}"
    return FAILURE_STATUS, "".join(traceback.format_exception(error)).rstrip()


def _original(error: BaseException) -> BaseException:
    """Beam raises a copy of a worker's error, as a RuntimeError if it cannot rebuild the type."""
    while getattr(error, "_tagged_with_step", False) and error.__context__:
        error = error.__context__
    return error
