"""The last step of every job: check the ledger, publish the parts, write the manifest."""

import dataclasses
import datetime
import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import apache_beam as beam
import pyarrow as pa

from transforms.blocks.errors import ConservationError
from transforms.blocks.ledger import Entry, Ledger, sent
from transforms.blocks.steps import Composite, flat_map
from transforms.io.manifest import FORMAT, FORMAT_VERSION, REJECTED, TABLE_FORMATS, Manifest, plain
from transforms.io.writing.destination import Destination
from transforms.io.writing.parts import Part, write_bytes, write_part
from transforms.io.writing.publishing import publish

_FILES = "output files"
_SUFFIXES = {"glove": ".bin"}


def announce(part: Part) -> list[Any]:
    """What a step yields for each part that it wrote: the part, and its ledger entry."""
    return [part, sent(_FILES, 1)]


@dataclass
class Gathered:
    """All that reaches the commit."""

    parts: list[Part] = field(default_factory=list)
    ledger: Ledger = field(default_factory=Ledger)
    extras: list[dict[str, Any]] = field(default_factory=list)
    rejected: list[Any] = field(default_factory=list)


@dataclass(frozen=True)
class Description:
    """What the launcher knows of a result."""

    kind: str
    settings: Mapping[str, Any]
    schema: pa.Schema | None = None
    format: str = "parquet"
    extras: int = 0


class Commit(Composite):
    """`Part`s -> the manifest, once the result is published. Safe to replay.

    Args:
      kind: What the result is, such as `predictions`.
      settings: JSON values, for the manifest.
      schema: The columns, which a result with no rows has too.
      entries: The job's ledger entries, with those that `announce` gave.
      rejected: Bad records, as NamedTuples or dataclasses of JSON values.
      extras: PCollections of one dict each, whose items join the manifest.
    """

    def __init__(
        self,
        destination: Destination,
        kind: str,
        settings: Mapping[str, Any],
        schema: pa.Schema | None = None,
        format: str = "parquet",
        entries: Sequence[beam.PCollection] = (),
        rejected: Sequence[beam.PCollection] = (),
        extras: Sequence[beam.PCollection] = (),
    ) -> None:
        super().__init__()
        self._destination = destination
        self._description = Description(kind, plain(dict(settings)), schema, format, len(extras))
        self._others = (*entries, *rejected, *extras)

    def expand(self, parts: beam.PCollection) -> beam.PCollection:
        # Two steps may share an ancestor, whose entries count once.
        inputs = tuple(dict.fromkeys((parts, *self._others)))
        return inputs | "Publish" >> _Publish(self._destination, self._description)


class _Publish(Composite):
    def __init__(self, destination: Destination, description: Description) -> None:
        super().__init__()
        self._arguments = destination, description

    def expand(self, inputs: tuple[beam.PCollection, ...]) -> beam.PCollection:
        # One shuffle for everything: each further stage would add to every job's start-up time.
        return (
            inputs
            | "Collect" >> beam.Flatten().with_output_types(Any)
            | "Gather" >> beam.CombineGlobally(_Gather())
            | "Check and publish" >> flat_map(_commit_step, *self._arguments)
        )


class _Gather(beam.CombineFn):
    def create_accumulator(self) -> Gathered:
        return Gathered()

    def add_input(self, gathered: Gathered, item: Any) -> Gathered:
        if isinstance(item, Entry):
            gathered.ledger.amounts[item.side, item.account] += item.amount
        elif isinstance(item, Part):
            gathered.parts.append(item)
        elif isinstance(item, dict):
            gathered.extras.append(item)
        else:
            gathered.rejected.append(item)
        return gathered

    def merge_accumulators(self, accumulators: Iterable[Gathered]) -> Gathered:
        merged = Gathered()
        for gathered in accumulators:
            merged.parts += gathered.parts
            merged.ledger.amounts.update(gathered.ledger.amounts)
            merged.extras += gathered.extras
            merged.rejected += gathered.rejected
        return merged

    def extract_output(self, gathered: Gathered) -> Gathered:
        return gathered


