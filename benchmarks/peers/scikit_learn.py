"""Naive Bayes, and tf-idf with SGDClassifier, in scikit-learn.

Its vectorizers use one core. The variant `forked` runs one on each core and merges their
vocabularies, which takes more code than most users would write.
"""

import multiprocessing
from typing import Any

import numpy as np
import scipy.sparse
from scipy.special import softmax
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import SGDClassifier
from sklearn.naive_bayes import BernoulliNB, ComplementNB, MultinomialNB

from benchmarks.peers.labelled import read_records, splitter, write_predictions
from benchmarks.peers.task import CORES, Task

NAIVE_BAYES = {"multinomial": MultinomialNB, "complement": ComplementNB, "bernoulli": BernoulliNB}


def count_part(task: Task, path: str, part: int, parts: int, vocabulary: dict | None) -> tuple:
    ids, labels, texts = zip(*read_records(path, part, parts), strict=True)
    vectorizer = CountVectorizer(
        tokenizer=splitter(task),
        token_pattern=None,
        lowercase=task.lowercase,
        ngram_range=(1, task.ngrams),
        vocabulary=vocabulary,
        dtype=np.int32,
    )
    counts = vectorizer.fit_transform(texts)
    return ids, labels, counts, None if vocabulary else vectorizer.vocabulary_


def count(task: Task, path: str, vocabulary: dict | None = None) -> tuple[list, list, Any, dict]:
    """Ids, labels, the document-term matrix and its vocabulary."""
    if task.variant != "forked":
        return count_part(task, path, 0, 1, vocabulary)
    with multiprocessing.Pool(CORES) as pool:
        parts = pool.starmap(count_part, [(task, path, n, CORES, vocabulary) for n in range(CORES)])
        pool.close()
        pool.join()
    ids, labels, matrices, vocabularies = zip(*parts, strict=True)
    if vocabulary is None:
        vocabulary = {}
        for matrix, terms in zip(matrices, vocabularies, strict=True):
            columns = np.empty(len(terms), np.int32)
            columns[list(terms.values())] = [
                vocabulary.setdefault(t, len(vocabulary)) for t in terms
            ]
            matrix.indices = columns[matrix.indices]
        for matrix in matrices:
            matrix.resize(matrix.shape[0], len(vocabulary))
    return list(sum(ids, ())), list(sum(labels, ())), scipy.sparse.vstack(matrices), vocabulary


def main(task: Task) -> None:
    _, train_labels, train, vocabulary = count(task, task.train)
    ids, labels, test, _ = count(task, task.input, vocabulary)
    if task.algorithm in NAIVE_BAYES:
        model = NAIVE_BAYES[task.algorithm]().fit(train, train_labels)
        scores = model.predict_joint_log_proba(test)
    else:
        tfidf = TfidfTransformer(sublinear_tf=True)
        # The penalty equals LogisticRegression's at C=10.
        alpha = 1 / (10 * len(train_labels))
        model = SGDClassifier(
            "log_loss", alpha=alpha, max_iter=5, tol=None, n_jobs=CORES, random_state=0
        )
        model.fit(tfidf.fit_transform(train.astype(np.float32)), train_labels)
        scores = model.decision_function(tfidf.transform(test.astype(np.float32)))
        scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    runner_up, best = np.partition(scores, -2, axis=1)[:, -2:].T
    write_predictions(
        task,
        ids,
        labels,
        predicted=model.classes_[scores.argmax(axis=1)],
        score=best,
        probability=softmax(scores, axis=1).max(axis=1),
        margin=best - runner_up,
        known_terms=np.asarray(test.sum(axis=1)).ravel(),
    )


if __name__ == "__main__":
    main(Task.from_arguments())
