import pytest

from beam_pipelines import train
from transforms.blocks.errors import InputError
from transforms.classification import settings
from transforms.classification.naive_bayes import LabelTotals


def test_labels_of_all_blocks_count_together():
    halves = [LabelTotals({f"{half}{n}": 1 for n in range(50_000)}) for half in "ab"]
    assert len(LabelTotals.sum(halves).labels) == 100_000
    with pytest.raises(InputError, match="more than 100,000 distinct labels"):
        LabelTotals.sum([*halves, LabelTotals({"c": 1})])


@pytest.mark.parametrize(
    ("flags", "name", "line"),
    [
        (["--input"], "a.tsv", "1\t{}\tword\n"),
        (["--algorithm=logistic", "--input"], "a.tsv", "1\t{}\tword\n"),
        (["--prior=uniform", "--counts"], "a.txt", "W=word,Y={}\t1\n"),
        (["--weights"], "a.tsv", "\t{0}\t0\nword\t{0}\t1\n"),
    ],
    ids=["naive bayes", "sgd", "counters", "weights"],
)
def test_every_source_of_a_model_has_the_limit(tmp_path, monkeypatch, capsys, flags, name, line):
    monkeypatch.setattr(settings, "MAX_LABELS", 2)
    (tmp_path / name).write_text("".join(map(line.format, "abc")))
    assert train.COMMAND.run([*flags, str(tmp_path / name), f"--output={tmp_path / 'out'}"]) == 2
    assert "more than 2 distinct labels" in capsys.readouterr().err


@pytest.mark.parametrize("algorithm", ["multinomial", "logistic"])
def test_one_label_in_two_encodings_is_refused(tmp_path, capsys, algorithm):
    (tmp_path / "a.tsv").write_text("1\tcaf\u00e9\tone\n2\tcafe\u0301\ttwo\n", "utf-8")
    flags = [f"--input={tmp_path / 'a.tsv'}", f"--output={tmp_path / 'out'}"]
    assert train.COMMAND.run([*flags, f"--algorithm={algorithm}"]) == 2
    assert "two sequences of code points" in capsys.readouterr().err
