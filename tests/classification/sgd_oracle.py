"""SGD training as docs/linear-models.md states it, in dense double-precision NumPy."""

from collections import Counter

import numpy as np

from transforms.blocks.dictionary import stable_hashes
from transforms.blocks.strings import Strings

WORD = 2**64


def scrambled(word):
    word %= WORD
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 % WORD
    word = (word ^ word >> 27) * 0x94D049BB133111EB % WORD
    return word ^ word >> 31


def content_hash(document):
    parts = [*Counter(document.text.split()).items(), *((y, 0) for y in set(document.labels))]
    hashes = stable_hashes(Strings.of(name for name, _ in parts)).tolist()
    return sum(scrambled(h + count) for h, (_, count) in zip(hashes, parts, strict=True)) % WORD


def deal(documents, shards):
    """The indices of each shard's documents, in the order of their visits."""
    copies, hands = Counter(), {}
    for index, key in enumerate(map(content_hash, documents)):
        hands.setdefault(key % shards, []).append((scrambled(key + copies[key]), index))
        copies[key] += 1
    return [[index for _, index in sorted(hand)] for hand in hands.values()]


def allowed_weights(together, settings):
    askers = np.minimum(together.sum(axis=1, keepdims=True), settings.shards)
    limit, support = settings.weights_per_shard * settings.shards, 1
    if askers.sum() * together.shape[1] <= limit:
        return together >= 0
    while (askers * (together >= support)).sum() > limit:
        support *= 2
    seen = together >= support
    return seen | (2 * seen.sum(axis=1, keepdims=True) >= together.shape[1])


def scores(train, test, settings):
    """The labels, and a row of scores for each test document."""
    steps, nbsvm = settings.steps, settings.algorithm == "nbsvm"
    labels = sorted({label for document in train for label in document.labels})
    targets = np.array([[label in d.labels for label in labels] for d in train], float)
    frequency = Counter(t for d in train for t in set(d.text.split()) for _ in set(d.labels))
    terms = [term for term, count in frequency.items() if count >= settings.min_count]

    def counts(documents):
        return np.array([[d.text.split().count(t) for t in terms] for d in documents], float)

    together, sizes = (counts(train) > 0).T @ targets, targets.sum(axis=0)

    def features(documents):
        x = counts(documents)
        if nbsvm:
            x = 1.0 * (x > 0)
        else:
            idf = 1 + np.log((1 + sizes.sum()) / (1 + together.sum(axis=1)))
            x = np.where(x, 1 + np.log(np.maximum(x, 1)), 0) * idf
            x /= np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-9)
        return np.column_stack([x, np.full(len(x), steps.bias_feature)])

    ratios = np.ones((len(terms) + 1, len(labels)))
    if nbsvm:
        own = together + settings.alpha
        rest = together.sum(axis=1, keepdims=True) - together + settings.alpha
        ratios[:-1] = np.log(own / own.sum(axis=0)) - np.log(rest / rest.sum(axis=0))
    ratios[:-1] *= allowed_weights(together, settings)
    weights = np.zeros_like(ratios)
    weights[-1] = np.log(sizes / (sizes.sum() - sizes * nbsvm)) / steps.bias_feature

    x, hands = features(train), deal(train, settings.shards)
    rate = (settings.learning_rate or steps.rate) * settings.shards
    braking = steps.braking * settings.shards
    for _ in range(settings.rounds):
        changes, squares = np.zeros((2, len(hands), *weights.shape))
        for change, square, hand in zip(changes, squares, hands, strict=True):
            for index in hand:
                odds = np.exp(x[index] @ ((weights + change) * ratios))
                probabilities = odds / (1 + odds if nbsvm else odds.sum())
                errors = probabilities * targets[index].sum() - targets[index]
                gradient = np.outer(x[index], errors * (abs(errors) >= steps.negligible)) * ratios
                square += gradient**2
                change -= rate * gradient / np.sqrt(steps.damping + braking * square)
        total = np.maximum(squares.sum(axis=0), 1e-100)
        share = np.sqrt(squares).sum(axis=0) ** 2 / total / len(hands)
        weights += (squares * changes).sum(axis=0) / total * np.sqrt(share)
    return labels, features(test) @ (weights * ratios) / (2 if nbsvm and len(labels) == 2 else 1)
