"""The ordinary elements that the classification transforms take and give."""

from collections.abc import Sequence
from typing import NamedTuple


class Document(NamedTuple):
    """A text with its true labels, if any. A string given as `labels` is one label."""

    id: str
    labels: Sequence[str] | str
    text: str


class Candidate(NamedTuple):
    label: str
    probability: float


class Prediction(NamedTuple):
    """One document's result. `margin` is None if the model has one label; `top` needs `top_k`."""

    id: str | None
    labels: list[str]
    predicted: str
    score: float
    probability: float
    margin: float | None
    known_terms: int
    top: list[Candidate] | None = None


class Metrics(NamedTuple):
    """How predictions compare with the true labels. Rates are None without labelled documents.

    `per_label` maps a label to its precision, recall, f1 and support, and `confusion` maps a true
    label to the number of times that each label was predicted for it.
    """

    documents: int
    labelled: int
    correct: int
    accuracy: float | None
    macro_f1: float | None
    per_label: dict[str, dict[str, float]]
    confusion: dict[str, dict[str, int]]
