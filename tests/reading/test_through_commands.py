"""Awkward input through whole commands."""

import resource

from tests.classification.commands import run_classify, run_train
from tests.cooccurrence.running import counts
from transforms.blocks.parcels import Packer

CLEAN = "1\tspam\twin; win, café\n2\tham\tsee you\n3\tham\tsee the café\n"
SAVED = (
    "\ufeffMessages;;\r\n;;\r\nID;Label;Text\r\n"
    '1;spam;"win; win, café"\r\n2;ham;see you\r\n3;ham;see the café\r\n'
)


def test_file_from_a_spreadsheet_gives_the_clean_results(save, tmp_path):
    def results(name, content):
        path, model = save(name, content), tmp_path / f"model of {name}"
        run_train(model, f"--input={path}")
        flags = f"--model={model}", f"--input={path}"
        predictions, _ = run_classify(tmp_path / f"predictions of {name}", *flags)
        return predictions, counts(tmp_path, input=path, measures="none")

    predictions, pairs = results("saved.csv", SAVED)
    assert [(p.id, p.predicted) for p in predictions] == [("1", "spam"), ("2", "ham"), ("3", "ham")]
    assert pairs["win", "café"] == 2
    assert (predictions, pairs) == results("clean.tsv", CLEAN)


def test_many_input_and_scratch_files_with_few_open_at_once(save, tmp_path, monkeypatch):
    for number in range(5000):
        save(f"input/{number:04}.txt", f"w{number % 5} both\n")
    scratch_files, pack = set(), Packer.pack

    def recording(packer, value):
        scratch_files.add(packer._path)
        return pack(packer, value)

    monkeypatch.setattr(Packer, "pack", recording)
    (tmp_path / "scratch").mkdir()
    flags = {"block_bytes": 128, "scratch_location": tmp_path / "scratch", "direction": "right"}
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limit[1]))
    try:
        found = counts(tmp_path, input=tmp_path / "input", **flags)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limit)
    assert found == {(f"w{number}", "both"): 1000 for number in range(5)}
    assert len(scratch_files) > 256
