"""How a blocking stream is ended while a thread waits for its next response."""

import threading
import time
from collections.abc import Callable


class Watchdog:
    """Ends one attempt: when told to, or when its next response is overdue.

    `abort` runs on the watchdog's thread, since closing a channel waits for gRPC's own thread, which
    neither a signal handler nor the collector may do.
    """

    def __init__(self, abort: Callable[[], object], timeout: float) -> None:
        self.timed_out = False
        # When the reader began to wait. None while it is busy: its own time does not count.
        self.waiting_since: float | None = None
        self._abort = abort
        self._timeout = timeout
        self._ended = threading.Event()
        threading.Thread(target=self._run, name="amp-gateway-watchdog", daemon=True).start()

    def end(self) -> None:
        self._ended.set()

    def _run(self) -> None:
        waited = 0.0
        while not self.timed_out and not self._ended.wait(self._timeout - waited):
            since = self.waiting_since
            waited = 0.0 if since is None else time.monotonic() - since
            self.timed_out = waited >= self._timeout
        self._abort()


class Cancellation:
    """Ends a stream, or the wait before the next, from any thread."""

    def __init__(self) -> None:
        self.event = threading.Event()
        self._watchdog: Watchdog | None = None

    def cancel(self) -> None:
        self.event.set()
        if self._watchdog:
            self._watchdog.end()

    def attach(self, watchdog: Watchdog) -> None:
        self._watchdog = watchdog
        if self.event.is_set():
            watchdog.end()
