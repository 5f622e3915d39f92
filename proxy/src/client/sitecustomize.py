"""Leads every TCP connection of a Python process to tapfuzz.

Proxy variables cannot: http.client, urllib3 and aiohttp ignore them. The other end is
server/side_door.rs.
"""

from __future__ import annotations

import contextlib
import errno
import os
import socket
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec

# Importing typing would slow the start of every program.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

HERE = os.path.dirname(__file__)
CA = os.path.join(HERE, "ca.pem")
with open(os.path.join(HERE, "side-door"), encoding="ascii") as file:
    SIDE_DOOR = int(file.read())

LOOPBACK = {socket.AF_INET: "127.0.0.1", socket.AF_INET6: "::ffff:127.0.0.1"}
# A multicast address for documentation. Code that connects without us fails there at once.
NOWHERE = "233.252.0.1"

real_connect = socket.socket.connect
real_connect_ex = socket.socket.connect_ex
real_getaddrinfo = socket.getaddrinfo


class Resolved(str):
    """An IP address that remembers the name that it was looked up for."""

    name = ""

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)


def as_text(host: str | bytes) -> str:
    return host.decode() if isinstance(host, bytes) else host.encode("idna").decode()


def getaddrinfo(
    host: Any, port: Any, family: int = 0, type: int = 0, proto: int = 0, flags: int = 0
) -> Any:
    """A name needs no address of its own, as a mock has to work offline."""
    is_to_connect = host and port and not flags & (socket.AI_PASSIVE | socket.AI_NUMERICHOST)
    if not is_to_connect or type != socket.SOCK_STREAM:
        return real_getaddrinfo(host, port, family, type, proto, flags)
    try:
        found = real_getaddrinfo(host, port, family, type, proto, flags)
    except socket.gaierror:
        found = real_getaddrinfo(NOWHERE, port, family, type, proto)
    named = []
    for *facts, (ip, *rest) in found:
        resolved = Resolved(ip)
        resolved.name = as_text(host)
        named.append((*facts, (resolved, *rest)))
    return named


def redirected(client: socket.socket, address: Any) -> Any:
    """Where to connect instead, or None if the connection is refused."""
    if client.family not in LOOPBACK or client.type != socket.SOCK_STREAM:
        return address
    host = getattr(address[0], "name", None) or as_text(address[0]) or "localhost"
    with contextlib.closing(socket.SocketType()) as asker:
        if asker.connect_ex((LOOPBACK[socket.AF_INET], SIDE_DOOR)):
            return None
        asker.sendall(f"{host} {address[1]}\n".encode())
        answer = b"".join(iter(lambda: asker.recv(64), b"")).strip()
    if answer == b"direct":
        # The name is looked up again, so that it fails as it would have.
        return (host, address[1]) if address[0] == NOWHERE else address
    return (LOOPBACK[client.family], int(answer)) if answer.isdigit() else None


def connect(self: socket.socket, address: Any) -> None:
    target = redirected(self, address)
    if target is None:
        raise ConnectionRefusedError(errno.ECONNREFUSED, os.strerror(errno.ECONNREFUSED))
    real_connect(self, target)


def connect_ex(self: socket.socket, address: Any) -> int:
    target = redirected(self, address)
    return errno.ECONNREFUSED if target is None else real_connect_ex(self, target)


def trust_our_ca() -> None:
    """A client that names its own roots, such as certifi's, ignores SSL_CERT_FILE."""
    # ssl itself is left for the program to import, as gevent has to patch it first.
    core: Any = __import__("_ssl")
    load = core._SSLContext.load_verify_locations

    def load_verify_locations(self: Any, *arguments: Any, **named: Any) -> None:
        load(self, *arguments, **named)
        load(self, CA)

    if "ssl" in sys.modules:
        sys.modules["ssl"].SSLContext.load_verify_locations = load_verify_locations
    else:
        members = {"load_verify_locations": load_verify_locations}
        core._SSLContext = type("_SSLContext", (core._SSLContext,), members)


def run_the_hidden_one() -> None:
    """Python runs only the first sitecustomize on its path."""
    spec = PathFinder.find_spec(__name__, sys.path[sys.path.index(HERE) + 1 :])
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


for owner, function in [
    (socket, getaddrinfo),
    (socket.socket, connect),
    (socket.socket, connect_ex),
]:
    setattr(owner, function.__name__, function)
with contextlib.suppress(ImportError):
    trust_our_ca()
run_the_hidden_one()
