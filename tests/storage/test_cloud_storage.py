"""gs:// for input, output, models and scratch."""

import uuid

import numpy as np
import pytest

from beam_pipelines.engines.storage import skip_credentials_for_emulator
from benchmarks.corpora import MB, Corpus
from tests.engines.jobs import assert_same_rows, command_line, run_here
from tests.storage import emulator
from transforms.blocks.errors import ConservationError
from transforms.blocks.parcels import pack_values, unpack
from transforms.io import folders
from transforms.io.results import open_result

pytestmark = pytest.mark.engines


@pytest.fixture(scope="module")
def server():
    with emulator.running() as proxy, pytest.MonkeyPatch.context() as patch:
        patch.setenv("STORAGE_EMULATOR_HOST", f"http://127.0.0.1:{proxy.server_port}")
        skip_credentials_for_emulator()
        yield proxy


@pytest.fixture
def proxy(server):
    server.exchanges, server.fail_every = [], 0
    return server


@pytest.fixture
def root(proxy):
    return f"gs://{emulator.BUCKET}/{uuid.uuid4().hex}"


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BENCH_DATA", str(folder))
        return {
            "train": Corpus(2 * MB, "parquet").make(),
            "test": Corpus(MB, "tsv.gz", seed=2).make(),
            "text": Corpus(2 * MB, "txt").make(),
            "model": folder / "model",
        }


def upload(local, root):
    """Each input in one of the three ways to name it: a file, a folder and a pattern."""
    for name in ("train", "test", "text"):
        folders.write(f"{root}/{name}/{local[name].name}", local[name].read_bytes())
    return {
        "train": f"{root}/train/{local['train'].name}",
        "test": f"{root}/test",
        "text": f"{root}/text/*.txt",
        "model": f"{root}/model",
    }


def assert_only_the_result(output):
    listed = [file["name"] for file in open_result(output).manifest["files"]]
    assert sorted(folders.sizes(output)) == sorted([*listed, "_manifest.json"])


@pytest.mark.parametrize("jobs", [("train", "classify"), ("stripes",), ("pairs",)], ids="+".join)
def test_jobs_give_the_local_rows_despite_503s(jobs, proxy, root, local, tmp_path):
    remote = upload(local, root)
    proxy.fail_every = 11
    for job in jobs:
        here = local["model"] if job == "train" else tmp_path / job
        there = remote["model"] if job == "train" else f"{root}/{job}"
        assert run_here(*command_line(job, local, here)) == 0
        assert run_here(*command_line(job, remote, there, f"--scratch_location={root}/tmp")) == 0
        assert_same_rows(there, here)
        assert_only_the_result(there)
    assert not folders.sizes(f"{root}/tmp")
    assert sum(exchange.status == 503 for exchange in proxy.exchanges) >= 5
    assert any("/download/" in e.path and "scratch-" in e.path for e in proxy.exchanges)


def test_a_result_is_kept_unless_it_is_to_be_replaced(root, local, capsys):
    remote = upload(local, root)
    command = command_line("wordcount", remote, f"{root}/out")
    assert run_here(*command) == 0
    first = open_result(f"{root}/out").manifest["run_id"]
    assert run_here(*command) == 2
    assert "already holds a result" in capsys.readouterr().err
    assert run_here(*command, "--skip_if_complete") == 0
    assert open_result(f"{root}/out").manifest["run_id"] == first
    assert run_here(*command, "--overwrite") == 0
    assert open_result(f"{root}/out").manifest["run_id"] != first
    assert_only_the_result(f"{root}/out")


@pytest.mark.parametrize(
    "path", ["{root}/nothing.txt", "{root}/*.txt", "gs://no-such-bucket/a.txt"]
)
def test_a_path_that_matches_nothing(path, root, capsys):
    path = path.format(root=root)
    assert run_here("wordcount", f"--input={path}", f"--output={root}/out") == 2
    assert path in capsys.readouterr().err


def test_a_parcel_costs_one_request_for_its_own_bytes(proxy, root):
    arrays = [np.arange(size) for size in (100_000, 1000, 0, 100_000)]
    parcels = dict(pack_values(enumerate(arrays), root))
    proxy.exchanges.clear()
    assert np.array_equal(unpack(parcels[1]), arrays[1])
    assert len(unpack(parcels[2])) == 0
    assert [e.size for e in proxy.exchanges if "/o/" in e.path] == [arrays[1].nbytes]


def test_a_lost_scratch_object_fails_the_job(root):
    ((_, parcel),) = pack_values([(0, np.arange(100_000))], root)
    folders.write(parcel.path, b"cut short")
    with pytest.raises(ConservationError, match="damaged"):
        unpack(parcel)
    folders.delete([parcel.path])
    with pytest.raises(ConservationError, match="Cannot read"):
        unpack(parcel)
