"""`python -m tests.engines.toolbox TOOL...` installs what engine tests need, outside the checkout.

This is the only part of those tests that uses the network, through pip, Maven and Go.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path
from typing import Any

# A job server and the Python SDK must be of one version, so these tests have a Python of their own.
BEAM_VERSION = "2.77.0"
FLINK_VERSION = "1.20.3"
SPARK_VERSION = "3.5.10"

ROOT = Path(__file__).parents[2]
TOOLS = Path(os.environ.get("ENGINE_TOOLS") or Path.home() / ".cache/beam-pipelines-tests")
PYTHON = TOOLS / "venv/bin/python"
DISTRIBUTIONS = TOOLS / f"flink-{FLINK_VERSION}-spark-{SPARK_VERSION}"
IMAGE = TOOLS / "image"
_PACKAGE = ("setup.py", "pyproject.toml", "README.md", "transforms", "beam_pipelines")


def job_server_jar(engine: str) -> Path:
    return TOOLS / f"{engine}-job-server-{BEAM_VERSION}.jar"


def _run(*command: object, **settings: Any) -> None:
    subprocess.run([str(word) for word in command], check=True, **settings)


def _copy(names: Sequence[str], folder: Path) -> None:
    for name in names:
        if (ROOT / name).is_dir():
            shutil.copytree(
                ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__")
            )
        else:
            shutil.copy(ROOT / name, folder)


def python() -> None:
    """An environment with the job servers' Beam, and this package as its wheel installs it."""
    if not PYTHON.exists():
        _run(sys.executable, "-m", "venv", PYTHON.parents[1])
    pip = (PYTHON, "-m", "pip", "--quiet")
    with tempfile.TemporaryDirectory() as name:
        _copy(_PACKAGE, Path(name))
        _run(*pip, "wheel", "--no-deps", "--wheel-dir", name, name)
        (wheel,) = Path(name).glob("*.whl")
        testing = ("pytest", "hypothesis", "gcp-storage-emulator")
        _run(*pip, "install", f"apache-beam=={BEAM_VERSION}", wheel, *testing)
        _run(*pip, "install", "--no-deps", "--force-reinstall", wheel)


def job_servers() -> None:
    for engine in ("flink", "spark"):
        if job_server_jar(engine).exists():
            continue
        with tempfile.TemporaryDirectory(dir=TOOLS) as folder:
            shutil.copy(Path(__file__).with_name("job_servers") / "pom.xml", folder)
            versions = (f"-Dbeam.version={BEAM_VERSION}", f"-Dspark.version={SPARK_VERSION}")
            quick = {"MAVEN_OPTS": "-XX:TieredStopAtLevel=1"}
            maven = ("mvn", "--quiet", "--batch-mode", f"-P{engine}", *versions, "package")
            _run(*maven, cwd=folder, env=quick | dict(os.environ))
            Path(folder, "target/job-server-0.jar").rename(job_server_jar(engine))


def prism() -> None:
    """Prism of the calling Python's Beam version, linked to as `prism`."""
    version = metadata.version("apache-beam")
    binary = TOOLS / f"prism-{version}"
    if not binary.exists():
        with tempfile.TemporaryDirectory(dir=TOOLS) as folder:
            package = f"github.com/apache/beam/sdks/v2/go/cmd/prism@v{version}"
            _run("go", "install", package, env=os.environ | {"GOBIN": folder})
            Path(folder, "prism").rename(binary)
    (TOOLS / "prism").unlink(missing_ok=True)
    (TOOLS / "prism").symlink_to(binary.name)


def distributions() -> None:
    """Flink's and Spark's own jars, which their Python packages carry."""
    if not DISTRIBUTIONS.exists():
        packages = (f"apache-flink-libraries=={FLINK_VERSION}", f"pyspark=={SPARK_VERSION}")
        with tempfile.TemporaryDirectory(dir=TOOLS) as folder:
            target = Path(folder, "target")
            install = ("install", "--quiet", "--no-deps", "--no-compile", "--target", target)
            _run(sys.executable, "-m", "pip", *install, *packages)
            target.rename(DISTRIBUTIONS)


def dockerfile(instruction: str) -> list[str]:
    """The arguments of each such instruction in the Dockerfile."""
    return re.findall(rf"^{instruction} (.*)", (ROOT / "templates/Dockerfile").read_text(), re.M)


def image_environment(**build_arguments: str) -> dict[str, str]:
    """The image's variables, with its /template at IMAGE/template and its Python in IMAGE/venv."""
    values = {"PATH": f"{IMAGE}/venv/bin{os.pathsep}{os.environ['PATH']}", **build_arguments}
    for line in dockerfile("ARG") + dockerfile("ENV"):
        name, _, value = line.partition("=")
        value = re.sub(r"\$\{(\w+)\}", lambda match: values[match[1]], value)
        values.setdefault(name, re.sub("^/template", f"{IMAGE}/template", value))
    return os.environ | values


def image() -> None:
    """The Dockerfile's COPY and RUN steps, in a new folder and a new virtual environment."""
    shutil.rmtree(IMAGE, ignore_errors=True)
    _run(sys.executable, "-m", "venv", IMAGE / "venv")
    (IMAGE / "template").mkdir()
    for line in dockerfile("COPY"):
        if not line.startswith("--from"):
            _copy(line.split()[:-1], IMAGE / "template")
    for line in dockerfile("RUN"):
        environment = image_environment() | {"PIP_QUIET": "1"}
        _run("sh", "-c", line, cwd=IMAGE / "template", env=environment)


if __name__ == "__main__":
    tools = {tool.__name__: tool for tool in (python, job_servers, prism, distributions, image)}
    TOOLS.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor() as pool:
        for installation in [pool.submit(tools[name]) for name in sys.argv[1:]]:
            installation.result()
