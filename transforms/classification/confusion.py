"""Comparing predictions with true labels."""

from collections import Counter
from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from transforms.blocks.dictionary import Dictionary
from transforms.blocks.strings import Strings
from transforms.classification.rows import Metrics

Confusion: TypeAlias = Counter[tuple[str, str] | None]
"""Documents by (true label, predicted label), and under None those without labels."""


def confusion_of(predictions: pa.Table) -> Confusion:
    """Of several true labels, the predicted one stands for the document, or else the first."""
    given, names = predictions["labels"].combine_chunks(), Dictionary()
    true = names.add(Strings.from_arrow(given.flatten()))
    predicted = names.add(Strings.from_arrow(predictions["predicted"]))
    offsets = given.offsets.to_numpy()
    lengths = np.diff(offsets)
    labelled = np.flatnonzero(lengths)
    firsts = offsets[labelled] - offsets[0]
    correct = np.logical_or.reduceat(true == predicted.repeat(lengths), firsts)
    predicted = predicted[labelled]
    cells = np.where(correct, predicted, true[firsts]).astype(np.int64) * len(names) + predicted
    labels = names.strings.to_list()
    confusion: Confusion = Counter({None: len(lengths) - len(labelled)})
    for cell, count in zip(*np.unique(cells, return_counts=True), strict=True):
        confusion[labels[cell // len(labels)], labels[cell % len(labels)]] = int(count)
    return confusion


def add_confusions(confusions: Iterable[Confusion]) -> Confusion:
    total: Confusion = Counter()
    for confusion in confusions:
        total.update(confusion)
    return total


def metrics_of(confusion: Confusion) -> Metrics:
    """Macro F1 is over the labels that are true of or predicted for a labelled document."""
    confusion = Counter(confusion)  # Beam's coders may have made it a plain dict.
    support, chosen = Counter[str](), Counter[str]()
    nested: dict[str, dict[str, int]] = {}
    for true, predicted in sorted(filter(None, confusion)):
        count = nested.setdefault(true, {})[predicted] = confusion[true, predicted]
        support[true] += count
        chosen[predicted] += count
    per_label = {
        label: {
            "precision": confusion[label, label] / max(chosen[label], 1),
            "recall": confusion[label, label] / max(support[label], 1),
            "f1": 2 * confusion[label, label] / (support[label] + chosen[label]),
            "support": support[label],
        }
        for label in sorted(support | chosen)
    }
    labelled, correct = support.total(), sum(confusion[label, label] for label in support)
    accuracy = correct / labelled if labelled else None
    macro_f1 = sum(row["f1"] for row in per_label.values()) / len(per_label) if labelled else None
    return Metrics(confusion.total(), labelled, correct, accuracy, macro_f1, per_label, nested)
