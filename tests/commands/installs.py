"""`python -m tests.commands.installs`: installs the package as users do, and runs every command.

One empty environment gets a wheel; it is then made read-only and, if this is root, used as an
ordinary user. Another gets a `git+file://` URL. It needs git and a package index.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
SOURCES = ("beam_pipelines", "transforms", "setup.py", "pyproject.toml", "README.md", "LICENSE")
ORDINARY_USER = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}

# Each command, and something that it must print.
COMMANDS = [
    ("", "wordcount"),
    (".classify", "Percent correct"),
    (".train --input reviews.csv --output model", "Result: model"),
    (".classify --model model --input new_reviews.csv --output predictions", "8/10"),
    (".cooccur --input stories.txt --output matrix", "Result: matrix"),
    (".wordcount --input stories.txt --output words", "Result: words"),
    (".show model --explain broke", "negative"),
    (".show matrix --term king", "old"),
    (".show words", "the"),
    (".show predictions --html report.html", "Wrote report.html"),
]


def call(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    return done


def pip(*arguments):
    call(sys.executable, "-m", "pip", "--disable-pip-version-check", *arguments)


def copy_sources(folder):
    """Into a repository of its own, so that building leaves nothing in the checkout."""
    folder.mkdir()
    for name in SOURCES:
        if (ROOT / name).is_dir():
            shutil.copytree(
                ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__")
            )
        else:
            shutil.copy(ROOT / name, folder)
    git = ("git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@localhost")
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Sources"]):
        call(*git, *arguments)
    return folder


def build_wheel(source, folder):
    pip("wheel", "--no-deps", "--wheel-dir", folder, source)
    [wheel] = folder.glob("*.whl")
    packaged = set(zipfile.ZipFile(wheel).namelist())
    files = [f for name in SOURCES[:2] for f in (source / name).rglob("*") if f.is_file()]
    missing = {str(file.relative_to(source)) for file in files} - packaged
    assert not missing, f"The wheel lacks {sorted(missing)}"
    assert {"beam_pipelines/py.typed", "transforms/py.typed"} <= packaged
    assert any(name.startswith("beam_pipelines/sample/") for name in packaged)
    return wheel


def python_for_anyone():
    """This interpreter may lie in root's home, where no other user can run it."""
    for python in (os.path.realpath(sys.executable), "/usr/local/bin/python3", "/usr/bin/python3"):
        try:
            call(python, "-c", "import sys; assert sys.version_info >= (3, 11)", **ORDINARY_USER)
            return python
        except (OSError, AssertionError):
            continue
    sys.exit("No Python 3.11 or later that an ordinary user may run was found.")


def install(requirement, environment):
    call(python_for_anyone(), "-m", "venv", "--without-pip", environment)
    pip("--python", environment / "bin/python", "install", requirement)
    return environment / "bin/python"


def run_commands(python, home, user):
    shutil.copytree(ROOT / "examples/data", home)
    if user:
        os.chown(home, user["user"], user["group"])
    variables = {"HOME": str(home), "TMPDIR": str(home), "PATH": os.defpath}

    def run(arguments):
        command = f"beam_pipelines{arguments}".split()
        return call(python, "-m", *command, cwd=home, env=variables, **user)

    logs = ""
    for arguments, expected in COMMANDS:
        done = run(arguments)
        assert expected in done.stdout, f"{arguments}: {done.stdout}"
        logs += done.stderr
    assert "compiling" in logs
    again = run(".classify")
    assert again.stderr == "", f"Kernels were not cached, or something warned: {again.stderr}"


def main():
    os.umask(0o022)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        source = copy_sources(folder / "source")

        python = install(build_wheel(source, folder / "wheels"), folder / "from-wheel")
        call("chmod", "-R", "a-w", folder / "from-wheel")
        run_commands(python, folder / "first-home", ORDINARY_USER)
        assert not list((folder / "from-wheel").rglob("*.nbi")), "The install was written to."
        print("From a wheel, read-only, as an ordinary user: every command ran.", flush=True)

        python = install(f"git+{source.as_uri()}", folder / "from-git")
        run_commands(python, folder / "second-home", {})
        print("From git+file://: every command ran.")


if __name__ == "__main__":
    main()
