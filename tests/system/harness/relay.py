"""A TCP relay that treats connections as load balancers and NATs do."""

import contextlib
import select
import socket
import threading


class Relay:
    """Forwards `address` to `target`, and cuts a connection that is idle for `idle_seconds`."""

    def __init__(self, target, idle_seconds=None):
        self.redirect(target)
        self._idle_seconds = idle_seconds
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self._callers = []
        self._silenced = []
        self.idle_cuts = 0
        threading.Thread(target=self._accept, daemon=True).start()

    @property
    def connections(self):
        """How many it has accepted."""
        return len(self._callers)

    def redirect(self, target):
        """Sends new connections to another address. With None, it closes each at once."""
        self._target = target and (target.rsplit(":", 1)[0], int(target.rsplit(":", 1)[1]))

    def cut(self):
        """Closes the present connections."""
        for caller in self._callers:
            with contextlib.suppress(OSError):
                caller.shutdown(socket.SHUT_RDWR)

    def silence(self):
        """Keeps the present connections open, and drops all that they carry."""
        self._silenced = list(self._callers)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                caller, _ = self._listener.accept()
                self._callers.append(caller)
                if target := self._target:
                    args = [caller, target]
                    threading.Thread(target=self._forward, args=args, daemon=True).start()
                else:
                    caller.close()

    def _forward(self, caller, target):
        with contextlib.suppress(OSError), caller, socket.create_connection(target) as server:
            while ready := select.select([caller, server], [], [], self._idle_seconds)[0]:
                for source in ready:
                    data = source.recv(65536)
                    if not data:
                        return
                    if caller not in self._silenced:
                        (server if source is caller else caller).sendall(data)
            self.idle_cuts += 1

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut()
