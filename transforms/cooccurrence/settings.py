"""What is counted, and what is written. The fields are named as the command's flags are."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

from transforms.blocks.errors import InputError, require_choice

CONTEXTS = ("window", "sentence", "document", "basket")
DIRECTIONS = ("both", "right", "left")
WEIGHTINGS = ("none", "harmonic")
PRUNED_WORDS = ("keep", "drop")
METHODS = ("stripes", "pairs")
MEASURES = (
    "relative_frequency",
    "support",
    "confidence",
    "lift",
    "pmi",
    "npmi",
    "ppmi",
    "jaccard",
    "llr",
)
RANKINGS = ("count", *MEASURES)

_CHOICES = {
    "context": CONTEXTS,
    "direction": DIRECTIONS,
    "weighting": WEIGHTINGS,
    "pruned_words": PRUNED_WORDS,
    "method": METHODS,
    "rank_by": RANKINGS,
}
_COUNTS = ("window", "max_context_size", "min_count", "max_vocabulary", "top_k", "sub_stripes")
WINDOW_ONLY = ("window", "direction", "weighting", "context_smoothing")
# Harmonic weights up to this distance are exact; see `Settings.unit`.
_EXACT_DISTANCE = 22


@dataclass(frozen=True)
class Settings:
    """See docs/cooccurrence.md. `measures` and `rank_by` default to what suits the rest."""

    context: str = "window"
    window: int = 5
    direction: str = "both"
    weighting: str = "none"
    max_context_size: int = 10_000
    min_count: int = 1
    max_vocabulary: int | None = None
    pruned_words: str = "keep"
    min_pair_count: float = 0
    top_k: int | None = None
    rank_by: str | None = None
    measures: str | Sequence[str] | None = None
    shift: float = 1
    context_smoothing: float = 1
    method: str = "stripes"
    sub_stripes: int = 1

    def __post_init__(self) -> None:
        object.__setattr__(self, "measures", self._named_measures())
        if self.rank_by is None:
            object.__setattr__(self, "rank_by", "count" if self.weighted else "llr")
        self._check_each()
        self._check_together()

    @property
    def in_windows(self) -> bool:
        return self.context == "window"

    @property
    def weighted(self) -> bool:
        return self.weighting == "harmonic"

    @property
    def unit(self) -> int:
        """What a count of 1 is held as, until it is written.

        Every distance divides it, so harmonic weights are whole numbers, and their sums (and the
        ties among them) do not depend on the order in which they are added.
        """
        return math.lcm(*range(1, min(self.window, _EXACT_DISTANCE) + 1)) if self.weighted else 1

    @property
    def prunes(self) -> bool:
        return self.min_count > 1 or self.max_vocabulary is not None

    @property
    def measure_columns(self) -> tuple[str, ...]:
        return tuple(self.measures or ())

    @property
    def columns(self) -> tuple[str, ...]:
        return ("term", "neighbor", "count", *self.measure_columns)

    @property
    def computed(self) -> frozenset[str]:
        """The measures that are written or ranked by."""
        ranked = [str(self.rank_by)] if self.top_k else []
        return frozenset([*self.measure_columns, *ranked]) - {"count"}

    @property
    def needs_totals(self) -> bool:
        """Whether any measure looks beyond a term's own row."""
        return bool(self.computed - {"relative_frequency"})

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"measures": list(self.measure_columns)}

    def _named_measures(self) -> tuple[str, ...]:
        names = self.measures
        if names is None:
            return ("confidence", "lift") if self.context == "basket" else MEASURES[:1]
        names = [name.strip() for name in (names.split(",") if isinstance(names, str) else names)]
        names = [] if names == ["none"] else [name for name in names if name]
        if unknown := [name for name in names if name not in MEASURES]:
            raise InputError(
                f"No measure {unknown[0]!r}: choose from {', '.join(MEASURES)}, or give none alone."
            )
        return tuple(dict.fromkeys(names))

    def _check_each(self) -> None:
        for name, choices in _CHOICES.items():
            require_choice(name, getattr(self, name), choices)
        for name in _COUNTS:
            value = getattr(self, name)
            if value is not None and not (hasattr(value, "__index__") and 1 <= value < 2**63):
                raise InputError(f"{name} must be a whole number from 1 up, not {value!r}.")
        if not 0 <= self.min_pair_count < math.inf:
            raise InputError(f"min_pair_count must be 0 or more, not {self.min_pair_count}.")
        if not 0 < self.shift < math.inf:
            raise InputError(f"shift must be above 0, not {self.shift}.")
        if not 0 < self.context_smoothing <= 1:
            raise InputError(
                f"context_smoothing must be above 0 and at most 1, not {self.context_smoothing}."
            )

    def _check_together(self) -> None:
        changed = [f.name for f in fields(self) if getattr(self, f.name) != f.default]
        if not self.in_windows and (misplaced := [n for n in changed if n in WINDOW_ONLY]):
            raise InputError(f"{misplaced[0]} is for the window context, not {self.context}.")
        if self.weighted and "llr" in self.computed:
            raise InputError("llr tests whole counts, so it does not go with harmonic weighting.")
        if self.method == "pairs" and self.sub_stripes > 1:
            raise InputError("sub_stripes is for the stripes method; pairs cuts every row anyway.")
        for name in ("shift", "context_smoothing"):
            if name in changed and "ppmi" not in self.computed:
                raise InputError(f"{name} changes only ppmi, which is not among the measures.")
