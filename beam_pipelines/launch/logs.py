"""Who may write to stderr: this package always, Beam and its libraries only with --verbose."""

import contextlib
import logging
import sys
from collections.abc import Iterator

_OUR_LOGGERS = ("beam_pipelines", "transforms")


class _Printer(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, because the progress display stands in for stderr while it is shown.
        print(self.format(record), file=sys.stderr, flush=True)


@contextlib.contextmanager
def capturing(verbose: bool) -> Iterator[None]:
    printer, root = _Printer(), logging.getLogger()
    if verbose:
        printer.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    else:
        printer.addFilter(lambda record: record.name.startswith(_OUR_LOGGERS))
    level = root.level
    root.addHandler(printer)
    root.setLevel(logging.INFO if verbose else logging.WARNING)
    logging.getLogger("beam_pipelines").setLevel(logging.DEBUG if verbose else logging.INFO)
    logging.captureWarnings(True)
    try:
        yield
    finally:
        logging.captureWarnings(False)
        root.setLevel(level)
        root.removeHandler(printer)
