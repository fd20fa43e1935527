import json
import re
import subprocess
import sys
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB

from beam_pipelines.show.command import run
from beam_pipelines.show.explanation import explain
from tests.show.jobs import make, rows_under, show, write_documents
from transforms.blocks.sparse import Sparse
from transforms.blocks.strings import Strings
from transforms.classification.linear import Head, Shard, Weights
from transforms.classification.storage_format import open_model
from transforms.classification.telling_terms import merge_telling_terms, telling_terms

LABELS, WORDS = ["ant", "bee", "cat"], [f"w{number}" for number in range(12)]


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "train.jsonl"
    return path, write_documents(path, LABELS, WORDS, 50, seed=3)


@pytest.fixture(scope="module")
def model(training):
    return make("train", training[0].parent / "model", f"--input={training[0]}", "--partitions=3")


def test_top_terms_are_those_with_scikit_learns_largest_lead(training, model, tmp_path):
    path, records = training
    vectorizer = CountVectorizer()
    counts = vectorizer.fit_transform([record["text"] for record in records])
    weights = MultinomialNB().fit(counts, [r["label"] for r in records]).feature_log_prob_
    expected = {}
    for y, label in enumerate(LABELS):
        leads = (weights[y] - np.delete(weights, y, 0).max(0)).round(6)
        ranked = sorted(zip(-leads, vectorizer.get_feature_names_out(), strict=True))
        expected[label] = [term for lead, term in ranked if lead < 0]
    text = show(model)
    assert re.search("Terms: +12\n", text)
    for label, terms in expected.items():
        assert f"  {label}  {', '.join(terms)}\n" in text
    make("classify", tmp_path / "out", f"--train={path}", f"--input={path}", "--partitions=2")
    stored = json.loads((tmp_path / "out/_manifest.json").read_text())["top_terms"]
    assert {label: [term for term, _ in terms] for label, terms in stored.items()} == expected


@given(
    st.lists(st.dictionaries(st.integers(0, 2), st.integers(-3, 3)), max_size=20),
    st.lists(st.integers(-2, 2), min_size=3, max_size=3),
    st.integers(0, 20),
)
def test_telling_terms_of_any_weights_however_they_are_sharded(rows, base, cut):
    names, head = (
        [f"t{i}" for i in range(len(rows))],
        Head(tuple(LABELS), None, np.array(base, float)),
    )

    def shard(part):
        offsets = np.cumsum([0, *map(len, rows[part])])
        columns = np.array([y for row in rows[part] for y in row], np.int32)
        values = np.array([weight for row in rows[part] for weight in row.values()], float)
        return Shard(Strings.of(names[part]), Weights(Sparse(offsets, columns, values)), 3)

    expected = {}
    for y, label in enumerate(LABELS):
        leads = [
            (name, base[y] + row[y] - max(base[z] + row.get(z, 0) for z in range(3) if z != y))
            for name, row in zip(names, rows, strict=True)
            if y in row
        ]
        if best := sorted((t for t in leads if t[1] > 0), key=lambda t: (-t[1], t[0]))[:2]:
            expected[label] = best
    parts = [telling_terms(shard(part), head, 2) for part in (slice(cut), slice(cut, None))]
    assert merge_telling_terms(parts, 2) == expected


def test_one_terms_counts(training, model, capsys):
    counts = Counter(r["label"] for r in training[1] for word in r["text"].split() if word == "w1")
    shown = rows_under("By label", show(model, "--term", "W1"))
    assert {label: int(count) for label, count, _ in shown} == counts
    assert run([str(model), "--term=nothing"]) == 2
    assert "has no term 'nothing'" in capsys.readouterr().err


@pytest.mark.parametrize(
    "flags",
    [
        ["--unseen_words=smooth", "--ngrams=2"],
        ["--algorithm=complement", "--min_count=20"],
        ["--algorithm=bernoulli"],
        ["--algorithm=logistic"],
    ],
    ids=" ".join,
)
def test_an_explanation_is_what_classify_decides(training, tmp_path, flags):
    texts = ["W0 w0 w3 new", "w2 w9 w2 w5 w6 w7", "unknown", "w1", ""]
    lines = [json.dumps({"id": i, "text": text}) + "\n" for i, text in enumerate(texts)]
    (tmp_path / "new.jsonl").write_text("".join(lines))
    model = make("train", tmp_path / "model", f"--input={training[0]}", *flags)
    make("classify", tmp_path / "out", f"--model={model}", f"--input={tmp_path / 'new.jsonl'}")
    predictions = pd.read_parquet(tmp_path / "out")
    assert len(predictions) == len(texts)
    for row in predictions.itertuples():
        labels, reasons = explain(open_model(model), texts[int(row.id)], 2).sections
        assert labels.rows[0] == pytest.approx((row.predicted, row.probability, row.score))
        assert sum(effect for *_, effect in reasons.rows) == pytest.approx(row.margin)
    assert "Predicted:" in show(model, "--explain", texts[0])
    assert len(rows_under("By label", show(model, "--term=w0"))) >= 2
    show(model, "--html", tmp_path / "report.html")
    assert "Top terms" in (tmp_path / "report.html").read_text()


def test_a_model_as_counters(training, model, capfd):
    assert run([str(model), "--as", "counts"]) == 0
    lines = capfd.readouterr().out.splitlines()
    count = sum(r["text"].split().count("w1") for r in training[1] if r["label"] == "bee")
    assert {f"W=w1,Y=bee\t{count}", "Y=*\t50"} <= set(lines)


def test_counters_that_cannot_be_written_are_a_failure(model):
    command = [sys.executable, "-m", "beam_pipelines.show", str(model), "--as=counts"]
    with open("/dev/full", "wb") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1 and "No space left" in done.stderr
