"""The catalog of the client for asyncio, which a task keeps current."""

import asyncio
import contextlib
import inspect
from collections.abc import Callable
from typing import Self

from . import v1
from ._aio_iterators import Watch
from ._aio_tasks import Tasks, stop
from ._catalog import START_TIMEOUT, BaseCatalog
from ._retry import OnRetry


class Catalog(BaseCatalog):
    """Every watched dataset's versions, kept current. `on_change` runs in its task, and may be async."""

    def __init__(
        self,
        request: v1.WatchDatasetsRequest,
        watch: Callable[[OnRetry], Watch[v1.WatchDatasetsResponse]],
        on_change: Callable[[v1.DatasetChange], object] | None,
        on_retry: OnRetry | None,
        tasks: Tasks,
    ) -> None:
        super().__init__(request, on_retry)
        self._watch = watch(self._note_break)
        self._on_change = on_change
        self._started_or_ended = asyncio.Event()
        self._task = tasks.start(self._follow())
        self._task.add_done_callback(self._finish)

    async def close(self) -> None:
        """Ends the watch, and cancels an `on_change` that is running."""
        self._mark_closed()
        self._watch.cancel()
        await stop([self._task])

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _start(self, timeout: float | None) -> None:
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(START_TIMEOUT if timeout is None else timeout):
                    await self._started_or_ended.wait()
            self._check_started()
        except BaseException:
            await self.close()
            raise

    async def _follow(self) -> None:
        try:
            async with self._watch:
                async for response in self._watch:
                    for change in self._take(response):
                        told = self._on_change(change) if self._on_change else None
                        if inspect.isawaitable(told):
                            await told
                    if self._started:
                        self._started_or_ended.set()
                if not self._watch.cancelled:
                    self._fail(None)
        except Exception as error:  # noqa: BLE001 - each lookup raises it.
            self._fail(error)

    def _finish(self, _: object) -> None:
        """It also runs for a task that was cancelled before it began."""
        if not self._ended_by:
            self._mark_closed()
        self._started_or_ended.set()
