"""A catalog's datasets and its lookups. It does no I/O, so both forms of the client use it."""

import math
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import TracebackType
from typing import NamedTuple

from grpc import StatusCode

from . import v1
from ._errors import GatewayError, client_error
from ._methods import copy_of
from ._reference import check_dataset, parse_reference
from ._retry import OnRetry, log, log_retry

START_TIMEOUT = 60.0


@dataclass(frozen=True, slots=True)
class Resolved:
    """What a reference stands for. `dataset` is `namespace/name@hash`, which never moves.

    For `latest` or a hash, `version` is the highest one that holds it, or empty.
    """

    controller: str
    dataset: str
    version: str
    manifest_hash: str


class _Dataset(NamedTuple):
    state: v1.DatasetState
    # By each reference that the state resolves.
    resolved: dict[str, Resolved]


@dataclass
class _Controller:
    datasets: dict[str, _Dataset] = field(default_factory=dict)
    # The datasets from before a `reset` that the new snapshot has not had so far.
    unconfirmed: set[str] = field(default_factory=set)
    is_current: bool = False
    current_at: float = -math.inf


def _index(state: v1.DatasetState) -> _Dataset:
    name = f"{state.namespace}/{state.name}"

    def resolve(version: str, manifest_hash: str) -> Resolved:
        return Resolved(state.controller, f"{name}@{manifest_hash}", version, manifest_hash)

    resolved: dict[str, Resolved] = {}
    for each in state.versions:  # Highest first.
        resolved[f"{name}@{each.version}"] = found = resolve(each.version, each.manifest_hash)
        resolved.setdefault(found.dataset, found)
    if state.latest_hash:
        latest = resolve(state.latest, state.latest_hash)
        resolved[name] = resolved[f"{name}@latest"] = resolved.setdefault(latest.dataset, latest)
    return _Dataset(copy_of(state), resolved)


def _not_in_catalog(why: str) -> GatewayError:
    message = f"the catalog {why}: use GetDataset"
    return client_error(StatusCode.FAILED_PRECONDITION, "NOT_IN_CATALOG", message)


def _ambiguous(what: str, controllers: list[str]) -> GatewayError:
    message = f"{what} is on the controllers {', '.join(controllers)}: name one"
    return client_error(StatusCode.FAILED_PRECONDITION, "AMBIGUOUS_DATASET", message)


