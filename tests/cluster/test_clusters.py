"""The installed wheel on standalone clusters of two workers. CLUSTER_TEST_MB sizes the input."""

import os
import subprocess
import sys

import pytest

from benchmarks.corpora import MB, Corpus
from tests.cluster import clusters, faulty_worker
from tests.engines.isolated import require_isolation
from tests.engines.jobs import assert_same_rows, assert_tidy
from transforms.io.results import open_result

pytestmark = pytest.mark.cluster

INPUT_BYTES = int(os.environ.get("CLUSTER_TEST_MB", 500)) * MB
JOBS = {
    "train": "train --input={corpus}",
    "classify": "classify --model={model} --input={corpus}",
    "cooccur": "cooccur --input={corpus} --window=2 --min_count=5 --top_k=10",
}


class Jobs:
    """Runs commands from a folder outside the checkout, so that they import the wheel."""

    def __init__(self, folder):
        self.folder = folder
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("BENCH_DATA", str(folder))
            self.corpus = Corpus(INPUT_BYTES).make()

    def direct(self, job):
        """The job's result on DirectRunner."""
        if not (self.folder / job).exists():
            assert self.start(job, self.folder / job).wait() == 0
        return self.folder / job

    def start(self, job, output, *flags):
        paths = {"corpus": self.corpus, "model": job == "classify" and self.direct("train")}
        name, *words = [word.format(**paths) for word in JOBS[job].split()]
        command = [sys.executable, "-m", f"beam_pipelines.{name}", *words, f"--output={output}"]
        return subprocess.Popen([*command, *flags], cwd=self.folder)


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    require_isolation()
    return Jobs(tmp_path_factory.mktemp("direct"))


@pytest.fixture(scope="module", params=[clusters.Flink, clusters.Spark])
def cluster(request, jobs, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.start()
        yield cluster


@pytest.fixture
def shared(tmp_path):
    (tmp_path / "shared").mkdir()
    return tmp_path / "shared"


def check(run, job, jobs, shared):
    assert run.wait() == 0
    assert_same_rows(shared.parent / "out", jobs.direct(job))
    assert_tidy(shared.parent / "out", shared)


def wait_until_under_way(run, shared):
    def under_way():
        return run.poll() is not None or len(list(shared.glob("*/*"))) > 6

    clusters.wait_for(under_way, "the first blocks", seconds=600)
    assert run.poll() is None


def test_both_workers_share_the_blocks(cluster, jobs, shared, tmp_path):
    run = jobs.start("train", tmp_path / "out", *cluster.flags, f"--temp_location={shared}")
    check(run, "train", jobs, shared)
    # A worker's Python process lasts at least for the stage that reads.
    workers = open_result(str(tmp_path / "out")).manifest["workers"]
    blocks = [worker["blocks"] for worker in workers.values() if worker["blocks"]]
    print(f"Blocks read by each worker: {blocks}")
    assert len(blocks) == clusters.WORKERS and min(blocks) >= 0.3 * sum(blocks)


def test_failed_bundles_change_nothing(cluster, jobs, shared, tmp_path):
    marks, script = tmp_path / "marks", tmp_path / "worker"
    marks.mkdir()
    script.write_text(f'#!/bin/sh\nexec {sys.executable} {faulty_worker.__file__} {marks} "$@"\n')
    script.chmod(0o755)
    flags = [f"--temp_location={shared}", f"--environment_options=process_command={script}"]
    check(jobs.start("cooccur", tmp_path / "out", *cluster.flags, *flags), "cooccur", jobs, shared)
    assert sorted(os.listdir(marks)) == sorted(faulty_worker.FAULTS)


def test_stopping_the_command_cancels_the_job(cluster, jobs, shared, tmp_path):
    run = jobs.start("train", tmp_path / "out", *cluster.flags, f"--temp_location={shared}")
    wait_until_under_way(run, shared)
    assert cluster.count_running_jobs() == 1
    run.terminate()
    assert run.wait() == 1
    clusters.wait_for(lambda: cluster.count_running_jobs() == 0, "the job to end", seconds=3)
    assert not (tmp_path / "out").exists()


def test_a_killed_worker_changes_nothing(cluster, jobs, shared, tmp_path):
    """The last test on each cluster, which it leaves one worker short."""
    run = jobs.start("classify", tmp_path / "out", *cluster.flags, f"--temp_location={shared}")
    wait_until_under_way(run, shared)
    cluster.kill_worker()
    check(run, "classify", jobs, shared)


def test_a_flink_that_restarts_nothing_is_given_the_job_again(jobs, shared, tmp_path):
    with clusters.StockFlink(tmp_path) as cluster:
        cluster.start()
        run = jobs.start("train", tmp_path / "out", *cluster.flags, f"--temp_location={shared}")
        wait_until_under_way(run, shared)
        cluster.kill_worker()
        check(run, "train", jobs, shared)
