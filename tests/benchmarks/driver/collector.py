"""A collector of OTLP/HTTP that only counts spans, so that it stays small under any load."""

import http.server
import threading
from collections import Counter
from collections.abc import Iterator

from .rig import Rig

# Field numbers, from opentelemetry/proto/trace/v1/trace.proto.
RESOURCE_SPANS, SCOPE_SPANS, SPANS, NAME, KIND = 1, 2, 2, 5, 6
KINDS = {1: "internal", 2: "server", 3: "client"}


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """Its value, and where it ends."""
    value = shift = 0
    while data[at] & 0x80:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
    return value | data[at] << shift, at + 1


def _fields(message: bytes, number: int) -> Iterator[bytes]:
    """The bytes of each value of that field."""
    end = 0
    while end < len(message):
        tag, start = _varint(message, end)
        if tag & 7 == 0:
            _, end = _varint(message, start)
        elif tag & 7 == 2:
            size, start = _varint(message, start)
            end = start + size
        else:
            end = start + {1: 8, 5: 4}[tag & 7]
        if tag >> 3 == number:
            yield message[start:end]


def _kinds_and_names(export: bytes) -> Iterator[tuple[str, str]]:
    for resource in _fields(export, RESOURCE_SPANS):
        for scope in _fields(resource, SCOPE_SPANS):
            for span in _fields(scope, SPANS):
                yield KINDS[next(_fields(span, KIND))[0]], next(_fields(span, NAME)).decode()


class Collector:
    """Listens on loopback, in threads of the driver."""

    def __init__(self, rig: Rig) -> None:
        self._lock = threading.Lock()
        self._spans: Counter[tuple[str, str]] = Counter()
        take = self._take

        class Handler(http.server.BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_POST(self) -> None:
                take(self.rfile.read(int(self.headers["Content-Length"])))
                self.send_response(200)
                self.send_header("Content-Length", "0")
                self.end_headers()

            def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
                pass

        server = rig.cleanup.enter_context(
            http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        )
        threading.Thread(target=server.serve_forever, daemon=True).start()
        rig.cleanup.callback(server.shutdown)
        self.url = f"http://127.0.0.1:{server.server_port}"

    def _take(self, export: bytes) -> None:
        spans = Counter(_kinds_and_names(export))
        with self._lock:
            self._spans += spans

    def spans(self, kind: str, name_ends: str = "") -> int:
        """How many have arrived. `kind` is one of KINDS."""
        with self._lock:
            return sum(
                count
                for (its_kind, name), count in self._spans.items()
                if its_kind == kind and name.endswith(name_ends)
            )
