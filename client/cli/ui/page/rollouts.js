// Manifests that have a job and that `latest` is not, against what readers get.

/** @import {Entry, Status} from "./model.js" */
/** @import {Manifest} from "./wire.d.ts" */
import { h } from "./dom.js";
import { countOf, duration, shortHash } from "./format.js";
import { blocksBehind, model, sourcesOf, statusOf, versionOf } from "./model.js";
import {
  advice,
  age,
  badge,
  datasetLink,
  heightText,
  jobName,
  messageOf,
  muted,
  oldMark,
  section,
} from "./parts.js";

/** @typedef {{entry: Entry, manifest: Manifest}} Candidate */

const STOPPED = ["STOP_REQUESTED", "STOPPING", "STOPPED", "CANCELLED"];

/** @returns {Candidate[]} */
function candidates() {
  return [...model().byKey.values()].flatMap((entry) =>
    entry.dataset.manifests
      .filter((manifest) => manifest.row.job && (manifest !== entry.main || !entry.published))
      .map((manifest) => ({ entry, manifest })),
  );
}

/**
 * A manifest that lost its version to a later one has none either, but its job is the older.
 * @param {Candidate} candidate
 */
function isNew({ entry, manifest: { row } }) {
  const { versions, latest } = entry.dataset.state;
  const publishedAt = versions.find(({ version }) => version === latest)?.updated_at;
  const isNewer = !(Date.parse(row.job?.created_at ?? "") < Date.parse(publishedAt ?? ""));
  return row.role === "MANIFEST_ROLE_UNPUBLISHED" && isNewer;
}

/** @param {Candidate} candidate */
function isStopped({ manifest }) {
  return STOPPED.includes(manifest.row.job?.status_text ?? "");
}

/** One that someone stopped counts for as long as another waits for it. */
export function rollouts() {
  const all = candidates().filter(isNew);
  const going = all.filter((one) => !isStopped(one));
  const awaited = new Set(going.flatMap(({ entry, manifest }) => sourcesOf(entry, manifest)));
  return all.filter((one) => !isStopped(one) || awaited.has(one.manifest));
}

/**
 * Its health is bad, though no reader of `latest` suffers from that.
 * @param {Candidate} candidate
 */
export function isStuck({ entry, manifest }) {
  return statusOf(entry, manifest).tone === "idle";
}

/**
 * @param {string} label
 * @param {Manifest} manifest
 * @param {{first: number, last: number}} span The blocks of a full bar.
 * @param {string} [kind]
 */
function bar(label, manifest, { first, last }, kind) {
  const isEmpty = manifest.row.progress?.tables.every(
    (table) => !table.synced_ranges.length && !table.watermark,
  );
  const value = isEmpty ? 0 : ((manifest.block ?? Number.NaN) - first + 1) / (last - first + 1);
  return [
    h("span", {}, label),
    Number.isFinite(value) ? h("progress", { value, class: kind, "aria-label": label }) : h("span"),
    h("span", { class: "number" }, heightText(manifest)),
    age("read", manifest.read_at) ?? h("span"),
  ];
}

/** @param {Manifest | undefined} manifest Of its slowest table, in blocks a second. */
function rateOf(manifest) {
  const rates = manifest?.row.progress?.tables.map((table) => table.blocks_per_second ?? 0) ?? [];
  return rates.length ? Math.min(...rates) : 0;
}

/**
 * @param {Manifest} next
 * @param {Manifest | undefined} served
 * @param {number | undefined} short In blocks.
 */
function distance(next, served, short) {
  if (!served) return "Readers get nothing yet.";
  if (short === undefined) return "The heights cannot be compared yet.";
  if (short === 0) return "It has reached what readers get.";
  const gain = next.row.job?.status_text === "RUNNING" ? rateOf(next) - rateOf(served) : 0;
  const estimate = gain > 0 ? ` At this rate, about ${duration(short / gain)} more.` : "";
  return `${countOf(short, "block")} short of what readers get.${estimate}`;
}

/** @param {Candidate} candidate */
function card(candidate) {
  const { entry, manifest } = candidate;
  const { row } = manifest;
  const served = entry.published ? entry.main : undefined;
  const starts = [manifest, served].flatMap((one) =>
    (one?.row.progress?.tables ?? []).flatMap(({ start_block }) => start_block ?? []).map(Number),
  );
  const sources = sourcesOf(entry, manifest).map((source) => source?.block ?? Number.NaN);
  const end = Number(row.job?.end_block ?? (sources.length ? Math.min(...sources) : Number.NaN));
  const last = served ? Math.max(served.block ?? Number.NaN, manifest.block ?? 0) : end;
  const span = { first: Math.min(...starts), last };

  const short = blocksBehind(entry, manifest, [served]);
  const judged = statusOf(entry, manifest);
  /** @type {Status} Its data can be fresh and still be short, and "ok" would read as ready. */
  const status =
    short && judged.label === "ok" ? { ...judged, tone: "syncing", label: "catching up" } : judged;
  const unnamed = `${isNew(candidate) && !isStopped(candidate) ? "New" : "No version"}, ${shortHash(row.manifest_hash)}`;
  return h(
    "article",
    { key: entry.key + row.manifest_hash, class: status.old ? "rollout old" : "rollout" },
    h(
      "header",
      {},
      h("h3", {}, datasetLink(entry, row.manifest_hash)),
      muted(`on ${entry.dataset.controller}`, row.job && `, job ${jobName(row.job)}`),
      badge(status),
      oldMark(entry.dataset.controller),
    ),
    h(
      "div",
      { class: "bars" },
      bar(row.versions[0] ?? unnamed, manifest, span),
      served && bar(`Readers get ${versionOf(served)}`, served, span, "served"),
    ),
    isNew(candidate) && h("p", {}, distance(manifest, served, short)),
    isStuck(candidate) && [h("p", {}, messageOf(manifest)), advice(manifest.advice)],
  );
}

export function rolloutsView() {
  const rolling = rollouts();
  const shown = new Set(rolling.map(({ manifest }) => manifest));
  const rest = candidates().filter(({ manifest }) => !shown.has(manifest));
  const stopped = rest.filter(isNew);
  const others = rest.filter(({ manifest }) => manifest.row.job?.status_text === "RUNNING");
  return [
    h("h1", { class: "unseen" }, "Rollouts"),
    section(
      "Rollouts in progress",
      muted("Deployed, and not published yet"),
      rolling.length ? rolling.map(card) : h("p", { class: "muted" }, "None is known."),
    ),
    stopped.length > 0 && section("Stopped, with no version", "", stopped.map(card)),
    others.length > 0 &&
      section(
        "Other manifests that run",
        muted("Older ones, such as a rollback's"),
        others.map(card),
      ),
  ];
}
