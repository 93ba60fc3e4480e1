"""A client that can stop in mid-request, as no HTTP library will."""

import json
import socket
from http.client import HTTPResponse

import httpx

PATIENCE_SECONDS = 60


class Caller:
    def __init__(self, service):
        self.socket = socket.create_connection(("127.0.0.1", service.port), PATIENCE_SECONDS)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def send(self, data):
        self.socket.sendall(data)
        return self

    def begin(self, path, length=None, kind="application/json", extra=""):
        """Send the head of a POST, whose body is chunked if it has no `length`."""
        framing = "Transfer-Encoding: chunked" if length is None else f"Content-Length: {length}"
        headers = f"Content-Type: {kind}\r\n{framing}\r\n{extra}"
        return self.send(f"POST {path} HTTP/1.1\r\nHost: localhost\r\n{headers}\r\n".encode())

    def chunk(self, data):
        return self.send(b"%x\r\n%s\r\n" % (len(data), data))

    def post(self, path, **body):
        encoded = json.dumps(body).encode()
        return self.begin(path, len(encoded)).send(encoded)

    def hold(self, path, length):
        """Begin a POST, and return once its handler is waiting for the body."""
        self.begin(path, length, extra="Expect: 100-continue\r\n")
        assert self.socket.recv(1024) == b"HTTP/1.1 100 Continue\r\n\r\n"
        return self

    def response(self):
        with HTTPResponse(self.socket) as response:
            response.begin()
            return httpx.Response(response.status, headers=response.getheaders(), content=response.read())
