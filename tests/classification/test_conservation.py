"""A runner that drops or repeats an element between any two steps must fail the job."""

import apache_beam as beam
import pytest
from apache_beam.options.pipeline_options import PipelineOptions

from beam_pipelines import classify, train
from tests.classification import oracle
from tests.classification.commands import write_tsv
from tests.tampering import assert_fails, tamper
from transforms import Classify, Sizing, TrainNaiveBayes

# The function of a step, and the output of it that is tampered with.
EDGES = [
    ("_stamp", None),
    ("_declare", None),
    ("_keep_shard", None),
    ("_derive_shard", None),
    ("_derive_shard", "sums"),
    ("_count_terms", "shares"),
    ("_count_terms", "rims"),
    ("_request", None),
    ("_request", "waiting"),
    ("_answer_group", None),
    ("_score", None),
    ("_score", "fragments"),
    ("_write", None),
    ("_write", "confusion"),
]


@pytest.mark.parametrize("copies", [0, 2])
@pytest.mark.parametrize(("function", "tag"), EDGES)
def test_classifying_fails(tmp_path, monkeypatch, capsys, function, tag, copies):
    documents = write_tsv(tmp_path / "documents.tsv", oracle.corpus(9, 8, ("a", "b")))
    flags = [f"--train={documents}", f"--input={documents}"]
    if tag in ("shares", "rims", "fragments"):
        flags += ["--ngrams=2", "--block_bytes=30"]
    if function == "_declare":
        flags += ["--block_bytes=150"]  # With one block, a loss would look like empty input.
    tampered = tamper(monkeypatch, function, tag, copies)
    assert_fails(classify, flags, tmp_path / "out", tampered, capsys)


@pytest.mark.parametrize("copies", [0, 2])
@pytest.mark.parametrize(
    ("source", "function", "tag"),
    [
        ("counts", "_parse", "globals"),
        ("counts", "_keep_shard", None),
        ("weights", "_merge", None),
        ("model", "_emit", None),
    ],
)
def test_training_fails(tmp_path, monkeypatch, capsys, source, function, tag, copies):
    counters, weights = tmp_path / "counts.txt", tmp_path / "weights.csv"
    counters.write_text("".join(f"W=w{n},Y=a 1\nY=a 1\n" for n in range(20)))
    weights.write_text("term,label,weight\n,a,0\n,b,0\n" + "w,a,1\nx,b,1\ny,a,1\nz,b,1\n")
    flags = [f"--counts={counters}", "--block_bytes=100"]
    if source == "weights":
        flags = [f"--weights={weights}"]
    elif source == "model":
        old = tmp_path / "old"
        documents = write_tsv(tmp_path / "documents.tsv", oracle.corpus(9, 8, ("a", "b")))
        assert train.COMMAND.run([f"--input={documents}", f"--output={old}"]) == 0
        flags.append(f"--model={old}")
    tampered = tamper(monkeypatch, function, tag, copies)
    assert_fails(train, flags, tmp_path / "out", tampered, capsys)


@pytest.mark.parametrize("copies", [0, 2])
@pytest.mark.parametrize(
    ("function", "tag"),
    [("_pool", None), ("_pool", "wanted"), ("_excerpt", None), ("_score", None)],
)
def test_the_library_and_its_relays_fail(monkeypatch, function, tag, copies):
    tampered, sizing = tamper(monkeypatch, function, tag, copies), Sizing(partitions=4, fan_out=2)
    options = PipelineOptions(["--runner=FnApiRunner"])
    with (
        pytest.raises(Exception, match=r"arrive|requests got|values for the key|lost or repeated"),
        beam.Pipeline(options=options) as pipeline,
    ):
        documents = pipeline | beam.Create(oracle.corpus(9, 8, ("a", "b")))
        documents | Classify(documents | TrainNaiveBayes(sizing=sizing), sizing=sizing)
    assert tampered.locked()
