// What stands above the graph and the table: the filters, the counts and the root causes.

/** @import {Child} from "./dom.js" */
/** @import {Cause, Entry, Tone} from "./model.js" */
import { ask } from "./api.js";
import { h } from "./dom.js";
import { feed } from "./feed.js";
import { compareNames, count, countOf } from "./format.js";
import { isInScope, isWanted, model, overallStatus, statusOf, versionOf } from "./model.js";
import { emptyFleet } from "./notices.js";
import { advice, age, badge, datasetLink, messageOf, muted } from "./parts.js";
import { isStuck, rollouts } from "./rollouts.js";
import { addressOf, param, setParams } from "./route.js";

const MOST_CAUSES = 3;

/** @type {[Tone, string][]} */
const COUNTED = [
  ["cause", "root cause"],
  ["held", "held up"],
  ["unknown", "unknown"],
  ["syncing", "syncing"],
  ["well", "well"],
];

/** The present ones, which the graph, the table and the rollouts share. */
export function filterParams() {
  const names = ["q", "controller", "namespace", "trouble"];
  return Object.fromEntries(names.map((name) => [name, param(name)]));
}

/**
 * @param {"controller" | "namespace"} name
 * @param {string[]} values
 */
function choice(name, values) {
  const options = [...new Set([...values, param(name)])].filter(Boolean).sort(compareNames);
  /** @param {{target: HTMLSelectElement}} event */
  const onchange = ({ target }) => setParams({ [name]: target.value });
  return h(
    "select",
    { key: name, "aria-label": `Filter by ${name}`, value: param(name), onchange },
    h("option", { value: "" }, `All ${name}s`),
    options.map((value) => h("option", { key: value, value }, value)),
  );
}

/** @param {Entry[]} entries */
function filters(entries) {
  /** @param {{target: HTMLInputElement}} event */
  const oninput = ({ target }) => setParams({ q: target.value });
  /** @param {{target: HTMLInputElement}} event */
  const onchange = ({ target }) => setParams({ trouble: target.checked ? "1" : "" });
  const search = { id: "search", type: "search", "aria-label": "Search by name" };
  return h(
    "search",
    {},
    h("input", { ...search, placeholder: "Search by name  ( / )", value: param("q"), oninput }),
    choice("controller", [...feed.links.keys()]),
    choice(
      "namespace",
      entries.map((entry) => entry.namespace),
    ),
    h(
      "label",
      {},
      h("input", { type: "checkbox", checked: Boolean(param("trouble")), onchange }),
      "Trouble only",
    ),
  );
}

/**
 * @param {Entry[]} shown
 * @param {number} all
 */
function counts(shown, all) {
  const tones = shown.map((entry) => overallStatus(entry).tone);
  const judged = [...feed.links.values()].flatMap(({ judged_at }) => judged_at ?? []);
  return h(
    "div",
    { class: "counts" },
    muted(shown.length < all && `${count(shown.length)} of `, countOf(all, "dataset")),
    COUNTED.map(([tone, noun]) => {
      const number = tones.filter((one) => one === tone).length;
      const label = tone === "cause" ? countOf(number, noun) : `${count(number)} ${noun}`;
      return number > 0 && badge({ tone, label });
    }),
    judged.length > 0 && age("health checked", Math.min(...judged)),
    h("button", { type: "button", onclick: () => ask("check").catch(() => {}) }, "Check now"),
  );
}

/** @param {Cause} cause */
function causeLine({ entry, manifest, holdsUp }) {
  const { controller, name } = entry.dataset;
  return h(
    "li",
    { key: entry.key + manifest.row.manifest_hash },
    badge(statusOf(entry, manifest)),
    h(
      "span",
      { class: "sentence" },
      datasetLink(entry, manifest.row.manifest_hash, `${name}@${versionOf(manifest)}`),
      ` on ${controller}`,
      holdsUp.length > 0 && h("strong", {}, ` holds up ${countOf(holdsUp.length, "dataset")}`),
      `: ${messageOf(manifest)}`,
    ),
    advice(manifest.advice.slice(0, 1)),
  );
}

/**
 * The gateway does not name a root cause in a namespace that the caller may not read.
 * @param {Entry[]} shown
 */
function hiddenCause(shown) {
  const held = shown.filter(
    (one) => overallStatus(one).tone === "held" && !one.main?.row.root_cause,
  );
  if (!held.length) return undefined;
  return h(
    "li",
    {},
    badge({ tone: "held", label: "held up" }),
    `${countOf(held.length, "dataset")}, by a dataset that you may not read`,
  );
}

/**
 * The root causes of what is shown, even those that the filters hide.
 * @param {Entry[]} shown
 */
function rootCauses(shown) {
  const causes = model().causes.filter((one) => isWanted(one.entry) || one.holdsUp.some(isWanted));
  const hidden = hiddenCause(shown);
  const stuck = rollouts().filter((one) => isStuck(one) && isInScope(one.entry));
  if (!causes.length && !hidden && !stuck.length) return undefined;
  const all = addressOf("table", { ...filterParams(), trouble: "1" });
  return h(
    "ul",
    { class: "causes", "aria-label": "Trouble" },
    causes.slice(0, MOST_CAUSES).map(causeLine),
    causes.length > MOST_CAUSES &&
      h("li", {}, h("a", { href: all }, `All ${count(causes.length)} root causes`)),
    hidden,
    stuck.length > 0 &&
      h(
        "li",
        {},
        badge({ tone: "idle", label: "not published" }),
        h("a", { href: addressOf("rollouts") }, `${countOf(stuck.length, "rollout")} cannot go on`),
      ),
  );
}

/**
 * @param {string} title
 * @param {(shown: Entry[]) => Child} view
 * @returns {Child}
 */
export function overview(title, view) {
  const { entries } = model();
  if (!entries.length) {
    if (!rollouts().length) return emptyFleet();
    const link = h("a", { href: addressOf("rollouts") }, "A rollout is in progress.");
    return h("section", { class: "alone" }, h("h1", {}, "Nothing is published yet"), link);
  }
  const shown = entries.filter(isWanted);
  const clear = h("a", { href: addressOf(title.toLowerCase()) }, "Show all");
  return [
    h("h1", { class: "unseen" }, title),
    h("div", { class: "toolbar", key: "toolbar" }, filters(entries), counts(shown, entries.length)),
    rootCauses(shown),
    shown.length ? view(shown) : h("p", { class: "alone" }, "No dataset fits the filters. ", clear),
  ];
}
