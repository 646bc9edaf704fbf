"""The tasks that a client for asyncio runs beside its user's."""

import asyncio
from collections.abc import Coroutine, Iterable
from typing import Any, TypeVar

T = TypeVar("T")


def task_is_cancelled() -> bool:
    """gRPC raises CancelledError for a cancelled call too, and can swallow that of a task."""
    task = asyncio.current_task()
    return task is not None and task.cancelling() > 0


async def stop(tasks: Iterable[asyncio.Task[Any]]) -> None:
    """Cancels them, except for the caller's own, and waits until they are over."""
    if others := {task for task in tasks if task is not asyncio.current_task()}:
        for task in others:
            if not task.cancelling():
                task.cancel()
        await asyncio.wait(others)


class Tasks:
    """Holds each task until it ends, which the event loop does not."""

    def __init__(self) -> None:
        self.running: set[asyncio.Task[Any]] = set()

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work, name="amp-gateway")
        self.running.add(task)
        task.add_done_callback(self._forget)
        return task

    def _forget(self, task: asyncio.Task[Any]) -> None:
        self.running.discard(task)
        if not task.cancelled():
            task.exception()  # Its reader may have left, and asyncio would then log it.
