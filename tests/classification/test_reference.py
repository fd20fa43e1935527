"""Naive Bayes on public data, against published figures and scikit-learn."""

import gzip

import pytest

from tests.classification import oracle
from tests.classification.commands import run_classify
from transforms import Document

pytestmark = pytest.mark.reference

WORDS = r"\b\w\w+\b"


def files(reference_data, name, suffix=".tsv.gz"):
    return [reference_data / "labelled" / f"{name}.{part}{suffix}" for part in ("train", "test")]


def read(path):
    lines = gzip.decompress(path.read_bytes()).decode().removesuffix("\n").split("\n")
    rows = (line.split("\t", 2) for line in lines)
    return [Document(id, labels.split(","), text) for id, labels, text in rows]


@pytest.mark.parametrize(
    ("name", "algorithm", "accuracy", "sizing"),
    [
        ("20news", "multinomial", "0.7728359", []),
        ("20news", "complement", "0.82674", ["--block_bytes=700000", "--partitions=7"]),
        ("20news", "bernoulli", "0.63078", ["--block_bytes=99000000", "--partitions=1"]),
        ("sms", "multinomial", "0.9885140", ["--block_bytes=5000", "--partitions=16"]),
    ],
)
def test_agrees_with_scikit_learn(tmp_path, reference_data, name, algorithm, accuracy, sizing):
    train, test = files(reference_data, name)
    flags = [f"--algorithm={algorithm}", f"--token_pattern={WORDS}", "--top_k=20", *sizing]
    rows, manifest = run_classify(tmp_path / "out", f"--train={train}", f"--input={test}", *flags)
    assert f"{manifest['metrics']['accuracy']:.{len(accuracy) - 2}f}" == accuracy
    vectors, learner = oracle.fit(read(train), algorithm, token_pattern=WORDS)
    assert manifest["totals"]["terms"] == len(vectors.vocabulary_)
    assert name != "20news" or manifest["totals"]["terms"] == 130_107
    oracle.assert_agrees(rows, read(test), vectors, learner)


def test_the_published_course_run(tmp_path, reference_data, capsys):
    train, test = files(reference_data, "abstract-tiny", ".tsv")
    rows, manifest = run_classify(
        tmp_path / "out",
        *(f"--train={train}", f"--input={test}", "--tokenizer=alnum", "--lowercase=false"),
        *("--prior=laplace", "--unseen_words=smooth"),
    )
    lines = (reference_data / "labelled/abstract-tiny.expected.tsv").read_text().splitlines()
    _, predicted, scores = zip(*(line.split("\t") for line in lines), strict=True)
    assert [row.predicted for row in rows] == list(predicted)
    assert [row.score for row in rows] == pytest.approx([*map(float, scores)], abs=1e-9, rel=0)
    assert manifest["totals"]["terms"] == 3_570
    assert "Percent correct: 8/29=27.6%" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("language", "accuracy"), [("zho_Hans", 0.745), ("hin_Deva", 0.593), ("tha_Thai", 0.69)]
)
def test_other_scripts_with_default_flags(tmp_path, reference_data, language, accuracy):
    train, test = files(reference_data, f"sib200-{language}")
    _, manifest = run_classify(tmp_path / "out", f"--train={train}", f"--input={test}")
    assert manifest["metrics"]["accuracy"] == pytest.approx(accuracy, abs=0.005)
