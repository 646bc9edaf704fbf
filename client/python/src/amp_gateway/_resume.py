"""What each stream needs in order to resume. It does no I/O, so both forms of the client use it."""

from dataclasses import dataclass, field
from typing import Any

from . import v1
from ._errors import GatewayError
from ._methods import copy_of

# The gateway takes requests of up to 4 MiB by default.
_MAX_KNOWN_BYTES = 3 << 20


class Position:
    """Keeps `request` such that sending it again goes on after the last response."""

    def __init__(self, request: Any) -> None:
        self.request = request
        # The stream has said all that it will.
        self.finished = False

    @property
    def token(self) -> str:
        return getattr(self.request, "resume_token", "")

    def advance(self, response: Any) -> None:
        """Moves past `response`, and takes out of it what the reader has had already."""
        if token := getattr(response, "resume_token", ""):
            self.request.resume_token = token

    def reconnect(self) -> None:
        """`request` is about to be sent again."""

    def recovers_from(self, error: GatewayError) -> bool:
        """Whether the next request will lack what caused `error`."""
        return False


class _SyncPosition(Position):
    def advance(self, response: v1.WatchSyncResponse) -> None:
        super().advance(response)
        self.finished = response.reached


class _ApplyPosition(Position):
    def advance(self, response: v1.ApplyProjectResponse) -> None:
        self.request.checkpoints.update(response.checkpoints)


class _JobsPosition(Position):
    def __init__(self, request: v1.WatchJobsRequest) -> None:
        super().__init__(request)
        # The last event's id, by controller and job.
        self._last_ids: dict[str, dict[int, int]] = {}

    def advance(self, response: v1.WatchJobsResponse) -> None:
        super().advance(response)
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


@dataclass
class _Known:
    """What the reader has been told of one controller."""

    # By namespace and name. They are copies, since the reader may change its messages.
    datasets: dict[tuple[str, str], v1.DatasetState] = field(default_factory=dict)
    was_caught_up: bool = False


class _DatasetsPosition(Position):
    def __init__(self, request: v1.WatchDatasetsRequest) -> None:
        super().__init__(request)
        self._known = {
            each.controller: _Known(
                {(s.namespace, s.name): copy_of(s) for s in each.datasets}, True
            )
            for each in request.known
        }
        self._sent_own_known = False
        # The controllers that the next response must tell the reader to forget.
        self._to_reset: set[str] = set()

    def advance(self, response: v1.WatchDatasetsResponse) -> None:
        for change in response.changes:
            known = self._known.setdefault(change.dataset.controller, _Known())
            name = (change.dataset.namespace, change.dataset.name)
            if not known.was_caught_up and name not in known.datasets:
                del change.events[:]  # It is the rest of a snapshot that was cut.
            if change.deleted:
                known.datasets.pop(name, None)
            else:
                known.datasets[name] = copy_of(change.dataset)
        self._known = {
            state.controller: self._known.get(state.controller, _Known())
            for state in response.controllers
        }
        for state in response.controllers:
            self._known[state.controller].was_caught_up |= state.caught_up
            if state.controller in self._to_reset:
                state.reset = True
        self._to_reset.clear()

    def reconnect(self) -> None:
        held = v1.WatchDatasetsRequest()
        for controller, known in self._known.items():
            if known.was_caught_up or known.datasets:
                held.known.add(controller=controller, datasets=known.datasets.values())
        # A new message, since protobuf frees what a field held only with the whole message.
        self.request.ClearField("known")
        self.request = copy_of(self.request)
        if held.ByteSize() > _MAX_KNOWN_BYTES:
            self._forget()
        else:
            self.request.MergeFrom(held)
        self._sent_own_known = bool(self.request.known)

    def recovers_from(self, error: GatewayError) -> bool:
        if error.reason != "REQUEST_TOO_LARGE" or not self._sent_own_known:
            return False
        self._forget()
        return True

    def _forget(self) -> None:
        self._to_reset.update(self._known)
        self._known = {}


def position_of(request: Any) -> Position:
    match request:
        case v1.WatchSyncRequest():
            return _SyncPosition(request)
        case v1.WatchJobsRequest():
            return _JobsPosition(request)
        case v1.WatchDatasetsRequest():
            return _DatasetsPosition(request)
        case v1.ApplyProjectRequest():
            return _ApplyPosition(request)
    return Position(request)
