"""A loopback proxy in front of Redis that can lose the replies to commits."""

import socket
import threading
from contextlib import suppress

_ENTRY, _COMMITTED = b'"state":', b":0\r\n"


class LossyProxy:
    """While `replies_to_lose` is positive, a commit that Redis has applied gets a closed connection for an answer."""

    def __init__(self, redis_port):
        self._redis_port = redis_port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._counting = threading.Lock()
        self.url = f"redis://127.0.0.1:{self._listener.getsockname()[1]}"
        self.replies_to_lose = 0

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        _hang_up(self._listener)

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=[self._listener.accept()[0]], daemon=True).start()

    def _serve(self, client):
        committing = threading.Event()

        def passes_request(chunk):
            if _ENTRY in chunk:
                committing.set()
            return True

        def passes_reply(chunk):
            with self._counting:
                lost = self.replies_to_lose > 0 and committing.is_set() and chunk.endswith(_COMMITTED)
                self.replies_to_lose -= lost
            if not chunk.startswith(b"$") or chunk.endswith(_COMMITTED):  # a new connection's INFO is answered first
                committing.clear()
            return not lost

        with client, suppress(OSError), socket.create_connection(("127.0.0.1", self._redis_port)) as server:
            threading.Thread(target=_relay, args=[client, server, passes_request], daemon=True).start()
            _relay(server, client, passes_reply)


def _relay(source, target, passes):
    with suppress(OSError):
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while (chunk := source.recv(1 << 16)) and passes(chunk):
            target.sendall(chunk)
    _hang_up(target)


def _hang_up(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    connection.close()
