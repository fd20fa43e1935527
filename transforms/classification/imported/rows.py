"""Checking the rows of a table of weights, and making shards of them."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms.blocks.arrays import Bools, Floats, Int32s, offsets_from
from transforms.blocks.dictionary import MISSING, Dictionary, partitions_of
from transforms.blocks.errors import InputError
from transforms.blocks.ragged import group_order
from transforms.blocks.sparse import Sparse
from transforms.blocks.strings import Strings
from transforms.classification.imported.table import Features
from transforms.classification.linear import Head, Shard, Weights
from transforms.classification.settings import check_label_count
from transforms.text.tokenizer import Tokenizer

_BIAS_RULE = "a row with an empty term (its weight may be 0)"


@dataclass(frozen=True, eq=False)
class Rows:
    """Row i gives `terms[term_ids[i]]` the weight `weights[i]` for `labels[label_ids[i]]`."""

    terms: Strings
    labels: Strings
    term_ids: Int32s
    label_ids: Int32s
    weights: Floats

    def __len__(self) -> int:
        return len(self.weights)

    def split(self, partitions: int) -> Iterator[tuple[int, "Rows"]]:
        """The rows of every partition, so that a missing one always means a fault."""
        owners = partitions_of(self.terms, partitions)
        terms, term_offsets = group_order(owners, partitions)
        rows, row_offsets = group_order(owners.take(self.term_ids), partitions)
        new_ids = np.empty(len(terms), np.int32)
        for partition in range(partitions):
            owned = terms[term_offsets[partition] : term_offsets[partition + 1]]
            taken = rows[row_offsets[partition] : row_offsets[partition + 1]]
            new_ids[owned] = np.arange(len(owned))
            cells = new_ids[self.term_ids[taken]], self.label_ids[taken], self.weights[taken]
            yield partition, Rows(self.terms.take(owned), self.labels, *cells)


class Parsed(NamedTuple):
    rows: Rows
    biases: list[tuple[str, float]]


def parse(
    table: pa.Table,
    error: Callable[[int, str], InputError],
    tokenizer: Tokenizer,
    features: Features,
) -> Parsed:
    """`table` has strings, and `error` makes the error for one of its rows."""
    terms = Strings.from_arrow(table["term"])
    labels = Strings.from_arrow(pc.utf8_trim_whitespace(table["label"]))
    weights = _numbers(pc.utf8_trim_whitespace(table["weight"]), error)
    is_bias, is_idf = terms.starts == terms.ends, labels.starts == labels.ends

    def refuse(faulty: Bools, cause: str) -> None:
        if faulty.any():
            raise error(int(faulty.argmax()), cause)

    refuse(is_bias & is_idf, "it has neither a term nor a label")
    if not features.idf:
        refuse(is_idf, "it has no label. If such rows give each term's idf, add --idf")
    biases, others = np.flatnonzero(is_bias), np.flatnonzero(~is_bias)
    term_ids, label_ids = Dictionary(), Dictionary()
    cells = term_ids.add(terms.take(others)), label_ids.add(labels.take(others)), weights[others]
    for unreachable, cause in _unreachable(term_ids.strings.to_arrow(), tokenizer):
        faulty = np.zeros(len(terms), bool)
        faulty[others] = unreachable.to_numpy(zero_copy_only=False).take(cells[0])
        refuse(faulty, cause)
    named = zip(labels.take(biases).to_list(), weights[biases].tolist(), strict=True)
    return Parsed(Rows(term_ids.strings, label_ids.strings, *cells), list(named))


def _numbers(column: pa.ChunkedArray, error: Callable[[int, str], InputError]) -> Floats:
    def converted(rows: pa.ChunkedArray) -> Floats | None:
        try:
            numbers = rows.cast(pa.float64()).fill_null(math.nan).to_numpy()
        except pa.ArrowInvalid:
            return None
        return numbers if np.isfinite(numbers).all() else None

    if (numbers := converted(column)) is not None:
        return numbers
    first, stop = 0, len(column)
    while stop - first > 1:  # Arrow does not say which row it could not convert.
        middle = (first + stop) // 2
        first, stop = (first, middle) if converted(column[first:middle]) is None else (middle, stop)
    raise error(first, f"the weight {column[first].as_py() or ''!r:.40} is not a finite number")


def _unreachable(terms: pa.Array, tokenizer: Tokenizer) -> Iterator[tuple[pa.Array, str]]:
    """Terms that no document could have, and whose weights would be passed over in silence."""
    if tokenizer.lowercase:
        capitals = pc.not_equal(pc.ascii_lower(terms), terms)
        yield capitals, "its term has capitals, but text is lower-cased: add --lowercase=false"
    if tokenizer.stops_at_white_space:
        longer = pc.greater_equal(pc.count_substring(terms, " "), tokenizer.ngrams)
        yield (
            longer,
            "its term has more spaces than any in a document: remove them, or raise --ngrams",
        )


def head_of(biases: Iterable[tuple[str, float]]) -> Head:
    ordered = sorted(biases)
    if not ordered:
        raise InputError(f"The table of weights has no biases: each label needs {_BIAS_RULE}.")
    labels, values = zip(*ordered, strict=True)
    [(label, times)] = Counter(labels).most_common(1)
    if times > 1:
        raise InputError(f"The table of weights gives the bias of {label!r} {times} times.")
    check_label_count(len(labels))
    return Head(labels, np.array(values), np.zeros(len(labels)))


def shard_of(parts: Iterable[Rows], labels: Sequence[str], features: Features) -> Shard:
    # The empty label of an idf comes first in each term's row.
    names, terms = ["", *labels], Dictionary()
    label_ids, places, values = Dictionary.of(Strings.of(names)), [], []
    for part in parts:
        positions = label_ids.find(part.labels)
        if MISSING in positions:
            stray = part.labels.to_list()[positions.argmin()]
            raise InputError(f"The table of weights has no bias for {stray!r}: add {_BIAS_RULE}.")
        rows = terms.add(part.terms).astype(np.int64).take(part.term_ids)
        places.append(rows * len(names) + positions.take(part.label_ids))
        values.append(part.weights)
    cells = np.concatenate(places)
    order = np.argsort(cells, kind="stable")
    rows, columns = np.divmod(cells.take(order), len(names))
    weights, is_idf = np.concatenate(values).take(order), columns == 0

    def term(row: int) -> str:
        return terms.strings.slice(row, row + 1).to_list()[0]

    for twice in np.flatnonzero((np.diff(rows) == 0) & (np.diff(columns) == 0))[:1]:
        what = f"weight for {names[columns[twice]]!r}" if columns[twice] else "idf"
        raise InputError(f"The table of weights gives {term(rows[twice])!r} more than one {what}.")
    if features.idf:
        for row in np.flatnonzero(np.bincount(rows[is_idf], minlength=len(terms)) == 0)[:1]:
            raise InputError(
                f"The table of weights has no idf for {term(row)!r}: add a row with an empty label."
            )
    offsets = offsets_from(np.bincount(rows[~is_idf], minlength=len(terms)))
    matrix = Sparse(offsets, (columns[~is_idf] - 1).astype(np.int32), weights[~is_idf])
    return Shard(terms.strings, Weights(matrix, scale=weights[is_idf]), len(labels))
