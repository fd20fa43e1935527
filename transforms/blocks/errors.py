"""The failures that this package reports in its own words."""


class InputError(ValueError):
    """A mistake in flags, input or a stored model. The message names the place and the cause."""


class ConservationError(RuntimeError):
    """Data was lost, repeated or damaged between two steps, so the result would be wrong."""


def require_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")


def name_file(error: BaseException | None, path: str | None) -> None:
    """A failed write does not say which file it was for, and so not which disk is full."""
    if isinstance(error, OSError) and error.errno and not error.filename:
        error.filename = path
