"""Choosing what travels: the weights to the documents, or the documents' counts to the weights."""

from dataclasses import dataclass

from transforms.classification.terms import TermBlock

_BYTES_PER_CELL = 12
_BYTES_PER_SCORE = 8


@dataclass(frozen=True)
class Strategy:
    """`name` is one of STRATEGIES; the rest is what `auto` knows of the model."""

    name: str
    partitions: int
    dense: bool
    label_count: int | None

    def asks_for_scores(self, block: TermBlock) -> bool:
        if self.name != "auto":
            return self.name == "partial_scores"
        if block.fragment:
            return True
        if not (self.dense and self.label_count):
            return False
        weights = len(block.terms) * self.label_count * _BYTES_PER_CELL
        scores = len(block) * self.label_count * self.partitions * _BYTES_PER_SCORE
        return len(block.occurrences.columns) * _BYTES_PER_CELL + scores < weights
