"""The flags that choose a learner and its settings."""

from collections.abc import Collection
from dataclasses import fields
from typing import Any

from beam_pipelines.flags import Flag, Flags, Group
from transforms.blocks.errors import InputError
from transforms.classification.imported.table import FEATURES
from transforms.classification.settings import (
    NAIVE_BAYES_ALGORITHMS,
    PRIORS,
    UNSEEN_WORDS,
    NaiveBayes,
)
from transforms.classification.sgd.settings import DEFAULT_ROUNDS, SGD_ALGORITHMS

_DEFAULTS = NaiveBayes()

LEARNING = Group(
    "Learning (a saved model remembers these)",
    (
        Flag(
            "algorithm",
            "The kind of classifier.",
            default=_DEFAULTS.algorithm,
            choices=NAIVE_BAYES_ALGORITHMS + SGD_ALGORITHMS,
        ),
        Flag("alpha", "Naive Bayes, nbsvm: added to each count. Above 0.", float, _DEFAULTS.alpha),
        Flag(
            "prior",
            "Naive Bayes: each label's share of the documents, the same with one more document "
            "for each label, or equal shares.",
            default=_DEFAULTS.prior,
            choices=PRIORS,
        ),
        Flag(
            "unseen_words",
            "Multinomial: skip words that training never saw, or score them as a count of 0.",
            default=_DEFAULTS.unseen_words,
            choices=UNSEEN_WORDS,
        ),
        Flag("min_count", "Ignore rarer terms.", int, _DEFAULTS.min_count, minimum=1),
        Flag("rounds", "Logistic, nbsvm: passes over the data.", int, DEFAULT_ROUNDS, minimum=1),
        Flag(
            "shards",
            "Logistic, nbsvm: parts of the data that train side by side; one must fit in a "
            "worker's memory. Chosen from the input's size unless given.",
            int,
            minimum=1,
        ),
        Flag("learning_rate", "Logistic, nbsvm: the size of the steps.", float),
    ),
)


IMPORTED = Group(
    "What --weights multiply (a file from export_weights records these, and its tokens)",
    (
        Flag(
            "features",
            "A term's count in the document, 1, or 1 + ln(count).",
            default=FEATURES[0],
            choices=FEATURES,
        ),
        Flag("idf", "Multiply that by the term's idf, given in a row with an empty label.", bool),
        Flag("unit_length", "Then scale each document's features to Euclidean length 1.", bool),
    ),
)


def refuse_unused(flags: Flags, used: Collection[str], by: str) -> None:
    """A flag that would have no effect is a misunderstanding, so it is not passed over."""
    for name in flags.given_among(*(flag.name for flag in LEARNING.flags + IMPORTED.flags)):
        if name not in used:
            raise InputError(f"--{name} has no meaning for {by}: leave it out.")


def given_settings(flags: Flags, settings_class: type = NaiveBayes) -> dict[str, Any]:
    """The flags that were given and are fields of the dataclass."""
    names = flags.given_among(*(field.name for field in fields(settings_class)))
    return {name: getattr(flags, name) for name in names}
