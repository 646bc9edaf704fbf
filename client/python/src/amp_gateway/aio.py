"""The client for asyncio: the same methods as the blocking one, awaited or under `async for`."""

import asyncio
import contextlib
import functools
import inspect
import weakref
from collections.abc import AsyncIterator, Callable
from typing import Any, Self, Unpack

import grpc
import grpc.aio

from . import _errors, _results, v1
from ._aio_catalog import Catalog
from ._aio_iterators import Deliver, Rows, Watch
from ._aio_rpcs import Rpcs
from ._aio_tasks import Tasks, stop, task_is_cancelled
from ._attempts import ApplyStream, Call, Headers, Stream
from ._channels import Channels
from ._connection import ConnectOptions, Settings, asking_for_token, clean_provided_token
from ._errors import GatewayError
from ._metadata import Freshness, Metadata
from ._methods import PROBE_PATH, method_of
from ._retry import Deadline, OnRetry

__all__ = ["Catalog", "Gateway", "Rows", "Watch", "connect"]


class Gateway(Rpcs):
    """Has a method for each RPC. The tasks of one event loop may share it."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._freshness = Freshness()
        self._channels: Channels[grpc.aio.Channel] = Channels(
            lambda: settings.open_channel(grpc.aio)
        )
        self._tasks = Tasks()
        self._watches: weakref.WeakSet[Watch[Any]] = weakref.WeakSet()

    async def close(self) -> None:
        """Cancels its watches and calls, and closes its catalogs."""
        for watch in list(self._watches):
            watch.cancel()
        for channel in self._channels.close():
            await channel.close(None)
        await stop(self._tasks.running)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @contextlib.asynccontextmanager
    async def _channel(self, *, write: bool = False) -> AsyncIterator[grpc.aio.Channel]:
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
        except asyncio.CancelledError:
            if self._channels.closed and not task_is_cancelled():
                raise _errors.closed(write=write) from None
            raise
        finally:
            if self._channels.release(channel, failure):
                await channel.close(None)

    def _headers(self, metadata: Metadata | None, no_cache: bool = False) -> Headers:
        return Headers(self._settings, self._freshness, metadata, no_cache)

    async def _provided_token(self, deadline: Deadline) -> bytes | None:
        if self._settings.token_provider is None:
            return None
        try:
            async with asyncio.timeout(deadline.left()):
                with asking_for_token():
                    token = self._settings.token_provider()
                    return clean_provided_token(
                        await token if inspect.isawaitable(token) else token
                    )
        except TimeoutError:
            message = "timed out while waiting for token_provider"
            raise GatewayError(grpc.StatusCode.DEADLINE_EXCEEDED, message) from None

    async def _call(
        self, request: Any, metadata: Metadata | None, timeout: float | None, no_cache: bool = False
    ) -> Any:
        return await self._send(Call(request, self._headers(metadata, no_cache), timeout))

    async def _send(self, call: Call) -> Any:
        while True:
            try:
                token = await self._provided_token(call.deadline)
                if not call.method.is_read:
                    await self._probe(call)
                async with self._channel(write=not call.method.is_read) as channel:
                    send: Any = channel.unary_unary(call.method.path, **call.method.codec)
                    metadata = call.headers.of_attempt(token)
                    return await send(call.request, timeout=call.deadline.left(), metadata=metadata)
            except GatewayError as error:
                delay = call.retries.delay_after(error)
            await asyncio.sleep(delay)

    async def _probe(self, call: Call) -> None:
        """gRPC does not say whether a failed request left, so a write first checks the way."""
        try:
            async with self._channel() as channel:
                send: Any = channel.unary_unary(PROBE_PATH)
                await send(b"", timeout=call.deadline.left(), metadata=call.headers.of_probe())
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
        return Rows(
            lambda page: self._send(Call(page, headers, timeout)), paging, field, self._tasks
        )

    async def _attempt(self, stream: Stream, deliver: Deliver) -> None:
        """One connection's responses."""
        token, method = await self._provided_token(stream.deadline), stream.method
        async with self._channel() as channel:
            send: Any = channel.unary_stream(method.path, **method.codec)
            metadata = stream.headers.of_attempt(token)
            call = send(stream.position.request, timeout=stream.deadline.left(), metadata=metadata)
            try:
                while not stream.position.finished:
                    response = await self._read(call)
                    if task_is_cancelled():
                        raise asyncio.CancelledError
                    if isinstance(response, method.response):
                        stream.receive(response)
                        await deliver(response)
                    else:
                        stream.position.finished = True
            finally:
                call.cancel()
                # An interceptor's generator ends, and its span with it, only when it is read.
                with contextlib.suppress(asyncio.CancelledError, grpc.RpcError, GatewayError):
                    await self._read(call)

    async def _read(self, call: Any) -> object:
        """The next response, or something else at the end."""
        settings = self._settings
        try:
            async with asyncio.timeout(settings.heartbeat_timeout):
                return await call.read()
        except StopAsyncIteration:  # How an older gRPC ends a call that has an interceptor.
            return None
        except TimeoutError:
            raise _errors.heartbeat_missed(settings.target, settings.heartbeat_timeout) from None

    async def _follow(self, stream: Stream, deliver: Deliver) -> None:
        """Runs in a watch's own task, which is cancelled to end it."""
        while True:
            try:
                return await self._attempt(stream, deliver)
            except GatewayError as error:
                if task_is_cancelled():
                    raise asyncio.CancelledError from None
                await asyncio.sleep(stream.delay_after(error))
                stream.reconnect(error)

    def _open(self, stream: Stream) -> Watch[Any]:
        if self._channels.closed:
            raise _errors.closed()
        follow = functools.partial(self._follow, stream)
        watch: Watch[Any] = Watch(follow, stream.position, self._tasks)
        self._watches.add(watch)
        return watch

    async def _read_all(self, stream: Stream, take: Callable[[Any], object]) -> None:
        async with self._open(stream) as watch:
            async for response in watch:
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

    async def _wait(
        self,
        request: Any,
        metadata: Metadata | None,
        timeout: float | None,
        on_retry: OnRetry | None,
    ) -> Any:
        result = method_of(request).response()
        stream = Stream(_results.watch_for(request), self._headers(metadata), timeout, on_retry)
        await self._read_all(stream, lambda response: _results.keep_latest(result, response))
        return result

    async def _deploy_and_wait(
        self,
        deploy: v1.DeployDatasetRequest,
        wait: v1.WaitSyncRequest,
        metadata: Metadata | None,
        timeout: float | None,
        on_retry: OnRetry | None,
    ) -> Any:
        _results.check_condition(deploy, wait)
        deadline = Deadline(timeout)
        wait = _results.wait_after(deploy, await self._call(deploy, metadata, timeout), wait)
        return await self._wait(wait, metadata, deadline.left(), on_retry)

    async def _apply(
        self,
        request: v1.ApplyProjectRequest,
        metadata: Metadata | None,
        timeout: float | None,
        on_response: Callable[[v1.ApplyProjectResponse], object] | None,
        on_retry: OnRetry | None,
    ) -> v1.ProjectPlan:
        applying = _results.Applying(on_response)
        stream = ApplyStream(request, self._headers(metadata), timeout, on_retry)
        await self._read_all(stream, applying.advance)
        return applying.plan

    async def _catalog(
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
            self._tasks,
        )
        await catalog._start(timeout)
        return catalog


def connect(target: str = "127.0.0.1:1620", **options: Unpack[ConnectOptions]) -> Gateway:
    """Checks the options and reads their files. The first call makes the connection."""
    return Gateway(Settings(target, options))
