"""Naive Bayes by scikit-learn, and random corpora to compare on."""

import random

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import BernoulliNB, ComplementNB, MultinomialNB

from transforms import Document

LEARNERS = {"multinomial": MultinomialNB, "complement": ComplementNB, "bernoulli": BernoulliNB}


def corpus(seed, size, labels=("2", "10", "Food, Drink", "z"), words=60):
    numbers = random.Random(seed)
    return [
        Document(
            f"d{number}",
            numbers.choices(labels, k=numbers.choice([1, 1, 1, 2, 3])),
            " ".join(f"w{int(words ** numbers.random())}" for _ in range(numbers.randrange(25))),
        )
        for number in range(size)
    ]


def fit(train, algorithm="multinomial", alpha=1.0, **vectorizer):
    """A document counts once for each of its distinct labels."""
    pairs = [(document.text, label) for document in train for label in set(document.labels)]
    texts, labels = zip(*pairs, strict=True)
    vectors = CountVectorizer(**{"token_pattern": r"\S+", **vectorizer})
    return vectors, LEARNERS[algorithm](alpha=alpha).fit(vectors.fit_transform(texts), labels)


def assert_agrees(predictions, test, vectors, learner):
    """`predictions` are in the order of `test`; where they have a `top`, it has every label."""
    features, labels = vectors.transform([d.text for d in test]), list(learner.classes_)
    scores = learner.predict_joint_log_proba(features)
    probabilities = learner.predict_proba(features)
    best = scores.max(axis=1)
    first_best = (scores >= (best - 1e-10)[:, None]).argmax(axis=1)

    def column(name):
        return [getattr(prediction, name) for prediction in predictions]

    assert column("id") == [document.id for document in test]
    assert column("labels") == [list(document.labels) for document in test]
    assert column("predicted") == [labels[index] for index in first_best]
    assert column("known_terms") == np.diff(features.indptr).tolist()
    np.testing.assert_allclose(column("score"), best, rtol=1e-11, atol=1e-9)
    np.testing.assert_allclose(column("probability"), probabilities.max(axis=1), atol=1e-9)
    np.testing.assert_allclose(column("margin"), best - np.sort(scores)[:, -2], atol=1e-8)
    if predictions[0].top:
        by_label = [[dict(top)[label] for label in labels] for top in column("top")]
        np.testing.assert_allclose(by_label, probabilities, atol=1e-9)
        assert [top[0][0] for top in column("top")] == column("predicted")
