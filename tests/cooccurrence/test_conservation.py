"""A runner that drops or repeats a block on its way to another worker must fail the job."""

import threading

import apache_beam as beam
import pytest

from beam_pipelines import wordcount
from tests.cooccurrence.running import as_text, run, zipf_documents
from transforms.blocks import steps
from transforms.patterns import local_aggregation

TEXT = as_text(zipf_documents(5, [8, 8, 60, 8], terms=8))
STRIPES = {"measures": "pmi"}
PAIRS = {"method": "pairs", "measures": "pmi", "min_count": 2}

# A job, the function of one of its steps, and the output of that which is tampered with.
EDGES = [
    (STRIPES, "from_block", None),
    (STRIPES, "_into_batch", None),
    (STRIPES, "_into_batch", "rims"),
    (STRIPES, "_size", None),
    ({"context": "document"}, "from_block", "fragments"),
    ({"output_format": "glove"}, "_store", None),
    (PAIRS, "_request", None),
    (PAIRS, "_answer_group", None),
    (PAIRS, "_mark", None),
    (PAIRS, "_share_of_row", None),
    (PAIRS, "_request_row", None),
    (PAIRS, "_transposed", None),
    ({"command": wordcount.COMMAND, "ngrams": 2}, "_count", None),
    ({"command": wordcount.COMMAND, "ngrams": 2}, "_count", "rims"),
]


def tampering(method, is_target, copies):
    """`method`, but with `copies` of the first output for which `is_target(step, tag, output)`."""
    once = threading.Lock()

    def faulty(self, *args, **kwargs):
        for output in method(self, *args, **kwargs) or ():
            tag = output.tag if isinstance(output, beam.pvalue.TaggedOutput) else None
            hit = is_target(self, tag, output) and once.acquire(blocking=False)
            yield from [output] * (copies if hit else 1)

    return faulty


def assert_fails(folder, capsys, flags):
    status, output = run(folder, TEXT, block_bytes=100, partitions=1, **flags)
    assert status == 1 and not output.exists()
    assert "The runner lost" in capsys.readouterr().err


@pytest.mark.parametrize("copies", [0, 2])
@pytest.mark.parametrize(("flags", "function", "tag"), EDGES)
def test_between_steps(tmp_path, monkeypatch, capsys, flags, function, tag, copies):
    def is_target(step, output_tag, _):
        return (getattr(step._function, "__name__", ""), output_tag) == (function, tag)

    monkeypatch.setattr(steps._Call, "process", tampering(steps._Call.process, is_target, copies))
    assert_fails(tmp_path, capsys, flags)


@pytest.mark.parametrize("copies", [0, 2])
@pytest.mark.parametrize(
    ("flags", "shuffle"),
    [
        ({}, "stripes"),
        ({"method": "pairs"}, "pairs"),
        ({"sub_stripes": 2, "top_k": 1}, "best cells"),
    ],
)
def test_in_a_shuffle_of_counts(tmp_path, monkeypatch, capsys, flags, shuffle, copies):
    mapper = local_aggregation._Accumulate
    faulty = tampering(
        mapper.finish_bundle, lambda s, tag, _: s._shuffle == shuffle and not tag, copies
    )
    monkeypatch.setattr(mapper, "finish_bundle", lambda self: faulty(self))
    assert_fails(tmp_path, capsys, flags)
