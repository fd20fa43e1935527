import apache_beam as beam
import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression, RidgeClassifier, SGDClassifier
from sklearn.naive_bayes import BernoulliNB, ComplementNB, MultinomialNB
from sklearn.svm import SVC, LinearSVC

from beam_pipelines import classify
from tests.classification import oracle
from tests.classification.commands import run_classify, run_train, write_jsonl
from tests.pipelines import collect
from transforms import Classify, Document, InputError, ReadWeights, export_weights


def corpus(seed, size, labels):
    documents = oracle.corpus(seed, size, labels)
    return [d._replace(text=d.text.replace("w1", "É, W1").replace("w3", "the")) for d in documents]


def fitted(vectorizer, classifier, labels=("a", "b", "Food, Drink")):
    train = corpus(1, 80, labels)
    features = vectorizer.fit_transform([document.text for document in train])
    return vectorizer, classifier.fit(features, [document.labels[0] for document in train])


@pytest.mark.parametrize(
    ("vectorizer", "classifier", "labels"),
    [
        (TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2)), LogisticRegression(), "abc"),
        (TfidfVectorizer(stop_words=["the", "W2"], min_df=3), LogisticRegression(), (10.0, 2.0)),
        (TfidfVectorizer(binary=True, norm=None, lowercase=False), LinearSVC(), "abc"),
        (TfidfVectorizer(use_idf=False), SGDClassifier(penalty="l1", alpha=0.02), "abc"),
        (CountVectorizer(ngram_range=(2, 3), stop_words="english"), RidgeClassifier(), "ab"),
        (CountVectorizer(token_pattern=r"\S+", binary=True), MultinomialNB(), "abc"),
        (CountVectorizer(vocabulary=["w2", "W4", "w5"]), ComplementNB(norm=True), "abc"),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_exported_model_predicts_as_it_did(tmp_path, vectorizer, classifier, labels):
    export_weights(*fitted(vectorizer, classifier, labels), tmp_path / "weights.parquet")
    test = corpus(2, 40, "a")
    flags = [f"--weights={tmp_path / 'weights.parquet'}", "--partitions=3"]
    rows, _ = run_classify(
        tmp_path / "out", f"--input={write_jsonl(tmp_path / 't.jsonl', test)}", *flags
    )
    features = vectorizer.transform([document.text for document in test])
    expected = [str(label).removesuffix(".0") for label in classifier.predict(features)]
    assert [row.predicted for row in rows] == expected
    assert [row.known_terms for row in rows] == np.diff(features.indptr).tolist()
    if hasattr(classifier, "predict_proba"):
        best = classifier.predict_proba(features).max(axis=1)
        np.testing.assert_allclose([row.probability for row in rows], best, rtol=1e-12)
    else:
        scores = classifier.decision_function(features)
        best = scores.max(axis=1) if scores.ndim > 1 else np.maximum(scores, 0)
        np.testing.assert_allclose([row.score for row in rows], best, atol=1e-12)


def test_the_library_reads_an_exported_model_with_its_settings(tmp_path):
    vectorizer, classifier = fitted(TfidfVectorizer(ngram_range=(1, 2)), LogisticRegression())
    export_weights(vectorizer, classifier, path := tmp_path / "weights.parquet")
    [row] = collect(lambda p: p | beam.Create(["w2 w2 w4"]) | Classify(p | ReadWeights(path)))
    best = classifier.predict_proba(vectorizer.transform(["w2 w2 w4"])).max()
    assert row.probability == pytest.approx(best)
    with pytest.raises(InputError, match="another tokenizer"):
        ReadWeights(path, tokenizer="whitespace")


