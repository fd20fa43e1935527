"""The choices of classification. Light to import, since the commands' flags are built on it."""

import math
from dataclasses import dataclass, replace
from typing import Any

from transforms.blocks.errors import InputError, require_choice

NAIVE_BAYES_ALGORITHMS = ("multinomial", "complement", "bernoulli")
PRIORS = ("empirical", "laplace", "uniform")
UNSEEN_WORDS = ("ignore", "smooth")
STRATEGIES = ("auto", "weights", "partial_scores")
MAX_LABELS = 100_000


def check_label_count(count: int) -> None:
    if count > MAX_LABELS:
        raise InputError(
            f"There are more than {MAX_LABELS:,} distinct labels, which is the limit for a model. "
            "Check that the column of labels does not hold ids or text."
        )


@dataclass(frozen=True)
class NaiveBayes:
    """How counts become weights. Only `counts_documents` affects the counts themselves."""

    algorithm: str = "multinomial"
    alpha: float = 1.0
    prior: str = "empirical"
    unseen_words: str = "ignore"
    min_count: int = 1

    def __post_init__(self) -> None:
        require_choice("algorithm", self.algorithm, NAIVE_BAYES_ALGORITHMS)
        require_choice("prior", self.prior, PRIORS)
        require_choice("unseen_words", self.unseen_words, UNSEEN_WORDS)
        if not 0 < self.alpha < math.inf:
            raise InputError(
                f"alpha must be above 0, not {self.alpha:g}: without smoothing, one word that a "
                "label never had would rule that label out."
            )
        if self.unseen_words == "smooth" and self.algorithm != "multinomial":
            raise InputError(f"unseen_words smooth is for multinomial only, not {self.algorithm}.")

    @property
    def counts_documents(self) -> bool:
        """Whether a term counts once for each document that has it, however often it occurs."""
        return self.algorithm == "bernoulli"

    def changed(self, **changes: Any) -> "NaiveBayes":
        """Other settings for counts that were made under these."""
        changed = replace(self, **changes)
        if changed.counts_documents != self.counts_documents:
            raise InputError(
                f"A {self.algorithm} model cannot be used as {changed.algorithm}: bernoulli counts "
                "documents, and the others count tokens. Train it again."
            )
        return changed
