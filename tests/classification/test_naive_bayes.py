import math
from dataclasses import replace

import apache_beam as beam
import pyarrow as pa
import pytest
from apache_beam.testing.util import assert_that, equal_to
from apache_beam.transforms.window import FixedWindows
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from tests.classification import oracle
from tests.pipelines import collect, new_pipeline
from transforms import Classify, Document, Evaluate, InputError, Sizing, TrainNaiveBayes
from transforms.blocks.parcels import never_replayed


def classified(train, test, trainer=None, **classify):
    def build(pipeline):
        model = pipeline | "Train set" >> beam.Create(train) | (trainer or TrainNaiveBayes())
        return pipeline | "Test set" >> beam.Create(test) | Classify(model, **classify)

    return collect(build)


def in_order(predictions):
    return sorted(predictions, key=lambda prediction: int(prediction.id[1:]))


@pytest.mark.parametrize("algorithm", oracle.LEARNERS)
@settings(max_examples=4)
@given(
    st.integers(0, 10**6),
    st.sampled_from([700, 1, 10**6]),
    st.sampled_from([3, 1, 12]),
    st.sampled_from([0.25, 1.0]),
    st.sampled_from(["weights", "partial_scores"]),
)
def test_agrees_with_scikit_learn_however_the_work_is_cut(
    algorithm, seed, block_bytes, partitions, alpha, strategy
):
    train, test = oracle.corpus(seed, 40), oracle.corpus(seed + 1, 25, words=90)
    sizing = Sizing(block_bytes, partitions)
    trainer = TrainNaiveBayes(algorithm, alpha, sizing=sizing)
    predictions = classified(train, test, trainer, top_k=9, strategy=strategy, sizing=sizing)
    oracle.assert_agrees(in_order(predictions), test, *oracle.fit(train, algorithm, alpha))


@pytest.mark.parametrize("strategy", ["weights", "partial_scores"])
@pytest.mark.parametrize("model_partitions", [2, 7])
def test_terms_may_travel_through_relays_or_to_copies(strategy, model_partitions, tmp_path):
    train, test = oracle.corpus(1, 40), oracle.corpus(2, 25, words=90)
    sizing = Sizing(block_bytes=700, partitions=7, scratch=str(tmp_path), fan_out=3)
    trainer = TrainNaiveBayes("complement", sizing=replace(sizing, partitions=model_partitions))
    with never_replayed(str(tmp_path)):
        predictions = classified(train, test, trainer, strategy=strategy, sizing=sizing)
    oracle.assert_agrees(in_order(predictions), test, *oracle.fit(train, "complement"))


def test_rare_terms_are_ignored_under_min_count():
    train, test = oracle.corpus(1, 40), oracle.corpus(2, 25)
    words = [word for d in train for _ in set(d.labels) for word in d.text.split()]
    common = sorted({word for word in words if words.count(word) >= 6})
    predictions = classified(train, test, TrainNaiveBayes(min_count=6))
    oracle.assert_agrees(in_order(predictions), test, *oracle.fit(train, vocabulary=common))


PETS = [
    Document("1", "dog", "woof woof"),
    Document("2", "dog", "bark"),
    Document("3", "cat", "meow"),
    Document("4", [], "unlabelled"),
]


def test_every_record_gets_one_prediction():
    test = [Document("x", "dog", ""), Document("x", "fish", "unlabelled glub")]
    predictions = classified(PETS, test)
    assert [(p.id, p.predicted, p.known_terms) for p in predictions] == [("x", "dog", 0)] * 2
    assert [p.score for p in predictions] == pytest.approx([math.log(2 / 3)] * 2)


def test_laplace_prior_and_smoothed_unseen_words():
    trainer = TrainNaiveBayes(prior="laplace", unseen_words="smooth")
    [prediction] = classified(PETS, ["meow glub"], trainer)
    assert prediction.predicted == "cat"
    assert prediction.score == pytest.approx(math.log(2 / 5 * 2 / 4 * 1 / 4))


def test_ties_go_to_the_first_label():
    train = [Document("1", "b", "x"), Document("2", "a", "y"), Document("3", "B", "z")]
    [prediction] = classified(train, ["x y z"])
    assert (prediction.predicted, prediction.margin) == ("B", 0)


