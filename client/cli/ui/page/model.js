// The records as a graph of datasets. Every verdict is the gateway's; this only arranges them.

/** @import {Dataset, Job, Manifest} from "./wire.d.ts" */
import { feed, isCurrent } from "./feed.js";
import { compareNames, shortHash, words } from "./format.js";
import { blockAt } from "./history.js";
import { param } from "./route.js";

/** @typedef {"cause" | "held" | "unknown" | "syncing" | "well" | "idle"} Tone */
/** @typedef {{tone: Tone, label: string, old: boolean}} Status */
/** @typedef {{entry: Entry, manifest: Manifest | undefined, hash: string}} Source */
/**
 * One dataset on one controller.
 * @typedef {object} Entry
 * @property {string} key
 * @property {Dataset} dataset
 * @property {string} namespace
 * @property {boolean} published
 * @property {Manifest | undefined} main That of `latest`, or with no version, the one in use.
 * @property {Source[]} sources Of all its manifests that are in use.
 * @property {Entry[]} readers
 * @property {boolean} outdated Its verdict is, or that of a source at any distance.
 */
/** @typedef {{entry: Entry, manifest: Manifest, holdsUp: Entry[]}} Cause */

/** From the worst on. */
export const TONES = /** @type {const} */ (["cause", "held", "unknown", "syncing", "well", "idle"]);

/** @type {Record<string, Tone | undefined>} */
const TONE_WITHOUT_TROUBLE = {
  HEALTH_OK: "well",
  HEALTH_COMPLETE: "well",
  HEALTH_SYNCING: "syncing",
  HEALTH_UNKNOWN: "unknown",
  HEALTH_FRESHNESS_UNKNOWN: "unknown",
};

const fleet = {
  changes: -1,
  /** @type {Map<string, Entry>} */
  byKey: new Map(),
  /** @type {Entry[]} Those of the graph, by controller and name. */
  entries: [],
  /** @type {Cause[]} Those that hold up most first. */
  causes: [],
};

/** @param {Job | undefined} job */
export function isSettled(job) {
  return ["COMPLETED", "STOPPED", "FATAL", "CANCELLED"].includes(job?.status_text ?? "");
}

/** @param {Manifest} manifest */
export function isRootCause({ row }) {
  return row.trouble && !row.root_cause && row.health !== "HEALTH_SOURCE_TROUBLE";
}

/**
 * `1.0.0`, or the start of the hash of one that has no version.
 * @param {Manifest} manifest
 */
export function versionOf({ row }) {
  return row.versions[0] ?? shortHash(row.manifest_hash);
}

/**
 * @param {string} controller
 * @param {string} reference `namespace/name@version` or `namespace/name@hash`.
 * @returns {Source | undefined}
 */
export function find(controller, reference) {
  const [name, revision = ""] = reference.split("@");
  const entry = fleet.byKey.get(`${controller}/${name}`);
  const manifest = entry?.dataset.manifests.find(
    ({ row }) => row.manifest_hash === revision || row.versions.includes(revision),
  );
  return entry && { entry, manifest, hash: manifest?.row.manifest_hash ?? revision };
}

/**
 * @param {string} key
 * @param {Dataset} dataset
 * @returns {Entry}
 */
function newEntry(key, dataset) {
  const { manifests, state } = dataset;
  // The catalog may be ahead of the verdicts, or behind them.
  const judged = manifests.find(({ row }) => row.role === "MANIFEST_ROLE_LATEST");
  const listed = manifests.find(({ row }) => row.manifest_hash === state.latest_hash);
  const published = judged !== undefined || state.versions.length > 0;
  const unpublished = manifests.find(({ row }) => row.in_use) ?? manifests[0];
  const main = published ? (judged?.outdated && state.latest_hash ? listed : judged) : unpublished;
  const namespace = dataset.name.split("/")[0] ?? "";
  return { key, dataset, namespace, published, main, sources: [], readers: [], outdated: false };
}

/** @param {Entry} entry */
function link(entry) {
  const { controller, manifests } = entry.dataset;
  const used = manifests.filter((one) => one === entry.main || one.row.in_use);
  for (const reference of new Set(used.flatMap(({ row }) => row.sources))) {
    const source = find(controller, reference);
    if (!source || source.entry === entry) continue;
    entry.sources.push(source);
    if (source.entry.readers.at(-1) !== entry) source.entry.readers.push(entry);
  }
}

/** @param {Entry[]} entries */
function markOutdated(entries) {
  const reached = new Set(
    entries.filter(
      ({ dataset, main }) =>
        !main || dataset.manifests.some((one) => one.outdated && one.row.in_use),
    ),
  );
  for (const entry of reached) {
    entry.outdated = true;
    for (const reader of entry.readers) reached.add(reader);
  }
}

