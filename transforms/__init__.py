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
    from transforms.classification.imported.reading import ReadWeights as ReadWeights
    from transforms.classification.imported.scikit_learn import export_weights as export_weights
    from transforms.classification.imported.table import Features as Features
    from transforms.classification.rows import Document as Document
    from transforms.classification.rows import Metrics as Metrics
    from transforms.classification.rows import Prediction as Prediction
    from transforms.classification.sgd.training import TrainLogistic as TrainLogistic
    from transforms.classification.storage import ReadModel as ReadModel
    from transforms.classification.storage import WriteModel as WriteModel
    from transforms.classification.training import TrainNaiveBayes as TrainNaiveBayes
    from transforms.cooccurrence.results import load_matrix as load_matrix
    from transforms.cooccurrence.transform import CoOccurrence as CoOccurrence
    from transforms.patterns.local_aggregation import LocalAggregate as LocalAggregate
    from transforms.patterns.mean import MeanPerKey as MeanPerKey
    from transforms.patterns.order_inversion import RelativeFrequencies as RelativeFrequencies
    from transforms.patterns.order_inversion import WithMarginals as WithMarginals
    from transforms.patterns.request_and_answer import RequestAndAnswer as RequestAndAnswer
    from transforms.text.tokenizer import Tokenizer as Tokenizer
    from transforms.word_counts.counting import CountWords as CountWords

_MODULES = {
    "Classify": "classification.classify",
    "ConservationError": "blocks.errors",
    "CoOccurrence": "cooccurrence.transform",
    "CountWords": "word_counts.counting",
    "Document": "classification.rows",
    "Evaluate": "classification.evaluation",
    "Features": "classification.imported.table",
    "InputError": "blocks.errors",
    "load_matrix": "cooccurrence.results",
    "LocalAggregate": "patterns.local_aggregation",
    "MeanPerKey": "patterns.mean",
    "Metrics": "classification.rows",
    "Prediction": "classification.rows",
    "RelativeFrequencies": "patterns.order_inversion",
    "ReadModel": "classification.storage",
    "RequestAndAnswer": "patterns.request_and_answer",
    "Sizing": "blocks.sizing",
    "Tokenizer": "text.tokenizer",
    "ReadWeights": "classification.imported.reading",
    "TrainLogistic": "classification.sgd.training",
    "TrainNaiveBayes": "classification.training",
    "WithMarginals": "patterns.order_inversion",
    "WriteModel": "classification.storage",
    "export_weights": "classification.imported.scikit_learn",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
