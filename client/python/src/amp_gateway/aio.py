"""The client for asyncio: the same methods as the blocking one, awaited or under `async for`."""

import asyncio
import contextlib
import weakref
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from typing import Any, Generic, Self, TypeVar, Unpack

import grpc
import grpc.aio

from . import _errors, _results, v1
from ._aio_rpcs import Rpcs
from ._catalog import LOOKUP_TIMEOUT
from ._connection import Channels, ConnectOptions, Settings
from ._errors import GatewayError
from ._methods import PROBE_PATH, method_of
from ._resume import Position, position_of
from ._retry import Deadline, OnRetry, Reconnects, read_delay

__all__ = ["Gateway", "Rows", "Watch", "connect"]

T = TypeVar("T")
Page = TypeVar("Page")


class _Cancellation:
    """Ends a stream, or the wait before the next, from any task of its loop."""

    def __init__(self) -> None:
        self.event = asyncio.Event()
        self.call: Any = None

    def cancel(self) -> None:
        self.event.set()
        if self.call is not None:
            self.call.cancel()

    async def wait(self, seconds: float) -> bool:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.event.wait()
        return self.event.is_set()


def _task_is_cancelled() -> bool:
    """gRPC also raises CancelledError in a task whose call, and not itself, was cancelled."""
    task = asyncio.current_task()
    return task is not None and task.cancelling() > 0


