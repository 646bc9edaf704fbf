"""What each stream needs in order to resume. It does no I/O, so both forms of the client use it."""

from typing import Any

from . import v1
from ._catalog import CatalogMirror, Lookups


class Position:
    """Keeps `request` such that sending it again goes on after the last response."""

    def __init__(self, request: Any) -> None:
        self.request = request
        # The stream has said all that it will.
        self.finished = False

    @property
    def token(self) -> str:
        return getattr(self.request, "resume_token", "")

    def advance(self, response: Any) -> Lookups[None]:
        """Moves past `response`, and takes out of it what the reader has had already."""
        yield from ()
        if token := getattr(response, "resume_token", ""):
            self.request.resume_token = token

    def reconnect(self) -> None:
        """The next response is from a new stream."""


class _SyncPosition(Position):
    def advance(self, response: v1.WatchSyncResponse) -> Lookups[None]:
        yield from super().advance(response)
        # An older gateway gives no token.
        if self.request.HasField("dataset") and response.dataset:
            self.request.dataset, self.request.controller = response.dataset, response.controller
        self.finished = response.reached


class _JobsPosition(Position):
    def __init__(self, request: v1.WatchJobsRequest) -> None:
        super().__init__(request)
        # The last event's id, by controller and job.
        self._last_ids: dict[str, dict[int, int]] = {}

    def advance(self, response: v1.WatchJobsResponse) -> Lookups[None]:
        yield from super().advance(response)
        for state in response.controllers:
            if state.reset:
                self._last_ids.pop(state.controller, None)
        for change in response.changes:
            last_ids = self._last_ids.setdefault(change.job.controller, {})
            last_id = last_ids.get(change.job.id, 0)
            del change.events[: sum(event.id <= last_id for event in change.events)]
            if change.deleted:
                last_ids.pop(change.job.id, None)
            elif change.events:
                last_ids[change.job.id] = change.events[-1].id


class _CatalogPosition(Position):
    def __init__(self, request: v1.WatchDatasetsRequest) -> None:
        super().__init__(request)
        self._mirror = CatalogMirror()

    def advance(self, response: v1.WatchDatasetsResponse) -> Lookups[None]:
        return self._mirror.apply(response)

    def reconnect(self) -> None:
        self._mirror.reconnect()


def position_of(request: Any) -> Position:
    match request:
        case v1.WatchSyncRequest():
            return _SyncPosition(request)
        case v1.WatchJobsRequest():
            return _JobsPosition(request)
        case v1.WatchDatasetsRequest():
            return _CatalogPosition(request)
    return Position(request)
