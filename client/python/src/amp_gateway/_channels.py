"""The channels that a client's calls share."""

import threading
from collections import Counter
from collections.abc import Callable
from typing import Generic, TypeVar

from ._errors import GatewayError, closed, is_no_answer

Channel = TypeVar("Channel")


class Channels(Generic[Channel]):
    """Gives calls one channel, and a new one once that is in doubt.

    A connection that a middlebox dropped in silence looks healthy to gRPC, and a channel that could
    not connect redials only slowly.
    """

    def __init__(self, open_channel: Callable[[], Channel]) -> None:
        self._open = open_channel
        # The collector can end an abandoned watch, and so call `release`, at any point.
        self._lock = threading.RLock()
        self._current: Channel | None = None
        self._calls: Counter[Channel] = Counter()
        self.closed = False

    def acquire(self) -> Channel:
        with self._lock:
            if self.closed:
                raise closed()
            if self._current is None:
                self._current = self._open()
            channel = self._current
            self._calls[channel] += 1
            return channel

    def release(self, channel: Channel, error: GatewayError | None) -> bool:
        """Ends a call. True if the caller must close `channel`, which has no further use."""
        with self._lock:
            if self.closed:
                return False
            if error and is_no_answer(error) and channel is self._current:
                self._current = None
            self._calls[channel] -= 1
            if self._calls[channel] or channel is self._current:
                return False
            del self._calls[channel]
            return True

    def close(self) -> list[Channel]:
        """Gives the channels that the caller must close."""
        with self._lock:
            self.closed = True
            channels, self._calls = list(self._calls), Counter()
            return channels
