"""A model's most telling terms, for the manifest of a result that does not store the model."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import apache_beam as beam

from transforms.blocks.parcels import Packed, unpack
from transforms.blocks.steps import Composite, Gather, flat_map
from transforms.classification.linear import Head, Shard
from transforms.classification.model import LinearModel
from transforms.classification.telling_terms import (
    TellingTerms,
    merge_telling_terms,
    telling_terms,
)

_TERMS_PER_LABEL = 15


class TopTerms(Composite):
    """Pipeline -> one dict, with the model's `top_terms`."""

    def __init__(self, model: LinearModel) -> None:
        self._model = model

    def expand(self, _: Any) -> beam.PCollection:
        head = beam.pvalue.AsSingleton(self._model.head)
        found = self._model.shards | "In each shard" >> flat_map(_in_shard, head)
        return (found,) | "Merge" >> Gather(_merge)


def _in_shard(shard: tuple[int, Packed[Shard]], head: Head) -> Iterator[str]:
    # As one string, since Beam may walk every object of a side input to learn its size.
    yield json.dumps(telling_terms(unpack(shard[1]), head, _TERMS_PER_LABEL))


def _merge(parts: Iterable[str]) -> dict[str, TellingTerms]:
    return {"top_terms": merge_telling_terms(map(json.loads, parts), _TERMS_PER_LABEL)}
