"""Running the train and classify commands in this process."""

import json
from types import SimpleNamespace

import pyarrow.parquet as pq

from beam_pipelines import classify, train
from transforms.classification.storage_format import open_model


def write_tsv(path, documents):
    path.write_text("".join(f"{d.id}\t{','.join(d.labels)}\t{d.text}\n" for d in documents))
    return path


def write_jsonl(path, documents):
    path.write_text("".join(f"{json.dumps(document._asdict())}\n" for document in documents))
    return path


def run_classify(output, *flags):
    """The predictions in input order, and the manifest."""
    assert classify.COMMAND.run([*map(str, flags), f"--output={output}"]) == 0
    rows = [SimpleNamespace(**{"top": None, **row}) for row in pq.read_table(output).to_pylist()]
    for row in rows:
        row.top = row.top and [tuple(candidate.values()) for candidate in row.top]
    return rows, json.loads((output / "_manifest.json").read_text())


def run_train(output, *flags):
    assert train.COMMAND.run([*map(str, flags), f"--output={output}"]) == 0
    return open_model(output)
