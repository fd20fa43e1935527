"""Why a model gives a text its label: the margin over the runner-up, split among the terms."""

from typing import Any

import numpy as np
import pyarrow as pa

from beam_pipelines.show.page import Page, Section, Table, cell_text
from transforms.blocks.arrays import Floats
from transforms.blocks.dictionary import Dictionary
from transforms.blocks.documents import DocumentBlock
from transforms.classification import storage_shards
from transforms.classification.linear import FeatureRule, Head, Weights
from transforms.classification.scoring import TIE
from transforms.classification.storage_format import StoredModel
from transforms.text.tokens import tokenize

_CANDIDATES = 5


def explain(model: StoredModel, text: str, count: int) -> Page:
    head, rule = storage_shards.head_of(model), storage_shards.rule_of(model)
    texts = pa.array([text.encode(errors="replace").decode()])
    tokens = tokenize(DocumentBlock.of((0,), texts), model.tokenizer())
    counts = np.bincount(tokens.ids, minlength=len(tokens.terms))
    shard = storage_shards.weights_of_terms(model, tokens.terms.to_list())
    known = Dictionary.of(tokens.terms).find(shard.terms)

    shares, unseen = _shares(counts, known, shard.weights, head, rule)
    scores = head.bias + unseen + shares.sum(axis=0)
    best = scores.max()
    scores[scores >= best - TIE * abs(best)] = best
    ranking = np.argsort(-scores, kind="stable")
    probabilities = np.exp(scores - best) / np.exp(scores - best).sum()

    facts = {
        "Predicted": head.labels[ranking[0]],
        "Probability": f"{probabilities[ranking[0]]:.1%}",
        "Known terms": f"{len(known):,} of {len(counts):,}",
    }
    candidates = [(head.labels[y], probabilities[y], scores[y]) for y in ranking[:_CANDIDATES]]
    columns = ("label", "probability", "score")
    sections: list[Section] = [Table("Labels", columns, candidates, shares=("probability",))]
    if len(ranking) > 1:
        winner, second = ranking[:2]
        margins = (shares[:, winner] - shares[:, second]).tolist()
        terms = list(zip(shard.terms.to_list(), counts[known].tolist(), margins, strict=True))
        others = {"bias": head.bias} | ({"unknown terms": unseen} if unseen.any() else {})
        rest = {name: part[winner] - part[second] for name, part in others.items()}
        sections.append(_deciding(head.labels[winner], head.labels[second], terms, rest, count))
    return Page("Explanation", facts, sections)


def _shares(
    counts: np.ndarray, known: np.ndarray, weights: Weights, head: Head, rule: FeatureRule
) -> tuple[Floats, Floats]:
    """What each known term adds to each label's score, and what the unknown ones add together."""
    frequencies, cells = rule.frequencies(counts), weights.cells
    features = frequencies[known] * (weights.scale if len(weights.scale) else 1)
    length = (np.linalg.norm(features) if rule.unit_length else 0) or 1
    dense = np.tile(head.base, (len(known), 1))
    dense[np.arange(len(known)).repeat(np.diff(cells.offsets)), cells.columns] += cells.values
    if len(weights.shared):
        dense += weights.shared[:, None]
    unknown = np.delete(frequencies, known).sum() * head.scores_unseen
    return dense * features[:, None] / length, unknown * head.base / length


def _deciding(
    winner: str, second: str, terms: list[tuple[str, int, float]], rest: dict[str, Any], count: int
) -> Table:
    terms = sorted(terms, key=lambda term: (-abs(term[2]), term[0]))
    if terms[count:]:
        rest = {"other terms": sum(margin for *_, margin in terms[count:])} | rest
    rows: list[tuple[str, int | None, float]] = [*sorted(terms[:count], key=lambda term: -term[2])]
    rows += [(f"({name})", None, float(margin)) for name, margin in rest.items()]
    total = cell_text(abs(sum(margin for *_, margin in rows)))
    note = f"Above 0 speaks for {winner}. These add up to the margin, {total}."
    return Table(
        f"Why {winner} and not {second}", ("term", "count", "effect"), rows, note, bar="effect"
    )
