import random
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from beam_pipelines import classify
from tests.classification import oracle, sgd_oracle
from tests.classification.commands import run_classify, run_train, write_jsonl, write_tsv
from tests.classification.test_naive_bayes import PETS, classified, in_order
from tests.tampering import assert_fails, tamper
from transforms import Sizing, Tokenizer, TrainLogistic
from transforms.blocks import steps
from transforms.blocks.parcels import never_replayed
from transforms.classification.naive_bayes import LabelTotals
from transforms.classification.sgd.dealing import visiting_order
from transforms.classification.sgd.layout import Survey, make_plan
from transforms.classification.sgd.settings import SGD_ALGORITHMS, Sgd, shards_for
from transforms.classification.sgd.training import TrainBySgd
from transforms.io.elements import Batch

MANY = tuple(f"label {number}" for number in range(19))


class Train(steps.Composite):
    def __init__(self, settings, sizing):
        self.settings, self.sizing = settings, sizing

    def expand(self, documents):
        blocks = documents | Batch(self.sizing.block_bytes)
        return blocks | TrainBySgd(Tokenizer(), self.settings, self.sizing)


@pytest.mark.parametrize(
    ("settings", "labels"),
    [
        (Sgd(), MANY),
        (Sgd(rounds=2, shards=1, learning_rate=3, min_count=4), ("a", "b", "c")),
        (Sgd(rounds=2, shards=200), ("a", "b")),
        (Sgd(rounds=3, weights_per_shard=500), MANY),
        (Sgd(rounds=2, weights_per_shard=150), MANY),
        (Sgd("nbsvm", rounds=3), ("a", "b")),
        (Sgd("nbsvm", rounds=2, shards=3, alpha=0.3, min_count=3), MANY),
        (Sgd("nbsvm", rounds=2, weights_per_shard=150), MANY),
    ],
)
def test_agrees_with_a_dense_implementation(settings, labels):
    train, test = oracle.corpus(1, 70, labels), oracle.corpus(2, 25, words=90)
    train += train[:9]
    sizing = Sizing(1500, 3)
    predictions = in_order(classified(train, test, Train(settings, sizing), top_k=99))
    names, scores = sgd_oracle.scores(train, test, settings)
    probabilities = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)
    found = [[dict(prediction.top)[name] for name in names] for prediction in predictions]
    np.testing.assert_allclose(found, probabilities, rtol=1e-4)
    np.testing.assert_allclose([p.score for p in predictions], scores.max(axis=1), atol=1e-4)


@pytest.mark.parametrize("algorithm", SGD_ALGORITHMS)
def test_no_order_of_input_or_cutting_of_work_changes_the_result(tmp_path, algorithm):
    train, test = oracle.corpus(3, 30, ("a", "b", "c")), oracle.corpus(4, 12, ("a", "b"))
    common = [f"--algorithm={algorithm}", "--rounds=2", "--ngrams=2"]
    input_ = f"--input={write_tsv(tmp_path / 'test.tsv', test)}"
    shuffled = write_jsonl(tmp_path / "train.jsonl", random.Random(0).sample(train, len(train)))
    expected, _ = run_classify(tmp_path / "whole", f"--train={shuffled}", input_, *common)

    by_label = write_tsv(tmp_path / "train.tsv", sorted(train, key=lambda d: d.labels))
    cutting = ["--block_bytes=40", "--partitions=3", "--direct_num_workers=3"]
    model = run_train(tmp_path / "model", f"--input={by_label}", *common, *cutting)
    assert model.result.manifest["totals"]["fragments of training records"] > 10
    for strategy in ("weights", "partial_scores"):
        flags = [f"--model={tmp_path / 'model'}", f"--strategy={strategy}", "--block_bytes=25"]
        rows, manifest = run_classify(tmp_path / strategy, input_, *flags)
        assert manifest["totals"]["scores of long records"] > 5
        assert [row.predicted for row in rows] == [row.predicted for row in expected]
        assert [row.score for row in rows] == pytest.approx([r.score for r in expected], abs=1e-9)


@pytest.mark.parametrize(
    ("algorithm", "shards", "partitions"), [("logistic", 7, 9), ("nbsvm", 2, 5)]
)
def test_relays_and_ranges_change_no_score(tmp_path, algorithm, shards, partitions):
    train, test = oracle.corpus(1, 70, MANY), oracle.corpus(2, 25)
    trainer = TrainLogistic(algorithm, rounds=2, shards=shards, sizing=Sizing(700, partitions))
    narrow = replace(trainer, sizing=Sizing(700, partitions, scratch=str(tmp_path), fan_out=2))
    with never_replayed(str(tmp_path)):
        expected, found = (in_order(classified(train, test, step)) for step in (trainer, narrow))
    assert [p.score for p in found] == pytest.approx([p.score for p in expected], abs=1e-9)


