// The fleet: controllers, workers, each dataset across controllers, and unused storage.

/** @import {Child} from "./dom.js" */
/** @import {Entry} from "./model.js" */
/** @import {Responses, Revision} from "./wire.d.ts" */
import { h, redraw } from "./dom.js";
import { feed, isCurrent, now } from "./feed.js";
import { bytes, compareNames, count, countOf, shortHash, time } from "./format.js";
import { find, isSettled, model, overallStatus, statusOf, versionOf } from "./model.js";
import {
  age,
  ago,
  badge,
  datasetLink,
  heightText,
  muted,
  problem,
  section,
  table,
  whenRead,
} from "./parts.js";
import { every, read } from "./reads.js";
import { addressOf, param } from "./route.js";

const FIRST_ROWS = 50;

/** @type {Map<string, number>} When each read was last asked for by hand. */
const asked = new Map();

/**
 * @param {string} key
 * @param {string} text
 */
function askButton(key, text) {
  const onclick = () => {
    asked.set(key, now());
    redraw();
  };
  return h("button", { type: "button", onclick }, text);
}

/**
 * @template T
 * @param {string} name In the address, to show all of them.
 * @param {string[]} titles
 * @param {T[]} items
 * @param {(item: T) => Child[]} cells
 */
function longTable(name, titles, items, cells) {
  const shown = param("all") === name ? items : items.slice(0, FIRST_ROWS);
  const href = addressOf("fleet", { all: name });
  return [
    table(titles, shown.map(cells)),
    shown.length < items.length && h("p", {}, h("a", { href }, `Show all ${count(items.length)}`)),
  ];
}

/** A worker's death leads to a check of health. No stream tells of one that has no job. */
export function readWorkers() {
  const checks = [...feed.links.values()].map(({ judged_at }) => judged_at ?? 0);
  return read("ListWorkers", {}, Math.max(every(15), ...checks));
}

/** @param {Responses["ListWorkers"]["workers"][number]} worker */
export function workerBadge({ controller, live }) {
  const label = live ? "live" : "dead";
  if (!isCurrent(controller)) return badge({ tone: "unknown", label: `was ${label}` });
  return badge({ tone: live ? "well" : "cause", label });
}

function controllers() {
  const { entries } = model();
  const rows = [...feed.links.values()].map(({ name, streaming, problem, heard_at, judged_at }) => {
    const own = entries.filter(({ dataset }) => dataset.controller === name);
    const tones = own.map((entry) => overallStatus(entry).tone);
    const troubled = tones.filter((tone) => tone === "cause" || tone === "held");
    const unknown = tones.filter((tone) => tone === "unknown");
    const href = addressOf("graph", { controller: name });
    const state = isCurrent(name)
      ? badge({ tone: "well", label: "live" })
      : badge(
          problem
            ? { tone: "cause", label: streaming ? "not checked" : "lost" }
            : { tone: "unknown", label: "connecting" },
        );
    const counts = [own, troubled, unknown].map(({ length }) =>
      length || isCurrent(name) ? count(length) : "?",
    );
    return [h("a", { href }, name), state, ...counts, ago(heard_at), ago(judged_at)];
  });
  const titles = [
    "Controller",
    "State",
    "Datasets",
    "In trouble",
    "Unknown",
    "Last heard",
    "Health checked",
  ];
  return section("Controllers", "", table(titles, rows));
}

function workers() {
  const outcome = readWorkers();
  const jobs = new Map(
    [...feed.datasets.values()]
      .flatMap(({ manifests }) => manifests.flatMap(({ row }) => row.job ?? []))
      .filter((job) => !isSettled(job))
      .map((job) => [`${job.controller}/${job.id}`, `${job.controller}/${job.node_id}`]),
  );
  const byWorker = Map.groupBy(jobs.values(), (worker) => worker);
  const titles = ["Worker", "Controller", "State", "Last heartbeat", "Datasets' jobs"];
  return section(
    "Workers",
    age("read", outcome?.at),
    whenRead(outcome, (listed) => {
      const followed = listed.workers.filter(({ controller }) => feed.links.has(controller));
      if (!followed.length) return !listed.unreachable.length && problem("There is no worker.");
      const liveFirst = followed.toSorted((a, b) => Number(b.live) - Number(a.live));
      return longTable("workers", titles, liveFirst, (worker) => [
        worker.node_id,
        worker.controller,
        workerBadge(worker),
        time(worker.heartbeat_at),
        count(byWorker.get(`${worker.controller}/${worker.node_id}`)?.length ?? 0),
      ]);
    }),
  );
}

