"""Metrics of a PCollection of predictions."""

from collections.abc import Iterator
from typing import Any

import apache_beam as beam
import pyarrow as pa

from transforms.blocks.sizing import DEFAULT_BLOCK_BYTES
from transforms.blocks.steps import Composite, require_global_window
from transforms.classification.confusion import Confusion, add_confusions, confusion_of, metrics_of
from transforms.classification.rows import Metrics
from transforms.io.elements import Batch, label_lists


class Evaluate(Composite):
    """Predictions, as rows or Arrow tables -> one `Metrics`.

    A prediction is correct if it is one of its document's true labels.
    """

    def expand(self, predictions: beam.PCollection) -> beam.PCollection:
        require_global_window(predictions, "Evaluate")
        return (
            predictions
            | "Compare" >> Batch(DEFAULT_BLOCK_BYTES, _table, _confusions)
            | "Add up" >> beam.CombineGlobally(add_confusions).with_output_types(Any)
            | "Metrics" >> beam.Map(metrics_of).with_output_types(Metrics)
        )


def _table(predictions: list[Any]) -> pa.Table:
    labels = label_lists(prediction.labels for prediction in predictions)
    predicted = pa.array([prediction.predicted for prediction in predictions], pa.string())
    return pa.table({"labels": labels, "predicted": predicted})


def _confusions(table: pa.Table, _block_bytes: int) -> Iterator[Confusion]:
    yield confusion_of(table)
