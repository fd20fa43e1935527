"""A model inside a pipeline: PCollections, never a dictionary on the launcher."""

from dataclasses import dataclass
from typing import Protocol

import apache_beam as beam

from transforms.classification.linear import FeatureRule
from transforms.classification.strategy import ModelSize
from transforms.text.tokenizer import Tokenizer


@dataclass(frozen=True, eq=False)
class LinearModel:
    """What the scorer needs of any learner.

    Attributes:
      shards: (partition, packed `Shard`), exactly one for each partition, even an empty one.
      head: One `Head`.
      size: If known before the pipeline runs, it guides the choice of strategy.
      entries: The ledger entries of the steps that made the model.
    """

    shards: beam.PCollection
    head: beam.PCollection
    tokenizer: Tokenizer
    rule: FeatureRule
    partitions: int
    size: ModelSize | None = None
    entries: tuple[beam.PCollection, ...] = ()

    def linear(self, scratch: str | None) -> "LinearModel":
        return self


class Model(Protocol):
    """Anything that `Classify` takes."""

    def linear(self, scratch: str | None) -> LinearModel:
        """Adds the steps, if any, that derive weights from what the model holds."""
