"""Turns the snapshot that follows a reconnection of WatchDatasets into only what differs."""

from collections import defaultdict
from collections.abc import Generator, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from google.protobuf.message import Message

from . import v1
from ._diff import diff_datasets, diff_schemas, may_be_older
from ._errors import GatewayError
from ._methods import copy_of

T = TypeVar("T")

# Yields the reads that it needs. Each is sent its uncached response, or its `GatewayError`.
Lookups = Generator[Message, Any, T]
# Well within the time for which a stream may go unread.
LOOKUP_TIMEOUT = 10


@dataclass
class _Catalog:
    """What the reader has been told of one controller."""

    datasets: dict[str, v1.DatasetState] = field(default_factory=dict)
    # It has had a whole snapshot, so any other dataset is new.
    complete: bool = False


@dataclass
class _Snapshot:
    seen: set[str] = field(default_factory=set)
    ended: bool = False


def _name(state: v1.DatasetState) -> str:
    return f"{state.namespace}/{state.name}"


def _without_versions(state: v1.DatasetState) -> v1.DatasetState:
    return v1.DatasetState(controller=state.controller, namespace=state.namespace, name=state.name)


class CatalogMirror:
    def __init__(self) -> None:
        self._catalogs: dict[str, _Catalog] = defaultdict(_Catalog)
        self._snapshots: dict[str, _Snapshot] = defaultdict(_Snapshot)

    def reconnect(self) -> None:
        self._snapshots.clear()

    def apply(self, response: v1.WatchDatasetsResponse) -> Lookups[None]:
        """Replaces the response's changes with those that are news to the reader."""
        changes = []
        for change in response.changes:
            changes += yield from self._apply_change(copy_of(change))
        for state in response.controllers:
            snapshot, catalog = self._snapshots[state.controller], self._catalogs[state.controller]
            if state.caught_up and not snapshot.ended:
                for name in sorted(catalog.datasets.keys() - snapshot.seen):
                    changes += yield from self._update(_without_versions(catalog.datasets[name]))
                snapshot.seen.clear()
                snapshot.ended = catalog.complete = True
        # A controller that leaves the stream starts with a snapshot if it comes back.
        for left in self._snapshots.keys() - {state.controller for state in response.controllers}:
            del self._snapshots[left]
        del response.changes[:]
        response.changes.extend(changes)

    def _apply_change(self, change: v1.DatasetChange) -> Lookups[list[v1.DatasetChange]]:
        state = change.dataset
        if state.shortened:
            # The versions that a response had no room for are not gone.
            state = yield from _read_state(state)
        catalog, snapshot = self._catalogs[state.controller], self._snapshots[state.controller]
        if not snapshot.ended:
            snapshot.seen.add(_name(state))
        known = catalog.datasets.get(_name(state))
        if change.deleted:
            state = _without_versions(state)
        elif known is None and not catalog.complete:
            catalog.datasets[_name(state)] = state
            return [change]
        elif known is not None and not change.events and may_be_older(state, known):
            # This replica's sweep may not have reached a move that the last replica told of.
            state = yield from _read_state(state)
        return (yield from self._update(state, change.events))

    def _update(
        self, state: v1.DatasetState, sent: Iterable[v1.DatasetEvent] = ()
    ) -> Lookups[list[v1.DatasetChange]]:
        datasets = self._catalogs[state.controller].datasets
        change = diff_datasets(datasets.pop(_name(state), v1.DatasetState()), state)
        if not change.deleted:
            datasets[_name(state)] = state
        diffs = {
            (event.previous_manifest_hash, event.manifest_hash): event.schema_diff
            for event in sent
            if event.HasField("schema_diff")
        }
        for event in change.events:
            hashes = (event.previous_manifest_hash, event.manifest_hash)
            if all(hashes):
                if hashes not in diffs:
                    diffs[hashes] = yield from _read_schema_diff(state, hashes)
                event.schema_diff.SetInParent()
                event.schema_diff.MergeFrom(diffs[hashes])
        return [change] if change.events else []


def _read_state(otherwise: v1.DatasetState) -> Lookups[v1.DatasetState]:
    request = v1.ListDatasetVersionsRequest(
        controller=otherwise.controller, dataset=_name(otherwise)
    )
    state = _without_versions(otherwise)
    state.shortened = False
    while not isinstance(page := (yield request), GatewayError):
        state.versions.extend(page.versions)
        state.latest, state.latest_hash = page.latest, page.latest_hash
        if not page.next_page_token:
            return state
        request.page_token = page.next_page_token
    return otherwise


def _read_schema_diff(state: v1.DatasetState, hashes: tuple[str, str]) -> Lookups[v1.SchemaDiff]:
    tables = []
    for each in hashes:
        dataset = f"{_name(state)}@{each}"
        described = yield v1.DescribeDatasetRequest(controller=state.controller, dataset=dataset)
        if isinstance(described, GatewayError):
            return v1.SchemaDiff(breaking=True, error=described.message)
        tables.append(described.tables)
    return diff_schemas(*tables)
