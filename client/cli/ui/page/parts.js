// What several views show.

/** @import {Child, Tag} from "./dom.js" */
/** @import {Entry, Status, Tone} from "./model.js" */
/** @import {Job, List, Manifest, Outcome} from "./wire.d.ts" */
import { h, redraw } from "./dom.js";
import { isCurrent, now } from "./feed.js";
import { count, countOf, duration, time } from "./format.js";
import { blocksBehind, lagOf } from "./model.js";
import { addressOf } from "./route.js";

/** @type {Record<Tone, string>} Each has its own shape, so that none rests on colour. */
const SHAPES = {
  cause: "M4 4l8 8M12 4l-8 8",
  held: "M5.5 3.5v9M10.5 3.5v9",
  unknown: "M5 5.5a3 3 0 1 1 4.2 2.7C8.4 8.600 8 9 8 10M8 13.400v.1",
  syncing: "M3 4l4 4-4 4M9 4l4 4-4 4",
  well: "M3 8.500l3.500 3.500L13 4.500",
  idle: "M4 8h8",
};
const ICONS = new Map(
  Object.entries(SHAPES).map(([tone, d]) => [
    tone,
    h("svg", { class: "icon", viewBox: "0 0 16 16", "aria-hidden": "true" }, h("path", { d })),
  ]),
);

let copied = "";

/** @param {Pick<Status, "tone" | "label">} status */
export function badge({ tone, label }) {
  return h("span", { class: `badge ${tone}` }, ICONS.get(tone), h("span", {}, label));
}

/** @param {number | null | undefined} at */
export function ago(at) {
  return at ? `${duration((now() - at) / 1000)} ago` : "never";
}

/**
 * @param {string} verb Such as `read`.
 * @param {number | null | undefined} at
 */
export function age(verb, at) {
  return at ? h("span", { class: "age" }, `${verb} ${ago(at)}`.trim()) : undefined;
}

/** @param {Child[]} children */
export function muted(...children) {
  return h("span", { class: "muted" }, children);
}

/**
 * @param {Entry} entry
 * @param {string} [hash] Of a manifest other than that of `latest`.
 */
export function addressOfDataset({ dataset, main }, hash) {
  const other = hash === main?.row.manifest_hash ? "" : hash;
  return addressOf("dataset", { on: dataset.controller, name: dataset.name, hash: other });
}

/**
 * @param {Entry} entry
 * @param {string} [hash]
 * @param {string} [text]
 */
export function datasetLink(entry, hash, text = entry.dataset.name) {
  return h("a", { href: addressOfDataset(entry, hash) }, text);
}

/**
 * @param {string} text
 * @param {string} what For a screen reader.
 */
export function copyable(text, what) {
  const copy = async () => {
    await navigator.clipboard.writeText(text);
    copied = text;
    redraw();
  };
  const button = { type: "button", onclick: copy, "aria-label": `Copy ${what}` };
  return h(
    "span",
    { class: "copyable" },
    h("code", {}, text),
    h("button", button, copied === text ? "Copied" : "Copy"),
  );
}

/** @param {Manifest["advice"]} steps */
export function advice(steps) {
  return steps.map(({ command, sentence }) =>
    h("div", { class: "step" }, command ? copyable(command, "the command") : sentence),
  );
}

/** @param {Manifest | undefined} manifest */
export function heightText(manifest) {
  const tables = manifest?.row.progress?.tables;
  if (!manifest || !tables) return manifest && !manifest.row.job ? "no height" : "height not read";
  if (manifest.block !== null) return `block ${count(manifest.block)}`;
  const [earliest] = tables.map((table) => table.watermark ?? "").sort();
  if (earliest) return `to ${time(earliest)}`;
  const filled = tables.length > 0 && tables.every((table) => table.synced_ranges.length > 0);
  return filled ? "several networks" : "no blocks yet";
}

/**
 * @param {Entry} entry
 * @param {Manifest | undefined} manifest
 */
export function behindText(entry, manifest) {
  if (!manifest?.row.progress?.tables.length) return "";
  if (manifest.row.health === "HEALTH_COMPLETE") return "at its end";
  const blocks = blocksBehind(entry, manifest);
  const lag = lagOf(manifest);
  if (blocks) return `${countOf(blocks, "block")} behind`;
  if (lag !== undefined) return `${duration(lag)} behind`;
  return blocks === 0 ? "level with sources" : "lag unknown";
}

/**
 * The verdict's own words, and why its job failed.
 * @param {Manifest} manifest
 */
export function messageOf({ row: { message, job } }) {
  const cause = job?.error?.summary ?? "";
  return message.includes(cause) ? message : `${message}: ${cause}`;
}

/** @param {Job} job */
export function jobName(job) {
  return `${job.controller}/${job.id}`;
}

/**
 * @param {string} title
 * @param {Child} aside Beside the title.
 * @param {Child[]} content
 */
export function section(title, aside, ...content) {
  return h("section", { key: title }, h("header", {}, h("h2", {}, title), aside), content);
}

/**
 * @param {string[]} titles
 * @param {Child[][]} rows
 */
export function table(titles, rows) {
  const head = titles.map((title) => h("th", { scope: "col" }, title));
  const body = rows.map((cells) =>
    h(
      "tr",
      {},
      cells.map((cell) => h("td", {}, cell)),
    ),
  );
  return h(
    "div",
    { class: "scrolls" },
    h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body)),
  );
}

/** @param {Child[]} text */
export function problem(...text) {
  return h("p", { class: "problem" }, text);
}

/**
 * What a read gave, or else why there is nothing.
 * @template Response
 * @param {Outcome<Response> | undefined} outcome
 * @param {(response: Response) => Child} view
 * @returns {Child}
 */
export function whenRead(outcome, view) {
  if (!outcome) return h("p", { class: "muted" }, "Reading…");
  if (!outcome.response) return problem(`Not known: ${outcome.problem}`);
  const missing = /** @type {Partial<List>} */ (outcome.response).unreachable ?? [];
  return [
    missing.map((one) => problem(`Not known for ${one.controller}: ${one.message}`)),
    view(outcome.response),
  ];
}

/**
 * Marks figures that no longer follow their controller.
 * @param {string} controller
 */
export function oldMark(controller) {
  return isCurrent(controller) ? undefined : h("span", { class: "tag" }, "old");
}
