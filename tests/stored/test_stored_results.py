"""Results written by earlier releases must go on opening, and meaning the same."""

import json
import shutil
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest

from beam_pipelines import train
from beam_pipelines.show.command import run as show
from tests.classification import oracle
from tests.classification.commands import run_classify, run_train
from tests.stored.make import COMMANDS
from transforms import Document, load_matrix
from transforms.classification.storage_format import open_model
from transforms.io.manifest import FORMAT_VERSION
from transforms.io.results import open_result

HERE = Path(__file__).parent


def documents(name):
    lines = (HERE / "inputs" / name).read_text("utf-8").splitlines()
    return [Document(i, y.split(","), text) for i, y, text in (line.split("\t") for line in lines)]


TRAIN, TEST = documents("train.tsv"), documents("test.tsv")
CLASSIFY_TEST = ["--input", HERE / "inputs/test.tsv", "--top_k=3"]


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def stored(request):
    return HERE / f"version_{request.param}"


@pytest.mark.parametrize("name", COMMANDS)
def test_show_opens_it(stored, name, capsys):
    assert show([str(stored / name)]) == 0
    assert {"pets", "the"} & set(capsys.readouterr().out.split())


def test_a_naive_bayes_model_classifies(stored, tmp_path):
    predictions, _ = run_classify(tmp_path, "--model", stored / "naive_bayes", *CLASSIFY_TEST)
    oracle.assert_agrees(predictions, TEST, *oracle.fit(TRAIN, "multinomial", 1.0))
    terms = {term for document in TRAIN for term in document.text.split()}
    assert {row["term"] for row in open_model(stored / "naive_bayes").look_up(terms)} == terms


def test_a_naive_bayes_model_knows_its_input_and_takes_more(stored, tmp_path, capsys):
    model = f"--model={stored}/naive_bayes"
    again = [model, f"--input={HERE}/inputs/train.tsv", f"--output={tmp_path}"]
    assert train.COMMAND.run(again) == 2
    assert "already counted" in capsys.readouterr().err
    larger = run_train(tmp_path, model, "--input", HERE / "inputs/test.tsv")
    assert (larger.labels, larger.facts["documents"]) == (("food", "pets", "sky"), [3, 4, 3])


def test_a_logistic_model_classifies(stored, tmp_path):
    predictions, _ = run_classify(tmp_path, "--model", stored / "logistic", *CLASSIFY_TEST)
    assert [[row.predicted] for row in predictions] == [document.labels for document in TEST]


@pytest.mark.parametrize("name", ["predictions", "predictions_jsonl", "predictions_tsv"])
def test_predictions_read_back(stored, name):
    result = open_result(stored / name, "predictions")
    rows = result.read().to_pylist()
    found = [(row["id"], row["labels"], [row["top"][0]["label"]]) for row in rows]
    assert found == [(document.id, document.labels, document.labels) for document in TEST]
    assert result.manifest["metrics"]["correct"] == len(TEST)


@pytest.mark.parametrize("name", ["cooccurrence", "glove"])
def test_a_matrix_reads_back(stored, name):
    pairs = [pair for document in TRAIN for pair in pairwise(document.text.split())]
    matrix, terms = load_matrix(stored / name)
    cells = {(terms[row], terms[column]): n for (row, column), n in matrix.todok().items()}
    assert cells == Counter(pairs + [pair[::-1] for pair in pairs])


def test_word_counts_read_back(stored):
    rows = open_result(stored / "word_counts").read().to_pylist()
    expected = Counter(term for document in TRAIN for term in document.text.split())
    assert {row["term"]: row["count"] for row in rows} == expected


def test_overwrite_replaces_it(stored, tmp_path):
    folder = shutil.copytree(stored / "glove", tmp_path / "out")
    run_train(folder, "--input", HERE / "inputs/train.tsv", "--overwrite")
    assert not (folder / "vocab.txt").exists()


def test_a_newer_version_is_refused_by_name(stored, tmp_path, capsys):
    folder = shutil.copytree(stored / "naive_bayes", tmp_path / "model")
    manifest = json.loads((folder / "_manifest.json").read_text("utf-8"))
    (folder / "_manifest.json").write_text(json.dumps(manifest | {"format_version": 99}))
    source = f"--input={HERE}/inputs/test.tsv"
    assert show([str(folder)]) == 2
    assert train.COMMAND.run([source, f"--model={folder}", f"--output={tmp_path}/new"]) == 2
    assert train.COMMAND.run([source, f"--output={folder}", "--overwrite"]) == 2
    assert capsys.readouterr().err.count("has format version 99") == 3
