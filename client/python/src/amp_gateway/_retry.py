"""When a call or a stream is tried again, and after how long."""

import logging
import random
import time
from collections.abc import Callable

from grpc import StatusCode

from ._errors import GatewayError, RefusedError

OnRetry = Callable[[GatewayError, float], object]

log = logging.getLogger("amp_gateway")


class Deadline:
    def __init__(self, timeout: float | None) -> None:
        self._at = None if timeout is None else time.monotonic() + timeout

    def left(self) -> float | None:
        """In seconds. None: there is no deadline."""
        return None if self._at is None else max(0.0, self._at - time.monotonic())

    def allows(self, delay: float) -> bool:
        return (left := self.left()) is None or delay < left

    def cut(self, delay: float) -> float:
        return delay if (left := self.left()) is None else min(delay, left)


def log_retry(error: GatewayError, delay: float) -> None:
    """The default `on_retry`."""
    log.warning("reconnecting in %.1f s: %r", delay, str(error))


def _jitter(ceiling: float, error: GatewayError) -> float:
    """It is added to the gateway's delay, so that clients do not come back together."""
    return (error.retry_delay or 0) + ceiling * random.uniform(0.5, 1)


class CallRetries:
    """Up to four attempts, as in service_config.json. A write is repeated only if it was refused."""

    def __init__(self, deadline: Deadline, *, is_read: bool) -> None:
        self._deadline = deadline
        self._is_read = is_read
        self._failures = 0
        self._was_refused = False

    def delay_after(self, error: GatewayError) -> float:
        """The wait before the next attempt. Raises `error` if there is none."""
        self._failures += 1
        refused = isinstance(error, RefusedError)
        passing = error.code == StatusCode.UNAVAILABLE and (error.retry_delay or 0) <= 2
        at_once = refused and not self._was_refused
        self._was_refused |= refused
        delay = 0.0 if at_once else _jitter(0.1 * 2**self._failures, error)
        repeatable = passing and (refused or self._is_read)
        if not repeatable or self._failures >= 4 or not self._deadline.allows(delay):
            raise error
        return delay


def is_passing(error: GatewayError) -> bool:
    """Whether a stream that ended so may do better on another connection."""
    # The gateway cancels a reader that has taken nothing for too long.
    codes = (StatusCode.UNAVAILABLE, StatusCode.RESOURCE_EXHAUSTED, StatusCode.CANCELLED)
    return error.code in codes and error.reason not in ("REQUEST_TOO_LARGE", "REPLY_TOO_LARGE")


class Backoff:
    """The waits of one stream since its last response."""

    def __init__(self) -> None:
        self._ceiling = 0.1
        self._was_refused = False
        self._renewal: Deadline | None = None

    def after_break(self, error: GatewayError) -> float:
        if isinstance(error, RefusedError) and not self._was_refused:
            self._was_refused = True
            return 0.0
        delay = _jitter(self._ceiling, error)
        self._ceiling = min(self._ceiling * 2, 10)
        return delay

    def after_late_token(self, error: GatewayError, timeout: float) -> float:
        """Raises `error` once the first such error is `timeout` seconds old."""
        self._renewal = self._renewal or Deadline(timeout)
        if not self._renewal.allows(0):
            raise error
        return self._renewal.cut(self.after_break(error))
