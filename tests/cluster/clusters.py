"""Standalone Flink and Spark clusters of two one-core workers, as processes on loopback."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import time
import urllib.request

from tests.engines.toolbox import DISTRIBUTIONS, job_server_jar

_OPENED = ("java.lang", "java.lang.invoke", "java.net", "java.nio", "java.util", "sun.nio.ch")
_JAVA = [
    "java",
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in _OPENED),
]
WORKERS = 2


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition, what, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(0.1)


class Cluster(contextlib.ExitStack):
    """Each process logs to a file in `folder`, and leads a group with whatever it starts."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.workers, self.web_port = folder, [], free_port()

    def start(self):
        self.start_master()
        wait_for(lambda: self.count_workers() == 0, "the master")
        for _ in range(WORKERS):
            self.workers.append(self.start_worker(f"worker-{len(self.workers)}"))
        wait_for(lambda: self.count_workers() == WORKERS, "the workers")

    def kill_worker(self):
        """As when a machine is lost: its JVMs and its Python end at once, without a word."""
        _kill(self.workers.pop())

    def _spawn(self, name, command, **variables):
        with (self.folder / f"{name}.log").open("wb") as log:
            process = subprocess.Popen(
                [str(word) for word in command],
                cwd=self.folder,
                env=os.environ | variables,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.callback(_kill, process)
        return process

    def _ask(self, path, key):
        url = f"http://localhost:{self.web_port}/{path}"
        with contextlib.suppress(OSError, ValueError), urllib.request.urlopen(url) as response:
            return json.load(response).get(key)


def _kill(process):
    if process.returncode is None:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


class StockFlink(Cluster):
    """As Flink comes: it never restarts a task."""

    extra_settings = ()

    @property
    def flags(self):
        return [
            "--runner=FlinkRunner",
            f"--flink_master=localhost:{self.web_port}",
            f"--flink_job_server_jar={job_server_jar('flink')}",
        ]

    def start_master(self):
        settings = {
            "jobmanager.rpc.address": "localhost",
            "jobmanager.rpc.port": free_port(),
            "rest.port": self.web_port,
            "io.tmp.dirs": self.folder,
            "web.tmpdir": self.folder,
            "heartbeat.interval": 2000,
            "taskmanager.host": "localhost",
            # Flink's start scripts would derive these from one total.
            "taskmanager.cpu.cores": 1,
            "taskmanager.memory.task.heap.size": "768m",
            "taskmanager.memory.task.off-heap.size": "0m",
            "taskmanager.memory.framework.heap.size": "128m",
            "taskmanager.memory.framework.off-heap.size": "128m",
            "taskmanager.memory.jvm-metaspace.size": "256m",
            "taskmanager.memory.managed.size": "512m",
            "taskmanager.memory.network.min": "128m",
            "taskmanager.memory.network.max": "128m",
            "taskmanager.memory.jvm-overhead.min": "192m",
            "taskmanager.memory.jvm-overhead.max": "192m",
            **dict(self.extra_settings),
        }
        (self.folder / "config.yaml").write_text(
            "".join(f"{k}: {v}\n" for k, v in settings.items())
        )
        (self.folder / "log4j2.properties").write_text(
            "rootLogger = INFO, out\nappender.out.type = Console\nappender.out.name = out\n"
            "appender.out.layout.type = PatternLayout\nappender.out.layout.pattern = %d %p %m%n\n"
        )
        self._flink("master", "entrypoint.StandaloneSessionClusterEntrypoint")

    def start_worker(self, name):
        return self._flink(name, "taskexecutor.TaskManagerRunner")

    def count_workers(self):
        return self._ask("overview", "taskmanagers")

    def count_running_jobs(self):
        return self._ask("overview", "jobs-running")

    def _flink(self, name, main):
        classes = f"{DISTRIBUTIONS}/pyflink/lib/*{os.pathsep}{self.folder}"
        main = f"org.apache.flink.runtime.{main}"
        return self._spawn(name, [*_JAVA, "-Xmx1g", "-cp", classes, main, "-c", self.folder])


class Flink(StockFlink):
    extra_settings = (
        ("restart-strategy.type", "fixed-delay"),
        ("restart-strategy.fixed-delay.attempts", 10),
    )


class Spark(Cluster):
    @property
    def flags(self):
        return [
            "--runner=SparkRunner",
            f"--spark_master_url={self.url}",
            f"--spark_job_server_jar={job_server_jar('spark')}",
        ]

    def start_master(self):
        port = free_port()
        self.url = f"spark://localhost:{port}"
        self._spark("master", "master.Master", "--port", port, "--webui-port", self.web_port)

    def start_worker(self, name):
        size = ("--cores", 1, "--memory", "1g", "--work-dir", self.folder / name)
        return self._spark(name, "worker.Worker", *size, "--webui-port", 0, self.url)

    def count_workers(self):
        return self._ask("json/", "aliveworkers")

    def count_running_jobs(self):
        return len(self._ask("json/", "activeapps"))

    def _spark(self, name, main, *arguments):
        home = DISTRIBUTIONS / "pyspark"
        java = [*_JAVA, "-Xmx256m", "-cp", f"{home}/jars/*", f"org.apache.spark.deploy.{main}"]
        return self._spawn(
            name,
            [*java, "--host", "localhost", *arguments],
            SPARK_HOME=str(home),
            SPARK_SCALA_VERSION="2.12",
            SPARK_LOCAL_DIRS=str(self.folder / f"{name}-local"),
        )
