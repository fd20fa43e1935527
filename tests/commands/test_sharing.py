"""DirectRunner's workers, as the commands run them."""

import threading

import apache_beam as beam
import pytest
from apache_beam.runners.portability.fn_api_runner import FnApiRunner

from beam_pipelines.launch import local, shortcuts
from transforms.blocks.steps import Deal

done = []
both_began, rest_done = threading.Barrier(2), threading.Event()


def run(count, step, workers):
    done.clear()
    pipeline = beam.Pipeline(FnApiRunner())
    pipeline | beam.Create([(n, n) for n in range(count)]) | Deal() | beam.Map(step)
    with shortcuts.prompt_bundle_ends():
        local.run(pipeline, workers, lambda _: None)
    assert sorted(number for number, _ in done) == list(range(count))


def note(number):
    done.append((number, threading.get_ident()))


@pytest.mark.parametrize(("count", "workers"), [(0, 2), (1, 3), (5_000, 1), (20_000, 4)])
def test_each_element_is_processed_once(count, workers):
    run(count, note, workers)


def hold_up_one_worker(number):
    is_first = threading.get_ident() not in {worker for _, worker in done}
    note(number)
    if is_first and both_began.wait(30) == 0:
        rest_done.wait(30)
    if len(done) == 10:
        rest_done.set()


def test_a_free_worker_takes_over_from_a_busy_one():
    run(10, hold_up_one_worker, 2)
    workers = [worker for _, worker in done]
    assert sorted(map(workers.count, set(workers))) == [1, 9]