@pytest.mark.parametrize(
    ("vectorizer", "classifier", "cause"),
    [
        (CountVectorizer(analyzer="char"), MultinomialNB(), "analyzer='char'"),
        (CountVectorizer(strip_accents="ascii"), MultinomialNB(), "strip_accents"),
        (CountVectorizer(preprocessor=str.upper), MultinomialNB(), "preprocessor"),
        (CountVectorizer(token_pattern=r"w(\d+)"), MultinomialNB(), "capturing group"),
        (CountVectorizer(token_pattern=r"\w*"), MultinomialNB(), "empty string"),
        (TfidfVectorizer(norm="l1"), MultinomialNB(), "norm='l1'"),
        (HashingVectorizer(n_features=8), LinearSVC(), "HashingVectorizer"),
        (CountVectorizer(), SVC(kernel="linear"), "SVC"),
        (CountVectorizer(), BernoulliNB(), "BernoulliNB"),
    ],
)
def test_what_cannot_be_reproduced_is_refused(tmp_path, vectorizer, classifier, cause):
    with pytest.raises(InputError, match=cause):
        export_weights(*fitted(vectorizer, classifier), tmp_path / "weights.parquet")
    assert not list(tmp_path.iterdir())


TABLE = "term,label,weight\n,good,0.5\n,bad,0\nfine,good,2\nfine,bad,-1\nnull,bad,3e0\n"


def test_a_table_written_by_hand_is_saved_as_a_model(tmp_path):
    (tmp_path / "weights.csv").write_text(TABLE + "fine,,3\nnull,,4\n")
    flags = ["--features=binary", "--idf", "--unit_length", "--block_bytes=20"]
    run_train(tmp_path / "model", f"--weights={tmp_path / 'weights.csv'}", *flags)
    test = [Document("1", [], "Fine, fine, null"), Document("2", [], "other")]
    input_ = f"--input={write_jsonl(tmp_path / 'test.jsonl', test)}"
    rows, _ = run_classify(tmp_path / "out", f"--model={tmp_path / 'model'}", input_)
    assert [row.predicted for row in rows] == ["bad", "good"]
    assert [row.score for row in rows] == pytest.approx([(-3 + 12) / 5, 0.5])


@pytest.mark.parametrize(
    ("table", "flags", "message"),
    [
        (TABLE + "x,good,much\ny,good,1\n", [], "line 7: the weight 'much' is not a finite number"),
        (TABLE + "x,good,nan\n", [], "'nan' is not a finite number"),
        (TABLE + "x,,1\n", [], "line 7: it has no label"),
        (TABLE + "X,good,1\n", [], "--lowercase=false"),
        (TABLE + "x y,good,1\n", [], "--ngrams"),
        (TABLE + "x,ugly,1\n", [], "no bias for 'ugly'"),
        (TABLE + "fine,bad,1\n", [], "'fine' more than one weight for 'bad'"),
        (TABLE + ",bad,1\n", [], "the bias of 'bad' 2 times"),
        (TABLE + "fine,,1\n", ["--idf"], "no idf for 'null'"),
        ("term,label,weight\n", [], "no biases"),
        (TABLE, ["--alpha=2"], "--alpha has no meaning for --weights"),
    ],
)
def test_a_faulty_table_is_refused(tmp_path, capsys, table, flags, message):
    (tmp_path / "weights.csv").write_text(table)
    (tmp_path / "test.txt").write_text("fine\n")
    paths = [f"--weights={tmp_path / 'weights.csv'}", f"--input={tmp_path / 'test.txt'}"]
    assert classify.COMMAND.run([*paths, f"--output={tmp_path / 'out'}", *flags]) == 2
    assert message in capsys.readouterr().err


def test_an_idf_of_one_stays_with_its_term_in_a_saved_model(tmp_path):
    idfs = {"fine": 1, "dull": 4, "odd": 1, "rare": 7}
    rows = "".join(f"{term},good,2\n{term},,{idf}\n" for term, idf in idfs.items())
    (tmp_path / "w.csv").write_text(f"term,label,weight\n,good,0\n,bad,0\n{rows}")
    (tmp_path / "new.txt").write_text("\n".join(idfs))
    flags = [f"--weights={tmp_path / 'w.csv'}", "--idf", "--partitions=16"]
    run_train(tmp_path / "model", *flags)
    flags = [f"--model={tmp_path / 'model'}", f"--input={tmp_path / 'new.txt'}"]
    predictions, _ = run_classify(tmp_path / "out", *flags, "--strategy=weights")
    assert [row.score for row in predictions] == [2 * idf for idf in idfs.values()]
