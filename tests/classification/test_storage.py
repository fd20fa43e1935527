from collections import Counter
from pathlib import Path

import apache_beam as beam
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.classification import oracle
from tests.classification.commands import run_classify, run_train, write_jsonl
from tests.pipelines import collect, new_pipeline
from transforms import (
    Classify,
    Document,
    InputError,
    ReadModel,
    Sizing,
    TrainNaiveBayes,
    WriteModel,
)
from transforms.blocks.dictionary import stable_hashes
from transforms.blocks.strings import Strings
from transforms.classification import storage_shards
from transforms.classification.storage_format import open_model, shard_schema, term_hash
from transforms.classification.storage_inputs import identify
from transforms.io.reading import find_files

TRAIN, TEST = oracle.corpus(1, 40), oracle.corpus(2, 25, words=90)


def cells_of(rows):
    return {(r["term"], y): n for r in rows for y, n in zip(r["labels"], r["counts"], strict=True)}


def counts_in(documents):
    return Counter((w, y) for d in documents for y in set(d.labels) for w in d.text.split())


def save(folder, trainer, documents=TRAIN, as_weights=False):
    with new_pipeline() as pipeline:
        model = pipeline | beam.Create(documents) | trainer
        (model.linear(None) if as_weights else model) | WriteModel(folder)


def classified_by(folder, documents=TEST, **read):
    def build(pipeline):
        model = pipeline | ReadModel(folder, **read)
        return pipeline | beam.Create(documents) | Classify(model, top_k=9)

    return sorted(collect(build), key=lambda prediction: int(prediction.id[1:]))


@pytest.mark.parametrize("as_weights", [False, True])
@pytest.mark.parametrize(
    ("algorithm", "partitions"), [("multinomial", 150), ("complement", 3), ("bernoulli", 1)]
)
def test_a_saved_model_agrees_with_scikit_learn(tmp_path, algorithm, partitions, as_weights):
    trainer = TrainNaiveBayes(algorithm, 0.5, sizing=Sizing(partitions=partitions))
    save(tmp_path, trainer, as_weights=as_weights)
    assert open_model(tmp_path).holds_counts != as_weights
    oracle.assert_agrees(classified_by(tmp_path), TEST, *oracle.fit(TRAIN, algorithm, 0.5))


def test_a_tokenizer_function_must_be_passed_again(tmp_path):
    documents = [Document("d1", ["a"], "x|x"), Document("d2", ["b"], "y|y")]
    save(tmp_path, TrainNaiveBayes(tokenizer=lambda text: text.split("|")), documents)
    with pytest.raises(InputError, match="pass that to ReadModel"):
        ReadModel(tmp_path)
    predictions = classified_by(tmp_path, documents, tokenizer=lambda text: text.split("|"))
    assert [(p.predicted, p.known_terms > 0) for p in predictions] == [("a", True), ("b", True)]


def test_a_model_with_no_terms_is_saved(tmp_path):
    save(tmp_path, TrainNaiveBayes(), [Document("d1", ["a"], "")])
    assert {prediction.predicted for prediction in classified_by(tmp_path)} == {"a"}


def test_adding_to_a_model_equals_training_on_everything(tmp_path):
    late = [*oracle.corpus(3, 30, words=90), Document("d0", ["new label"], "novel")]
    run_train(
        tmp_path / "old", "--input", write_jsonl(tmp_path / "1.jsonl", TRAIN), "--partitions=2"
    )
    added = ["--model", tmp_path / "old", "--input", write_jsonl(tmp_path / "2.jsonl", late)]
    model = run_train(tmp_path / "new", *added, "--partitions=5")
    assert [file["name"] for file in model.facts["inputs"]] == ["1.jsonl", "2.jsonl"]
    frame = pd.read_parquet(tmp_path / "new")
    assert cells_of(frame.to_dict("records")) == counts_in(TRAIN + late)
    assert cells_of(model.look_up(frame["term"])) == counts_in(TRAIN + late)

    flags = ["--model", tmp_path / "new", "--input", write_jsonl(tmp_path / "test.jsonl", TEST)]
    changes = ["--algorithm=complement", "--alpha=0.25", "--top_k=9"]
    predictions, _ = run_classify(tmp_path / "out", *flags, *changes)
    oracle.assert_agrees(predictions, TEST, *oracle.fit(TRAIN + late, "complement", 0.25))


def test_a_term_is_found_in_its_row_group_and_damage_there_is_noticed(tmp_path, monkeypatch):
    monkeypatch.setattr(storage_shards, "_TERMS_PER_ROW_GROUP", 2)
    monkeypatch.setattr("transforms.io.stretches.STRETCH_BYTES", 100)
    source = write_jsonl(tmp_path / "train.jsonl", TRAIN)
    model = run_train(tmp_path / "model", "--input", source, "--partitions=2", "--min_count=9")
    assert all(file.entry["row_groups"] > 1 for file in model.files.values())
    expected = counts_in(TRAIN)
    terms = [term for term, _ in expected]
    assert cells_of(model.look_up([*terms, "unseen", "\udc80"])) == expected
    common = {t for t in terms if sum(n for (w, _), n in expected.items() if w == t) >= 9}
    assert set(storage_shards.weights_of_terms(model, terms).terms.to_list()) == common

    path, outcomes = Path(model.result.path(model.result.parts[0])), set()
    content, intact = path.read_bytes(), model.look_up(terms[:4])
    for at in range(0, len(content), 23):
        path.write_bytes(content[:at] + bytes([content[at] ^ 2]) + content[at + 1 :])
        try:
            outcomes.add(model.look_up(terms[:4]) == intact)
        except InputError as error:
            outcomes.add("is damaged: part-00000" in str(error) and "refused")
    assert "refused" in outcomes and False not in outcomes


@given(st.lists(st.text(max_size=30)))
def test_both_implementations_of_the_hash_agree(terms):
    assert stable_hashes(Strings.of(terms)).tolist() == [*map(term_hash, terms)]


@pytest.mark.parametrize(
    ("row", "fault"),
    [
        ({"labels": ["a", "z"]}, "label that the manifest lacks"),
        ({"labels": ["a"]}, "differ in length"),
        ({"labels": ["a", "b", "a"], "counts": [1, 1, 1]}, "too many labels"),
        ({"counts": [1, 0]}, "number is invalid"),
    ],
)
def test_rows_that_kernels_could_not_take_are_refused(row, fault):
    rows = [{"term": "x", "labels": ["a", "b"], "counts": [1, 2]} | row]
    table = pa.Table.from_pylist(rows, shard_schema(True, storage_shards.LABEL_CODES))
    with pytest.raises(InputError, match=fault):
        storage_shards.counts_from([table], ["a", "b"], "shard")
    with pytest.raises(InputError, match="a model's columns"):
        storage_shards.weights_from([table], ["a", "b"], "shard")


def test_large_inputs_are_told_apart_by_their_start_middle_and_end(tmp_path):
    content = np.random.default_rng(0).bytes(3 << 20)
    (tmp_path / "same").write_bytes(content)
    (tmp_path / "same again").write_bytes(content)
    for at in (0, len(content) * 3 // 7, len(content) - 1):
        (tmp_path / str(at)).write_bytes(content[:at] + b"!" + content[at + 1 :])
    files = identify(find_files(str(tmp_path)))
    assert len({file["digest"] for file in files}) == 4 == len(files) - 1
