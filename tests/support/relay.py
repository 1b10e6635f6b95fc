"""A relay to a server on loopback, which drops or stalls its connections partway."""

import socket
from contextlib import contextmanager, suppress
from threading import Thread

from tests.support.servers import HOST


@contextmanager
def failing_relay(port, after_bytes, stalls=False):
    """Gives the port to connect to. Each connection fails once it has carried `after_bytes` in one direction."""
    connections = []

    def carry(source, target):
        carried = 0
        with suppress(OSError):
            while (chunk := source.recv(4096)) and (carried := carried + len(chunk)) < after_bytes:
                target.sendall(chunk)
        if not (stalls and carried >= after_bytes):
            drop(source, target)

    def drop(*ends):
        for end in ends:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
            end.close()

    def accept():
        with suppress(OSError):
            while True:
                ends = listener.accept()[0], socket.create_connection((HOST, port))
                connections.extend(ends)
                for source, target in (ends, ends[::-1]):
                    Thread(target=carry, args=(source, target), daemon=True).start()

    listener = socket.create_server((HOST, 0))
    Thread(target=accept, daemon=True).start()
    try:
        yield listener.getsockname()[1]
    finally:
        drop(listener, *connections)
