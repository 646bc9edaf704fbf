"""Watches and lists of the blocking client."""

import contextlib
from collections.abc import Callable, Generator, Iterator
from typing import Any, Generic, Self, TypeVar

from . import v1
from ._results import Paging
from ._resume import Position
from ._sync_cancellation import Cancellation

T = TypeVar("T")
Page = TypeVar("Page")


class Watch(Generic[T]):
    """A stream's responses, heartbeats included. It connects on the first `next`, and resumes."""

    def __init__(
        self, responses: Generator[T, None, None], position: Position, cancellation: Cancellation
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
        with contextlib.suppress(ValueError):  # Another thread is reading, and will end it.
            self._responses.close()


class Rows(Generic[T, Page]):
    """A list's rows, fetched a page at a time.

    If a controller did not answer, `IncompleteListError` follows the last row. With
    `allow_partial`, look at `unreachable` instead.
    """

    def __init__(self, fetch: Callable[[Any], Page], paging: Paging, field: str) -> None:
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


def _fetch_pages(fetch: Callable[[Any], Page], paging: Paging) -> Iterator[Page]:
    while not paging.finished:
        page = fetch(paging.request)
        paging.advance(page)
        yield page
    paging.check_complete()
