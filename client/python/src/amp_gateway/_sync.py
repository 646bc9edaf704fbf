"""The blocking client. aio.py is its twin: a change here belongs there too."""

import contextlib
import threading
import time
import weakref
from collections.abc import Callable, Generator, Iterator
from typing import Any, Generic, Self, TypeVar, Unpack

import grpc

from . import _errors, _results, v1
from ._catalog import LOOKUP_TIMEOUT
from ._connection import Channels, ConnectOptions, Settings
from ._errors import GatewayError
from ._methods import PROBE_PATH, method_of
from ._resume import Position, position_of
from ._retry import Deadline, OnRetry, Reconnects, read_delay
from ._sync_rpcs import Rpcs

T = TypeVar("T")
Page = TypeVar("Page")


class _Cancellation:
    """Ends a stream, or the wait before the next, from any thread."""

    def __init__(self) -> None:
        self.event = threading.Event()
        self._call: Any = None

    def cancel(self) -> None:
        self.event.set()
        if self._call is not None:
            self._call.cancel()

    def attach(self, call: Any) -> None:
        self._call = call
        if self.event.is_set():
            call.cancel()


class _Watchdog:
    """Cancels a stream whose next response is overdue. The reader's own time does not count."""

    def __init__(self, call: Any, timeout: float) -> None:
        self.fired = False
        self._call = call
        self._timeout = timeout
        self._waiting_since: float | None = None
        self._ended = threading.Event()
        if call.add_callback(self._ended.set):
            threading.Thread(target=self._run, name="amp-gateway-watchdog", daemon=True).start()

    def read(self) -> Any:
        """The next response, or None at the end."""
        self._waiting_since = time.monotonic()
        response = next(self._call, None)
        self._waiting_since = None
        return response

    def _run(self) -> None:
        waited = 0.0
        while not self._ended.wait(self._timeout - waited):
            since = self._waiting_since
            waited = 0.0 if since is None else time.monotonic() - since
            if waited >= self._timeout:
                self.fired = True
                self._call.cancel()
                return


class Watch(Generic[T]):
    """A stream's responses, heartbeats included. It connects on the first `next`, and resumes."""

    def __init__(
        self, responses: Generator[T, None, None], position: Position, cancellation: _Cancellation
    ) -> None:
        self._responses = responses
        self._position = position
        self._cancellation = cancellation

    @property
    def resume_token(self) -> str:
        """Resumes after the last response that you were given. `watch_datasets` has none."""
        return self._position.token

    @property
    def cancelled(self) -> bool:
        """Tells a loop that was cancelled, or whose client was closed, from one that finished."""
        return self._cancellation.event.is_set() and not self._position.finished

    def cancel(self) -> None:
        """Ends the loop without an error. Any thread may call it."""
        self._cancellation.cancel()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> T:
        return next(self._responses)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()


class Rows(Generic[T, Page]):
    """A list's rows, fetched a page at a time.

    If a controller did not answer, `IncompleteListError` follows the last row. With
    `allow_partial`, look at `unreachable` instead.
    """

    def __init__(self, fetch: Callable[[Any], Page], paging: _results.Paging, field: str) -> None:
        self._paging = paging
        self._pages = pages = _fetch_pages(fetch, paging)
        self._rows: Iterator[T] = (row for page in pages for row in getattr(page, field))

    @property
    def unreachable(self) -> list[v1.Unreachable]:
        """The controllers that the pages so far have lacked."""
        return list(self._paging.unreachable.values())

    def pages(self) -> Iterator[Page]:
        """The whole responses, in place of the rows."""
        return self._pages

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> T:
        return next(self._rows)


def _fetch_pages(fetch: Callable[[Any], Page], paging: _results.Paging) -> Iterator[Page]:
    while not paging.finished:
        page = fetch(paging.request)
        paging.advance(page)
        yield page
    paging.check_complete()


