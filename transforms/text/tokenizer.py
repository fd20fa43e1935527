"""The settings that turn text into terms."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

from transforms.blocks.errors import InputError

BUILT_IN = ("unicode", "whitespace", "alnum")
MAX_NGRAMS = 8

SplitFunction: TypeAlias = Callable[[str], list[str]]


@dataclass(frozen=True)
class Tokenizer:
    """How text becomes terms.

    Attributes:
      split: "unicode", "whitespace", "alnum", or a function from a text to its tokens.
      pattern: A regular expression whose every match is a token. It replaces `split`.
      lowercase: Whether the text is lower-cased before it is split.
      ngrams: Terms are all runs of 1 to this many tokens, joined by a space.
      stop_words: Tokens to remove, before n-grams are formed.
    """

    split: str | SplitFunction = "unicode"
    pattern: str | None = None
    lowercase: bool = True
    ngrams: int = 1
    stop_words: Iterable[str] = ()

    def __post_init__(self) -> None:
        if not callable(self.split) and self.split not in BUILT_IN:
            raise InputError(f"No tokenizer {self.split!r}: choose from {', '.join(BUILT_IN)}.")
        if not 1 <= self.ngrams <= MAX_NGRAMS:
            raise InputError(f"ngrams must be from 1 to {MAX_NGRAMS}, not {self.ngrams}.")
        if isinstance(self.stop_words, str):
            raise InputError("stop_words takes a collection of words, not one string.")
        if self.pattern is not None:
            if self.split != "unicode":
                raise InputError("Give either a tokenizer or a token pattern, not both.")
            try:
                re.compile(self.pattern)
            except re.error as error:
                raise InputError(f"The token pattern {self.pattern!r}: {error}.") from None
        object.__setattr__(self, "stop_words", tuple(sorted(set(self.stop_words))))

    @classmethod
    def of(cls, tokenizer: "TokenizerLike") -> "Tokenizer":
        return tokenizer if isinstance(tokenizer, Tokenizer) else cls(tokenizer)

    @property
    def stops_at_white_space(self) -> bool:
        """Whether a text may be cut at ASCII white space without changing its tokens."""
        return self.pattern is None and not callable(self.split)

    def to_settings(self) -> dict[str, Any]:
        """As JSON, under the names of the flags. A function is recorded by its name alone."""
        split = self.split
        if callable(split):
            split = f"function {getattr(split, '__qualname__', type(split).__qualname__)}"
        return {
            "tokenizer": split,
            "token_pattern": self.pattern,
            "lowercase": self.lowercase,
            "ngrams": self.ngrams,
            "stop_words": list(self.stop_words),
        }

    @classmethod
    def from_settings(
        cls, settings: dict[str, Any], function: SplitFunction | None = None
    ) -> "Tokenizer":
        """The reverse of `to_settings`, given the function again if there was one."""
        split = settings["tokenizer"]
        if split.startswith("function "):
            if function is None:
                raise InputError(
                    f"The model was made with the Python {split}: pass that to ReadModel."
                )
            split = function
        elif function is not None:
            raise InputError("The model was not made with a Python function: pass no tokenizer.")
        names = ("token_pattern", "lowercase", "ngrams", "stop_words")
        return cls(split, *(settings[name] for name in names))


TokenizerLike: TypeAlias = Tokenizer | str | SplitFunction
