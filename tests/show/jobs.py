"""Making results to look at, and looking at them."""

import contextlib
import io
import json
import random

from beam_pipelines.command import load
from beam_pipelines.show.command import run

HOSTILE = '</title></svg><img src=x onerror="document.title=1"><script>{{7*7}}&amp;\x1b[2J'


def make(command, folder, *flags):
    with contextlib.redirect_stdout(io.StringIO()):
        assert load(command).run([f"--output={folder}", *map(str, flags)]) == 0
    return folder


def show(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        assert run([*map(str, arguments)]) == 0
    return out.getvalue()


def rows_under(title, text):
    """The cells of a printed table, without its header and its note."""
    table = next(block for block in text.split("\n\n") if block.startswith(title))
    return [line.split() for line in table.splitlines()[2:] if not line.endswith(".)")]


def write_documents(path, labels, words, count, seed):
    """Each label prefers a word of its own. Returns the records."""
    generator = random.Random(seed)
    records = []
    for number in range(count):
        own = number % len(labels)
        near = [words[(own + step) % len(words)] for step in (0, 0, 1, 7)]
        text = " ".join(generator.choices(near, k=3) + generator.choices(words, k=3))
        records.append({"id": f"d{number}", "label": labels[own], "text": text})
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return records


def classified(folder, labels, words, *flags):
    write_documents(folder / "train.jsonl", labels, words, 10 * len(labels) + 40, seed=1)
    write_documents(folder / "test.jsonl", labels, words, 10 * len(labels) + 40, seed=2)
    data = [f"--train={folder / 'train.jsonl'}", f"--input={folder / 'test.jsonl'}"]
    return make("classify", folder / "predictions", *data, "--tokenizer=whitespace", *flags)
