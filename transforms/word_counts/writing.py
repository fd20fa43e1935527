"""Writing the counts of terms."""

from dataclasses import dataclass
from typing import Any

import apache_beam as beam

from transforms.blocks.ledger import LEDGER, Audited, tally
from transforms.blocks.steps import Composite, flat_map
from transforms.io.writing import Destination, announce, write_part
from transforms.text.vocabulary import TermCounts
from transforms.word_counts.counting import SCHEMA, table_of


@dataclass(eq=False)
class WriteWordCounts(Composite):
    """(partition, TermCounts) -> Audited `Part`s, each with its commonest terms first."""

    destination: Destination
    format: str
    min_count: int = 1

    def expand(self, counts: beam.PCollection) -> Audited:
        write = flat_map(_write, self.destination, self.format, self.min_count)
        written = counts | "Write" >> write.with_outputs(LEDGER, main="parts")
        return Audited(written.parts, (written[LEDGER],))


def _write(keyed: tuple[int, TermCounts], to: Destination, format: str, min_count: int) -> Any:
    partition, counts = keyed
    table = table_of(counts.at_least(min_count).ranked())
    yield from announce(write_part(to, partition, [table], SCHEMA, format))
    yield tally("terms", len(counts))
