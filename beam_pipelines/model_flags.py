"""The flags that choose a learner and its settings."""

from dataclasses import fields
from typing import Any

from beam_pipelines.flags import Flag, Flags, Group
from transforms.classification.settings import (
    NAIVE_BAYES_ALGORITHMS,
    PRIORS,
    UNSEEN_WORDS,
    NaiveBayes,
)

_DEFAULTS = NaiveBayes()

LEARNING = Group(
    "Learning (a saved model remembers these)",
    (
        Flag(
            "algorithm",
            "The kind of classifier.",
            default=_DEFAULTS.algorithm,
            choices=NAIVE_BAYES_ALGORITHMS,
        ),
        Flag("alpha", "Naive Bayes: added to every count. Above 0.", float, _DEFAULTS.alpha),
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
    ),
)


def given_settings(flags: Flags, settings_class: type = NaiveBayes) -> dict[str, Any]:
    """The flags that were given and are fields of the dataclass."""
    names = flags.given_among(*(field.name for field in fields(settings_class)))
    return {name: getattr(flags, name) for name in names}
