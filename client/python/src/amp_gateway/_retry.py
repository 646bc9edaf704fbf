"""When a read or a watch is tried again, and after how long."""

import logging
import random
import time
from collections.abc import Callable

from grpc import StatusCode

from ._errors import GatewayError

OnRetry = Callable[[GatewayError, float], object]

_log = logging.getLogger("amp_gateway")


class Deadline:
    def __init__(self, timeout: float | None) -> None:
        self._at = None if timeout is None else time.monotonic() + timeout

    def left(self) -> float | None:
        """In seconds. None: there is no deadline."""
        return None if self._at is None else max(0.0, self._at - time.monotonic())

    def allows(self, delay: float) -> bool:
        return (left := self.left()) is None or delay < left


def _jitter(ceiling: float, error: GatewayError) -> float:
    """It is added to the gateway's delay, so that clients do not come back together."""
    return (error.retry_delay or 0) + ceiling * random.uniform(0.5, 1)


def read_delay(error: GatewayError, attempts: int, deadline: Deadline) -> float | None:
    """The wait before a read's next attempt, or None to give up. As in service_config.json."""
    if error.code != StatusCode.UNAVAILABLE or attempts >= 4 or (error.retry_delay or 0) > 2:
        return None
    delay = _jitter(0.1 * 2**attempts, error)
    return delay if deadline.allows(delay) else None


class Reconnects:
    """The backoff of one watch."""

    def __init__(self, timeout: float | None, on_retry: OnRetry | None) -> None:
        self.deadline = Deadline(timeout)
        self._on_retry = on_retry
        self.reset()

    def reset(self) -> None:
        self._ceiling = 0.1

    def delay_after(self, error: GatewayError) -> float:
        """The wait before the next connection. Raises `error` if another would fail as well."""
        too_large = error.reason in ("REQUEST_TOO_LARGE", "REPLY_TOO_LARGE")
        # The gateway cancels a reader that has taken nothing for too long.
        passing = (StatusCode.UNAVAILABLE, StatusCode.RESOURCE_EXHAUSTED, StatusCode.CANCELLED)
        if error.code not in passing or too_large:
            raise error
        delay = _jitter(self._ceiling, error)
        self._ceiling = min(self._ceiling * 2, 10)
        if self._on_retry:
            self._on_retry(error, delay)
        else:
            _log.warning("reconnecting in %.1f s: %r", delay, str(error))
        return delay if (left := self.deadline.left()) is None else min(delay, left)

    def check_deadline(self, error: GatewayError) -> None:
        if not self.deadline.allows(0):
            message = f"timed out while reconnecting: {error.message}"
            raise GatewayError(StatusCode.DEADLINE_EXCEEDED, message) from error
