"""The blocking client. aio.py is its twin: a change here belongs there too."""

import contextlib
import contextvars
import inspect
import threading
import time
import weakref
from collections.abc import Callable, Generator, Iterator
from typing import Any, Self, Unpack

import grpc

from . import _errors, _results, v1
from ._attempts import ApplyStream, Call, Headers, Stream
from ._channels import Channels
from ._connection import ConnectOptions, Settings, asking_for_token, clean_provided_token
from ._errors import GatewayError
from ._metadata import Freshness, Metadata
from ._methods import PROBE_PATH, method_of
from ._retry import Deadline, OnRetry
from ._sync_cancellation import Cancellation, Watchdog
from ._sync_catalog import Catalog
from ._sync_iterators import Rows, Watch
from ._sync_rpcs import Rpcs


class Gateway(Rpcs):
    """Has a method for each RPC. Many threads may share it."""

    def __init__(self, settings: Settings) -> None:
        if inspect.iscoroutinefunction(settings.token_provider):
            raise TypeError("an async token_provider needs amp_gateway.aio.connect")
        self._settings = settings
        self._freshness = Freshness()
        self._channels: Channels[grpc.Channel] = Channels(lambda: settings.open_channel(grpc))
        # It covers the two sets.
        self._lock = threading.Lock()
        self._streams: weakref.WeakSet[Cancellation] = weakref.WeakSet()
        self._catalogs: weakref.WeakSet[Catalog] = weakref.WeakSet()

    def close(self) -> None:
        """Cancels its watches and calls, and closes its catalogs."""
        channels = self._channels.close()
        with self._lock:
            streams, catalogs = list(self._streams), list(self._catalogs)
        for stream in streams:
            stream.cancel()
        for channel in channels:
            channel.close()
        for catalog in catalogs:
            catalog.close()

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

    def _headers(self, metadata: Metadata | None, no_cache: bool = False) -> Headers:
        return Headers(self._settings, self._freshness, metadata, no_cache)

    def _provided_token(self) -> bytes | None:
        if self._settings.token_provider is None:
            return None
        with asking_for_token():
            return clean_provided_token(self._settings.token_provider())

    def _call(
        self, request: Any, metadata: Metadata | None, timeout: float | None, no_cache: bool = False
    ) -> Any:
        return self._send(Call(request, self._headers(metadata, no_cache), timeout))

    def _send(self, call: Call) -> Any:
        while True:
            try:
                token = self._provided_token()
                if not call.method.is_read:
                    self._probe(call)
                with self._channel(write=not call.method.is_read) as channel:
                    send: Any = channel.unary_unary(call.method.path, **call.method.codec)
                    metadata = call.headers.of_attempt(token)
                    return send(call.request, timeout=call.deadline.left(), metadata=metadata)
            except GatewayError as error:
                delay = call.retries.delay_after(error)
            time.sleep(delay)

    def _probe(self, call: Call) -> None:
        """gRPC does not say whether a failed request left, so a write first checks the way."""
        try:
            with self._channel() as channel:
                send: Any = channel.unary_unary(PROBE_PATH)
                send(b"", timeout=call.deadline.left(), metadata=call.headers.of_probe())
        except GatewayError as error:
            if _errors.is_no_answer(error):
                raise

    def _list(
        self,
        request: Any,
        metadata: Metadata | None,
        field: str,
        timeout: float | None,
        no_cache: bool,
        allow_partial: bool,
    ) -> Rows[Any, Any]:
        headers, paging = self._headers(metadata, no_cache), _results.Paging(request, allow_partial)
        return Rows(lambda page: self._send(Call(page, headers, timeout)), paging, field)

    def _start_attempt(
        self, channel: grpc.Channel, stream: Stream, token: bytes | None
    ) -> tuple[Iterator[Any], Callable[[], object]]:
        """Gives the responses, and a function that cancels them."""
        method = stream.method

        def start(send: Any) -> Any:
            metadata = stream.headers.of_attempt(token)
            return send(stream.position.request, timeout=stream.deadline.left(), metadata=metadata)

        shared: Any = channel.unary_stream(method.path, **method.codec)
        if type(shared).__module__ == "grpc._channel":
            call = start(shared)
            return call, call.cancel
        # An interceptor may give a plain generator in place of the call, as OpenTelemetry's does.
        # Only closing its channel ends that, so the stream gets one of its own.
        own = self._settings.open_channel(grpc)
        try:
            return iter(start(own.unary_stream(method.path, **method.codec))), own.close
        except BaseException:
            own.close()
            raise

    def _attempt(self, stream: Stream, cancellation: Cancellation) -> Generator[Any, None, None]:
        """One connection's responses. It ends quietly if it is cancelled."""
        token, settings = self._provided_token(), self._settings
        # A span that an interceptor's generator makes current must not become the reader's.
        context = contextvars.copy_context()
        with self._channel() as channel:
            responses, abort = context.run(self._start_attempt, channel, stream, token)
            watchdog = Watchdog(abort, settings.heartbeat_timeout)
            cancellation.attach(watchdog)
            try:
                while not cancellation.event.is_set():
                    watchdog.waiting_since = time.monotonic()
                    response = context.run(next, responses, None)
                    watchdog.waiting_since = None
                    if response is None:
                        return
                    yield response
            except (grpc.RpcError, ValueError):
                if cancellation.event.is_set():
                    return
                if not watchdog.timed_out:
                    raise
                raise _errors.heartbeat_missed(
                    settings.target, settings.heartbeat_timeout
                ) from None
            finally:
                watchdog.end()
                if isinstance(responses, Generator):
                    context.run(responses.close)

    def _follow(self, stream: Stream, cancellation: Cancellation) -> Generator[Any, None, None]:
        while not cancellation.event.is_set():
            try:
                with contextlib.closing(self._attempt(stream, cancellation)) as responses:
                    for response in responses:
                        stream.receive(response)
                        yield response
                        if stream.position.finished:
                            return
                stream.position.finished = not cancellation.event.is_set()
                return
            except GatewayError as error:
                if cancellation.event.is_set() or self._channels.closed:
                    return cancellation.cancel()
                if not cancellation.event.wait(stream.delay_after(error)):
                    stream.reconnect(error)

    def _open(self, stream: Stream) -> Watch[Any]:
        cancellation = Cancellation()
        with self._lock:
            self._streams.add(cancellation)
        if self._channels.closed:
            raise _errors.closed()
        return Watch(self._follow(stream, cancellation), stream.position, cancellation)

    def _read_all(self, stream: Stream, take: Callable[[Any], object]) -> None:
        with self._open(stream) as watch:
            for response in watch:
                take(response)
            if watch.cancelled:
                raise _errors.closed()

    def _watch(
        self,
        request: Any,
        metadata: Metadata | None,
        timeout: float | None,
        on_retry: OnRetry | None,
    ) -> Watch[Any]:
        return self._open(Stream(request, self._headers(metadata), timeout, on_retry))

    def _wait(
        self,
        request: Any,
        metadata: Metadata | None,
        timeout: float | None,
        on_retry: OnRetry | None,
    ) -> Any:
        result = method_of(request).response()
        stream = Stream(_results.watch_for(request), self._headers(metadata), timeout, on_retry)
        self._read_all(stream, lambda response: _results.keep_latest(result, response))
        return result

    def _deploy_and_wait(
        self,
        deploy: v1.DeployDatasetRequest,
        wait: v1.WaitSyncRequest,
        metadata: Metadata | None,
        timeout: float | None,
        on_retry: OnRetry | None,
    ) -> Any:
        _results.check_condition(deploy, wait)
        deadline = Deadline(timeout)
        wait = _results.wait_after(deploy, self._call(deploy, metadata, timeout), wait)
        return self._wait(wait, metadata, deadline.left(), on_retry)

    def _apply(
        self,
        request: v1.ApplyProjectRequest,
        metadata: Metadata | None,
        timeout: float | None,
        on_response: Callable[[v1.ApplyProjectResponse], object] | None,
        on_retry: OnRetry | None,
    ) -> v1.ProjectPlan:
        applying = _results.Applying(on_response)
        stream = ApplyStream(request, self._headers(metadata), timeout, on_retry)
        self._read_all(stream, applying.advance)
        return applying.plan

    def _catalog(
        self,
        request: v1.WatchDatasetsRequest,
        metadata: Metadata | None,
        timeout: float | None,
        on_change: Callable[[v1.DatasetChange], object] | None,
        on_retry: OnRetry | None,
    ) -> Catalog:
        request.ClearField("known")  # A catalog begins with nothing.
        catalog = Catalog(
            request,
            lambda on_break: self._watch(request, metadata, None, on_break),
            on_change,
            on_retry,
        )
        with self._lock:
            self._catalogs.add(catalog)
        catalog._start(timeout)
        return catalog


def connect(target: str = "127.0.0.1:1620", **options: Unpack[ConnectOptions]) -> Gateway:
    """Checks the options and reads their files. The first call makes the connection."""
    return Gateway(Settings(target, options))
