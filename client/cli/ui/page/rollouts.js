// Manifests that are being filled and that `latest` is not, against what readers get.

/** @import {Entry} from "./model.js" */
/** @import {Manifest, TableProgress} from "./wire.d.ts" */
import { h } from "./dom.js";
import { countOf, duration, shortHash } from "./format.js";
import { model, statusOf, versionOf } from "./model.js";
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

const GIVEN_UP = ["STOP_REQUESTED", "STOPPING", "STOPPED", "CANCELLED"];

/** @returns {Candidate[]} Those that are not `latest`, and whose job nobody stopped. */
function candidates() {
  return [...model().byKey.values()].flatMap((entry) =>
    entry.dataset.manifests
      .filter(({ row }) => row.job && !GIVEN_UP.includes(row.job.status_text))
      .filter((manifest) => manifest !== entry.main || !entry.published)
      .map((manifest) => ({ entry, manifest })),
  );
}

/**
 * A manifest that lost its version to a later one has none either, but its job is the older.
 * @param {Candidate} candidate
 */
function isRollout({ entry, manifest: { row } }) {
  const { versions, latest } = entry.dataset.state;
  const publishedAt = versions.find(({ version }) => version === latest)?.updated_at;
  const isNewer = !(Date.parse(row.job?.created_at ?? "") < Date.parse(publishedAt ?? ""));
  return row.role === "MANIFEST_ROLE_UNPUBLISHED" && isNewer;
}

export function rollouts() {
  return candidates().filter(isRollout);
}

/**
 * @param {string} label
 * @param {Manifest} manifest
 * @param {{first: number, last: number}} span The blocks of a full bar.
 */
function bar(label, manifest, { first, last }) {
  const filled = ((manifest.block ?? first - 1) - first + 1) / (last - first + 1);
  const known = manifest.block !== null && Number.isFinite(filled);
  return [
    h("span", {}, label),
    known ? h("progress", { value: filled, "aria-label": label }) : h("span"),
    h("span", { class: "number" }, heightText(manifest)),
    age("read", manifest.read_at) ?? h("span"),
  ];
}

/**
 * @param {Manifest} next
 * @param {Manifest | undefined} served
 */
function distance(next, served) {
  if (!served) return "Readers get nothing yet.";
  if (next.block === null || served.block === null) return "The heights cannot be compared yet.";
  const short = served.block - next.block;
  return short > 0
    ? `${countOf(short, "block")} short of what readers get.`
    : "It has reached what readers get.";
}

/** @param {TableProgress[]} tables */
function pace(tables) {
  const rate = Math.min(...tables.map((table) => table.blocks_per_second ?? 0));
  const left = Math.max(...tables.map((table) => Number.parseFloat(table.time_left ?? "")));
  return [
    Number.isFinite(rate) && rate >= 1 && ` ${countOf(Math.round(rate), "block")} a second.`,
    left > 0 && ` About ${duration(left)} to its end.`,
  ];
}

/** @param {Candidate} candidate */
function card({ entry, manifest }) {
  const { row } = manifest;
  const served = entry.published ? entry.main : undefined;
  const tables = row.progress?.tables ?? [];
  const starts = [...tables, ...(served?.row.progress?.tables ?? [])].map((table) =>
    Number(table.start_block ?? Number.POSITIVE_INFINITY),
  );
  const end = Number(row.job?.end_block ?? Number.NaN);
  const last = served ? Math.max(served.block ?? Number.NaN, manifest.block ?? 0) : end;
  const span = { first: Math.min(...starts), last };
  const status = statusOf(entry, manifest);
  const own = row.versions[0] ?? `New, ${shortHash(row.manifest_hash)}`;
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
      bar(own, manifest, span),
      served && bar(`Readers get ${versionOf(served)}`, served, span),
    ),
    h("p", {}, distance(manifest, served), pace(tables)),
    status.tone === "idle" && [h("p", {}, messageOf(manifest)), advice(manifest.advice)],
  );
}

export function rolloutsView() {
  const rolling = rollouts();
  const others = candidates().filter(
    (one) => !isRollout(one) && one.manifest.row.job?.status_text === "RUNNING",
  );
  return [
    h("h1", { class: "unseen" }, "Rollouts"),
    section(
      "Rollouts in progress",
      muted("Deployed, and not published yet"),
      rolling.length ? rolling.map(card) : h("p", { class: "muted" }, "None is known."),
    ),
    others.length > 0 &&
      section(
        "Other versions that run",
        muted("Kept for their readers, or catching up for a rollback"),
        others.map(card),
      ),
  ];
}
