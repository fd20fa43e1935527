"""What a command prints when its job is done."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

# Control characters, those that reverse the direction of text, and lone surrogates.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


@dataclass(frozen=True)
class Summary:
    """A command's own part of the summary.

    Attributes:
      read: What was read, such as "2,000 documents in 3 files".
      lines: The headline result.
    """

    read: str
    lines: Sequence[str] = ()

    def framed(self, folder: str, rejected: int = 0) -> str:
        lines = [f"Read {self.read}."]
        if rejected:
            lines.append(f"Set aside {counted(rejected, 'bad record')} in {folder}/_rejected.")
        lines += [*self.lines, f"Result: {folder}"]
        show = f"python -m beam_pipelines.show {shlex.quote(folder)}"
        return "\n".join(map(printable, [*lines, f"Look at it: {show}"]))


def printable(text: str) -> str:
    """Spells out the characters in users' text that a terminal would act on."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def counted(number: int, noun: str) -> str:
    """1, "file" -> "1 file"; 2000, "file" -> "2,000 files"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def byte_size(size: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if size < 999.5:
            return f"{size:.{0 if unit == 'B' or size >= 99.95 else 1}f} {unit}"
        size /= 1000
    return f"{size:,.1f} TB"