def _commit_step(
    gathered: Gathered, destination: Destination, description: Description
) -> list[Manifest]:
    return [commit(gathered, destination, description)]


def commit(gathered: Gathered, destination: Destination, description: Description) -> Manifest:
    _check(gathered, description)
    files = _name_parts(gathered.parts, destination, description)
    rejected = _write_rejected(gathered.rejected, destination)
    blocks = gathered.ledger.side("worked")
    parts = Counter(part.worker for part in gathered.parts)
    rows = sum(part.rows for part in files.values() if not part.name)
    manifest = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "kind": description.kind,
        "run_id": destination.run_id,
        "created": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        "fingerprint": destination.fingerprint,
        "settings": description.settings,
        "output_format": description.format,
        "columns": {column.name: str(column.type) for column in description.schema or ()},
        "rows": rows,
        "totals": gathered.ledger.totals,
        "shuffles": gathered.ledger.shuffles,
        "workers": {
            worker: {"blocks": blocks.get(worker, 0), "parts": parts[worker]}
            for worker in sorted(blocks.keys() | parts.keys())
        },
        "files": _entries(files),
        "rejected_files": _entries(rejected),
    }
    for extra in sorted(gathered.extras, key=sorted):
        if clash := manifest.keys() & extra.keys():
            raise ValueError(f"The manifest already has {sorted(clash)}.")
        manifest |= plain(extra)
    sources = {name: part.staged for name, part in (files | rejected).items()}
    return publish(destination, manifest, sources)


def _check(gathered: Gathered, description: Description) -> None:
    arrived = [
        Entry("received", _FILES, len(gathered.parts)),
        Entry("sent", "summaries", description.extras),
        Entry("received", "summaries", len(gathered.extras)),
    ]
    ledger = Ledger.of(arrived)
    ledger.amounts.update(gathered.ledger.amounts)
    ledger.check()
    keys = Counter(part.name or part.key for part in gathered.parts)
    if repeated := [key for key, count in keys.items() if count > 1]:
        raise ConservationError(f"The runner repeated data (output file {repeated[0]}).")


def _name_parts(
    parts: list[Part], destination: Destination, description: Description
) -> dict[str, Part]:
    numbered = sorted((p for p in parts if p.rows and not p.name), key=lambda part: part.key)
    numbered = numbered or [_empty_part(destination, description)]
    digits = max(5, len(str(len(numbered) - 1)))
    # With the run in its name, a part can never be taken for, or written over by, another run's.
    files = {
        f"part-{number:0{digits}}-{destination.run_id[:8]}{part.suffix}": part
        for number, part in enumerate(numbered)
    }
    return files | dict(sorted((part.name, part) for part in parts if part.name))


def _empty_part(destination: Destination, description: Description) -> Part:
    if description.schema is not None and description.format in TABLE_FORMATS:
        return write_part(destination, (), [], description.schema, description.format)
    return write_bytes(destination, (), [], _SUFFIXES.get(description.format, ".txt"))


def _write_rejected(records: list[Any], destination: Destination) -> dict[str, Part]:
    if not records:
        return {}
    rows = [r._asdict() if hasattr(r, "_asdict") else dataclasses.asdict(r) for r in records]
    rows.sort(key=_reading_order)
    lines = (json.dumps(plain(row), ensure_ascii=False) + "\n" for row in rows)
    chunks = ((line.encode(errors="backslashreplace"), 1) for line in lines)
    return {f"{REJECTED}/records.jsonl": write_bytes(destination, (), chunks, ".jsonl")}


def _reading_order(row: dict[str, Any]) -> list[str]:
    """By the first two fields, the file and the position, with line 9 before line 10."""
    place = list(row.values())[:2]
    return [re.sub(r"\d+", lambda number: number[0].zfill(20), str(value)) for value in place]


def _entries(files: dict[str, Part]) -> list[dict[str, Any]]:
    return [
        {"name": name, "rows": part.rows, "bytes": part.size, "xxh3": part.checksum, **part.info}
        for name, part in files.items()
    ]
