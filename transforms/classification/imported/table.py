"""What a table of weights holds. Light to import, since the commands' flags are built on it.

A row without a term is its label's bias, and a row without a label is its term's idf.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from transforms.blocks.errors import InputError, require_choice
from transforms.text.tokenizer import Tokenizer

COLUMNS = ("term", "label", "weight")
FEATURES = ("count", "binary", "sublinear")
_METADATA_KEY = b"linear_model"
_VERSION = 1


@dataclass(frozen=True)
class Features:
    """How a document becomes the numbers that the weights multiply, under the names of the flags.

    Attributes:
      features: A term's count, 1, or 1 + ln(count).
      idf: Whether that is multiplied by the term's idf.
      unit_length: Whether the features of known terms are then scaled to Euclidean length 1.
    """

    features: str = "count"
    idf: bool = False
    unit_length: bool = False

    def __post_init__(self) -> None:
        require_choice("features", self.features, FEATURES)


def to_metadata(tokenizer: Tokenizer, features: Features) -> dict[bytes, bytes]:
    """For a Parquet file's schema, so that the weights cannot be parted from their meaning."""
    recorded = {
        "version": _VERSION,
        "tokens": tokenizer.to_settings(),
        "features": asdict(features),
    }
    return {_METADATA_KEY: json.dumps(recorded).encode()}


def from_metadata(metadata: Mapping[bytes, bytes], path: str) -> tuple[Tokenizer, Features] | None:
    if _METADATA_KEY not in metadata:
        return None
    try:
        recorded: dict[str, Any] = json.loads(metadata[_METADATA_KEY])
        if recorded["version"] <= _VERSION:
            return Tokenizer.from_settings(recorded["tokens"]), Features(**recorded["features"])
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"The settings recorded in {path} are damaged: {error}") from error
    raise InputError(f"{path} was exported by a later release: upgrade this package.")
