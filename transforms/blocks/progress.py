"""What workers share with a launcher in the same process: bytes read, and a request to stop.

On a cluster nobody watches the count or makes the request, and both calls do next to nothing.
"""

import os
import socket
import threading

stopping = threading.Event()
_lock = threading.Lock()
_bytes_read = 0


class Stopped(RuntimeError):
    """Ends a worker's bundle because another failed, or the user interrupted the job."""


def checkpoint() -> None:
    """Call between pieces of work that take a noticeable time."""
    if stopping.is_set():
        raise Stopped("The job is stopping.")


def advance(input_bytes: int) -> None:
    global _bytes_read
    checkpoint()
    with _lock:
        _bytes_read += input_bytes


def bytes_read() -> int:
    """The total since the process started."""
    return _bytes_read


def this_worker() -> str:
    """The name under which the manifest lists what this process did."""
    return f"{socket.gethostname()}:{os.getpid()}"