class Watch(Generic[T]):
    """A stream's responses, heartbeats included. It connects on the first `anext`, and resumes."""

    def __init__(
        self, responses: AsyncGenerator[T, None], position: Position, cancellation: _Cancellation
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
        """Ends the loop without an error. Cancelling the task that runs the loop works too."""
        self._cancellation.cancel()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> T:
        try:
            return await anext(self._responses)
        except asyncio.CancelledError:
            self.cancel()
            raise

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.cancel()
        if not self._responses.ag_running:  # type: ignore[attr-defined]
            await self._responses.aclose()


class Rows(Generic[T, Page]):
    """A list's rows, fetched a page at a time.

    If a controller did not answer, `IncompleteListError` follows the last row. With
    `allow_partial`, look at `unreachable` instead.
    """

    def __init__(
        self, fetch: Callable[[Any], Awaitable[Page]], paging: _results.Paging, field: str
    ) -> None:
        self._paging = paging
        self._pages = pages = _fetch_pages(fetch, paging)
        self._rows: AsyncIterator[T] = (row async for page in pages for row in getattr(page, field))

    @property
    def unreachable(self) -> list[v1.Unreachable]:
        """The controllers that the pages so far have lacked."""
        return list(self._paging.unreachable.values())

    def pages(self) -> AsyncIterator[Page]:
        """The whole responses, in place of the rows."""
        return self._pages

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> T:
        return await anext(self._rows)


async def _fetch_pages(
    fetch: Callable[[Any], Awaitable[Page]], paging: _results.Paging
) -> AsyncIterator[Page]:
    while not paging.finished:
        page = await fetch(paging.request)
        paging.advance(page)
        yield page
    paging.check_complete()


class Gateway(Rpcs):
    """Has a method for each RPC. The tasks of one event loop may share it."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._channels: Channels[grpc.aio.Channel] = Channels(
            lambda: settings.open_channel(grpc.aio)
        )
        self._streams: weakref.WeakSet[_Cancellation] = weakref.WeakSet()

    async def close(self) -> None:
        """Cancels its watches and calls."""
        for each in list(self._streams):
            each.cancel()
        for channel in self._channels.close():
            await channel.close(None)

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
            if self._channels.closed and not _task_is_cancelled():
                raise _errors.closed(write=write) from None
            raise
        finally:
            if self._channels.release(channel, failure):
                await channel.close(None)

    def _new_cancellation(self) -> _Cancellation:
        if self._channels.closed:
            raise _errors.closed()
        cancellation = _Cancellation()
        self._streams.add(cancellation)
        return cancellation

    async def _call(self, request: Any, timeout: float | None, no_cache: bool = False) -> Any:
        method = method_of(request)
        deadline = Deadline(method.default_timeout if timeout is None else timeout)
        if not method.is_read:
            await self._probe(deadline)
        attempts = 0
        while True:
            attempts += 1
            try:
                async with self._channel(write=not method.is_read) as channel:
                    send: Any = channel.unary_unary(method.path, **method.codec)
                    metadata = self._settings.metadata(no_cache)
                    return await send(request, timeout=deadline.left(), metadata=metadata)
            except GatewayError as error:
                if not method.is_read or (delay := read_delay(error, attempts, deadline)) is None:
                    raise
            await asyncio.sleep(delay)

    async def _probe(self, deadline: Deadline) -> None:
        """gRPC does not say whether a failed request left, so a write first checks the way."""
        try:
            async with self._channel() as channel:
                send: Any = channel.unary_unary(PROBE_PATH)
                await send(b"", timeout=deadline.left())
        except GatewayError as error:
            if _errors.is_no_answer(error):
                raise

    def _list(
        self, request: Any, field: str, timeout: float | None, no_cache: bool, allow_partial: bool
    ) -> Rows[Any, Any]:
        paging = _results.Paging(request, allow_partial)
        return Rows(lambda page: self._call(page, timeout, no_cache), paging, field)

    async def _stream(
        self, request: Any, deadline: Deadline, cancellation: _Cancellation
    ) -> AsyncGenerator[Any, None]:
        """One attempt. It ends quietly if it is cancelled."""
        method, settings = method_of(request), self._settings
        async with self._channel() as channel:
            send: Any = channel.unary_stream(method.path, **method.codec)
            call = send(request, timeout=deadline.left(), metadata=settings.metadata())
            cancellation.call = call
            try:
                while not cancellation.event.is_set():
                    async with asyncio.timeout(settings.heartbeat_timeout):
                        response = await call.read()
                    if not isinstance(response, method.response):
                        return
                    yield response
            except TimeoutError:
                raise _errors.heartbeat_missed(
                    settings.target, settings.heartbeat_timeout
                ) from None
            except asyncio.CancelledError:
                if _task_is_cancelled() or not cancellation.event.is_set():
                    raise
            finally:
                call.cancel()

    def _watch(self, request: Any, timeout: float | None, on_retry: OnRetry | None) -> Watch[Any]:
        position, cancellation = position_of(request), self._new_cancellation()
        responses = self._keep_watching(position, Reconnects(timeout, on_retry), cancellation)
        return Watch(responses, position, cancellation)

    async def _keep_watching(
        self, position: Position, reconnects: Reconnects, cancellation: _Cancellation
    ) -> AsyncGenerator[Any, None]:
        while not cancellation.event.is_set():
            stream = self._stream(position.request, reconnects.deadline, cancellation)
            try:
                async with contextlib.aclosing(stream):
                    async for response in stream:
                        reconnects.reset()
                        await self._advance(position, response)
                        yield response
                        if position.finished:
                            return
                position.finished = not cancellation.event.is_set()
                return
            except GatewayError as error:
                if cancellation.event.is_set():
                    return
                if not await cancellation.wait(reconnects.delay_after(error)):
                    reconnects.check_deadline(error)
            position.reconnect()

    async def _advance(self, position: Position, response: Any) -> None:
        lookups, answer = position.advance(response), None
        with contextlib.suppress(StopIteration):
            while True:
                request = lookups.send(answer)
                try:
                    answer = await self._call(request, LOOKUP_TIMEOUT, no_cache=True)
                except GatewayError as error:
                    answer = error

    async def _wait(self, request: Any, timeout: float | None, on_retry: OnRetry | None) -> Any:
        result = method_of(request).response()
        async with self._watch(_results.watch_for(request), timeout, on_retry) as watch:
            async for response in watch:
                _results.keep_latest(result, response)
            if watch.cancelled:
                raise _errors.closed()
        return result

    async def _deploy_and_wait(
        self,
        deploy: v1.DeployDatasetRequest,
        wait: v1.WaitSyncRequest,
        timeout: float | None,
        on_retry: OnRetry | None,
    ) -> Any:
        _results.check_condition(deploy, wait)
        deadline = Deadline(timeout)
        deployed = await self._call(deploy, timeout)
        wait = _results.wait_after(deploy, deployed, wait)
        return await self._wait(wait, deadline.left(), on_retry)

    async def _apply(
        self,
        request: v1.ApplyProjectRequest,
        timeout: float | None,
        on_response: Callable[[v1.ApplyProjectResponse], object] | None,
    ) -> v1.ProjectPlan:
        applying, cancellation = _results.Applying(), self._new_cancellation()
        stream = self._stream(request, Deadline(timeout), cancellation)
        async with contextlib.aclosing(stream):
            async for response in stream:
                applying.advance(response)
                if on_response:
                    on_response(response)
        if cancellation.event.is_set():
            raise _errors.closed()
        return applying.plan


def connect(target: str = "127.0.0.1:1620", **options: Unpack[ConnectOptions]) -> Gateway:
    """Checks the options and reads their files. The first call makes the connection."""
    return Gateway(Settings(target, options))