/**
 * @param {Entry | undefined} entry
 * @param {string} controller
 */
function placement(entry, controller) {
  if (!entry) return muted(isCurrent(controller) ? "not published" : "not known");
  const { main, dataset } = entry;
  const hash = main?.row.manifest_hash ?? dataset.state.latest_hash;
  return [
    h(
      "div",
      {},
      datasetLink(entry, undefined, main ? versionOf(main) : dataset.state.latest),
      " ",
      h("code", {}, shortHash(hash)),
      " ",
      badge(statusOf(entry, main)),
    ),
    h("div", {}, heightText(main), " ", age("read", main?.read_at)),
  ];
}

/**
 * Two releases of Amp can give the same SQL different hashes, and only the gateway can tell.
 * @param {string} dataset
 */
function comparison(dataset) {
  const at = asked.get(dataset);
  if (at === undefined) return askButton(dataset, "Compare");
  const outcome = read("CompareDataset", { dataset }, at);
  return whenRead(outcome, ({ summary }) => h("p", {}, summary, " ", age("read", outcome?.at)));
}

function sideBySide() {
  const names = [...feed.links.keys()];
  if (names.length < 2) return undefined;
  const published = model().entries.filter((entry) => entry.published);
  const datasets = [...Map.groupBy(published, (entry) => entry.dataset.name)].map(([name, all]) => {
    /** @param {"latest" | "latest_hash"} field */
    const differs = (field) => new Set(all.map(({ dataset }) => dataset.state[field])).size > 1;
    const finding = differs("latest")
      ? "versions differ"
      : differs("latest_hash") && "manifests differ";
    return { name, all, finding, rank: finding ? 0 : all.length > 1 ? 1 : 2 };
  });
  datasets.sort((a, b) => a.rank - b.rank || compareNames(a.name, b.name));
  return section(
    "Latest on each controller",
    muted("Differences first"),
    longTable(
      "datasets",
      ["Dataset", ...names, "Agreement"],
      datasets,
      ({ name, all, finding }) => [
        name,
        ...names.map((one) =>
          placement(
            all.find(({ dataset }) => dataset.controller === one),
            one,
          ),
        ),
        finding
          ? [h("strong", {}, finding), " ", comparison(name)]
          : muted(all.length > 1 ? "same" : "on one only"),
      ],
    ),
  );
}

/** @param {Revision} revision */
function unusedRow({ controller, id, metadata, active, path }) {
  const {
    dataset_namespace = "",
    dataset_name = "",
    manifest_hash = "",
    table_name = "",
  } = metadata ?? {};
  const name = dataset_name && `${dataset_namespace}/${dataset_name}`;
  // Amp tells a size only in the progress of a job, and so only of active tables.
  const tables = find(controller, `${name}@${manifest_hash}`)?.manifest?.row.progress?.tables;
  const size = Number(tables?.find((one) => active && one.name === table_name)?.total_size_bytes);
  return [
    `${controller}/${id}`,
    `${name}@${shortHash(manifest_hash)}`,
    table_name,
    size > 0 ? bytes(size) : muted("unknown"),
    h("code", {}, path),
  ];
}

/** @param {string} controller */
function unusedOn(controller) {
  const since = Math.max(every(600), asked.get("storage") ?? 0);
  const outcome = read("ListRevisions", { controller }, since);
  return [
    h("header", {}, h("h3", {}, controller), age("read", outcome?.at)),
    whenRead(outcome, ({ revisions, unreachable }) => {
      const unused = revisions.filter((revision) => revision.unused);
      const unknown = revisions.filter((revision) => revision.unused === undefined).length;
      const titles = ["Revision", "Made for", "Table", "Size", "Path"];
      return [
        unknown > 0 && problem(`The use of ${countOf(unknown, "table revision")} is not known.`),
        unused.length > 0
          ? longTable("storage", titles, unused, unusedRow)
          : !unknown &&
            !unreachable.length &&
            h("p", { class: "muted" }, "Every table revision is in use."),
      ];
    }),
  ];
}

export function fleetView() {
  return [
    h("h1", { class: "unseen" }, "Fleet"),
    controllers(),
    workers(),
    sideBySide(),
    section(
      "Storage that nothing uses",
      askButton("storage", "Read again"),
      [...feed.links.keys()].map(unusedOn),
    ),
  ];
}
