import json
from typing import NamedTuple

import apache_beam as beam
import pyarrow as pa
import pytest

from tests.pipelines import new_pipeline
from tests.writing.stores import SCHEMA, snapshot
from transforms.blocks import ledger
from transforms.blocks.steps import flat_map
from transforms.io.results import open_result
from transforms.io.writing import Commit, abandon, add_scratch, announce, claim_output, write_part


class BadRecord(NamedTuple):
    file: str
    line: int
    cause: str


def write(key, destination):
    words = [f"w{key}"] * (key % 3)
    yield from announce(write_part(destination, (key,), [pa.table({"word": words})], SCHEMA))
    yield from (ledger.sent("words", len(words)), ledger.received("words", len(words)))
    yield from (ledger.worked(), *ledger.shuffled("to writer", 1, 10))


def run(destination, keys, on_parts=lambda p: [p], on_entries=lambda e: [e], metrics=1):
    with new_pipeline() as pipeline:
        keys = pipeline | "Keys" >> beam.Create(keys)
        written = keys | flat_map(write, destination).with_outputs(ledger.LEDGER, main="parts")
        bad = [BadRecord("a.tsv", 10, "no tab"), BadRecord("a.tsv", 9, "é")]
        (
            written.parts
            | "Tamper" >> beam.FlatMap(on_parts)
            | Commit(
                destination,
                "words",
                {"window": 5},
                SCHEMA,
                entries=[written.ledger | "Tamper with entries" >> beam.FlatMap(on_entries)],
                rejected=[pipeline | "Bad" >> beam.Create(bad)],
                extras=[
                    pipeline | "Metrics" >> beam.Create([{"metrics": {"correct": 1}}] * metrics)
                ],
            )
        )


def test_parts_are_published_in_key_order_with_a_manifest(tmp_path):
    destination = add_scratch(claim_output(tmp_path / "out"), str(tmp_path / "scratch"))
    run(destination, [10, 2, 3, 1])
    result = open_result(tmp_path / "out", "words")
    assert result.read()["word"].to_pylist() == ["w1", "w2", "w2", "w10"]
    manifest = result.manifest
    assert (manifest["settings"], manifest["metrics"]) == ({"window": 5}, {"correct": 1})
    assert (manifest["rows"], manifest["totals"]) == (4, {"words": 4})
    assert manifest["shuffles"] == {"to writer": {"records": 4, "bytes": 40}}
    assert sum(worker["blocks"] for worker in manifest["workers"].values()) == 4
    files = snapshot(tmp_path / "out")
    rejected = map(json.loads, files.pop("_rejected/records.jsonl").splitlines())
    assert [(row["line"], row["cause"]) for row in rejected] == [(9, "é"), (10, "no tab")]
    assert sorted(files) == ["_manifest.json", "_rejected", *(p["name"] for p in result.parts)]
    assert snapshot(tmp_path / "scratch") == {}


def test_no_parts_make_an_empty_result_with_its_columns(tmp_path):
    run(claim_output(tmp_path), [])
    assert open_result(tmp_path).read() == SCHEMA.empty_table()


@pytest.mark.parametrize(
    ("keys", "fault", "message"),
    [
        ([1, 2], {"on_parts": lambda p: [p] * (p.key[0] - 1)}, "output files: 2 sent, 1 received"),
        ([1, 2], {"on_parts": lambda p: [p] * p.key[0]}, "output files: 2 sent, 3 received"),
        ([1, 1], {}, "repeated data"),
        ([1], {"on_entries": lambda e: [e] * (e.side != "received")}, "words: 1 sent, 0 received"),
        ([1], {"metrics": 0}, "summaries: 1 sent, 0 received"),
    ],
)
def test_lost_or_repeated_data_commits_nothing(tmp_path, keys, fault, message):
    destination = claim_output(tmp_path)
    with pytest.raises(Exception, match=message):
        run(destination, keys, **fault)
    assert all(name.startswith("_run-") for name in snapshot(tmp_path))
    abandon(destination)
    assert snapshot(tmp_path) == {}
