"""Asks each origin in the ways of Python's library that ignore proxy variables."""

from __future__ import annotations

import asyncio
import http.client
import ssl
import sys
from urllib.parse import urlsplit


def with_connection(host: str, port: int, roots: ssl.SSLContext | None) -> bytes:
    connection = (
        http.client.HTTPSConnection(host, port, context=roots)
        if roots
        else http.client.HTTPConnection(host, port)
    )
    connection.request("GET", "/connection")
    return connection.getresponse().read()


async def with_asyncio(host: str, port: int, roots: ssl.SSLContext | None) -> bytes:
    reader, writer = await asyncio.open_connection(host, port, ssl=roots)
    writer.write(f"GET /asyncio HTTP/1.0\r\nHost: {host}:{port}\r\n\r\n".encode())
    reply = await reader.read()
    writer.close()
    return reply.split(b"\r\n\r\n")[1]


for origin in map(urlsplit, sys.argv[1:]):
    assert origin.hostname and origin.port
    own = ssl.create_default_context(cafile="origin.pem") if origin.scheme == "https" else None
    print(with_connection(origin.hostname, origin.port, own).decode())
    print(asyncio.run(with_asyncio(origin.hostname, origin.port, own)).decode())
