"""Runs what the README and the docs show.

A fenced `sh` or `python` block after `<!-- test -->` is run: a page's blocks in order, in one
folder that holds a copy of examples/. Every line of a block after `<!-- output -->`, except `...`,
must be in what the block before it printed. Other commands have their flags checked.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from beam_pipelines.command import JOB_COMMANDS, load
from beam_pipelines.launch.options import beam_options
from beam_pipelines.show import command as show
from transforms.blocks.errors import InputError

ROOT = Path(__file__).parents[2]
PAGES = {
    str(path.relative_to(ROOT)): path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
MARKED = re.compile(r"<!-- (test|output) -->\s*```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
COMMAND_LINE = re.compile(r"^\s*python -m beam_pipelines\.(\w+)(.*)", re.MULTILINE)
INTERPRETERS = {"sh": ["sh", "-ec"], "bash": ["bash", "-ec"], "python": [sys.executable, "-c"]}


def words(line):
    return " ".join(line.split())


def run_page(text, folder):
    blocks = MARKED.findall(text)
    assert len(blocks) == len(re.findall("<!-- (test|output) -->", text)), "a mark has no block"
    shutil.copytree(ROOT / "examples", folder / "examples")
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    python_path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(ROOT)]))
    environment = os.environ | {"PATH": path, "PYTHONPATH": python_path, "TMPDIR": str(folder)}
    printed = ""
    for mark, language, content in blocks:
        if mark == "test":
            command = [*INTERPRETERS[language], content]
            done = subprocess.run(command, cwd=folder, env=environment, capture_output=True)
            assert done.returncode == 0, f"{content}\n{done.stderr.decode()}"
            printed = done.stdout.decode()
        else:
            for line in content.splitlines():
                assert line.strip() == "..." or words(line) in words(printed), printed


@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if "<!-- test -->" in text])
def test_marked_blocks_run(page, tmp_path):
    run_page(PAGES[page], tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        "<!-- test -->\n```sh\nfalse\ntrue\n```",
        "<!-- test -->\n```sh\necho 1\n```\n<!-- output -->\n```text\n2\n```",
        "<!-- test -->\nNo block.",
    ],
)
def test_a_wrong_page_fails(text, tmp_path):
    with pytest.raises(AssertionError):
        run_page(text, tmp_path)


@pytest.mark.parametrize("page", PAGES)
def test_every_command_shown_has_real_flags(page):
    for name, rest in COMMAND_LINE.findall(PAGES[page].replace("\\\n", " ")):
        arguments = shlex.split(re.split(r" [|>&]", rest)[0], comments=True)
        arguments = [argument for argument in arguments if argument not in ("--help", "...", "…")]
        try:
            if name in JOB_COMMANDS:
                beam_options(load(name).parse(arguments))
            else:
                assert name == "show"
                show.parse_arguments(arguments)
        except InputError as error:
            pytest.fail(f"{name} {rest}: {error}")


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", PAGES[page])
    assert [
        target for target in targets if not (ROOT / page).parent.joinpath(target).exists()
    ] == []


def test_every_flag_is_in_the_docs():
    groups = [{flag.name for group in load(n).groups for flag in group.flags} for n in JOB_COMMANDS]
    missing = [name for name in set.union(*groups) if f"--{name}" not in "".join(PAGES.values())]
    assert missing == []
