"""What differs between two states of a dataset, by the gateway's own rules."""

import re
from collections.abc import Iterable, Iterator
from typing import TypeVar

from . import v1

T = TypeVar("T")


def _pair(
    before: Iterable[T], after: Iterable[T], key: str
) -> Iterator[tuple[str, T | None, T | None]]:
    old, new = ({getattr(item, key): item for item in items} for items in (before, after))
    for name in sorted(old.keys() | new.keys()):
        yield name, old.get(name), new.get(name)


def diff_datasets(before: v1.DatasetState, after: v1.DatasetState) -> v1.DatasetChange:
    """A state with no versions is a dataset that is not in the catalog."""
    deleted = not after.versions
    change = v1.DatasetChange(dataset=before if deleted else after, deleted=deleted)
    for version, old, new in _pair(before.versions, after.versions, "version"):
        was, now = (each.manifest_hash if each else "" for each in (old, new))
        if old is None:
            kind = v1.DATASET_EVENT_KIND_VERSION_ADDED
        elif new is None:
            kind = v1.DATASET_EVENT_KIND_VERSION_REMOVED
        elif was != now:
            kind = v1.DATASET_EVENT_KIND_VERSION_MOVED
        else:
            continue
        change.events.add(kind=kind, version=version, manifest_hash=now, previous_manifest_hash=was)
    if not deleted and (before.latest, before.latest_hash) != (after.latest, after.latest_hash):
        change.events.add(
            kind=v1.DATASET_EVENT_KIND_LATEST_MOVED,
            version=after.latest,
            manifest_hash=after.latest_hash,
            previous_version=before.latest,
            previous_manifest_hash=before.latest_hash,
        )
    return change


def may_be_older(state: v1.DatasetState, known: v1.DatasetState) -> bool:
    """Whether `state` lacks something of `known`, and has nothing newer. So does a deletion."""
    updated, known_updated = (
        max((version.updated_at.ToNanoseconds() for version in each.versions), default=0)
        for each in (state, known)
    )
    if updated != known_updated:
        return updated < known_updated
    # Amp moves `latest` just after it writes the version, so the past may differ in that alone.
    latest_is_highest = bool(known.versions) and known.latest == known.versions[0].version
    return len(state.versions) < len(known.versions) or (
        latest_is_highest and state.latest_hash != known.latest_hash
    )


def _comparable_type(column: v1.Column) -> str:
    """A nested field's `dict_id` only numbers a dictionary, and is no part of its type."""
    return re.sub(r'"dict_id":[^,}]*', "", column.type_json)


def diff_schemas(
    before: Iterable[v1.TableSchema], after: Iterable[v1.TableSchema]
) -> v1.SchemaDiff:
    diff = v1.SchemaDiff()
    for table, old_table, new_table in _pair(before, after, "name"):
        if old_table is None:
            diff.changes.add(kind=v1.SCHEMA_CHANGE_KIND_TABLE_ADDED, table=table)
            continue
        if new_table is None:
            diff.changes.add(kind=v1.SCHEMA_CHANGE_KIND_TABLE_REMOVED, table=table, breaking=True)
            continue
        for column, old, new in _pair(old_table.columns, new_table.columns, "name"):
            if old is None:
                kind, breaking = v1.SCHEMA_CHANGE_KIND_COLUMN_ADDED, False
            elif new is None:
                kind, breaking = v1.SCHEMA_CHANGE_KIND_COLUMN_REMOVED, True
            elif _comparable_type(old) != _comparable_type(new):
                kind, breaking = v1.SCHEMA_CHANGE_KIND_COLUMN_RETYPED, True
            elif old.nullable != new.nullable:
                kind, breaking = v1.SCHEMA_CHANGE_KIND_NULLABILITY_CHANGED, new.nullable
            else:
                continue
            diff.changes.add(
                kind=kind, table=table, column=column, before=old, after=new, breaking=breaking
            )
    diff.breaking = any(change.breaking for change in diff.changes)
    return diff
