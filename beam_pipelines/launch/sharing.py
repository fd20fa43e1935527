"""Letting DirectRunner's workers take a stage's elements as they become free.

Beam deals them out beforehand, so a stage waits for the worker with the larger blocks or the
slower core. No step of ours has state or timers, so any worker may take any element.
"""

import contextlib
import threading
from collections import defaultdict, deque
from typing import Any

from apache_beam.coders.coder_impl import create_InputStream
from apache_beam.runners.worker.bundle_processor import DataInputOperation

from beam_pipelines.launch.patching import patched


def shared_inputs() -> contextlib.AbstractContextManager[None]:
    """A worker adds its share to a pool and stays until that is empty, so none is left over."""
    pools: dict[str, deque[Any]] = defaultdict(deque)
    lock = threading.Lock()

    def take(operation: Any) -> Any:
        with lock:
            pool = pools[operation.transform_id]
            while pool:
                share = pool.popleft()
                if share.size():
                    pool.append(share)
                    return operation.windowed_coder_impl.decode_from_stream(share, True)
        return None

    def process_encoded(operation: Any, encoded: bytes) -> None:
        with lock:
            pools[operation.transform_id].append(create_InputStream(encoded))
        while (element := take(operation)) is not None:
            operation.process(element)

    return patched(DataInputOperation, "process_encoded", process_encoded)
