"""Conservation checks: what one step sent must be what a later step received.

Steps report `Entry`s on a side output. Whatever publishes a result first adds up the entries and
calls `Ledger.check`, so a runner that drops or repeats an element fails the job.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import apache_beam as beam

from transforms.blocks.errors import ConservationError
from transforms.blocks.progress import this_worker

LEDGER = "ledger"
"""The tag of the side output: `flat_map(...).with_outputs(LEDGER, main=...)`."""


class Entry(NamedTuple):
    side: str
    account: str
    amount: int


def sent(account: str, amount: int) -> Any:
    return beam.pvalue.TaggedOutput(LEDGER, Entry("sent", account, int(amount)))


def received(account: str, amount: int) -> Any:
    return beam.pvalue.TaggedOutput(LEDGER, Entry("received", account, int(amount)))


def tally(account: str, amount: int) -> Any:
    """A total for the manifest that nothing has to balance, such as skipped records."""
    return beam.pvalue.TaggedOutput(LEDGER, Entry("tally", account, int(amount)))


def shuffled(name: str, records: int, size: int) -> list[Any]:
    """Statistics for the manifest: the elements and payload bytes that entered a shuffle."""
    entries = Entry("shuffle_records", name, records), Entry("shuffle_bytes", name, size)
    return [beam.pvalue.TaggedOutput(LEDGER, entry) for entry in entries]


def worked() -> Any:
    """For the manifest: this process has read one more block."""
    return beam.pvalue.TaggedOutput(LEDGER, Entry("worked", this_worker(), 1))


class Audited(NamedTuple):
    """What an inner transform returns: its output, and its (and its inputs') ledger entries."""

    output: Any
    entries: tuple[beam.PCollection, ...] = ()


@dataclass
class Ledger:
    """Entries added up."""

    amounts: Counter[tuple[str, str]] = field(default_factory=Counter)

    @classmethod
    def of(cls, entries: Iterable[Entry]) -> "Ledger":
        ledger = cls()
        for side, account, amount in entries:
            ledger.amounts[side, account] += amount
        return ledger

    def side(self, side: str) -> dict[str, int]:
        return {account: n for (s, account), n in sorted(self.amounts.items()) if s == side}

    def check(self) -> None:
        sent, received = self.side("sent"), self.side("received")
        faults = [
            f"{account}: {sent.get(account, 0):,} sent, {received.get(account, 0):,} received"
            for account in sorted(sent.keys() | received.keys())
            if sent.get(account, 0) != received.get(account, 0)
        ]
        if faults:
            raise ConservationError(f"The runner lost or repeated data ({'; '.join(faults)}).")

    @property
    def totals(self) -> dict[str, int]:
        return self.side("received") | self.side("tally")

    @property
    def shuffles(self) -> dict[str, dict[str, int]]:
        sizes = self.side("shuffle_bytes")
        return {
            name: {"records": records, "bytes": sizes[name]}
            for name, records in self.side("shuffle_records").items()
        }


class _AddEntries(beam.CombineFn):
    def create_accumulator(self) -> Ledger:
        return Ledger()

    def add_input(self, ledger: Ledger, entry: Entry) -> Ledger:
        ledger.amounts[entry.side, entry.account] += entry.amount
        return ledger

    def merge_accumulators(self, ledgers: Iterable[Ledger]) -> Ledger:
        merged = Ledger()
        for ledger in ledgers:
            merged.amounts.update(ledger.amounts)
        return merged

    def extract_output(self, ledger: Ledger) -> Ledger:
        return ledger


class Balance(beam.PTransform):
    """A tuple of PCollections of entries -> one `Ledger` (none of none), or a ConservationError."""

    def expand(self, entries: Any) -> beam.PCollection:
        return (
            # Two inputs of one step may share an ancestor, whose entries count once.
            tuple(dict.fromkeys(entries))
            | "Collect" >> beam.Flatten()
            | "Add up" >> beam.CombineGlobally(_AddEntries()).without_defaults()
            | "Check" >> beam.Map(_checked)
        )


def _checked(ledger: Ledger) -> Ledger:
    ledger.check()
    return ledger
