"""A block of documents: what readers give and tokenizers take."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from transforms.blocks.arrays import Bytes, Int64s
from transforms.blocks.strings import Strings

BlockKey: TypeAlias = tuple[int, ...]
"""Names a block within a job. A reader's keys are the same in every run and sort in input order."""

LABELS_TYPE = pa.list_(pa.string())


class Piece(NamedTuple):
    """Marks a block as one stretch of a record too long for a block, cut at ASCII white space."""

    record: BlockKey
    position: int
    """From 0, in the order of the text. The block at position 0 has the key `record`."""


@dataclass(frozen=True)
class DocumentBlock:
    """Document i is the valid UTF-8 `text[starts[i]:ends[i]]`, so a file's bytes need no copy.

    Attributes:
      fields: One row per document: `labels` (LABELS_TYPE, no nulls) and `id` (string) where the
        job needs them and the input has them, then any kept columns. It may have no columns.
      piece: Set on a block whose single document is part of a record. Every piece repeats the
        record's `fields`.
    """

    key: BlockKey
    text: Bytes
    starts: Int64s
    ends: Int64s
    fields: pa.Table
    piece: Piece | None = None

    def __len__(self) -> int:
        return len(self.starts)

    @classmethod
    def of(
        cls,
        key: BlockKey,
        texts: pa.Array | pa.ChunkedArray,
        fields: pa.Table | None = None,
        piece: Piece | None = None,
    ) -> "DocumentBlock":
        """A block of an Arrow column of strings, in which a null is an empty text."""
        strings = Strings.from_arrow(texts)
        fields = pa.table({}) if fields is None else fields
        return cls(key, strings.data, strings.starts, strings.ends, fields, piece)

    @property
    def records(self) -> int:
        """How many records start in this block."""
        return 0 if self.piece and self.piece.position else len(self)

    @property
    def text_bytes(self) -> int:
        return int(np.sum(self.ends - self.starts))
