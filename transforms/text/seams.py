"""What spans the cuts of a long record. Pieces are counted apart; their rims meet in one place."""

from collections.abc import Iterable, Iterator
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")


class Rim(NamedTuple, Generic[T]):
    """The first and the last `reach` tokens of a piece. Both are all of a shorter piece."""

    head: list[T]
    tail: list[T]


def seams(rims: Iterable[Rim[T]], reach: int) -> Iterator[tuple[list[T], list[T]]]:
    """For each piece in order, the `reach` tokens before its start, and its head.

    Anything that spans cuts and at most `reach` + 1 tokens starts in the first list and ends in
    the second of exactly one seam.
    """
    before: list[T] = []
    for head, tail in rims:
        yield before, head
        before = (before + tail)[-reach:] if reach else []


def ngrams_across(rims: Iterable[Rim[str]], longest: int) -> Iterator[str]:
    """The n-grams that no single piece holds."""
    for before, after in seams(rims, longest - 1):
        for first in range(len(before)):
            for taken in range(1, min(len(after), longest - len(before) + first) + 1):
                yield " ".join(before[first:] + after[:taken])
