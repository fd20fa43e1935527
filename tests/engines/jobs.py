"""The jobs that every engine must get right, and what it means for two results to agree."""

import os
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from beam_pipelines.command import load
from benchmarks.corpora import MB, Corpus
from transforms.io.results import open_result

JOBS = {
    "train": "train --input={train}",
    "classify": "classify --model={model} --input={test} --strategy=weights",
    "partial_scores": "classify --model={model} --input={test} --strategy=partial_scores",
    "logistic": "classify --train={train} --input={test} --algorithm=logistic --rounds=2",
    "stripes": "cooccur --input={text} --window=2 --measures=relative_frequency,pmi,llr",
    "pairs": "cooccur --input={text} --window=2 --measures=relative_frequency,pmi --method=pairs",
    "wordcount": "wordcount --input={text}",
}


def small_inputs():
    """20 Newsgroups and Shakespeare, or generated text where REFERENCE_DATA is not set."""
    if folder := os.environ.get("REFERENCE_DATA"):
        (train,) = Path(folder).glob("labelled/20news.train*")
        (test,) = Path(folder).glob("labelled/20news.test*")
        return {"train": train, "test": test, "text": Path(folder, "text/shakespeare.txt.gz")}
    return {
        "train": Corpus(8 * MB).make(),
        "test": Corpus(4 * MB, seed=2).make(),
        "text": Corpus(4 * MB, "txt").make(),
    }


def command_line(job, inputs, output, *flags):
    return [*(word.format(**inputs) for word in JOBS[job].split()), f"--output={output}", *flags]


def run_here(name, *arguments):
    return load(name).run(arguments)


def assert_same_rows(found, expected):
    """Counts and labels exactly and floats to 1e-9, in any order and in any number of files."""
    found, expected = open_result(str(found)), open_result(str(expected))
    assert found.manifest.get("metrics") == expected.manifest.get("metrics")
    found, expected = _sorted(found.read()), _sorted(expected.read())
    assert found.schema == expected.schema
    assert found.num_rows == expected.num_rows > 0
    for name in expected.column_names:
        _assert_same_values(found[name], expected[name], name)


def assert_tidy(output, scratch):
    manifest = open_result(str(output)).manifest
    listed = [file["name"] for file in manifest["files"]]
    assert sorted(os.listdir(output)) == sorted([*listed, "_manifest.json"])
    assert not os.listdir(scratch)


def _sorted(table):
    if "counts" in table.column_names:  # A model, in which a term's labels have no set order.
        terms = table["term"].take(pc.list_parent_indices(table["counts"]))
        labels, counts = (pc.list_flatten(table[name]) for name in ("labels", "counts"))
        table = pa.table({"term": terms, "label": labels, "count": counts})
    keys = [name for name in ("id", "term", "neighbor", "label") if name in table.column_names]
    return table.sort_by([(key, "ascending") for key in keys])


def _assert_same_values(found, expected, name):
    if pa.types.is_nested(expected.type):
        assert pc.list_value_length(found).equals(pc.list_value_length(expected)), name
        _assert_same_values(pc.list_flatten(found), pc.list_flatten(expected), name)
    elif pa.types.is_floating(expected.type):
        np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-9, err_msg=name)
    else:
        assert found.equals(expected), name
