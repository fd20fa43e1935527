"""A Cloud Storage emulator process, behind a proxy that fails some requests with a 503."""

import contextlib
import http.client
import http.server
import socket
import subprocess
import sys
import threading
from dataclasses import dataclass

from tests.cluster.clusters import free_port, wait_for

BUCKET = "bucket"


@dataclass(frozen=True)
class Exchange:
    method: str
    path: str
    status: int
    size: int


class Proxy(http.server.ThreadingHTTPServer):
    """With `fail_every` set, every such request fails: in turn before and after taking effect."""

    request_queue_size = 64

    def __init__(self, emulator_port):
        super().__init__(("127.0.0.1", 0), _Forwarder)
        self.emulator_port, self.lock = emulator_port, threading.Lock()
        self.exchanges, self.fail_every = [], 0

    def exchange(self, method, path, headers, body):
        with self.lock:
            number = len(self.exchanges) + 1
            fails = self.fail_every and number % self.fail_every == 0
            # The emulator, unlike Cloud Storage, cannot take an upload's chunk a second time.
            if not fails or (number // self.fail_every % 2 and method != "PUT"):
                answer = self._forward(method, path, headers, body)
            if fails:
                answer = 503, [], b"Service Unavailable"
            self.exchanges.append(Exchange(method, path, answer[0], len(answer[2])))
        return answer

    def _forward(self, method, path, headers, body):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.emulator_port)) as to:
            to.request(method, path, body, headers)
            response = to.getresponse()
            return response.status, response.getheaders(), response.read()


class _Forwarder(http.server.BaseHTTPRequestHandler):
    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, headers, content = self.server.exchange(
            self.command, self.path, dict(self.headers), body
        )
        self.send_response_only(status)
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_DELETE = do_PATCH = forward


@contextlib.contextmanager
def running():
    port = free_port()
    flags = ["--host=127.0.0.1", f"--port={port}", "--in-memory", f"--default-bucket={BUCKET}"]
    command = [sys.executable, "-m", "gcp_storage_emulator", "start", "--quiet", *flags]
    with subprocess.Popen(command) as emulator, Proxy(port) as proxy:
        threading.Thread(target=proxy.serve_forever).start()
        try:
            wait_for(lambda: _listens(port), "the storage emulator")
            yield proxy
        finally:
            proxy.shutdown()
            emulator.kill()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
