// The graph's datasets as a table.

/** @import {Child} from "./dom.js" */
/** @import {Entry} from "./model.js" */
import { h } from "./dom.js";
import { compareNames, count, duration } from "./format.js";
import { blocksBehind, lagOf, overallStatus, TONES, versionOf } from "./model.js";
import { overview } from "./overview.js";
import { ago, badge, datasetLink, heightText, messageOf, muted } from "./parts.js";
import { param, setParams } from "./route.js";

/**
 * @typedef {object} Column
 * @property {string} name In the address.
 * @property {string} title
 * @property {(entry: Entry) => string | number | null | undefined} value What it sorts by.
 * @property {(entry: Entry) => Child} [cell] By default, the value.
 * @property {boolean} [numeric]
 */

/**
 * @param {number | undefined} figure
 * @param {(figure: number) => string} format
 */
function orDash(figure, format) {
  return figure === undefined ? muted("–") : format(figure);
}

/** @type {Column[]} */
const COLUMNS = [
  {
    name: "name",
    title: "Dataset",
    value: (one) => one.dataset.name,
    cell: (one) => datasetLink(one),
  },
  {
    name: "health",
    title: "Health",
    // Sources first, among those that are alike.
    value: (one) => `${TONES.indexOf(overallStatus(one).tone)} ${one.main?.row.depth ?? 0}`,
    cell: (one) => {
      const status = overallStatus(one);
      return [
        badge(status),
        status.tone === "cause" && [" ", h("span", { class: "role" }, "root cause")],
      ];
    },
  },
  { name: "controller", title: "Controller", value: (one) => one.dataset.controller },
  {
    name: "version",
    title: "Latest",
    value: ({ published, main, dataset }) =>
      !published ? "unpublished" : main ? versionOf(main) : dataset.state.latest,
  },
  {
    name: "height",
    title: "Height",
    numeric: true,
    value: ({ main }) => main?.block,
    cell: ({ main }) => heightText(main).replace(/^block /, ""),
  },
  {
    name: "behind",
    title: "Behind sources",
    numeric: true,
    value: (one) => blocksBehind(one, one.main),
    cell: (one) => orDash(blocksBehind(one, one.main), count),
  },
  {
    name: "lag",
    title: "Lag",
    numeric: true,
    value: ({ main }) => lagOf(main),
    cell: ({ main }) => orDash(lagOf(main), duration),
  },
  {
    name: "read",
    title: "Read",
    numeric: true,
    value: ({ main }) => main?.read_at && -main.read_at,
    cell: ({ main }) => muted(ago(main?.read_at)),
  },
  { name: "detail", title: "At the last check", value: ({ main }) => main && messageOf(main) },
];

/**
 * What is not known comes last, in either direction.
 * @param {Entry[]} entries
 * @param {Column} column
 * @param {number} direction
 */
function sorted(entries, column, direction) {
  return entries
    .map((entry) => ({ entry, value: column.value(entry) ?? undefined }))
    .sort(({ value: a }, { value: b }) => {
      if (a === undefined || b === undefined)
        return Number(a === undefined) - Number(b === undefined);
      return direction * (column.numeric ? Number(a) - Number(b) : compareNames(`${a}`, `${b}`));
    })
    .map(({ entry }) => entry);
}

/** @param {Entry[]} shown */
function datasetTable(shown) {
  const sort = param("sort") || "health";
  const descending = sort.startsWith("-");
  const by = COLUMNS.find(({ name }) => name === sort.replace("-", ""));
  /** @param {Column} column */
  const classOf = (column) => (column.numeric ? "number" : undefined);
  const head = COLUMNS.map((column) => {
    const order = column !== by ? undefined : descending ? "descending" : "ascending";
    const onclick = () => setParams({ sort: (order === "ascending" ? "-" : "") + column.name });
    return h(
      "th",
      { scope: "col", class: classOf(column), "aria-sort": order },
      h("button", { type: "button", onclick }, column.title),
    );
  });
  const rows = (by ? sorted(shown, by, descending ? -1 : 1) : shown).map((entry) =>
    h(
      "tr",
      { key: entry.key, class: overallStatus(entry).old ? "old" : undefined },
      COLUMNS.map((column) =>
        h("td", { class: classOf(column) }, column.cell?.(entry) ?? `${column.value(entry) ?? ""}`),
      ),
    ),
  );
  return h(
    "div",
    { class: "datasets", key: "table" },
    h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, rows)),
  );
}

export function tableView() {
  return overview("Table", datasetTable);
}
