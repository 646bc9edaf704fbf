"""The catalog of the blocking client, which a thread keeps current."""

import contextvars
import threading
from collections.abc import Callable
from typing import Self

from . import v1
from ._catalog import START_TIMEOUT, BaseCatalog
from ._retry import OnRetry
from ._sync_iterators import Watch


class Catalog(BaseCatalog):
    """Every watched dataset's versions, kept current. `on_change` runs on its thread."""

    def __init__(
        self,
        request: v1.WatchDatasetsRequest,
        watch: Callable[[OnRetry], Watch[v1.WatchDatasetsResponse]],
        on_change: Callable[[v1.DatasetChange], object] | None,
        on_retry: OnRetry | None,
    ) -> None:
        super().__init__(request, on_retry)
        self._watch = watch(self._note_break)
        self._on_change = on_change
        self._started_or_ended = threading.Event()
        self._thread = threading.Thread(
            target=contextvars.copy_context().run,
            args=[self._follow],
            name="amp-gateway-catalog",
            daemon=True,
        )

    def close(self) -> None:
        """Ends the watch, and waits for a callback that is running."""
        self._stop()
        if self._thread.is_alive() and self._thread is not threading.current_thread():
            self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start(self, timeout: float | None) -> None:
        self._thread.start()
        try:
            seconds = START_TIMEOUT if timeout is None else timeout
            self._started_or_ended.wait(min(seconds, threading.TIMEOUT_MAX))
            self._check_started()
        except BaseException:
            self._stop()
            raise

    def _stop(self) -> None:
        self._mark_closed()
        self._watch.cancel()

    def _follow(self) -> None:
        failure = None
        try:
            with self._watch:
                for response in self._watch:
                    for change in self._take(response):
                        if self._on_change:
                            self._on_change(change)
                    if self._started:
                        self._started_or_ended.set()
                if self._watch.cancelled:
                    self._mark_closed()
        except Exception as error:  # noqa: BLE001 - each lookup raises it.
            failure = error
        finally:
            self._fail(failure)
            self._started_or_ended.set()
