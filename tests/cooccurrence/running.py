"""Running the commands in this process."""

import itertools
import random

from beam_pipelines import cooccur
from transforms.cooccurrence.results import matrix_tables
from transforms.io.results import open_result

METHODS = ("stripes", "pairs")


def arguments(**flags):
    return [
        f"--{name}={','.join(value) or 'none' if isinstance(value, tuple) else value}"
        for name, value in flags.items()
        if value is not None
    ]


def run(folder, text=None, name="input.txt", command=cooccur.COMMAND, **flags):
    """The exit status, and the output folder."""
    if text is not None:
        flags["input"] = folder / name
        flags["input"].write_text(text, encoding="utf-8")
    output = next(p for n in itertools.count() if not (p := folder / f"out{n}").exists())
    return command.run(arguments(output=output, **flags)), output


def result(folder, text=None, **flags):
    status, output = run(folder, text, **flags)
    assert status == 0
    return open_result(output)


def rows_in(stored):
    return [tuple(row.values()) for table in matrix_tables(stored) for row in table.to_pylist()]


def rows(folder, text=None, **flags):
    return rows_in(result(folder, text, **flags))


def counts(folder, text=None, **flags):
    return {row[:2]: row[2] for row in rows(folder, text, **flags)}


def zipf_documents(seed, lengths, terms=40):
    """Lists of words, a few common and most rare."""
    generator, words = random.Random(seed), [f"w{n}" + "é" * (n % 3) for n in range(terms)]
    weights = [1 / rank**1.3 for rank in range(1, terms + 1)]
    return [generator.choices(words, weights, k=length) for length in lengths]


def as_text(documents):
    return "".join(" ".join(document) + "\n" for document in documents)
