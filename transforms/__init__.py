"""Composite transforms for co-occurrence and linear text classification.

Names are imported on first use, so that what needs no pipeline does not wait for Beam.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from transforms.blocks.errors import ConservationError as ConservationError
    from transforms.blocks.errors import InputError as InputError
    from transforms.blocks.sizing import Sizing as Sizing
    from transforms.classification.classify import Classify as Classify
    from transforms.classification.evaluation import Evaluate as Evaluate
    from transforms.classification.rows import Document as Document
    from transforms.classification.rows import Metrics as Metrics
    from transforms.classification.rows import Prediction as Prediction
    from transforms.classification.training import TrainNaiveBayes as TrainNaiveBayes
    from transforms.patterns.local_aggregation import LocalAggregate as LocalAggregate
    from transforms.patterns.request_and_answer import RequestAndAnswer as RequestAndAnswer
    from transforms.text.tokenizer import Tokenizer as Tokenizer

_MODULES = {
    "Classify": "classification.classify",
    "ConservationError": "blocks.errors",
    "Document": "classification.rows",
    "Evaluate": "classification.evaluation",
    "InputError": "blocks.errors",
    "LocalAggregate": "patterns.local_aggregation",
    "Metrics": "classification.rows",
    "Prediction": "classification.rows",
    "RequestAndAnswer": "patterns.request_and_answer",
    "Sizing": "blocks.sizing",
    "Tokenizer": "text.tokenizer",
    "TrainNaiveBayes": "classification.training",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
