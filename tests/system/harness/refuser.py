"""An HTTP/2 relay that refuses streams, as a proxy does when it retires a connection."""

import contextlib
import select
import socket
import struct

from .relay import Relay

PREFACE_BYTES = 24
DATA, RST_STREAM, GOAWAY, WINDOW_UPDATE = 0, 3, 7, 8
REFUSED_STREAM, CANCEL = 7, 8


def take_frames(buffer):
    """Takes each whole frame out of `buffer`, and gives its type, stream and bytes."""
    while len(buffer) >= 9 and len(buffer) >= (size := 9 + int.from_bytes(buffer[:3], "big")):
        frame = bytes(buffer[:size])
        del buffer[:size]
        yield frame[3], int.from_bytes(frame[5:9], "big"), frame


def reset(stream, code):
    return struct.pack(">BHBBII", 0, 4, RST_STREAM, 0, stream, code)


def go_away_before(stream):
    return struct.pack(">BHBBIII", 0, 8, GOAWAY, 0, 0, max(0, stream - 2), 0)


class Refuser(Relay):
    """Refuses the first `count` requests that hold `marker`. The server gets only their headers."""

    def __init__(self, target, marker, count):
        self._marker = marker
        self._count = count
        self.refused = 0
        super().__init__(target)

    def _refuse(self, caller, stream):
        caller.sendall(reset(stream, REFUSED_STREAM))

    def _withholds(self, kind):
        return False

    def _forward(self, caller, target):
        with contextlib.suppress(OSError), caller, socket.create_connection(target) as server:
            server.sendall(caller.recv(PREFACE_BYTES, socket.MSG_WAITALL))
            buffers = {caller: bytearray(), server: bytearray()}
            refused = set()
            # The server's SETTINGS must be the first frame that the caller gets.
            sources = [server]
            while True:
                source = select.select(sources, [], [])[0][0]
                sources = [caller, server]
                if not (data := source.recv(65536)):
                    return
                buffers[source] += data
                for kind, stream, frame in take_frames(buffers[source]):
                    is_marked = source is caller and kind == DATA and self._marker in frame
                    if is_marked and self.refused < self._count:
                        self.refused += 1
                        refused.add(stream)
                        self._refuse(caller, stream)
                        server.sendall(reset(stream, CANCEL))
                    elif source is server and self._withholds(kind):
                        continue
                    # A frame of headers changes the connection's compression state.
                    elif stream not in refused or kind not in (DATA, RST_STREAM):
                        (server if source is caller else caller).sendall(frame)


class StoppingRefuser(Refuser):
    """Says that it has processed no stream from the marked one on, and takes no more connections."""

    def _refuse(self, caller, stream):
        self.redirect(None)
        caller.sendall(go_away_before(stream))


class RetiringRefuser(Refuser):
    """Retires the connection under the marked request, and takes others.

    Until then the window stays at HTTP/2's first 64 KiB, so a longer request is still being sent.
    """

    def _refuse(self, caller, stream):
        caller.sendall(go_away_before(stream))

    def _withholds(self, kind):
        return kind == WINDOW_UPDATE and self.refused < self._count
