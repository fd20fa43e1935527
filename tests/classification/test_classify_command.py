import gzip
import json

import pytest

from beam_pipelines import classify, train
from tests.classification import oracle
from tests.classification.commands import run_classify, write_tsv
from transforms.classification import messages, scoring

LABELS = ("a", "b", "c", "d", "e")


@pytest.fixture
def data(tmp_path):
    train, test = oracle.corpus(5, 30, LABELS), oracle.corpus(6, 20, LABELS, words=90)
    files = write_tsv(tmp_path / "train.tsv", train), write_tsv(tmp_path / "test.tsv", test)
    return train, test, [f"--train={files[0]}", f"--input={files[1]}"]


def test_the_sample_runs_without_flags(capsys, monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    assert classify.COMMAND.run(["--runner", "DirectRunner"]) == 0
    assert "Read 36 training documents and 12 documents to label." in capsys.readouterr().out


@pytest.mark.parametrize(
    ("algorithm", "ngrams", "block_bytes", "strategy"),
    [
        ("multinomial", 1, 16, "auto"),
        ("multinomial", 3, 8, "weights"),
        ("complement", 2, 40, "partial_scores"),
        ("bernoulli", 2, 16, "auto"),
    ],
)
def test_records_in_pieces_score_as_whole_ones(
    tmp_path, data, algorithm, ngrams, block_bytes, strategy
):
    train, test, flags = data
    rows, manifest = run_classify(
        tmp_path / "out",
        *flags,
        *(f"--algorithm={algorithm}", f"--ngrams={ngrams}", f"--block_bytes={block_bytes}"),
        *(f"--strategy={strategy}", "--partitions=3", "--top_k=5"),
    )
    assert manifest["totals"]["scores of long records"] > 10
    oracle.assert_agrees(rows, test, *oracle.fit(train, algorithm, ngram_range=(1, ngrams)))


@pytest.mark.parametrize("strategy", ["weights", "partial_scores"])
def test_many_labels_are_scored_in_stretches_and_passes(tmp_path, monkeypatch, strategy):
    monkeypatch.setattr(scoring, "_CELLS_AT_ONCE", 500)
    monkeypatch.setattr(messages, "_WEIGHT_BYTES_AT_ONCE", 1)
    labels = [f"label{number}" for number in range(100)]
    train, test = oracle.corpus(7, 150, labels, words=3000), oracle.corpus(8, 20, labels, 3000)
    rows, _ = run_classify(
        tmp_path / "out",
        f"--train={write_tsv(tmp_path / 'train.tsv', train)}",
        f"--input={write_tsv(tmp_path / 'test.tsv', test)}",
        *(f"--strategy={strategy}", "--partitions=4"),
    )
    oracle.assert_agrees(rows, test, *oracle.fit(train))


def test_lines_are_numbered_across_blocks(tmp_path, data):
    train, test, flags = data
    test = [document for document in test if document.text]
    lines = tmp_path / "lines.txt.gz"
    lines.write_bytes(gzip.compress("\n".join(document.text for document in test).encode()))
    rows, manifest = run_classify(
        tmp_path / "out", flags[0], f"--input={lines}", "--block_bytes=60"
    )
    numbered = [d._replace(id=str(number), labels=[]) for number, d in enumerate(test, 1)]
    oracle.assert_agrees(rows, numbered, *oracle.fit(train))
    assert "metrics" not in manifest


def test_text_formats_and_kept_columns(tmp_path, capsys):
    (tmp_path / "train.csv").write_text('label,text\n"Food, Drink",tea\n10,ten\n10,x\n,skipped\n')
    (tmp_path / "test.csv").write_text('id,label,text,note\n007,"Food, Drink",tea tea,=1+1\n')
    flags = [f"--train={tmp_path / 'train.csv'}", f"--input={tmp_path / 'test.csv'}"]

    def written(name, *more):
        command = [*flags, f"--output={tmp_path / name}", f"--output_format={name}", *more]
        assert classify.COMMAND.run(command) == 0
        return "".join(part.read_text() for part in sorted((tmp_path / name).glob("part-*")))

    row = json.loads(written("jsonl", "--keep_columns=note"))
    assert (row["id"], row["predicted"], row["note"]) == ("007", "Food, Drink", "=1+1")
    true, predicted, score = written("report").split("\t")
    assert (true, predicted, float(score)) == ("[Food, Drink]", "Food, Drink", row["score"])
    printed = capsys.readouterr().out
    assert "Percent correct: 1/1=100.0%" in printed
    assert "Skipped 1 training record without a label." in printed


def test_no_documents_give_an_empty_result(tmp_path, data):
    (tmp_path / "empty.tsv").touch()
    rows, _ = run_classify(tmp_path / "out", data[2][0], f"--input={tmp_path / 'empty.tsv'}")
    assert rows == []


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--alpha=0"], "alpha must be above 0"),
        (["--model=m"], "not --train and --model"),
        (["--algorithm=bernoulli", "--unseen_words=smooth"], "for multinomial only"),
        (["--keep_columns=score"], "Cannot keep the column 'score'"),
        (["--output_format=report", "--top_k=2"], "no place for --top_k"),
    ],
)
def test_mistakes_get_one_message(tmp_path, data, capsys, flags, message):
    assert classify.COMMAND.run([*data[2], *flags, f"--output={tmp_path / 'out'}"]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (tmp_path / "out").exists()


def test_a_counted_file_that_has_grown_is_refused(tmp_path, capsys):
    log, model = tmp_path / "log.tsv", tmp_path / "model"
    log.write_text("1\ta\told\n")
    assert train.COMMAND.run([f"--input={log}", f"--output={model}"]) == 0
    adding = [f"--model={model}", f"--input={log}", f"--output={tmp_path / 'sum'}"]
    log.write_text("1\ta\told\n2\tb\tnew\n")
    assert train.COMMAND.run(adding) == 2
    assert "already counted the first 8 bytes of log.tsv" in capsys.readouterr().err
    log.write_text("2\tb\tonly what is new\n")
    assert train.COMMAND.run(adding) == 0
