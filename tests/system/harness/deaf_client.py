"""A client that makes calls and then never reads its socket, like a process that is frozen."""

import socket
import struct

_DATA, _HEADERS, _SETTINGS, _WINDOW_UPDATE = 0, 1, 4, 8
_END_STREAM, _END_HEADERS = 1, 4
_INITIAL_WINDOW_SIZE = 4


def _frame(kind, flags, stream, payload):
    return struct.pack(">I", len(payload))[1:] + struct.pack(">BBI", kind, flags, stream) + payload


class DeafClient:
    def __init__(self, address):
        host, port = address.rsplit(":", 1)
        self._socket = socket.socket()
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        self._socket.connect((host, int(port)))
        self._stream = -1
        # Wide windows, so that it is TCP which holds the gateway's writes up.
        self._socket.sendall(
            b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
            + _frame(_SETTINGS, 0, 0, struct.pack(">HI", _INITIAL_WINDOW_SIZE, 1 << 30))
            + _frame(_WINDOW_UPDATE, 0, 0, struct.pack(">I", 1 << 30))
        )

    def call(self, path, request=None, metadata=None):
        """Without `request`, it sends the headers only."""
        headers = {":method": "POST", ":scheme": "http", ":path": path, ":authority": "gateway"}
        headers |= {"content-type": "application/grpc", "te": "trailers", **(metadata or {})}
        block = "".join(f"\0{chr(len(k))}{k}{chr(len(v))}{v}" for k, v in headers.items())
        self._stream += 2
        self._socket.sendall(_frame(_HEADERS, _END_HEADERS, self._stream, block.encode()))
        if request is not None:
            message = struct.pack(">BI", "grpc-encoding" in headers, len(request)) + request
            self._socket.sendall(_frame(_DATA, _END_STREAM, self._stream, message))

    def frames(self):
        """Reads after all. Yields each frame's type, stream and payload, and answers none."""
        self._socket.settimeout(20)
        with self._socket.makefile("rb") as incoming:
            while header := incoming.read(9):
                kind, _, stream = struct.unpack(">BBI", header[3:])
                yield kind, stream, incoming.read(int.from_bytes(header[:3], "big"))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._socket.close()