def test_a_single_label_has_probability_one():
    [prediction] = classified(PETS[:1], ["woof"])
    assert (prediction.predicted, prediction.probability, prediction.margin) == ("dog", 1, None)


def test_arrow_tables_in_and_out(tmp_path):
    train = pa.table({"label": [7, 8, None], "text": ["seven", "eight", None]})
    test = pa.table({"id": [1, 2], "text": ["eight", "Seven!"]})
    sizing = Sizing(scratch=str(tmp_path))
    tables = classified(
        [train], [test], TrainNaiveBayes(sizing=sizing), sizing=sizing, as_tables=True
    )
    assert pa.concat_tables(tables).select(["id", "labels", "predicted"]).to_pylist() == [
        {"id": "1", "labels": [], "predicted": "8"},
        {"id": "2", "labels": [], "predicted": "7"},
    ]


@pytest.mark.parametrize(
    "train",
    [
        [Document(1.0, 7.0, "seven"), Document(2, math.nan, "none"), Document(3, [""], "none")],
        [pa.table({"label": [7.0, math.nan], "text": ["seven", "none"]})],
        [pa.table({"labels": [["", "7"], [None], None], "text": ["seven", "none", "none"]})],
    ],
)
def test_whole_numbers_and_missing_labels_are_read_as_in_files(train):
    [prediction] = classified(train, ["none"], top_k=5)
    assert (prediction.top, prediction.known_terms) == ([("7", 1)], 0)


def test_metrics_agree_with_scikit_learn():
    train = oracle.corpus(3, 60)
    test = [d._replace(labels=d.labels[:1]) for d in oracle.corpus(4, 50, ("2", "z", "new"))]
    vectors, learner = oracle.fit(train)
    true = [document.labels[0] for document in test]
    predicted = learner.predict(vectors.transform([document.text for document in test]))

    def build(pipeline):
        model = pipeline | "Train set" >> beam.Create(train) | TrainNaiveBayes()
        documents = pipeline | "Test set" >> beam.Create([*test, Document("none", [], "w1")])
        return documents | Classify(model) | Evaluate()

    [found] = collect(build)
    assert (found.documents, found.labelled) == (51, 50)
    assert found.accuracy == pytest.approx(metrics.accuracy_score(true, predicted))
    assert found.macro_f1 == pytest.approx(metrics.f1_score(true, predicted, average="macro"))
    labels = list(found.per_label)
    rates = metrics.precision_recall_fscore_support(true, predicted, labels=labels, zero_division=0)
    for name, expected in zip(["precision", "recall", "f1", "support"], rates, strict=True):
        assert [found.per_label[label][name] for label in labels] == pytest.approx(list(expected))
    assert [[found.confusion.get(t, {}).get(p, 0) for p in labels] for t in labels] == (
        metrics.confusion_matrix(true, predicted, labels=labels).tolist()
    )


def test_a_prediction_is_correct_if_it_is_any_true_label():
    test = [Document("1", ["cat", "dog"], "woof"), Document("2", ["fish", "dog"], "meow meow")]
    with new_pipeline() as pipeline:
        model = pipeline | "Train set" >> beam.Create(PETS) | TrainNaiveBayes()
        found = pipeline | "Test set" >> beam.Create(test) | Classify(model) | Evaluate()
        assert_that(
            found | beam.Map(lambda m: (m.correct, m.confusion)),
            equal_to([(1, {"dog": {"dog": 1}, "fish": {"cat": 1}})]),
        )


def test_training_without_labels_is_refused():
    with pytest.raises(Exception, match="no labelled documents"):
        classified(PETS[3:], ["woof"])


def test_bad_settings_and_windows_are_refused_when_the_pipeline_is_built():
    documents = new_pipeline() | beam.Create(PETS)
    with pytest.raises(InputError, match="alpha must be above 0"):
        documents | "a" >> TrainNaiveBayes(alpha=0)
    with pytest.raises(InputError, match="global window"):
        documents | beam.WindowInto(FixedWindows(1)) | "b" >> TrainNaiveBayes()
