"""What each attempt of a call or a stream sends, and what follows when it fails.

Nothing here uses the network or waits, so both forms of the client use it.
"""

from typing import Any

from grpc import StatusCode

from . import v1
from ._connection import Settings
from ._errors import GatewayError
from ._metadata import Freshness, Metadata, check_metadata
from ._methods import method_of
from ._resume import position_of
from ._retry import Backoff, CallRetries, Deadline, OnRetry, is_passing, log_retry

Pairs = tuple[tuple[str, str | bytes], ...]


class Headers:
    """The metadata of one call, in all its attempts and pages. Making it checks the user's."""

    def __init__(
        self, settings: Settings, freshness: Freshness, metadata: Metadata | None, no_cache: bool
    ) -> None:
        self.settings = settings
        self.freshness = freshness
        self._users = settings.metadata | check_metadata(metadata)
        self._no_cache = no_cache

    def of_probe(self) -> Pairs:
        """A proxy may route by the user's metadata."""
        return tuple(self._users.items())

    def of_attempt(self, provided_token: bytes | None) -> Pairs:
        pairs = {**self._users, **self.settings.tokens(provided_token)}
        if own := "no-cache" if self._no_cache else self.freshness.cache_control():
            # As one value, since OpenTelemetry's interceptor keeps only one for each key.
            users = pairs.get("cache-control")
            pairs["cache-control"] = f"{users!s}, {own}" if users else own
        return tuple(pairs.items())


class Call:
    """One unary call."""

    def __init__(self, request: Any, headers: Headers, timeout: float | None) -> None:
        self.request = request
        self.headers = headers
        self.method = method_of(request)
        self.deadline = Deadline(self.method.default_timeout if timeout is None else timeout)
        self.retries = CallRetries(self.deadline, is_read=self.method.is_read)


class Stream:
    """One watch, across its connections."""

    def __init__(
        self, request: Any, headers: Headers, timeout: float | None, on_retry: OnRetry | None
    ) -> None:
        self.headers = headers
        self.method = method_of(request)
        self.position = position_of(request)
        self.deadline = Deadline(timeout)
        self._on_retry = on_retry or log_retry
        self._backoff = Backoff()
        self._had_response = False

    def receive(self, response: Any) -> None:
        """Comes before the reader sees `response`, and may change it."""
        if isinstance(response, v1.WatchDatasetsResponse) and response.changes:
            self.headers.freshness.note_change()
        self._had_response = True
        self._backoff = Backoff()
        self.position.advance(response)

    def delay_after(self, error: GatewayError) -> float:
        """The wait before `reconnect`. Raises `error` if another attempt would fail as well."""
        delay = self._choose_delay(error)
        self._on_retry(error, delay)
        return self.deadline.cut(delay)

    def reconnect(self, error: GatewayError) -> None:
        if not self.deadline.allows(0):
            message = f"timed out while reconnecting: {error.message}"
            raise GatewayError(StatusCode.DEADLINE_EXCEEDED, message) from error
        self.position.reconnect()

    def _choose_delay(self, error: GatewayError) -> float:
        if self._is_late_token(error):
            timeout = self.headers.settings.token_renewal_timeout
            return self._backoff.after_late_token(error, timeout)
        if is_passing(error) or self.position.recovers_from(error):
            return self._backoff.after_break(error)
        raise error

    def _is_late_token(self, error: GatewayError) -> bool:
        """A token that never worked, and has not merely expired, is wrong and not late."""
        late = self._had_response or error.reason in ("TOKEN_EXPIRED", "TOKEN_UNAVAILABLE")
        return late and error.code == StatusCode.UNAUTHENTICATED


class ApplyStream(Stream):
    """An apply. It has written nothing before its first checkpoint, and resumes from then on."""

    def __init__(
        self, request: Any, headers: Headers, timeout: float | None, on_retry: OnRetry | None
    ) -> None:
        super().__init__(request, headers, timeout, on_retry)
        self._before_checkpoint = CallRetries(self.deadline, is_read=True)
        self._attempt_had_response = False

    def receive(self, response: Any) -> None:
        super().receive(response)
        self._attempt_had_response = True

    def reconnect(self, error: GatewayError) -> None:
        super().reconnect(error)
        self._attempt_had_response = False

    def _choose_delay(self, error: GatewayError) -> float:
        if error.controller and self._attempt_had_response:
            raise error  # A write to Amp failed.
        if self.position.request.checkpoints or self._is_late_token(error):
            return super()._choose_delay(error)
        try:
            return self._before_checkpoint.delay_after(error)
        except GatewayError:
            if error.reason == "HEARTBEAT_MISSED":  # It ends as a read with no answer does.
                error.reason = "GATEWAY_UNREACHABLE"
            raise
