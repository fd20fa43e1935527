"""Exporting a fitted scikit-learn vectorizer and linear model as a table of weights."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from transforms.blocks.arrays import Floats
from transforms.blocks.errors import InputError
from transforms.classification.imported.table import COLUMNS, Features, to_metadata
from transforms.io import folders
from transforms.text.tokenizer import MAX_NGRAMS, Tokenizer

_SCHEMA = pa.schema(zip(COLUMNS, (pa.string(), pa.string(), pa.float64()), strict=True))
_ROWS_AT_ONCE = 1 << 18
# Shows whether a pattern matches nothing, or across a space.
_PROBE = " an Example, of 2 words' kinds. "


def export_weights(vectorizer: Any, classifier: Any, path: str | os.PathLike[str]) -> None:
    """Writes a Parquet file for `--weights` or `ReadWeights` that predicts as the two do.

    Args:
      vectorizer: A fitted CountVectorizer or TfidfVectorizer.
      classifier: Fitted on its output: a linear classifier such as LogisticRegression,
        SGDClassifier or LinearSVC, or MultinomialNB or ComplementNB.
      path: Ends in `.parquet`.

    Raises:
      InputError: A setting cannot be reproduced. Nothing is written.
    """
    path = folders.absolute(path)
    if not path.lower().endswith(".parquet"):
        raise InputError(f"{path} must end in .parquet, the format that also keeps the settings.")
    features, tokenizer = _features(vectorizer), _tokenizer(vectorizer)
    weights, biases = _weights(classifier)
    terms, labels = list(vectorizer.get_feature_names_out()), _labels(classifier)
    if weights.shape != (len(labels), len(terms)):
        raise InputError(
            f"The classifier has weights for {weights.shape[1]:,} features, but the vectorizer "
            f"has {len(terms):,} terms."
        )
    _require(all(terms), "a vocabulary with an empty term")
    idf = vectorizer.idf_ if features.idf else None
    schema = _SCHEMA.with_metadata(to_metadata(tokenizer, features))
    with folders.create(path) as file, pq.ParquetWriter(file, schema) as writer:
        for columns in _rows(terms, labels, weights, biases, idf, tokenizer):
            writer.write_table(pa.table(list(columns), schema=schema))


def _require(condition: Any, setting: str) -> None:
    if not condition:
        raise InputError(f"Cannot export {setting}: its predictions could not be reproduced.")


def _features(vectorizer: Any) -> Features:
    from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

    # A subclass may have changed any step.
    _require(
        type(vectorizer) in (CountVectorizer, TfidfVectorizer), f"a {type(vectorizer).__name__}"
    )
    if not hasattr(vectorizer, "vocabulary_"):
        raise InputError("The vectorizer has not been fitted.")
    if type(vectorizer) is CountVectorizer:
        return Features("binary" if vectorizer.binary else "count")
    _require(vectorizer.norm in ("l2", None), f"norm={vectorizer.norm!r}")
    kind = "binary" if vectorizer.binary else "sublinear" if vectorizer.sublinear_tf else "count"
    return Features(kind, bool(vectorizer.use_idf), vectorizer.norm == "l2")


def _tokenizer(vectorizer: Any) -> Tokenizer:
    defaults = {"analyzer": "word", "preprocessor": None, "tokenizer": None, "strip_accents": None}
    for name, default in defaults.items():
        _require(getattr(vectorizer, name) == default, f"{name}={getattr(vectorizer, name)!r}")
    pattern, (shortest, longest) = vectorizer.token_pattern, vectorizer.ngram_range
    _require(not re.compile(pattern).groups, "a token_pattern with a capturing group")
    tokens = re.findall(pattern, _PROBE)
    _require(all(tokens), "a token_pattern that matches the empty string")
    _require(longest <= MAX_NGRAMS, f"n-grams of more than {MAX_NGRAMS} tokens")
    # Shorter n-grams are made too, and are harmless only if none looks like a longer one.
    _require(
        shortest == 1 or " " not in "".join(tokens),
        f"ngram_range={vectorizer.ngram_range} with tokens that hold spaces",
    )
    lowercase = bool(vectorizer.lowercase)
    # To scikit-learn, a stop word with capitals matches nothing in lower-cased text.
    stop_words = [w for w in vectorizer.get_stop_words() or () if not lowercase or w == w.lower()]
    return Tokenizer(pattern=pattern, lowercase=lowercase, ngrams=longest, stop_words=stop_words)


def _weights(classifier: Any) -> tuple[Floats, Floats]:
    """A row of weights and a bias for each class."""
    from sklearn import linear_model, naive_bayes, svm

    kind, name = type(classifier), type(classifier).__name__
    is_linear = kind is svm.LinearSVC or (
        kind is getattr(linear_model, name, None) and hasattr(classifier, "decision_function")
    )
    _require(
        is_linear or kind in (naive_bayes.MultinomialNB, naive_bayes.ComplementNB), f"a {name}"
    )
    if not hasattr(classifier, "classes_"):
        raise InputError("The classifier has not been fitted.")
    if is_linear:
        target = getattr(getattr(classifier, "_label_binarizer", None), "y_type_", "")
        _require(not target.startswith("multilabel"), f"a {name} with several labels a document")
        weights = classifier.coef_
        weights = np.atleast_2d(weights.toarray() if hasattr(weights, "toarray") else weights)
        biases = np.zeros(len(weights)) + classifier.intercept_
        if len(weights) == 1:  # It scores the second of two classes against the first.
            weights, biases = np.vstack([np.zeros_like(weights), weights]), np.append(0, biases)
    else:
        weights = classifier.feature_log_prob_
        biases = classifier.class_log_prior_ * (kind is naive_bayes.MultinomialNB)
    _require(np.isfinite(weights).all() and np.isfinite(biases).all(), "infinite weights")
    return weights, biases


def _labels(classifier: Any) -> list[str]:
    """As the readers would spell them: 7.0 is 7."""
    labels = pa.array(classifier.classes_.tolist()).cast(pa.string()).to_pylist()
    for label in labels:
        _require(label and label == label.strip(), f"the label {label!r}")
    return labels


def _rows(
    terms: Sequence[str],
    labels: Sequence[str],
    weights: Floats,
    biases: Floats,
    idf: Floats | None,
    tokenizer: Tokenizer,
) -> Iterator[tuple[Any, Any, Any]]:
    yield [""] * len(labels), labels, biases
    # A vocabulary that was given, not learnt, may hold terms that no document can have.
    reachable = [
        n for n, term in enumerate(terms) if term.lower() == term or not tokenizer.lowercase
    ]
    term_column, label_column = pa.array(terms, pa.string()), pa.array(labels)
    step = max(1, _ROWS_AT_ONCE // len(labels))
    for first in range(0, len(reachable), step):
        chosen = np.array(reachable[first : first + step])
        block = weights[:, chosen].T.astype(np.float64)
        # A term with no weight at all still counts as known, and towards a document's length.
        rows, columns = np.nonzero((block != 0) | (np.arange(len(labels)) == len(labels) - 1))
        yield term_column.take(chosen[rows]), label_column.take(columns), block[rows, columns]
        if idf is not None:
            yield term_column.take(chosen), [""] * len(chosen), idf[chosen].astype(np.float64)
