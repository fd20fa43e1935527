"""Running pipelines in tests."""

import os
import pickle
import tempfile
import uuid
from pathlib import Path

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.testing.test_pipeline import TestPipeline


def new_pipeline(*flags):
    """A TestPipeline on FnApiRunner, or with the flags in BEAM_TEST_FLAGS.

    Beam's default runner would download Prism.
    """
    runner = os.environ.get("BEAM_TEST_FLAGS", "--runner=FnApiRunner").split()
    return TestPipeline(options=PipelineOptions([*runner, *flags]))


def _save(element, folder):
    Path(folder, uuid.uuid4().hex).write_bytes(pickle.dumps(element))


def collect(build, *flags):
    """The elements, in no order, of the PCollection that `build(pipeline)` returns."""
    with tempfile.TemporaryDirectory() as folder:
        with new_pipeline(*flags) as pipeline:
            batches = build(pipeline) | "Batch for the test" >> beam.BatchElements(1000, 1000)
            batches | "Save for the test" >> beam.Map(_save, folder)
        return [e for file in Path(folder).iterdir() for e in pickle.loads(file.read_bytes())]


def timed(pipeline, elements, windows):
    """A windowed PCollection of (time, element) pairs."""
    stamp = beam.MapTuple(lambda time, element: beam.window.TimestampedValue(element, time))
    return pipeline | beam.Create(elements) | stamp | beam.WindowInto(windows)


def with_window_start(elements):
    """Each element as (the start of its window, element)."""
    return elements | beam.Map(lambda e, window=beam.DoFn.WindowParam: (int(window.start), e))
