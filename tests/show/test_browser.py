"""The report as Chromium lays it out. Screenshots are left in each test's temporary folder."""

import html
import json
import re
import shutil
import subprocess

import pytest

from tests.show.jobs import HOSTILE, classified, make, show

pytestmark = pytest.mark.browser

CHINESE = "足球 比赛 经济 市场 股票 电影 音乐 医院 健康 旅游 天气 科学 技术 学校 政府".split()  # noqa: SIM905

# The report allows no script, so it is measured from a page around it.
PROBE = """<!doctype html><meta charset="utf-8"><body>
<script>
function measure(frame) {
  const page = frame.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  const boxes = all("svg text[text-anchor=end]").map(text => text.getBoundingClientRect());
  document.querySelector("pre").textContent = JSON.stringify({
    title: page.title,
    headings: all("h2").map(heading => heading.textContent),
    text: page.body.textContent,
    foreign: all("script, img, link, iframe, a, b").length,
    too_wide: page.documentElement.scrollWidth > page.documentElement.clientWidth,
    cut_off: all("svg text").filter(text => {
      const box = text.getBoundingClientRect();
      const card = text.closest("section").getBoundingClientRect();
      return box.left < card.left || box.right > card.right || box.top < card.top;
    }).length,
    crowded: boxes.filter((box, i) => i && box.top < boxes[i - 1].bottom - 2).length,
    marks: all("svg .right, svg .wrong, svg path").filter(m => m.getBBox().width > 0).length,
  });
}
</script>
<pre></pre><iframe src="report.html" width="WIDTH" height="900" onload="measure(this)"></iframe>
"""


def chromium(folder, *arguments):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "Install Chromium."
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    # Chromium's sandbox refuses to start as root, which CI is.
    flags = ["--headless", "--no-sandbox", "--no-first-run", f"--user-data-dir={folder}/profile"]
    command = [program, *flags, *offline, "--allow-file-access-from-files", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout


def laid_out(result, width=1200):
    folder = result.parent
    show(result, "--html", folder / "report.html")
    (folder / "probe.html").write_text(PROBE.replace("WIDTH", str(width)))
    dom = chromium(folder, "--dump-dom", (folder / "probe.html").as_uri())
    page = json.loads(html.unescape(re.search("<pre>(.*)</pre>", dom, re.DOTALL)[1]))
    shot = [f"--screenshot={folder}/report.png", f"--window-size={width},2400"]
    chromium(folder, *shot, (folder / "report.html").as_uri())
    assert [page[n] for n in ("foreign", "too_wide", "cut_off", "crowded")] == [0, False, 0, 0]
    return page


@pytest.mark.parametrize(
    ("labels", "words", "width"),
    [
        (["ham", "spam"], ["a", "b", "c"], 1200),
        (
            [f"a.rather.long.group.name.{n:02}" for n in range(20)],
            [f"w{n}" for n in range(30)],
            1200,
        ),
        ([f"label {n:03}" for n in range(200)], [f"w{n}" for n in range(200)], 1200),
        (["体育", "财经", "娱乐", "科学与技术"], CHINESE, 1200),
        ([HOSTILE, "x" * 300, "שלום"], ["<b>x", "y" * 300, "&lt;"], 420),
    ],
    ids=["2 labels", "20 labels", "200 labels", "Chinese", "markup on a phone"],
)
def test_predictions(tmp_path, labels, words, width):
    result = classified(tmp_path, labels, words)
    page = laid_out(result, width)
    confusion = json.loads((result / "_manifest.json").read_text())["metrics"]["confusion"]
    assert page["title"] == "Predictions · predictions"
    assert page["marks"] == sum(map(len, confusion.values()))
    assert {"Per label", "Top terms", "Most confident mistakes", "Shuffles"} < set(page["headings"])
    assert all(label[:60] in page["text"] for label in labels)


def test_cooccurrence(tmp_path):
    lines = [" ".join(CHINESE[n * n % 13 :][: 2 + n % 3]) for n in range(99)]
    (tmp_path / "text.txt").write_text("\n".join([*lines, *["<b>x <img/src=x>"] * 9]))
    flags = [f"--input={tmp_path / 'text.txt'}", "--tokenizer=whitespace", "--measures=npmi"]
    page = laid_out(make("cooccur", tmp_path / "matrix", *flags))
    assert page["marks"] == 20
    assert "足球" in page["text"]
    assert "<img/src=x>" in page["text"]
