"""Documents as bags of terms: what every learner and the scorer work on."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from transforms.blocks.arrays import offsets_from
from transforms.blocks.dictionary import Dictionary
from transforms.blocks.documents import BlockKey, Piece
from transforms.blocks.sparse import ONES, Sparse, bags
from transforms.blocks.strings import Strings
from transforms.text.tokens import TokenBlock


@dataclass(frozen=True, eq=False)
class TermBlock:
    """Row i of `occurrences` holds document i's terms, as indices into `terms`, with repeats.

    A block with a `fragment` holds one document: a long record's counts of some of its terms.
    The fragments of a record have no term in common, and one of them is at position 0.
    """

    key: BlockKey
    terms: Strings
    occurrences: Sparse
    fields: pa.Table
    fragment: Piece | None = None

    def __len__(self) -> int:
        return len(self.occurrences)

    @classmethod
    def of(cls, block: TokenBlock) -> "TermBlock":
        return cls(block.key, block.terms, Sparse(block.offsets, block.ids, ONES), block.fields)

    @property
    def starts_records(self) -> bool:
        """False for all fragments of a record but one, so that each record is counted once."""
        return not (self.fragment and self.fragment.position)

    def labels(self) -> tuple[Strings, Sparse]:
        """The block's distinct labels, and a row for each document with its distinct ones."""
        if "labels" not in self.fields.column_names:
            none = Sparse(np.zeros(len(self) + 1, np.int64), np.zeros(0, np.int32), ONES)
            return Strings.of([]), none
        column = self.fields["labels"].combine_chunks()
        names = Dictionary()
        ids = names.add(Strings.from_arrow(column.flatten()))
        given = Sparse(offsets_from(np.diff(column.offsets.to_numpy())), ids, ONES)
        return names.strings, bags(given, len(names))
