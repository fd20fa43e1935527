"""Writing predictions, and their metrics for the manifest."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import apache_beam as beam
import pyarrow as pa

from transforms.blocks.documents import BlockKey
from transforms.blocks.ledger import LEDGER, received, sent
from transforms.blocks.steps import Composite, Gather, flat_map, flatten
from transforms.classification.classify import PREDICTIONS
from transforms.classification.confusion import Confusion, add_confusions, confusion_of, metrics_of
from transforms.io.writing import Destination, announce, write_bytes, write_part

_CONFUSION = "confusion"
_EVALUATED = "predictions evaluated"


class Written(NamedTuple):
    """What `Commit` takes."""

    parts: beam.PCollection
    metrics: beam.PCollection
    entries: tuple[beam.PCollection, ...]


@dataclass(eq=False)
class WritePredictions(Composite):
    """A tuple of PCollections of (key, table) -> Written, with one file for each table."""

    destination: Destination
    schema: pa.Schema
    format: str

    def expand(self, predictions: tuple[beam.PCollection, ...]) -> Written:
        written = [
            tables
            | label
            >> flat_map(_write, self.destination, self.schema, self.format).with_outputs(
                _CONFUSION, LEDGER, main="parts"
            )
            for label, tables in zip(("Write", "Write long records"), predictions, strict=False)
        ]
        parts, confusions, entries = zip(*written, strict=True)
        metrics, evaluated = (
            (flatten("Collect confusions", confusions),)
            | "Add up confusions" >> Gather(add_confusions)
            | "Evaluate" >> flat_map(_metrics).with_outputs(LEDGER, main="metrics")
        )
        return Written(flatten("Collect parts", parts), metrics, (*entries, evaluated))


def _write(
    keyed: tuple[BlockKey, pa.Table], destination: Destination, schema: pa.Schema, format: str
) -> Iterator[Any]:
    key, table = keyed
    if format == "report":
        part = write_bytes(destination, key, [(_report_lines(table), len(table))], ".txt")
    else:
        part = write_part(destination, key, [table], schema, format)
    yield from announce(part)
    yield beam.pvalue.TaggedOutput(_CONFUSION, confusion_of(table))
    yield received(PREDICTIONS, len(table))
    yield sent(_EVALUATED, len(table))


def _report_lines(predictions: pa.Table) -> Any:
    import pyarrow.compute as pc  # Slow to import, and only the text formats need it.

    from transforms.io.writing.lines import joined, text_bytes

    labels, predicted, score = (
        predictions[name].combine_chunks() for name in ("labels", "predicted", "score")
    )
    true = pc.binary_join(labels, ", ")
    return text_bytes(joined("[", true, "]\t", predicted, "\t", score.cast(pa.string()), "\n"))


def _metrics(confusion: Confusion) -> Iterator[Any]:
    metrics = metrics_of(confusion)
    yield {"metrics": metrics._asdict()} if metrics.labelled else {}
    yield received(_EVALUATED, metrics.documents)
