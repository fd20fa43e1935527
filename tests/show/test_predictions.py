import html
import json
import re
import subprocess
import sys
from collections import Counter

import pandas as pd
import pytest
from sklearn.metrics import precision_recall_fscore_support

from beam_pipelines.show import predictions as view
from beam_pipelines.show.command import run
from beam_pipelines.show.page import View
from tests.show.jobs import HOSTILE, classified, make, rows_under, show
from transforms.io.results import open_result

LABELS, WORDS = ["ant", "bee", "cat"], [f"w{number}" for number in range(9)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return classified(tmp_path_factory.mktemp("show"), LABELS, WORDS, "--block_bytes=700")


@pytest.fixture(scope="module")
def frame(folder):
    frame = pd.read_parquet(folder)
    return frame.assign(true=frame.labels.str[0])


def test_accuracy_rates_and_confusions(folder, frame):
    text = show(folder)
    assert re.search(f"Accuracy: +{(frame.true == frame.predicted).mean():.1%}", text)
    rates = zip(LABELS, *precision_recall_fscore_support(frame.true, frame.predicted), strict=True)
    assert rows_under("Per label", text) == [
        [label, f"{p:.1%}", f"{r:.1%}", f"{f1:.1%}", str(n)] for label, p, r, f1, n in rates
    ]
    wrong = Counter((t, p) for t, p in zip(frame.true, frame.predicted, strict=True) if t != p)
    expected = sorted(wrong.items(), key=lambda item: (-item[1], item[0]))
    assert len(expected) > 2
    shown = rows_under("Commonest confusions", text)
    assert [row[:3] for row in shown] == [[*pair, str(n)] for pair, n in expected]


def mistakes(folder):
    return view.describe(open_result(folder), View(5, full=True)).sections[-1].rows


def test_the_most_confident_mistakes_in_every_table_format(folder, frame, tmp_path):
    wrong = frame[frame.true != frame.predicted].sort_values(["margin", "id"], ascending=[0, 1])
    assert len(open_result(folder).parts) > 1
    assert [row[0] for row in mistakes(folder)] == list(wrong.id[:5])
    for format_ in ("tsv", "jsonl"):
        (tmp_path / format_).mkdir()
        other = classified(tmp_path / format_, LABELS, WORDS, f"--output_format={format_}")
        assert [row[:3] for row in mistakes(other)] == [row[:3] for row in mistakes(folder)]


@pytest.mark.parametrize("lines", ["w0 w0\nw0\nw2 w2\n", ""])
def test_documents_without_labels(folder, tmp_path, lines):
    (tmp_path / "new.txt").write_text(lines)
    data = [f"--train={folder.parent / 'train.jsonl'}", f"--input={tmp_path / 'new.txt'}"]
    text = show(make("classify", tmp_path / "out", *data))
    assert "Accuracy" not in text
    if lines:
        assert rows_under("Predicted", text) == [["ant", "2", "66.7%"], ["cat", "1", "33.3%"]]
    show(tmp_path / "out", "--html", tmp_path / "report.html")


def test_users_text_stays_text(tmp_path):
    folder = classified(tmp_path, [HOSTILE, "b"], ["<b>x", "&lt;", '"y'])
    assert "\x1b" not in show(folder)
    show(folder, "--html", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert not re.search("<img|<script|<b>|\x1b", page)
    assert HOSTILE.replace("\x1b", r"\x1b") in html.unescape(page)
    assert "&lt;b&gt;x" in page


def test_a_report_has_the_shuffles(folder, tmp_path):
    show(folder, "--html", tmp_path / "report.html")
    cells = " ".join(re.findall("<td[^>]*>([^<]*)", (tmp_path / "report.html").read_text()))
    shuffles = json.loads((folder / "_manifest.json").read_text())["shuffles"]
    assert shuffles
    for name, shuffle in shuffles.items():
        assert f"{name} {shuffle['records']:,} {shuffle['bytes']:,}" in cells


def test_a_report_replaces_only_a_report(folder, tmp_path, capsys):
    show(folder, "--html", tmp_path / "report.html")
    show(folder, "--html", tmp_path / "report.html")
    (tmp_path / "mine.html").write_text("mine")
    for target, message in [
        (tmp_path / "mine.html", "is not a report"),
        (folder / "report.html", "inside the result's folder"),
        (tmp_path, "Cannot write"),
    ]:
        assert run([str(folder), f"--html={target}"]) == 2
        assert message in capsys.readouterr().err
    assert (tmp_path / "mine.html").read_text() == "mine"
    show(folder, "--html", tmp_path / "mine.html", "--overwrite")
    assert "Per label" in (tmp_path / "mine.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Name a result's folder"),
        (["{}/none"], "does not exist"),
        (["{}/.."], "has no _manifest.json"),
        (["{}", "--explain", "two", "words"], "quote text with spaces"),
        (["{}", "--explian=x"], "Did you mean --explain"),
        (["{}", "--explain=x"], "--explain is for model"),
        (["{}", "--explain=x", "--term=y"], "either --term or --explain"),
    ],
)
def test_mistakes_give_one_message(folder, capsys, arguments, message):
    assert run([argument.format(folder) for argument in arguments]) == 2
    out, error = capsys.readouterr()
    assert (out, error.count("\n")) == ("", 1)
    assert message in error


def test_show_does_not_import_beam(folder):
    command = [sys.executable, "-X", "importtime", "-m", "beam_pipelines.show", folder]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Per label" in done.stdout
    assert "pyarrow" in done.stderr
    assert not re.search("apache_beam|numba", done.stderr)
