"""A runner that drops or repeats a block on its way to another worker must fail the job."""

import pytest

from beam_pipelines import wordcount
from tests.cooccurrence.running import as_text, run, zipf_documents
from tests.tampering import tamper, tamper_with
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


def assert_fails(folder, capsys, flags):
    status, output = run(folder, TEXT, block_bytes=100, partitions=1, **flags)
    assert status == 1 and not output.exists()
    assert "The runner lost" in capsys.readouterr().err


@pytest.mark.parametrize("copies", [0, 2])
@pytest.mark.parametrize(("flags", "function", "tag"), EDGES)
def test_between_steps(tmp_path, monkeypatch, capsys, flags, function, tag, copies):
    tamper(monkeypatch, function, tag, copies)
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
    def is_target(mapper, tag, _):
        return mapper._shuffle == shuffle and not tag

    tamper_with(monkeypatch, local_aggregation._Accumulate, "finish_bundle", is_target, copies)
    assert_fails(tmp_path, capsys, flags)
