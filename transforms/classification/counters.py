"""Reading event counters and word statistics as counts for a Naive Bayes model."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import apache_beam as beam

from transforms.blocks.errors import InputError
from transforms.blocks.ledger import LEDGER, received, sent, tally
from transforms.blocks.sizing import MIB, Sizing
from transforms.blocks.steps import Composite, flat_map
from transforms.classification.counters_parsing import parse_counters
from transforms.classification.naive_bayes import LabelTotals
from transforms.classification.settings import NaiveBayes
from transforms.classification.training import Counts
from transforms.io.reading import InputFile, LineBlock, ReadLines

_GLOBALS = "globals"
_ACCOUNT = "blocks of counters"
_LARGEST_TOTAL = 2**62
# Nearly every line brings a new term, so a block takes more memory than one of text.
_LARGEST_BLOCK = 8 * MIB


class _Globals(NamedTuple):
    """One block's sums by label: of `Y=` lines, of `W=*` lines, and of the terms' own lines."""

    documents: dict[str, int]
    stated: dict[str, int]
    listed: dict[str, int]
    all_documents: int


@dataclass(eq=False)
class ReadCounters(Composite):
    """The start of a pipeline -> `Counts`, for a model with the given settings."""

    files: Sequence[InputFile]
    settings: NaiveBayes
    sizing: Sizing
    encoding: str = "utf-8"

    def expand(self, begin: Any) -> Counts:
        if self.settings.counts_documents:
            raise InputError(
                "--counts cannot make a bernoulli model: that needs the number of documents with "
                "each term, and counters hold numbers of tokens."
            )
        sizing = replace(self.sizing, block_bytes=min(self.sizing.block_bytes, _LARGEST_BLOCK))
        lines = begin | "Lines" >> ReadLines(self.files, sizing, "counter", self.encoding)
        parse = flat_map(_parse).with_outputs(_GLOBALS, LEDGER, main="tables")
        tables, sums, parsed = lines.output | "Parse" >> parse
        add_up = flat_map(_totals, beam.pvalue.AsIter(sums), self.settings)
        totals, added = (
            begin
            | "Once" >> beam.Impulse()
            | "Add up labels" >> add_up.with_outputs(LEDGER, main="totals")
        )
        return Counts((tables,), (totals,), (*lines.entries, parsed, added))


def _parse(lines: LineBlock) -> Iterator[Any]:
    counters = parse_counters(lines.text, lines.starts, lines.ends, lines.error)
    table = counters.table
    by_label = table.cells.column_sums(len(table.columns)).tolist()
    listed = dict(zip(table.columns.to_list(), by_label, strict=True))
    yield table
    sums = _Globals(counters.documents, counters.tokens, listed, counters.all_documents)
    yield beam.pvalue.TaggedOutput(_GLOBALS, sums)
    yield sent(_ACCOUNT, 1)
    yield tally("counter lines", len(lines))


def _totals(_: bytes, blocks: Iterable[_Globals], settings: NaiveBayes) -> Iterator[Any]:
    documents, stated, listed = Counter[str](), Counter[str](), Counter[str]()
    all_documents = count = 0
    for block in blocks:
        documents.update(block.documents)
        stated.update(block.stated)
        listed.update(block.listed)
        all_documents, count = all_documents + block.all_documents, count + 1
    if not any(listed.values()):
        raise InputError("The --counts files hold no count of any term.")
    if max(sums.total() for sums in (documents, stated, listed)) > _LARGEST_TOTAL:
        raise InputError(f"The --counts add up to more than {_LARGEST_TOTAL:,}.")
    if not documents.total() and settings.prior != "uniform" and settings.algorithm != "complement":
        raise InputError("The --counts have no Y=label lines to give a prior: use --prior uniform.")
    if 0 < documents.total() < all_documents:
        raise InputError(
            f"The --counts are incomplete: Y=* is {all_documents:,}, but the Y=label lines add up "
            f"to {documents.total():,}."
        )
    for label in sorted(stated):
        if stated[label] < listed[label]:
            raise InputError(
                f"The --counts contradict each other: W=*,Y={label} is {stated[label]:,}, but that "
                f"label's terms add up to {listed[label]:,}."
            )
    unlisted = {label: stated[label] - listed[label] for label in stated}
    yield LabelTotals({label: documents[label] for label in listed}, dict(+Counter(unlisted)))
    yield received(_ACCOUNT, count)
