"""Windows across the cuts of a long record: each piece borrows the tokens just outside it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from apache_beam.pvalue import TaggedOutput

from transforms.blocks.arrays import Bools, Int32s
from transforms.blocks.dictionary import MISSING
from transforms.blocks.documents import Piece
from transforms.blocks.errors import ConservationError
from transforms.blocks.parcels import unpack
from transforms.blocks.strings import Strings
from transforms.cooccurrence.contexts import Contexts
from transforms.cooccurrence.settings import Settings
from transforms.text.seams import Rim, seams

RIMS = "rims"
"""The tag of the side output."""
_PRUNED = ""  # No token is empty.


class Halo(NamedTuple):
    """The tokens before a piece and after it, in the order of the text."""

    before: list[str]
    after: list[str]

    def ids(self, look_up: Any) -> list[Int32s]:
        """As the ids that `look_up(Strings)` gives; MISSING for a pruned token."""
        sides = [Strings.of(side) for side in self]
        return [np.where(s.ends > s.starts, look_up(s), MISSING).astype(np.int32) for s in sides]


def rim_of(block: Contexts, terms: Strings, keep: Bools | None, settings: Settings) -> Any:
    """The side output for a piece, given which of its terms survive pruning."""
    ids = unpack(block.body)[0]
    if keep is not None and settings.pruned_words == "drop":
        ids = ids[keep.take(ids)]

    def tokens(ids: Int32s) -> list[str]:
        names = zip(ids.tolist(), terms.take(ids).to_list(), strict=True)
        return [name if keep is None or keep[id_] else _PRUNED for id_, name in names]

    rim = Rim(tokens(ids[: settings.window]), tokens(ids[-settings.window :]))
    return TaggedOutput(RIMS, (block.piece, rim))


def halos_of(
    blocks: Iterable[Contexts], rims: Iterable[tuple[Piece, Rim[str]]], reach: int
) -> Iterator[Halo | None]:
    """For each block its halo, or None if it is no piece."""
    by_record: dict[Any, list[tuple[int, Rim[str]]]] = defaultdict(list)
    halos: dict[Any, list[Halo]] = {}
    for block in blocks:
        if not block.piece:
            yield None
            continue
        if not by_record:
            for piece, rim in rims:
                by_record[piece.record].append((piece.position, rim))
        record, position = block.piece
        if record not in halos:
            ordered = sorted(by_record[record])
            whole = [number for number, _ in ordered] == list(range(len(ordered)))
            halos[record] = _halos([rim for _, rim in ordered], reach) if whole else []
        if position >= len(halos[record]):
            raise ConservationError("The runner lost or repeated data (a piece of a long record).")
        yield halos[record][position]


def _halos(rims: list[Rim[str]], reach: int) -> list[Halo]:
    backwards = [Rim(tail[::-1], head[::-1]) for head, tail in reversed(rims)]
    afters = [after[::-1] for after, _ in seams(backwards, reach)][::-1]
    return [
        Halo(before, after) for (before, _), after in zip(seams(rims, reach), afters, strict=True)
    ]
