"""From a command's flags to a committed result: claim, size, run, wait, sum up, clean up."""

import contextlib
import logging
import uuid
from dataclasses import replace

import apache_beam as beam
from apache_beam.options.pipeline_options import (
    DirectOptions,
    GoogleCloudOptions,
    PipelineOptions,
    TestOptions,
)

from beam_pipelines import engines
from beam_pipelines.command import Command, Job
from beam_pipelines.engines.engine import Engine
from beam_pipelines.engines.storage import skip_credentials_for_emulator
from beam_pipelines.flags import Flags
from beam_pipelines.launch import compiling, local, process, shortcuts
from beam_pipelines.launch.options import beam_options
from beam_pipelines.launch.progress import Progress
from beam_pipelines.shared_flags import RUNNER, TUNING, sizing_from
from transforms.blocks.errors import InputError
from transforms.blocks.parcels import never_replayed
from transforms.blocks.sizing import Sizing
from transforms.io import folders, writing
from transforms.io.manifest import Manifest, fingerprint
from transforms.io.writing import Destination

_LOG = logging.getLogger(__name__)

_NOT_IN_RESULT = {"output", "overwrite", "skip_if_complete"} | {
    flag.name for flag in RUNNER.flags + TUNING.flags
}


def launch(command: Command, flags: Flags) -> None:
    options = beam_options(flags)
    flags.check_required()
    skip_credentials_for_emulator()
    with compiling.announced():
        job = command.plan(flags)
        if options.view_as(TestOptions).dry_run:
            _translate(job, flags, options)
            print("Dry run: the job was translated, and nothing was submitted.")
            return
        manifest = _result(job, flags, options, _fingerprint(command, job, flags))
    if manifest is None:
        print(f"Submitted. The result is complete once {job.output} holds _manifest.json.")
        return
    rejected = sum(file["rows"] for file in manifest["rejected_files"])
    print(command.summarize(manifest).framed(job.output.rstrip("/"), rejected))


def _fingerprint(command: Command, job: Job, flags: Flags) -> str:
    chosen = {name: getattr(flags, name) for name in flags.declared.keys() - _NOT_IN_RESULT}
    return fingerprint(command.name, chosen, dict(job.settings), list(job.inputs))


def _result(job: Job, flags: Flags, options: PipelineOptions, identity: str) -> Manifest | None:
    """The committed manifest, or None for a job that goes on without its launcher."""
    if flags.skip_if_complete and (manifest := writing.completed(job.output, identity)):
        _LOG.info("%s already holds this result, so nothing was run.", job.output)
        if flags.on_dataflow and options.view_as(GoogleCloudOptions).template_location:
            _submit_empty_job(flags, options)
        return manifest
    if flags.on_dataflow and (path := next(filter(folders.is_local, (job.output, *job.reads)), "")):
        raise InputError(f"Dataflow's workers cannot reach {path}: give a gs:// path.")
    destination = writing.claim_output(job.output, flags.overwrite, job.reads, identity)
    try:
        if flags.is_local:
            _run_here(job, flags, options, destination)
        elif not _run_on_engine(job, flags, options, destination):
            writing.release(destination)
            return None
        manifest = destination.committed()
        if manifest is None:
            raise destination.lost()
    except BaseException:
        # Failing to tidy up must not hide why the job failed; the next run clears what is left.
        with contextlib.suppress(OSError):
            writing.abandon(destination)
        raise
    writing.abandon(destination)
    return manifest


def _submit_empty_job(flags: Flags, options: PipelineOptions) -> None:
    """A Flex Template's launch fails unless it is handed a job."""
    with engines.connect(options, flags.scratch_location, 0) as engine:
        pipeline = beam.Pipeline(engine.runner, options)
        pipeline | "Already complete" >> beam.Impulse()
        pipeline.run()


def _run_here(job: Job, flags: Flags, options: PipelineOptions, destination: Destination) -> None:
    root = flags.scratch_location or writing.local_scratch_root()
    destination = writing.add_scratch(destination, root)
    workers = local.available_workers(options)
    sizing = sizing_from(flags, job.input_bytes, workers, destination.scratch)
    assert destination.scratch
    replays = options.view_as(DirectOptions).direct_runner_bundle_repeat
    with (
        Progress(job.input_bytes) as progress,
        shortcuts.remembering(),
        shortcuts.no_bookkeeping(),
        shortcuts.prompt_bundle_ends(),
        contextlib.nullcontext() if replays else never_replayed(destination.scratch),
    ):
        local.run(_pipeline(job, options, destination, sizing), sizing.workers, progress.begin)


def _run_on_engine(
    job: Job, flags: Flags, options: PipelineOptions, destination: Destination
) -> bool:
    """Whether the job was waited for."""
    with (
        Progress(job.input_bytes) as progress,
        engines.connect(options, flags.scratch_location, job.input_bytes) as engine,
    ):
        destination = writing.add_scratch(destination, engine.scratch_root, engine.is_embedded)
        sizing = sizing_from(flags, job.input_bytes, engine.workers, destination.scratch)
        result = _pipeline(job, options, destination, sizing, engine).run()
        if where := engine.locate(result):
            _LOG.info("Job: %s", where)
        if engine.waits:
            progress.begin(f"Running on {flags.runner}")
            try:
                _wait_for(result)
            except Exception:
                # A worker lost just after the commit makes an engine replay steps in vain.
                if not destination.committed():
                    raise
        return engine.waits


def _translate(job: Job, flags: Flags, options: PipelineOptions) -> None:
    """Builds and translates the job without touching its folders."""
    with (
        contextlib.nullcontext(Engine(workers=1))
        if flags.is_local
        else engines.connect(options, flags.scratch_location, job.input_bytes)
    ) as engine:
        destination = Destination(folders.absolute(job.output), uuid.uuid4().hex)
        destination = replace(destination, scratch=engine.scratch_root)
        sizing = sizing_from(flags, job.input_bytes, engine.workers, destination.scratch)
        pipeline = _pipeline(job, options, destination, sizing, engine)
        # Only Dataflow's runner knows a dry run; any other would start the job.
        pipeline.run() if flags.on_dataflow else pipeline.to_runner_api()


def _pipeline(
    job: Job,
    options: PipelineOptions,
    destination: Destination,
    sizing: Sizing,
    engine: Engine | None = None,
) -> beam.Pipeline:
    _LOG.debug("%s", sizing)
    pipeline = beam.Pipeline(engine.runner if engine else None, options)
    job.build(pipeline, destination, sizing)
    process.imports_done()
    return pipeline


def _wait_for(result: beam.runners.runner.PipelineResult) -> None:
    try:
        state = result.wait_until_finish()
    except BaseException:
        # Also when only our view of the job failed, since its claim and scratch are about to go.
        with contextlib.suppress(Exception):  # The job or the engine may be gone already.
            result.cancel()
        raise
    if state != beam.runners.runner.PipelineState.DONE:
        raise ChildProcessError(f"The job ended as {state}. --verbose shows the engine's log.")