class Gateway(Rpcs):
    """Has a method for each RPC. Many threads may share it."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._channels: Channels[grpc.Channel] = Channels(lambda: settings.open_channel(grpc))
        self._streams: weakref.WeakSet[_Cancellation] = weakref.WeakSet()
        self._lock = threading.Lock()

    def close(self) -> None:
        """Cancels its watches and calls."""
        channels = self._channels.close()
        with self._lock:
            streams = list(self._streams)
        for each in streams:
            each.cancel()
        for channel in channels:
            channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextlib.contextmanager
    def _channel(self, *, write: bool = False) -> Iterator[grpc.Channel]:
        """Lends a channel to one attempt, and translates that attempt's error."""
        channel, failure = self._channels.acquire(), None
        try:
            yield channel
        except grpc.RpcError as error:
            failure = _errors.from_rpc_error(error, self._settings.target, write=write)
            raise failure from None
        except GatewayError as error:
            failure = error
            raise
        except ValueError:  # gRPC's word for a channel that another thread has just closed.
            if self._channels.closed:
                raise _errors.closed() from None
            raise
        finally:
            if self._channels.release(channel, failure):
                channel.close()

    def _new_cancellation(self) -> _Cancellation:
        cancellation = _Cancellation()
        with self._lock:
            self._streams.add(cancellation)
        if self._channels.closed:
            raise _errors.closed()
        return cancellation

    def _call(self, request: Any, timeout: float | None, no_cache: bool = False) -> Any:
        method = method_of(request)
        deadline = Deadline(method.default_timeout if timeout is None else timeout)
        if not method.is_read:
            self._probe(deadline)
        attempts = 0
        while True:
            attempts += 1
            try:
                with self._channel(write=not method.is_read) as channel:
                    send: Any = channel.unary_unary(method.path, **method.codec)
                    metadata = self._settings.metadata(no_cache)
                    return send(request, timeout=deadline.left(), metadata=metadata)
            except GatewayError as error:
                if not method.is_read or (delay := read_delay(error, attempts, deadline)) is None:
                    raise
            time.sleep(delay)

    def _probe(self, deadline: Deadline) -> None:
        """gRPC does not say whether a failed request left, so a write first checks the way."""
        try:
            with self._channel() as channel:
                send: Any = channel.unary_unary(PROBE_PATH)
                send(b"", timeout=deadline.left())
        except GatewayError as error:
            if _errors.is_no_answer(error):
                raise

    def _list(
        self, request: Any, field: str, timeout: float | None, no_cache: bool, allow_partial: bool
    ) -> Rows[Any, Any]:
        paging = _results.Paging(request, allow_partial)
        return Rows(lambda page: self._call(page, timeout, no_cache), paging, field)

    def _stream(
        self, request: Any, deadline: Deadline, cancellation: _Cancellation
    ) -> Generator[Any, None, None]:
        """One attempt. It ends quietly if it is cancelled."""
        method, settings = method_of(request), self._settings
        with self._channel() as channel:
            send: Any = channel.unary_stream(method.path, **method.codec)
            call = send(request, timeout=deadline.left(), metadata=settings.metadata())
            cancellation.attach(call)
            watchdog = _Watchdog(call, settings.heartbeat_timeout)
            try:
                while not cancellation.event.is_set() and (response := watchdog.read()) is not None:
                    yield response
            except grpc.RpcError:
                if cancellation.event.is_set():
                    return
                if not watchdog.fired:
                    raise
                raise _errors.heartbeat_missed(
                    settings.target, settings.heartbeat_timeout
                ) from None
            finally:
                call.cancel()

    def _watch(self, request: Any, timeout: float | None, on_retry: OnRetry | None) -> Watch[Any]:
        position, cancellation = position_of(request), self._new_cancellation()
        responses = self._keep_watching(position, Reconnects(timeout, on_retry), cancellation)
        return Watch(responses, position, cancellation)

    def _keep_watching(
        self, position: Position, reconnects: Reconnects, cancellation: _Cancellation
    ) -> Generator[Any, None, None]:
        while not cancellation.event.is_set():
            stream = self._stream(position.request, reconnects.deadline, cancellation)
            try:
                with contextlib.closing(stream):
                    for response in stream:
                        reconnects.reset()
                        self._advance(position, response)
                        yield response
                        if position.finished:
                            return
                position.finished = not cancellation.event.is_set()
                return
            except GatewayError as error:
                if cancellation.event.is_set() or self._channels.closed:
                    return cancellation.cancel()
                if not cancellation.event.wait(reconnects.delay_after(error)):
                    reconnects.check_deadline(error)
            position.reconnect()

    def _advance(self, position: Position, response: Any) -> None:
        lookups, answer = position.advance(response), None
        with contextlib.suppress(StopIteration):
            while True:
                request = lookups.send(answer)
                try:
                    answer = self._call(request, LOOKUP_TIMEOUT, no_cache=True)
                except GatewayError as error:
                    answer = error

    def _wait(self, request: Any, timeout: float | None, on_retry: OnRetry | None) -> Any:
        result = method_of(request).response()
        with self._watch(_results.watch_for(request), timeout, on_retry) as watch:
            for response in watch:
                _results.keep_latest(result, response)
            if watch.cancelled:
                raise _errors.closed()
        return result

    def _deploy_and_wait(
        self,
        deploy: v1.DeployDatasetRequest,
        wait: v1.WaitSyncRequest,
        timeout: float | None,
        on_retry: OnRetry | None,
    ) -> Any:
        _results.check_condition(deploy, wait)
        deadline = Deadline(timeout)
        deployed = self._call(deploy, timeout)
        return self._wait(_results.wait_after(deploy, deployed, wait), deadline.left(), on_retry)

    def _apply(
        self,
        request: v1.ApplyProjectRequest,
        timeout: float | None,
        on_response: Callable[[v1.ApplyProjectResponse], object] | None,
    ) -> v1.ProjectPlan:
        applying, cancellation = _results.Applying(), self._new_cancellation()
        with contextlib.closing(self._stream(request, Deadline(timeout), cancellation)) as stream:
            for response in stream:
                applying.advance(response)
                if on_response:
                    on_response(response)
        if cancellation.event.is_set():
            raise _errors.closed()
        return applying.plan


def connect(target: str = "127.0.0.1:1620", **options: Unpack[ConnectOptions]) -> Gateway:
    """Checks the options and reads their files. The first call makes the connection."""
    return Gateway(Settings(target, options))
