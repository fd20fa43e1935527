"""The guard is tried with audit events and a server of our own, so nothing is ever sent out."""

import socket
import subprocess
import sys

import pytest

from tests.loopback import sitecustomize as guard


@pytest.mark.parametrize(
    "event",
    [
        ("socket.connect", None, ("192.0.2.1", 80)),
        ("socket.sendto", None, ("2001:db8::1", 53, 0, 0)),
        ("socket.getaddrinfo", "example.invalid", 443, 0, 0, 0),
    ],
)
def test_other_hosts_are_refused(event):
    # By message: a worker process has loaded the guard once more, under another name.
    with pytest.raises(BaseException, match="Tests may only use loopback"):
        sys.audit(*event)


def test_real_connections_pass_through_the_guard(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as server:
        socket.create_connection(server.getsockname()).close()
        monkeypatch.setattr(guard, "is_local", lambda host: False)
        with socket.socket() as client, pytest.raises(guard.NotLoopbackError):
            client.connect(server.getsockname())


def test_subprocesses_are_guarded():
    code = "import sys; sys.audit('socket.gethostbyname', 'example.invalid')"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "NotLoopbackError" in run.stderr