def test_rounds_have_as_few_partitions_as_hold_the_model():
    def ranges(terms_in_each):
        surveys = [Survey(terms_in_each, terms_in_each, {}, 0, np.zeros(40))] * 30_000
        totals = LabelTotals({"a": 1, "b": 1})
        return make_plan(surveys, totals, Sgd(), Sizing(partitions=30_000)).routing.ranges

    assert [ranges(10), ranges(200_000), ranges(5_000_000)] == [257, 3_000, 30_000]


@pytest.mark.parametrize("algorithm", SGD_ALGORITHMS)
def test_one_label_and_no_known_term(algorithm):
    trainer = TrainLogistic(algorithm, rounds=1, min_count=9)
    [prediction] = classified([PETS[0], PETS[3]], ["woof"], trainer)
    assert (prediction.predicted, prediction.probability, prediction.known_terms) == ("dog", 1, 0)


@given(st.lists(st.integers(0, 5), max_size=40), st.randoms())
def test_the_order_of_visits_depends_on_content_alone(hashes, numbers):
    one, other = (
        np.array(hashes, np.uint64),
        np.array(numbers.sample(hashes, len(hashes)), np.uint64),
    )
    assert sorted(visiting_order(one)) == list(range(len(one)))
    assert one[visiting_order(one)].tolist() == other[visiting_order(other)].tolist()


def test_shards_follow_the_size_of_the_input():
    assert [shards_for("logistic", size) for size in (0, 5 * 10**8, 10**9, 10**10)] == [
        4,
        4,
        8,
        128,
    ]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--algorithm=logistic", "--prior=uniform"], "--prior has no meaning for logistic"),
        (["--rounds=3"], "--rounds has no meaning for multinomial"),
        (["--algorithm=nbsvm", "--learning_rate=0"], "learning_rate must be above 0"),
        (["--algorithm=logistic", "--learning_rate=1e39"], "smaller learning_rate"),
    ],
)
def test_bad_settings_are_refused(tmp_path, capsys, flags, message):
    data = write_tsv(tmp_path / "data.tsv", oracle.corpus(1, 9, ("a", "b")))
    paths = [f"--train={data}", f"--input={data}", f"--output={tmp_path / 'out'}"]
    assert classify.COMMAND.run(paths + flags) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("copies", [0, 2])
@pytest.mark.parametrize(
    ("function", "tag"),
    [
        ("_deal", "hands"),
        ("_by_record", None),
        ("_join", None),
        ("_gather", None),
        ("_gather", "shards"),
        ("_answer_group", None),
        ("_answer_group", "state"),
        ("_run_pass", None),
        ("_run_pass", "state"),
    ],
)
def test_a_lost_or_repeated_element_fails_the_job(
    tmp_path, monkeypatch, capsys, function, tag, copies
):
    tampered = tamper(monkeypatch, function, tag, copies)
    data = write_tsv(tmp_path / "data.tsv", oracle.corpus(9, 12, ("a", "b")))
    flags = [f"--train={data}", f"--input={data}", "--algorithm=logistic", "--rounds=2"]
    flags += ["--block_bytes=30"] * (function in ("_by_record", "_join"))
    assert_fails(classify, flags, tmp_path / "out", tampered, capsys)


@pytest.mark.reference
@pytest.mark.parametrize(
    ("name", "flags", "goal"),
    [
        ("20news", ["--algorithm=logistic"], 0.85),
        ("imdb", ["--algorithm=nbsvm", "--ngrams=2"], 0.91),
    ],
)
@pytest.mark.parametrize("shards", [None, 1, 32])
def test_accuracy_on_public_data(tmp_path, reference_data, name, flags, goal, shards):
    train, test = (reference_data / f"labelled/{name}.{part}.tsv.gz" for part in ("train", "test"))
    flags = [f"--train={train}", f"--input={test}", *flags, *[f"--shards={shards}"] * bool(shards)]
    _, manifest = run_classify(tmp_path / "out", *flags)
    assert manifest["metrics"]["accuracy"] >= goal - 0.005 * bool(shards)
