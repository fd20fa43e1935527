import math

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from beam_pipelines import train
from tests.classification import oracle
from tests.classification.commands import run_classify, run_train, write_jsonl
from tests.classification.test_counters_parsing import parse
from transforms.classification.counters_format import LAYOUTS, counter_chunks, escaped

PIECES = [*",=*\\ \t\r\n\0aé", "W=", "Y=", "\\u0020", "7"]
names = st.lists(st.sampled_from(PIECES), min_size=1, max_size=4).map("".join)


def exported(model, layout):
    return b"".join(counter_chunks(model, layout))


@given(names, names)
def test_any_name_survives_escaping(term, label):
    w, y = escaped(pa.array([term, label])).to_pylist()
    assert not set(w + y) & set("\r\n")
    expected = {(term, label): 3}, {label: 4}, {}, 0
    assert parse(f"W={w},Y={y}\t1", f"{w}\t{y}=2", f"Y={y}\t4") == expected


@pytest.mark.parametrize("layout", LAYOUTS)
def test_exported_counts_classify_as_scikit_learn_does(tmp_path, layout):
    training, test = oracle.corpus(1, 40), oracle.corpus(2, 25, words=90)
    model = run_train(
        tmp_path / "model", "--input", write_jsonl(tmp_path / "train.jsonl", training)
    )
    (tmp_path / "counts").write_bytes(
        b"\xef\xbb\xbf" + exported(model, layout).replace(b"\n", b"\r\n")
    )
    flags = ["--counts", tmp_path / "counts", "--input", write_jsonl(tmp_path / "test.jsonl", test)]
    predictions, _ = run_classify(tmp_path / "out", *flags, "--top_k=9", "--block_bytes=500")
    oracle.assert_agrees(predictions, test, *oracle.fit(training, "multinomial", 1.0))


def test_pruned_counters_keep_their_totals_and_are_written_back(tmp_path):
    lines = [
        "W=puck,Y=a\\,b\t3",
        "W=\\*,Y=news\t1",
        "W=*,Y=a\\,b\t10",
        "W=*,Y=news\t1",
        "Y=a\\,b\t3",
        "Y=news\t1",
        "Y=*\t4",
    ]
    (tmp_path / "counts").write_text("\n".join(lines))
    model = run_train(tmp_path / "model", "--counts", tmp_path / "counts")
    assert sorted(exported(model, "counts").decode().splitlines()) == sorted(lines)
    assert b"puck\ta\\,b=3\n" in exported(model, "word_statistics")
    (tmp_path / "new.txt").write_text("puck\n")
    flags = ["--model", tmp_path / "model", "--input", tmp_path / "new.txt"]
    [prediction], _ = run_classify(tmp_path / "out", *flags)
    assert prediction.predicted == "a,b"
    assert prediction.score == pytest.approx(math.log(3 / 4 * (3 + 1) / (10 + 2)))


def test_word_statistics_alone_serve_under_a_uniform_prior(tmp_path):
    (tmp_path / "counts").write_text("puck\tsports=3,news=1\nvote\tnews=2\n")
    model = run_train(tmp_path / "model", "--counts", tmp_path / "counts", "--prior=uniform")
    assert model.facts["bias"] == pytest.approx([math.log(0.5)] * 2)
    assert b"\nY=" not in exported(model, "counts")


@pytest.mark.parametrize(
    ("content", "flag", "message"),
    [
        ("W=a,Y=x 1", "--prior=laplace", "use --prior uniform"),
        ("W=a,Y=x 1\nW=a,Y=y 1\nY=x 1", "--prior=empirical", "no Y=y line"),
        ("W=a,Y=x 1\nY=x 1", "--algorithm=bernoulli", "cannot make a bernoulli model"),
        ("W=a,Y=x 2\nY=x 1\nW=*,Y=x 1", "--alpha=1", "W=*,Y=x is 1, but"),
        ("W=a,Y=x 2\nY=x 1\nY=* 5", "--alpha=1", "Y=* is 5, but"),
    ],
)
def test_counters_that_cannot_make_a_model_are_refused(tmp_path, capsys, content, flag, message):
    (tmp_path / "counts").write_text(content)
    assert train.COMMAND.run([f"--counts={tmp_path}/counts", f"--output={tmp_path}/out", flag]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_complement_needs_no_document_counts(tmp_path):
    (tmp_path / "counts").write_text("W=puck,Y=sports\t3\nW=vote,Y=news\t2\n")
    (tmp_path / "new.txt").write_text("puck\nvote\n")
    flags = ["--counts", tmp_path / "counts", "--input", tmp_path / "new.txt"]
    predictions, _ = run_classify(tmp_path / "out", *flags, "--algorithm=complement")
    assert [row.predicted for row in predictions] == ["sports", "news"]
