"""The choices of SGD training. Light to import, since the commands' flags are built on it."""

import math
from dataclasses import dataclass
from typing import Any

from transforms.blocks.errors import InputError, require_choice
from transforms.blocks.sizing import MIB

SGD_ALGORITHMS = ("logistic", "nbsvm")
DEFAULT_ROUNDS = 5
# On held-out data, logistic gains a little from being averaged and nbsvm loses a little.
_LEAST_SHARDS = {"logistic": 4, "nbsvm": 2}
_TEXT_PER_SHARD = 128 * MIB


@dataclass(frozen=True)
class Steps:
    """The constants of AdaGrad.

    With one shard, a step is rate * gradient / sqrt(damping + braking * squared gradients).

    Attributes:
      damping: Keeps the steps of rare terms small, which is what regularises the model.
      braking: Keeps those of frequent terms small, which would otherwise leave noise in it.
      bias_feature: The value of the feature that every document has.
      negligible: A label whose probability is off by less than this is not updated.
    """

    rate: float
    damping: float
    braking: float
    bias_feature: float
    negligible: float = 0.002


STEPS = {
    "logistic": Steps(rate=0.8, damping=1.0, braking=64.0, bias_feature=0.05),
    "nbsvm": Steps(rate=0.025, damping=10.0, braking=1.0, bias_feature=1.0),
}


@dataclass(frozen=True)
class Sgd:
    """All that a trained model depends on, besides its documents and their tokenizer.

    Attributes:
      shards: Parts that the documents are dealt into. One must fit in a worker's memory.
      learning_rate: None for the algorithm's own.
      alpha: Smooths the log-count ratios of nbsvm.
      min_count: Terms in fewer documents are left out.
      weights_per_shard: Past this many, terms lose their weights for their rarest labels.
    """

    algorithm: str = "logistic"
    rounds: int = DEFAULT_ROUNDS
    shards: int = 4
    learning_rate: float | None = None
    alpha: float = 1.0
    min_count: int = 1
    weights_per_shard: int = 24_000_000

    def __post_init__(self) -> None:
        require_choice("algorithm", self.algorithm, SGD_ALGORITHMS)
        for name in ("rounds", "shards", "learning_rate", "alpha"):
            value = getattr(self, name)
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"{name} must be above 0, not {value:g}.")

    @property
    def steps(self) -> Steps:
        return STEPS[self.algorithm]

    @property
    def one_against_rest(self) -> bool:
        return self.algorithm == "nbsvm"

    def recorded(self) -> dict[str, Any]:
        """The settings that users choose and this algorithm has, under the names of their flags."""
        names = ["algorithm", "rounds", "shards", "min_count"] + ["alpha"] * self.one_against_rest
        rate = self.learning_rate or self.steps.rate
        return {name: getattr(self, name) for name in names} | {"learning_rate": rate}

    def adagrad(self) -> tuple[float, float]:
        """The (r, d) of a shard's step, r * gradient / sqrt(d + its squared gradients).

        A shard takes its own gradients as a sample of those of all shards, so that the averaged
        change hardly depends on their number.
        """
        rate, steps = self.learning_rate or self.steps.rate, self.steps
        scale = steps.braking * self.shards
        return rate * self.shards / math.sqrt(scale), steps.damping / scale


def shards_for(algorithm: str, text_bytes: int = 0, ngrams: int = 1) -> int:
    """Enough for each to fit in memory. A power of two, so that a rough size is good enough."""
    require_choice("algorithm", algorithm, SGD_ALGORITHMS)
    needed = math.ceil(text_bytes * ngrams**2 / _TEXT_PER_SHARD)
    return max(_LEAST_SHARDS[algorithm], 1 << max(needed - 1, 0).bit_length())