class BaseCatalog:
    """The lookups make no request, and any thread may call them."""

    def __init__(self, request: v1.WatchDatasetsRequest, on_retry: OnRetry | None) -> None:
        self._namespace = request.namespace
        self._names = frozenset(request.datasets)
        self._on_retry = on_retry or log_retry
        # It covers all that follows. `resolve` reads `_hits` without it, and takes it on a miss.
        self._lock = threading.RLock()
        self._controllers: dict[str, _Controller] = {}
        # By controller, or "" for any, and then by reference.
        self._hits: dict[str, dict[str, Resolved]] = {}
        self._connected = False
        self._responded_at = -math.inf
        self._last_break = "the gateway has not sent every dataset yet"
        self._started = False
        self._ended_by: tuple[BaseException, TracebackType | None] | None = None

    def resolve(self, reference: str, controller: str = "") -> Resolved:
        """`reference` is `namespace/name`, with `@latest` (the default), `@version` or `@hash`."""
        try:
            return self._hits[controller][reference]
        except KeyError:
            pass
        with self._lock:
            self._check_open()
            dataset, revision, is_hash = parse_reference(reference)
            holders = self._holders(dataset, controller)
            key = f"{dataset}@{revision}"
            found = [each.resolved[key] for each in holders if key in each.resolved]
            if len({each.manifest_hash for each in found}) > 1:
                raise _ambiguous(reference, [each.controller for each in found])
            if found:
                return found[0]
            if is_hash or revision == "dev":
                raise _not_in_catalog(f"has only versions and `latest`, and not {reference}")
            if revision != "latest" and any(each.state.shortened for each in holders):
                raise _not_in_catalog(f"has only the highest versions of {dataset}")
            raise self._miss(reference, controller)

    def get(self, dataset: str, controller: str = "") -> v1.DatasetState:
        """A copy of the state of `namespace/name`."""
        with self._lock:
            self._check_open()
            check_dataset(dataset)
            holders = self._holders(dataset, controller)
            if len(holders) > 1:
                raise _ambiguous(dataset, [each.state.controller for each in holders])
            if not holders:
                raise self._miss(dataset, controller)
            return copy_of(holders[0].state)

    def datasets(self) -> list[v1.DatasetState]:
        """Copies of all states, by namespace, name and controller."""
        with self._lock:
            self._check_open()
            states = [
                d.state for each in self._controllers.values() for d in each.datasets.values()
            ]
        return sorted(map(copy_of, states), key=lambda s: (s.namespace, s.name, s.controller))

    def is_current(self, controller: str = "") -> bool:
        """Whether the stream is connected, and that controller, or each, is caught up and answers."""
        with self._lock:
            return self._connected and all(each.is_current for each in self._select(controller))

    def age(self, controller: str = "") -> float:
        """Seconds since a response last showed it current, or the most of all. Infinite if never."""
        with self._lock:
            times = (each.current_at for each in self._select(controller))
            return time.monotonic() - min(times, default=self._responded_at)

    def _select(self, controller: str) -> list[_Controller]:
        if controller:
            return [self._controllers.get(controller, _Controller())]
        return [each for _, each in sorted(self._controllers.items())]

    def _holders(self, dataset: str, controller: str) -> list[_Dataset]:
        """In the order of the controllers' names."""
        if controller and controller not in self._controllers:
            raise _not_in_catalog(f"does not watch the controller {controller!r}")
        in_namespace = self._namespace in ("", dataset.partition("/")[0])
        if not in_namespace or (self._names and dataset not in self._names):
            raise _not_in_catalog(f"does not watch {dataset}")
        held = (each.datasets.get(dataset) for each in self._select(controller))
        return [each for each in held if each]

    def _miss(self, what: str, controller: str) -> GatewayError:
        if self.is_current(controller):
            return client_error(StatusCode.NOT_FOUND, "DATASET_NOT_FOUND", f"there is no {what}")
        message = f"the catalog lacks {what}, but is not current, so it may exist"
        return client_error(StatusCode.UNAVAILABLE, "CATALOG_NOT_CURRENT", message)

    def _check_open(self) -> None:
        if self._ended_by:
            # Otherwise each lookup would lengthen the one error's traceback.
            raise self._ended_by[0].with_traceback(self._ended_by[1])

    # The rest is for the subclasses, which read the stream.

    def _take(self, response: v1.WatchDatasetsResponse) -> Iterator[v1.DatasetChange]:
        """Shows `response` in lookups, and then gives the changes for `on_change`."""
        with self._lock:
            changes = [] if self._ended_by else self._apply(response)
        for change in changes:
            if not self._ended_by:
                yield change
        if all(each.caught_up or each.HasField("outage") for each in response.controllers):
            self._started = True

    def _apply(self, response: v1.WatchDatasetsResponse) -> list[v1.DatasetChange]:
        self._connected, self._responded_at = True, time.monotonic()
        for state in response.controllers:
            held = self._controllers.setdefault(state.controller, _Controller())
            if state.reset:
                held.unconfirmed = set(held.datasets)
        changes = list(response.changes)
        for change in changes:
            name = f"{change.dataset.namespace}/{change.dataset.name}"
            dataset = None if change.deleted else _index(change.dataset)
            self._replace(change.dataset.controller, name, dataset)
        for state in response.controllers:
            held = self._controllers[state.controller]
            if state.caught_up:
                changes += self._drop(state.controller, held.unconfirmed)
            held.is_current = state.caught_up and not state.HasField("outage")
            if held.is_current:
                held.current_at = self._responded_at
        for left in sorted(self._controllers.keys() - {s.controller for s in response.controllers}):
            changes += self._drop(left, set(self._controllers[left].datasets))
            del self._controllers[left]
        return changes

    def _drop(self, controller: str, names: set[str]) -> list[v1.DatasetChange]:
        changes = []
        for name in sorted(names):
            state = self._controllers[controller].datasets[name].state
            changes.append(v1.DatasetChange(dataset=state, deleted=True))
            self._replace(controller, name, None)
        return changes

    def _replace(self, controller: str, name: str, dataset: _Dataset | None) -> None:
        held = self._controllers.setdefault(controller, _Controller())
        held.unconfirmed.discard(name)
        own, common = self._hits.setdefault(controller, {}), self._hits.setdefault("", {})
        if old := held.datasets.pop(name, None):
            for reference in old.resolved:
                own.pop(reference, None)
                common.pop(reference, None)
        if dataset:
            held.datasets[name] = dataset
            own.update(dataset.resolved)
        found: dict[str, list[Resolved]] = {}
        for each in self._select(""):
            if holder := each.datasets.get(name):
                for reference, resolved in holder.resolved.items():
                    found.setdefault(reference, []).append(resolved)
        for reference, (first, *others) in found.items():
            if all(each.manifest_hash == first.manifest_hash for each in others):
                common[reference] = first
            else:
                common.pop(reference, None)

    def _note_break(self, error: GatewayError, delay: float) -> None:
        """The watch's `on_retry`."""
        with self._lock:
            self._connected, self._last_break = False, error.message
        self._on_retry(error, delay)

    def _fail(self, error: Exception | None) -> None:
        """The watch is over. None: it ended with no error, as no gateway's does."""
        message = "the gateway ended the catalog's stream"
        error = error or client_error(StatusCode.UNAVAILABLE, "CATALOG_NOT_CURRENT", message)
        with self._lock:
            if self._ended_by:
                return
            self._end(error)
        if self._started:
            log.error("the catalog has ended: %r", str(error))

    def _mark_closed(self) -> None:
        self._end(client_error(StatusCode.CANCELLED, "CATALOG_CLOSED", "the catalog was closed"))

    def _end(self, error: BaseException) -> None:
        with self._lock:
            self._ended_by = (error, error.__traceback__)
            self._connected, self._hits = False, {}

    def _check_started(self) -> None:
        """Follows the wait for the start."""
        if not self._started:
            self._check_open()
            message = f"timed out while loading the catalog: {self._last_break}"
            raise GatewayError(StatusCode.DEADLINE_EXCEEDED, message)
