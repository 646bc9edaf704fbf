// What differs between two states of a dataset, by the gateway's own rules.

import { create } from "@bufbuild/protobuf";
import * as v1 from "./gen/v1.js";

function* pairBy<T>(before: T[], after: T[], nameOf: (item: T) => string) {
  const byName = (items: T[]) => new Map(items.map((item) => [nameOf(item), item]));
  const [was, is] = [byName(before), byName(after)];
  for (const name of [...new Set([...was.keys(), ...is.keys()])].sort()) {
    yield [name, was.get(name), is.get(name)] as const;
  }
}

/** A state with no versions is a dataset that is not in the catalog. */
export function diffDatasets(before: v1.DatasetState, after: v1.DatasetState): v1.DatasetChange {
  const { VERSION_ADDED, VERSION_MOVED, VERSION_REMOVED, LATEST_MOVED } = v1.DatasetEventKind;
  const deleted = after.versions.length === 0;
  const events = [];
  for (const [version, was, is] of pairBy(before.versions, after.versions, (v) => v.version)) {
    if (was?.manifestHash === is?.manifestHash) continue;
    events.push({
      kind: !was ? VERSION_ADDED : !is ? VERSION_REMOVED : VERSION_MOVED,
      version,
      manifestHash: is?.manifestHash ?? "",
      previousManifestHash: was?.manifestHash ?? "",
    });
  }
  if (!deleted && (before.latest !== after.latest || before.latestHash !== after.latestHash)) {
    events.push({
      kind: LATEST_MOVED,
      version: after.latest,
      manifestHash: after.latestHash,
      previousVersion: before.latest,
      previousManifestHash: before.latestHash,
    });
  }
  return create(v1.DatasetChangeSchema, { dataset: deleted ? before : after, deleted, events });
}

function lastUpdateNanos(state: v1.DatasetState): bigint {
  let last = 0n;
  for (const { updatedAt } of state.versions) {
    const nanos = updatedAt ? updatedAt.seconds * 1_000_000_000n + BigInt(updatedAt.nanos) : 0n;
    if (nanos > last) last = nanos;
  }
  return last;
}

/** Whether `state` lacks something of `known`, and has nothing newer. So does a deletion. */
export function mayBeOlder(state: v1.DatasetState, known: v1.DatasetState): boolean {
  const newerBy = lastUpdateNanos(state) - lastUpdateNanos(known);
  if (newerBy !== 0n) return newerBy < 0n;
  // Amp moves `latest` just after it writes the version, so the past may differ in that alone.
  const latestIsHighest = known.latest === known.versions[0]?.version;
  return (
    state.versions.length < known.versions.length ||
    (latestIsHighest && state.latestHash !== known.latestHash)
  );
}

/** A nested field's `dict_id` only numbers a dictionary, and is no part of its type. */
function comparableType(column: v1.Column): string {
  return column.typeJson.replace(/"dict_id":[^,}]*/g, "");
}

function diffColumn(before: v1.Column | undefined, after: v1.Column | undefined) {
  const kinds = v1.SchemaChangeKind;
  if (!before) return { kind: kinds.COLUMN_ADDED, breaking: false };
  if (!after) return { kind: kinds.COLUMN_REMOVED, breaking: true };
  if (comparableType(before) !== comparableType(after)) {
    return { kind: kinds.COLUMN_RETYPED, breaking: true };
  }
  if (before.nullable === after.nullable) return undefined;
  return { kind: kinds.NULLABILITY_CHANGED, breaking: after.nullable };
}

export function diffSchemas(was: v1.TableSchema[], is: v1.TableSchema[]): v1.SchemaDiff {
  const changes = [];
  for (const [table, old, now] of pairBy(was, is, (each) => each.name)) {
    if (!old) changes.push({ kind: v1.SchemaChangeKind.TABLE_ADDED, table, breaking: false });
    else if (!now) changes.push({ kind: v1.SchemaChangeKind.TABLE_REMOVED, table, breaking: true });
    else {
      for (const [column, before, after] of pairBy(old.columns, now.columns, (c) => c.name)) {
        const change = diffColumn(before, after);
        if (change) changes.push({ ...change, table, column, before, after });
      }
    }
  }
  return create(v1.SchemaDiffSchema, { changes, breaking: changes.some((each) => each.breaking) });
}
