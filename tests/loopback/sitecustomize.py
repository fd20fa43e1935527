"""Refuses every Python connection and name look-up that would leave this machine.

tests/conftest.py imports this module and puts its folder on PYTHONPATH, from where each Python
subprocess loads it at start-up. Java, Go and gRPC's core open sockets of their own, so their tests
also run in a network namespace (tests/engines/isolated.py).
"""

import ipaddress
import sys


class NotLoopbackError(BaseException):
    """Not an Exception, so that no library's retries or fallbacks can hide the attempt."""


def is_local(host):
    name = host.decode() if isinstance(host, bytes) else host
    if name in (None, "", "localhost"):
        return True
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        return False
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified


def _socket_host(_socket, address):
    # Any other address is that of a Unix socket.
    return address[0] if isinstance(address, tuple) else None


_HOST_OF_EVENT = {
    "socket.connect": _socket_host,
    "socket.sendto": _socket_host,
    "socket.sendmsg": _socket_host,
    "socket.getaddrinfo": lambda host, *_: host,
    "socket.gethostbyname": lambda host: host,
    "socket.gethostbyaddr": lambda host: host,
}


def _guard(event, arguments):
    if event in _HOST_OF_EVENT and not is_local(host := _HOST_OF_EVENT[event](*arguments)):
        raise NotLoopbackError(f"Tests may only use loopback, and {event} was given {host!r}.")


sys.addaudithook(_guard)
