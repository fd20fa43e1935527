"""The failures that this package reports in its own words."""


class InputError(ValueError):
    """A mistake in flags, input or a stored model. The message names the place and the cause."""


class ConservationError(RuntimeError):
    """Data was lost, repeated or damaged between two steps, so the result would be wrong."""
