"""`python -m tests.engines.isolated COMMAND...` runs it on a network that has only loopback.

Engines listen on every interface, and no Python guard reaches into a JVM. The command also gets
process ids of its own, so whatever it leaves running ends with it.
"""

import fcntl
import os
import socket
import struct
import subprocess
import sys

_UNSHARE = ["unshare", "--map-root-user", "--net", "--uts", "--pid", "--mount-proc", "--kill-child"]
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1


def require_isolation():
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise RuntimeError("Run this through make, or under `python -m tests.engines.isolated`.")


def main(command):
    if os.getpid() != 1:
        os.execvp("unshare", [*_UNSHARE, sys.executable, __file__, *command])
    require_isolation()
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))
    socket.sethostname("localhost")  # A JVM looks its own host up.
    return subprocess.call(command, env=os.environ | {"NO_GCE_CHECK": "true"})


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