/** @param {Entry[]} entries */
function findCauses(entries) {
  /** @type {Map<Manifest | undefined, Cause>} */
  const causes = new Map();
  for (const entry of entries) {
    for (const manifest of entry.dataset.manifests.filter(isRootCause)) {
      causes.set(manifest, { entry, manifest, holdsUp: [] });
    }
  }
  for (const entry of entries) {
    const root = entry.main?.row.trouble && entry.main.row.root_cause;
    if (root) causes.get(find(entry.dataset.controller, root)?.manifest)?.holdsUp.push(entry);
  }
  return [...causes.values()].sort((a, b) => b.holdsUp.length - a.holdsUp.length);
}

export function model() {
  if (fleet.changes === feed.changes) return fleet;
  fleet.changes = feed.changes;
  // The earlier order is nearly the right one, which makes sorting cheap.
  const keys = new Set([...fleet.byKey.keys(), ...feed.datasets.keys()]);
  const all = [...keys].sort(compareNames).flatMap((key) => {
    const dataset = feed.datasets.get(key);
    return dataset ? [newEntry(key, dataset)] : [];
  });
  fleet.byKey = new Map(all.map((entry) => [entry.key, entry]));
  for (const entry of all) link(entry);
  markOutdated(all);
  fleet.causes = findCauses(all);
  // One with no version is in the graph only if it is in trouble, or a published one depends on it.
  const shown = new Set(
    all.filter((one) => one.published || one.dataset.manifests.some(({ row }) => row.trouble)),
  );
  for (const entry of shown) for (const source of entry.sources) shown.add(source.entry);
  fleet.entries = all.filter((entry) => shown.has(entry));
  return fleet;
}

/**
 * Nothing is shown as well unless a verdict says so, and nothing has happened since.
 * @param {Entry} entry
 * @param {Manifest | undefined} manifest
 * @returns {Status}
 */
export function statusOf(entry, manifest) {
  const old = !isCurrent(entry.dataset.controller);
  if (!manifest) return { tone: "unknown", label: old ? "not checked" : "checking", old };
  const { health, trouble, job } = manifest.row;
  const label = health === "HEALTH_SOURCE_TROUBLE" ? "held up" : words(health, "HEALTH_");
  const tone = isRootCause(manifest) ? "cause" : trouble ? "held" : TONE_WITHOUT_TROUBLE[health];
  if (old) return { tone: trouble && tone ? tone : "unknown", label: `was ${label}`, old };
  if (!trouble && (manifest.outdated || (manifest.row.in_use && entry.outdated))) {
    const failed = job?.status_text === "FATAL" || job?.status_text === "ERROR";
    return {
      tone: "unknown",
      label: failed ? `job ${job.status_text}, checking` : "checking",
      old,
    };
  }
  return { tone: tone ?? "idle", label, old };
}

/**
 * That of its `latest`, unless another of its versions is a root cause.
 * @param {Entry} entry
 * @returns {Status}
 */
export function overallStatus(entry) {
  const cause = entry.dataset.manifests.find(isRootCause);
  if (!cause || (entry.main && isRootCause(entry.main))) return statusOf(entry, entry.main);
  const status = statusOf(entry, cause);
  return { ...status, label: `${versionOf(cause)}: ${status.label}` };
}

/**
 * The age of the last block of its slowest table, in seconds.
 * @param {Manifest | undefined} manifest
 */
export function lagOf(manifest) {
  const lags = (manifest?.row.progress?.tables ?? []).map(({ lag }) =>
    Number.parseFloat(lag ?? ""),
  );
  const most = Math.max(...lags);
  return Number.isFinite(most) ? most : undefined;
}

/**
 * How many blocks `manifest` lacked, when it was read, of those that all `others` had by then.
 * Their later blocks would make it look behind only because it was read earlier.
 * @param {Entry} entry
 * @param {Manifest | undefined} manifest
 * @param {(Manifest | undefined)[]} [others] By default its sources.
 */
export function blocksBehind(entry, manifest, others = sourcesOf(entry, manifest)) {
  if (!manifest || manifest.block === null) return undefined;
  const time = isSettled(manifest.row.job) ? Number.POSITIVE_INFINITY : (manifest.read_at ?? 0);
  const blocks = others.map((other) =>
    other ? blockAt(entry.dataset.controller, other, time) : Number.NaN,
  );
  const behind = Math.max(0, Math.min(...blocks) - manifest.block);
  return Number.isFinite(behind) ? behind : undefined;
}

/**
 * @param {Entry} entry
 * @param {Manifest | undefined} manifest
 */
export function sourcesOf(entry, manifest) {
  return (manifest?.row.sources ?? []).map((one) => find(entry.dataset.controller, one)?.manifest);
}

/**
 * Whether it has the controller, the namespace and the name that the address asks for.
 * @param {Entry} entry
 */
export function isInScope({ dataset, namespace }) {
  return (
    [dataset.controller, ""].includes(param("controller")) &&
    [namespace, ""].includes(param("namespace")) &&
    dataset.name.toLowerCase().includes(param("q").trim().toLowerCase())
  );
}

/**
 * Whether it passes all filters. What is not known may be trouble.
 * @param {Entry} entry
 */
export function isWanted(entry) {
  if (!isInScope(entry)) return false;
  return !param("trouble") || ["cause", "held", "unknown"].includes(overallStatus(entry).tone);
}
