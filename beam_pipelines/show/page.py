"""What there is to say about a result, apart from how it is displayed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

TELLING_NOTE = "Terms whose weight for the label most exceeds their weight for any other."


@dataclass(frozen=True)
class View:
    """What the user asked to see.

    Attributes:
      rows: How long a list of the best, commonest or strongest may be.
      full: For a report: also what is long, or needs a pass over all of the result.
    """

    rows: int
    term: str | None = None
    explain: str | None = None
    rank_by: str | None = None
    full: bool = False


@dataclass(frozen=True)
class Table:
    """Rows of strings, numbers, lists and None.

    Attributes:
      shares: The columns that hold fractions of 1, shown as percentages.
      bar: A column whose magnitudes are worth comparing by eye.
    """

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    note: str = ""
    shares: tuple[str, ...] = ()
    bar: str | None = None

    def is_numeric(self, column: int) -> bool:
        return any(isinstance(row[column], int | float) for row in self.rows)

    def text(self, column: int, value: Any) -> str:
        if value is not None and self.columns[column] in self.shares:
            return f"{value:.1%}"
        if isinstance(value, float) and column in self._large_columns:
            return f"{value:,.1f}"
        return cell_text(value)

    @cached_property
    def _large_columns(self) -> set[int]:
        cells = (cell for row in self.rows for cell in enumerate(row))
        return {
            column for column, value in cells if isinstance(value, float) and abs(value) >= 1000
        }


@dataclass(frozen=True)
class TermLists:
    """For each label, (term, strength) from the strongest down."""

    title: str
    terms: Mapping[str, Sequence[tuple[str, float]]]
    note: str = ""


@dataclass(frozen=True)
class HeatMap:
    """Counts by (true label, predicted label). Only a report draws it."""

    title: str
    labels: Sequence[str]
    counts: Mapping[tuple[str, str], int]
    note: str = ""


@dataclass(frozen=True)
class Links:
    """(term, term, strength) from the strongest down. Only a report draws them."""

    title: str
    pairs: Sequence[tuple[str, str, float]]
    note: str = ""


Section: TypeAlias = Table | TermLists | HeatMap | Links


@dataclass(frozen=True)
class Page:
    title: str
    facts: Mapping[str, str]
    sections: Sequence[Section] = ()


def cell_text(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, list | tuple):
        return ", ".join(map(cell_text, value))
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:.2e}" if 0 < abs(value) < 0.001 else f"{value:,.4f}"
    return str(value)


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"
