"""Runs a Java job server for the length of a job."""

import contextlib
import logging
import os
import re
import shutil
import signal
import socket
import subprocess
import time
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import apache_beam as beam
from apache_beam.options.pipeline_options import JobServerOptions, PipelineOptions, PortableOptions
from apache_beam.utils.subprocess_server import JavaJarServer, pick_port

from transforms.blocks.errors import InputError

_LOG = logging.getLogger(__name__)

_STDERR = 2
_JAVA_VERSIONS = range(11, 22)
_OPENED = ("java.lang", "java.lang.invoke", "java.net", "java.nio", "java.util", "sun.nio.ch")
_QUIET = ("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-Dspark.log.level=WARN")
_JVM_FLAGS = (
    *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in _OPENED),
    # This JVM only moves references about. Its optimizing compiler, concurrent collector and
    # class verifier would never earn back the processor time that they take from the kernels.
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-Xverify:none",
    "-Xms256m",
)


@dataclass(frozen=True)
class JobServer:
    """How to start one engine's job server.

    Attributes:
      jar_flag: The option that names a jar.
      jar: Its value, if it was given.
      gradle_target: Beam's name for its published jar, which is downloaded otherwise.
    """

    engine: str
    jar_flag: str
    jar: str | None
    gradle_target: str
    arguments: Sequence[str]
    jvm_flags: Sequence[str] = ()

    @contextlib.contextmanager
    def serving(self, options: PipelineOptions, folder: Path) -> Iterator[None]:
        """Points `options` at a new server with its files in `folder`, unless they name one."""
        portable = options.view_as(PortableOptions)
        if portable.job_endpoint:
            yield
            return
        flag = f"{self.engine.lower()}_submit_uber_jar"
        if options.get_all_options(drop_default=True).get(flag):
            # Beam would prefer the server below, and ignore where the jar was meant to go.
            raise InputError(f"--{flag} is not supported: leave it out, and name the master.")
        settings = options.view_as(JobServerOptions)
        (port,) = pick_port(settings.job_port)
        verbose = logging.getLogger().isEnabledFor(logging.INFO)
        command = [
            self._java(settings.job_server_java_launcher),
            *_JVM_FLAGS,
            f"-Djava.io.tmpdir={folder}",
            *(() if verbose else _QUIET),
            *self.jvm_flags,
            *settings.job_server_jvm_properties,
            *("-jar", self._local_jar(settings.jar_cache_dir)),
            *self.arguments,
            *("--artifacts-dir", settings.artifacts_dir or str(folder / "artifacts")),
            *("--job-port", str(port)),
            *("--artifact-port", str(settings.artifact_port)),
            *("--expansion-port", str(settings.expansion_port)),
        ]
        log = folder / "job-server.log"
        _LOG.info("Starting the %s job server.", self.engine)
        with log.open("wb") as file:
            sink = _STDERR if verbose else file
            # In a session of its own, so that after Ctrl-C it is still there to cancel the job.
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=sink, stderr=sink, start_new_session=True
            )
        try:
            self._await(process, port, log, portable.job_server_timeout)
            portable.job_endpoint = f"localhost:{port}"
            yield
        finally:
            # Asked politely, it would first wait for its clients. It has no files outside `folder`.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def _java(self, launcher: str) -> str:
        needs = f"{self.engine} needs Java {_JAVA_VERSIONS[0]} to {_JAVA_VERSIONS[-1]}"
        advice = "Install one, or name it with --job_server_java_launcher."
        java = shutil.which(launcher)
        if not java:
            raise InputError(f"{needs}, and there is no program {launcher!r}. {advice}")
        banner = subprocess.run([java, "-version"], capture_output=True, text=True).stderr
        version = re.search(r'version "(?:1\.)?(\d+)', banner)
        if version and int(version[1]) not in _JAVA_VERSIONS:
            raise InputError(f"{needs}, and {java} is Java {version[1]}. {advice}")
        return java

    def _local_jar(self, cache: str | None) -> str:
        advice = f"Give {self.jar_flag} the job server jar of Beam {beam.__version__}."
        source = self.jar or JavaJarServer.path_to_beam_jar(self.gradle_target)
        if "://" not in source and not Path(source).is_file():
            raise InputError(f"{self.jar_flag}: there is no file {source}. {advice}")
        try:
            jar = JavaJarServer.local_jar(source, cache)
        except (OSError, RuntimeError) as error:
            raise InputError(
                f"Cannot download the {self.engine} job server from {source} "
                f"({error.__context__ or error}). {advice}"
            ) from error
        if not zipfile.is_zipfile(jar):
            raise InputError(f"{jar} is not a jar. {advice}")
        return jar

    def _await(self, process: subprocess.Popen[bytes], port: int, log: Path, timeout: int) -> None:
        deadline = time.monotonic() + timeout
        while process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(OSError), socket.create_connection(("localhost", port)):
                return
            time.sleep(0.05)
        ending = "\n".join(log.read_text(errors="replace").splitlines()[-20:])
        raise ChildProcessError(f"The {self.engine} job server did not start.\n{ending}".strip())
