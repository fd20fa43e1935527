"""A runner that drops or repeats an element between any two steps must fail the job."""

import threading

import apache_beam as beam
import pytest

from beam_pipelines import classify
from tests.classification import oracle
from tests.classification.commands import write_tsv
from transforms.blocks import steps
from transforms.classification.naive_bayes import LabelTotals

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


def carries_data(element):
    """What adds up to zero may be lost or repeated without harm, and so without notice."""
    if type(element) is tuple and hasattr(element[1], "counts"):
        return len(element[1].counts) > 0
    return not isinstance(element, LabelTotals) or any(element.documents.values())


@pytest.mark.parametrize("copies", [0, 2])
@pytest.mark.parametrize(("function", "tag"), EDGES)
def test_the_job_fails_with_nothing_committed(tmp_path, monkeypatch, capsys, function, tag, copies):
    process, once = steps._Call.process, threading.Lock()

    def faulty(self, element, *args, **kwargs):
        for output in process(self, element, *args, **kwargs) or ():
            tagged = isinstance(output, beam.pvalue.TaggedOutput)
            hit = (
                getattr(self._function, "__name__", "") == function
                and (output.tag if tagged else None) == tag
                and carries_data(output.value if tagged else output)
                and once.acquire(blocking=False)
            )
            yield from [output] * (copies if hit else 1)

    monkeypatch.setattr(steps._Call, "process", faulty)
    documents = write_tsv(tmp_path / "documents.tsv", oracle.corpus(9, 8, ("a", "b")))
    flags = [f"--train={documents}", f"--input={documents}", f"--output={tmp_path / 'out'}"]
    if tag in ("shares", "rims", "fragments"):
        flags += ["--ngrams=2", "--block_bytes=30"]
    if function == "_declare":
        flags += ["--block_bytes=150"]  # With one block, a loss would look like empty input.
    status = classify.COMMAND.run([*flags, "--partitions=2"])
    assert once.locked()
    assert status == 1
    assert "Traceback" not in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
