"""A runner that drops or repeats one element."""

import threading

import apache_beam as beam

from transforms.blocks import steps
from transforms.classification.naive_bayes import LabelTotals


def carries_data(element):
    """What adds up to zero may be lost or repeated without harm, and so without notice."""
    if type(element) is tuple and hasattr(element[1], "counts"):
        return len(element[1].counts) > 0
    return not isinstance(element, LabelTotals) or any(element.documents.values())


def tamper(monkeypatch, function, tag, copies):
    """Gives one output of the function so many times. The lock that it returns is then held."""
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
    return once


def assert_fails(command, flags, output, tampered, capsys):
    status = command.COMMAND.run([*flags, f"--output={output}", "--partitions=2"])
    assert tampered.locked()
    assert status == 1
    assert "Traceback" not in capsys.readouterr().err
    assert not output.exists()
