"""Watches and lists for asyncio.

Both read in a task of their own. So an `anext` that is cancelled, as by `asyncio.wait_for`, ends
only its own wait, and the next one gets what it would have had.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from typing import Any, Generic, Self, TypeVar

from . import _errors, v1
from ._aio_tasks import Tasks, stop
from ._results import Paging
from ._resume import Position

T = TypeVar("T")
Page = TypeVar("Page")

# Gives the reader a response, and returns once the reader asks for the next.
Deliver = Callable[[Any], Awaitable[None]]


class _Handover:
    """Passes responses from a watch's task to its reader. It is apart from `Watch`, so that the
    task does not keep an abandoned one alive."""

    def __init__(self) -> None:
        self.response: Any = None
        self.wanted = asyncio.Event()
        self.changed = asyncio.Event()

    async def deliver(self, response: Any) -> None:
        self.response = response
        self.wanted.clear()
        self.changed.set()
        await self.wanted.wait()


class Watch(Generic[T]):
    """A stream's responses, heartbeats included. It connects on the first `anext`, and resumes."""

    def __init__(
        self,
        follow: Callable[[Deliver], Coroutine[Any, Any, None]],
        position: Position,
        tasks: Tasks,
    ) -> None:
        self._follow = follow
        self._position = position
        self._tasks = tasks
        self._handover = _Handover()
        self._task: asyncio.Task[None] | None = None
        self._cancelled = self._ended = False
        # As of the last response that was taken. The position can be one response ahead.
        self._token, self._finished = position.token, False

    @property
    def resume_token(self) -> str:
        """Resumes after the last response that you were given. `watch_datasets` has none."""
        return self._token

    @property
    def cancelled(self) -> bool:
        """Tells a loop that was cancelled, or whose client was closed, from one that finished."""
        return self._cancelled and not self._finished

    def cancel(self) -> None:
        """Ends the loop without an error. Dropping the watch frees its stream too."""
        self._cancelled = True
        self._handover.changed.set()
        if self._task and not self._task.cancelling():
            self._task.cancel()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> T:
        handover = self._handover
        while not (self._cancelled or self._ended):
            if handover.response is not None:
                response: T = handover.response
                handover.response = None
                self._token, self._finished = self._position.token, self._position.finished
                return response
            if self._task is None:
                self._task = self._tasks.start(self._follow(handover.deliver))
                self._task.add_done_callback(lambda _: handover.changed.set())
            elif self._task.cancelled():
                self._cancelled = True
            elif self._task.done():
                self._ended, self._finished = True, self._position.finished
                self._task.result()
            else:
                handover.changed.clear()
                handover.wanted.set()
                await handover.changed.wait()
        raise StopAsyncIteration

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.cancel()
        await stop([self._task] if self._task else [])

    def __del__(self) -> None:
        # The collector can run on any thread, and after the loop was closed.
        if self._task and not self._task.done():
            with contextlib.suppress(RuntimeError):
                self._task.get_loop().call_soon_threadsafe(self._task.cancel)


class _Pages(Generic[Page]):
    def __init__(
        self, fetch: Callable[[Any], Coroutine[Any, Any, Page]], paging: Paging, tasks: Tasks
    ) -> None:
        self._fetch = fetch
        self._paging = paging
        self._tasks = tasks
        self._fetching: asyncio.Task[Page] | None = None
        self._ended = False

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Page:
        while not (self._ended or self._paging.finished):
            self._fetching = self._fetching or self._tasks.start(self._fetch(self._paging.request))
            if self._fetching.done():
                return self._take(self._fetching)
            await asyncio.wait([self._fetching])
        if not self._ended:
            self._ended = True
            self._paging.check_complete()
        raise StopAsyncIteration

    def _take(self, fetched: asyncio.Task[Page]) -> Page:
        self._fetching = None
        try:
            if fetched.cancelled():
                raise _errors.closed()
            self._paging.advance(fetched.result())
        except Exception:
            self._ended = True
            raise
        return fetched.result()


class Rows(Generic[T, Page]):
    """A list's rows, fetched a page at a time.

    If a controller did not answer, `IncompleteListError` follows the last row. With
    `allow_partial`, look at `unreachable` instead.
    """

    def __init__(
        self,
        fetch: Callable[[Any], Coroutine[Any, Any, Page]],
        paging: Paging,
        field: str,
        tasks: Tasks,
    ) -> None:
        self._paging = paging
        self._field = field
        self._pages = _Pages(fetch, paging, tasks)
        self._rows: Iterator[T] = iter(())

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
        while (row := next(self._rows, None)) is None:
            self._rows = iter(getattr(await anext(self._pages), self._field))
        return row
