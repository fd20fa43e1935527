"""A mistake gets one clear message, exit status 2, and changes nothing."""

import shutil
from pathlib import Path

import pytest

from beam_pipelines.command import load
from tests.writing.stores import snapshot

CLASSIFY = "classify --model model --input input.tsv --output out"


def run(command):
    name, *flags = command.split()
    return load(name).run([*flags, "--scratch_location=scratch", "--partitions=2"])


@pytest.fixture
def assert_refused(workspace, capsys):
    def check(command, message):
        before = snapshot(workspace)
        capsys.readouterr()
        status = run(command)
        printed, log = capsys.readouterr()
        assert (status, printed) == (2, "")
        assert log.count("Error: ") == 1 and message in log.splitlines()[-1], log
        assert snapshot(workspace) == before

    assert run("train --input earlier.tsv --output model") == 0
    return check


def test_bad_input_leaves_a_new_folder_unmade_and_an_old_result_whole(assert_refused):
    Path("malformed.tsv").write_text("1\ta\tfine\nno tabs here\n2\tb\tfine\n")
    Path("empty.tsv").write_text("")
    Path("unlabelled.tsv").write_text("1\t\tsome text\n")
    Path("counters.txt").write_text("Y=a\t1\n\nW=x,Y=a\tmany\n")
    for source, message in {
        "--input missing.tsv": "No file matches missing.tsv",
        "--input malformed.tsv": "malformed.tsv, line 2",
        "--input empty.tsv": "no labelled documents",
        "--input unlabelled.tsv": "no labelled documents",
        "--counts counters.txt": "counters.txt, line 3",
        "--counts empty.tsv": "no count of any term",
    }.items():
        assert_refused(f"train {source} --output new/model", message)
        assert_refused(f"train {source} --output model --overwrite", message)
    assert_refused("classify --train empty.tsv --input input.tsv --output out", "no labelled")


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 3] ^= 1
    path.write_bytes(content)


def raise_a_prior(path):
    path.write_text(path.read_text().replace('"documents": [\n   20', '"documents": [\n   90'))


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("part-00001*", Path.unlink, "is missing"),
        ("part-00001*", lambda path: path.write_bytes(path.read_bytes()[:-9]), "bytes instead of"),
        ("part-00001*", flip_a_bit, "does not match its checksum"),
        ("_manifest.json", Path.unlink, "has no _manifest.json"),
        ("_manifest.json", lambda path: path.write_text(path.read_text()[:99]), "is damaged"),
        ("_manifest.json", raise_a_prior, "does not match its checksum"),
    ],
)
def test_a_damaged_or_incomplete_model_is_refused(assert_refused, file, damage, message):
    damage(next(Path("model").glob(file)))
    assert_refused(CLASSIFY, message)
    assert_refused("train --model model --input input.tsv --output out", message)


def test_overwrite_spares_foreign_files_and_what_the_job_reads(assert_refused):
    assert run(CLASSIFY) == 0
    assert_refused(CLASSIFY, "already holds a result")
    assert_refused("classify --model out --input input.tsv --output new", "holds predictions")
    for command in (
        "classify --model model --input input.tsv --output model",
        "train --model model --input input.tsv --output ./model/",
        "wordcount --input out --text_column predicted --output out",
        "train --input input.tsv --output .",
    ):
        assert_refused(f"{command} --overwrite", "The job reads")
    shutil.copy("input.tsv", "out/part-00007.tsv")
    assert_refused(f"{CLASSIFY} --overwrite", "part-00007.tsv")


def test_flags_that_contradict_the_model_are_refused(assert_refused):
    assert_refused(f"{CLASSIFY} --tokenizer alnum", "contradicts the model")
    assert_refused(f"{CLASSIFY} --algorithm bernoulli", "cannot be used as bernoulli")
    assert_refused("train --model model --input input.tsv --ngrams 2 --output out", "contradicts")


def test_input_that_a_model_has_counted_is_refused_under_any_name(assert_refused):
    assert run("train --model model --input input.tsv --output larger") == 0
    shutil.copy("earlier.tsv", "renamed.tsv")
    assert_refused("train --model larger --input input.tsv --output out", "counted input.tsv.")
    assert_refused("train --model larger --input renamed.tsv --output out", "as earlier.tsv")
    shutil.copy("input.tsv", "earlier.tsv")
    assert run("train --model model --input earlier.tsv --output out") == 0
