"""Choosing what travels: the weights to the documents, or the documents' counts to the weights."""

from dataclasses import dataclass
from typing import NamedTuple

from transforms.classification.scoring import SUMS
from transforms.classification.terms import TermBlock

_BYTES_PER_COUNT = 12
_BYTES_PER_SCORE = 8


class ModelSize(NamedTuple):
    """What is known of a saved model before the pipeline runs."""

    labels: int
    bytes_per_term: float


@dataclass(frozen=True)
class Strategy:
    """`name` is one of STRATEGIES; the rest is what `auto` knows of the model."""

    name: str
    partitions: int
    model: ModelSize | None

    def asks_for_scores(self, block: TermBlock) -> bool:
        if self.name != "auto":
            return self.name == "partial_scores"
        if block.fragment:
            return True
        if not self.model:
            return False
        # Too low if anything: the terms of a block are commoner than most, with more weights.
        weights = len(block.terms) * self.model.bytes_per_term
        scores = len(block) * (self.model.labels + SUMS) * self.partitions
        counts = len(block.occurrences.columns)
        return counts * _BYTES_PER_COUNT + scores * _BYTES_PER_SCORE < weights
