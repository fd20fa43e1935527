"""A runner that drops or repeats one element."""

import threading

import apache_beam as beam

from transforms.blocks import parcels, steps
from transforms.classification.naive_bayes import LabelTotals


def carries_data(element):
    """What adds up to zero may be lost or repeated without harm, and so without notice."""
    if type(element) is tuple and hasattr(element[1], "fields") and hasattr(element[1], "counts"):
        return len(element[1].counts) > 0
    return not isinstance(element, LabelTotals) or any(element.documents.values())


def tamper_with(monkeypatch, owner, method, is_target, copies):
    """Gives so many times the first output for which `is_target(step, tag, output)`.

    The lock that it returns is then held.
    """
    original, once = getattr(owner, method), threading.Lock()

    def outputs(step, arguments):
        for output in original(step, *arguments) or ():
            tagged = isinstance(output, beam.pvalue.TaggedOutput)
            tag, value = (output.tag, output.value) if tagged else (None, output)
            hit = is_target(step, tag, value) and once.acquire(blocking=False)
            yield from [output] * (copies if hit else 1)

    def process(step, element, *arguments):
        return outputs(step, (element, *arguments))

    faulty = process if method == "process" else lambda step: outputs(step, ())
    monkeypatch.setattr(owner, method, faulty)
    # Or a repeated parcel would be missed on disk before the check under test had its turn.
    monkeypatch.setattr(parcels, "_SMALL_BYTES", 1 << 30)
    return once


def tamper(monkeypatch, function, tag, copies):
    """The same for an output of the step that calls the function of this name."""

    def is_target(step, output_tag, value):
        name = getattr(step._function, "__name__", "")
        return (name, output_tag) == (function, tag) and carries_data(value)

    return tamper_with(monkeypatch, steps._Call, "process", is_target, copies)


def assert_fails(command, flags, output, tampered, capsys):
    status = command.COMMAND.run([*flags, f"--output={output}", "--partitions=2"])
    assert tampered.locked()
    assert status == 1
    assert "Traceback" not in capsys.readouterr().err
    assert not output.exists()
