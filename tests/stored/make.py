"""Adds the results that tests/stored lacks: python -m tests.stored.make

They stand for what users have on disk, so never make one again or edit it. A new format version
gets a new folder, and the old ones stay.
"""

import os
from pathlib import Path
from unittest import mock

from beam_pipelines.command import load
from transforms.io.manifest import FORMAT_VERSION

TRAIN = "--input ../inputs/train.tsv"
CLASSIFY = "classify --model naive_bayes --input ../inputs/test.tsv --top_k 2"
COMMANDS = {
    "naive_bayes": f"train {TRAIN} --partitions 2",
    "logistic": f"train {TRAIN} --partitions 2 --algorithm logistic",
    "predictions": CLASSIFY,
    "predictions_jsonl": f"{CLASSIFY} --output_format jsonl",
    "predictions_tsv": f"{CLASSIFY} --output_format tsv",
    "cooccurrence": f"cooccur {TRAIN} --window 1",
    "glove": f"cooccur {TRAIN} --window 1 --output_format glove",
    "word_counts": f"wordcount {TRAIN}",
}

if __name__ == "__main__":
    folder = Path(__file__).with_name(f"version_{FORMAT_VERSION}")
    folder.mkdir(exist_ok=True)
    os.chdir(folder)
    for name, line in COMMANDS.items():
        command, *flags = line.split()
        if not os.path.exists(name):
            with mock.patch("socket.gethostname", return_value="localhost"):
                assert load(command).run([*flags, f"--output={name}"]) == 0
