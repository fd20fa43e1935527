"""Times the commands on embedded Flink and Spark, against DirectRunner and Spark MLlib.

    python -m tests.engines.toolbox python job_servers
    python -m tests.engines.isolated python -m benchmarks.engines --mllib_python PYTHON

Every time is a whole process's. An engine's start-up is what counting one word takes there beyond
what it takes on DirectRunner; the further stages of a real job count against the engine.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.corpora import MB, Corpus
from tests.engines import toolbox

RUNNERS = {
    "Direct": [],
    "Flink": ["--runner=FlinkRunner", f"--flink_job_server_jar={toolbox.job_server_jar('flink')}"],
    "Spark": ["--runner=SparkRunner", f"--spark_job_server_jar={toolbox.job_server_jar('spark')}"],
}


def seconds(command: Sequence[object], folder: Path, runs: int) -> float:
    """The median time of a command that writes to `out` in `folder`."""
    environment = os.environ | {"PYTHONPATH": str(toolbox.ROOT)}
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        run = subprocess.run(
            list(map(str, command)), cwd=folder, env=environment, capture_output=True, text=True
        )
        times.append(time.perf_counter() - start)
        if run.returncode:
            raise RuntimeError(f"{command} failed:\n{run.stderr}")
        shutil.rmtree(folder / "out")
    return statistics.median(times)


def time_job(job: Sequence[str], runner: str, folder: Path, runs: int) -> float:
    name, *flags = job
    command = [toolbox.PYTHON, "-m", f"beam_pipelines.{name}", *flags, "--output=out"]
    return seconds([*command, *RUNNERS[runner]], folder, runs)


def jobs(size: int) -> dict[str, list[str]]:
    train, test = Corpus(size).make(), Corpus(size // 2, seed=2).make()
    return {
        "train": ["train", f"--input={train}"],
        "classify": ["classify", f"--train={train}", f"--input={test}"],
        "cooccur": ["cooccur", f"--input={train}", "--min_count=5", "--measures=none"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--megabytes", type=int, default=1000, help="of training text")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--jobs", nargs="+", default=["train", "classify", "cooccur"])
    parser.add_argument("--mllib_python", help="a Python with pyspark; without it, no MLlib row")
    flags = parser.parse_args()
    size = flags.megabytes * MB

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "word.txt").write_text("word\n")
        least = ["wordcount", "--input=word.txt"]
        for job in [least, *jobs(4 * MB).values()]:  # Compiles the kernels.
            time_job(job, "Direct", folder, 1)
        idle = {runner: time_job(least, runner, folder, flags.runs) for runner in RUNNERS}

        print("| Job | Runner | Seconds | Engine start-up | Net | Net / Direct |\n|" + "---|" * 6)
        times = {}
        for job in flags.jobs:
            for runner in RUNNERS:
                times[job, runner] = whole = time_job(jobs(size)[job], runner, folder, flags.runs)
                start_up = idle[runner] - idle["Direct"]
                net = whole - start_up
                figures = f"{whole:.1f} | {start_up:.1f} | {net:.1f}"
                print(f"| {job} | {runner} | {figures} | {net / times[job, 'Direct']:.2f} |")

        if flags.mllib_python and "classify" in flags.jobs:
            paths = dict(flag[2:].split("=", 1) for flag in jobs(size)["classify"][1:])
            task = json.dumps({"command": "classify", "output": "out", **paths})
            peer = [flags.mllib_python, "-m", "benchmarks.peers.spark_mllib", task]
            mllib = seconds(peer, folder, flags.runs)
            ratio = mllib / times["classify", "Spark"]
            print(
                f"\nSpark MLlib classifies in {mllib:.1f} s: {ratio:.1f} times SparkRunner's time."
            )


if __name__ == "__main__":
    main()
