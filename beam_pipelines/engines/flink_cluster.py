"""What Beam leaves undone for a batch job on a Flink cluster: sizing, retrying and cancelling."""

import contextlib
import copy
import functools
import json
import logging
import time
import urllib.request
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from apache_beam.options.pipeline_options import GoogleCloudOptions, PipelineOptions
from apache_beam.runners.portability.flink_runner import FlinkRunner

from beam_pipelines.engines.failures import worker_error
from transforms.blocks.errors import InputError

_LOG = logging.getLogger(__name__)

_RESUBMISSIONS = 3


@dataclass(frozen=True)
class Cluster:
    """A running cluster.

    Attributes:
      version: As major.minor.
      restarts: Whether it is configured to decide for itself about failed tasks.
    """

    master: str
    version: str
    slots: int
    restarts: bool

    @classmethod
    def at(cls, master: str) -> "Cluster":
        try:
            overview = _ask(master, "overview")
            version, slots = overview["flink-version"], overview["slots-total"]
            keys = {setting["key"] for setting in _ask(master, "jobmanager/config")}
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"--flink_master: no Flink cluster answers at {master} ({error}). "
                "Give the address of its web interface, usually port 8081."
            ) from error
        restarts = bool(keys & {"restart-strategy", "restart-strategy.type"})
        # A session on Kubernetes or YARN has no slots until a job asks for them.
        return cls(master, ".".join(version.split(".")[:2]), max(1, slots), restarts)

    def cancel(self, job_name: str) -> None:
        """Returns once the job has stopped writing, or has had 20 seconds to."""
        for job in _ask(self.master, "jobs/overview")["jobs"]:
            if job["name"] == job_name and job["end-time"] < 0:
                _ask(self.master, f"jobs/{job['jid']}?mode=cancel", "PATCH")
                for _ in range(100):
                    if _ask(self.master, f"jobs/{job['jid']}")["end-time"] > 0:
                        break
                    time.sleep(0.2)


class ClusterRunner(FlinkRunner):
    """Gives a result that outlasts a lost worker, and whose `cancel` reaches the cluster."""

    def __init__(self, cluster: Cluster) -> None:
        super().__init__()
        self._cluster = cluster

    def run_portable_pipeline(self, pipeline: Any, options: PipelineOptions) -> "_Job":
        cloud, own_name = options.view_as(GoogleCloudOptions), None
        if not cloud.job_name:  # A name that was given may also be someone else's.
            cloud.job_name = own_name = f"beam-pipelines-{uuid.uuid4().hex[:12]}"
        run = functools.partial(super().run_portable_pipeline, options=options)
        return _Job(self._cluster, own_name, lambda: run(copy.deepcopy(pipeline)))


class _Job:
    def __init__(self, cluster: Cluster, own_name: str | None, submit: Callable[[], Any]) -> None:
        self._cluster, self._own_name, self._submit = cluster, own_name, submit
        self._result = submit()

    def wait_until_finish(self) -> str:
        # Flink's default is never to restart, and Beam cannot change that for one batch job.
        for _ in range(0 if self._cluster.restarts else _RESUBMISSIONS):
            try:
                return self._result.wait_until_finish()
            except RuntimeError as error:
                if worker_error(error) is not error or "JobCancellation" in str(error):
                    raise
                _LOG.info(
                    "The job failed, and starts again. With restart-strategy.type set on the "
                    "cluster, Flink would repeat only what was lost. %s",
                    str(error).strip().splitlines()[-1],
                )
            self._stop_on_cluster()  # It still runs if only the connection to it failed.
            self._result = self._submit()
        return self._result.wait_until_finish()

    def cancel(self) -> None:
        # Beam's own only stops its job server from waiting.
        self._stop_on_cluster()
        self._result.cancel()

    def _stop_on_cluster(self) -> None:
        if self._own_name:
            with contextlib.suppress(OSError):
                self._cluster.cancel(self._own_name)


def _ask(master: str, path: str, method: str = "GET") -> Any:
    request = urllib.request.Request(f"{master.rstrip('/')}/{path}", method=method)
    with urllib.request.urlopen(request, timeout=30) as response:
        return json.load(response)
