// One dataset: its verdict, versions, sources and readers.

import { jobSection } from "./dataset_job.js";
/** @import {Child} from "./dom.js" */
/** @import {Entry} from "./model.js" */
/** @import {Manifest} from "./wire.d.ts" */
import { tablesSection } from "./dataset_tables.js";
import { h, redraw } from "./dom.js";
import { feed, isCurrent, isTeam, now } from "./feed.js";
import { shortHash, time, words } from "./format.js";
import { find, isRootCause, model, statusOf, versionOf } from "./model.js";
import {
  advice,
  age,
  badge,
  behindText,
  copyable,
  datasetLink,
  heightText,
  messageOf,
  muted,
  oldMark,
  problem,
  section,
  table,
  whenRead,
} from "./parts.js";
import { read } from "./reads.js";
import { param } from "./route.js";

/** @type {Map<string, number>} When a diagnosis of each manifest was last asked for. */
const diagnosed = new Map();

/**
 * @param {string} controller
 * @param {string} dataset `namespace/name@hash`.
 */
function diagnosis(controller, dataset) {
  const askedAt = diagnosed.get(controller + dataset);
  const onclick = () => {
    diagnosed.set(controller + dataset, Math.floor(now()));
    redraw();
  };
  const last = askedAt ? read("DiagnoseSync", { controller, dataset }, askedAt) : undefined;
  const outcome = last && askedAt && last.at >= askedAt ? last : undefined;
  return h(
    "div",
    { class: "diagnosis" },
    h("button", { type: "button", onclick }, askedAt ? "Diagnose again" : "Diagnose"),
    askedAt !== undefined &&
      whenRead(outcome, (found) => [
        h(
          "p",
          {},
          h("strong", {}, words(found.verdict, "SYNC_VERDICT_")),
          " ",
          age("diagnosed", outcome?.at),
        ),
        h("p", {}, found.advice),
        found.start_problem && problem(found.start_problem),
        advice(found.commands.map((command) => ({ command }))),
      ]),
  );
}

/**
 * @param {Entry} entry
 * @param {Manifest} manifest
 */
function verdict(entry, manifest) {
  const { controller } = entry.dataset;
  const { root_cause, pending } = manifest.row;
  const root = root_cause ? find(controller, root_cause) : undefined;
  const behind = behindText(entry, manifest);
  return [
    h(
      "p",
      {},
      badge(statusOf(entry, manifest)),
      isRootCause(manifest) && h("span", { class: "role" }, "root cause"),
      ` ${messageOf(manifest)} `,
      age("checked", feed.links.get(controller)?.judged_at),
      pending && muted(" It waits for another reading."),
    ),
    root && h("p", {}, "Root cause: ", datasetLink(root.entry, root.hash, root_cause)),
    h("p", {}, heightText(manifest), behind && `, ${behind}`, " ", age("read", manifest.read_at)),
    advice(manifest.advice),
  ];
}

/**
 * @param {Entry} entry
 * @param {string} shown A hash.
 */
function versions(entry, shown) {
  const { state, manifests, controller } = entry.dataset;
  const unpublished = manifests
    .map(({ row }) => ({ version: "", manifest_hash: row.manifest_hash, updated_at: undefined }))
    .filter(
      (one) => !state.versions.some(({ manifest_hash }) => manifest_hash === one.manifest_hash),
    );
  const rows = [...state.versions, ...unpublished].map(({ version, manifest_hash, updated_at }) => {
    const manifest = manifests.find(({ row }) => row.manifest_hash === manifest_hash);
    const name = version || "unpublished";
    return [
      [
        manifest_hash === shown ? h("strong", {}, name) : datasetLink(entry, manifest_hash, name),
        version && version === state.latest && h("span", { class: "tag" }, "latest"),
      ],
      copyable(manifest_hash, `the hash of ${name}`),
      manifest ? badge(statusOf(entry, manifest)) : muted("no job"),
      time(updated_at),
    ];
  });
  return section(
    "Versions",
    age("heard", feed.links.get(controller)?.heard_at),
    table(["Version", "Manifest hash", "Health", "Published"], rows),
    state.shortened && muted("Some are left out: ampgw datasets versions lists them all."),
  );
}

/**
 * @param {Entry} entry
 * @param {Manifest | undefined} manifest
 * @param {string} hash
 */
function neighbour(entry, manifest, hash) {
  const listed = entry.dataset.state.versions.find(({ manifest_hash }) => manifest_hash === hash);
  const version = manifest ? versionOf(manifest) : (listed?.version ?? shortHash(hash));
  return h(
    "li",
    { key: entry.key + hash },
    datasetLink(entry, hash, `${entry.dataset.name}@${version}`),
    manifest && badge(statusOf(entry, manifest)),
  );
}

/**
 * @param {Entry} entry
 * @param {string} hash
 * @param {Manifest | undefined} manifest
 */
function neighbours(entry, hash, manifest) {
  const { controller, name } = entry.dataset;
  const described = read("DescribeDataset", { controller, dataset: `${name}@${hash}` });
  // The manifest also names sources that are gone, or that you may not read.
  const declared = Object.values(described?.response?.dependencies ?? {});
  const sources = [...new Set(described?.response ? declared : manifest?.row.sources)].map(
    (reference) => {
      const source = find(controller, reference);
      const version = source?.entry.dataset.state.versions.find(
        (one) => one.version === source.hash,
      );
      const known = source && (source.manifest || version || source.hash.length === 64);
      return known
        ? neighbour(source.entry, source.manifest, version?.manifest_hash ?? source.hash)
        : h(
            "li",
            {},
            reference,
            muted(isTeam() ? "gone, or not yours to read" : "gone, or never deployed"),
          );
    },
  );
  const readers = [...model().byKey.values()].flatMap((other) =>
    other.dataset.manifests
      .filter(
        ({ row }) =>
          other.dataset.controller === controller && row.sources.includes(`${name}@${hash}`),
      )
      .map((reader) => neighbour(other, reader, reader.row.manifest_hash)),
  );
  /** @type {(items: Child[], none: string) => Child} */
  const list = (items, none) =>
    items.length ? h("ul", { class: "neighbours" }, items) : h("p", { class: "muted" }, none);
  return h(
    "div",
    { class: "pair" },
    section(
      "Reads",
      "",
      manifest || described?.response
        ? list(sources, "No other dataset.")
        : whenRead(described, () => ""),
    ),
    section(
      "Read by",
      "",
      list(readers, `No latest or deployed dataset${isTeam() ? " that you may read" : ""}.`),
    ),
  );
}

/** @returns {Child} */
export function datasetView() {
  const [controller, name] = [param("on"), param("name")];
  const entry = model().byKey.get(`${controller}/${name}`);
  if (!entry) {
    const known = feed.links.has(controller) ? isCurrent(controller) : feed.links.size > 0;
    const text = known
      ? `There is no such dataset with a version or a job${isTeam() ? " that you may read" : ""}.`
      : "It is not known yet.";
    return h("section", { class: "alone" }, h("h1", {}, name), h("p", {}, text));
  }
  const { state, manifests } = entry.dataset;
  const hash = param("hash") || (entry.main?.row.manifest_hash ?? state.latest_hash);
  const manifest = manifests.find(({ row }) => row.manifest_hash === hash);
  const version = manifest
    ? versionOf(manifest)
    : state.versions.find(({ manifest_hash }) => manifest_hash === hash)?.version;
  const isLatest = entry.published && hash === (entry.main?.row.manifest_hash ?? state.latest_hash);
  const elsewhere = [...feed.links.keys()].flatMap((other) => {
    const same = other !== controller && model().byKey.get(`${other}/${name}`);
    return same ? [" ", datasetLink(same, undefined, other)] : [];
  });
  return [
    h(
      "section",
      { key: "summary" },
      h(
        "header",
        {},
        h("h1", {}, `${name}@${version ?? shortHash(hash)}`),
        isLatest && h("span", { class: "tag" }, "latest"),
        oldMark(controller),
        muted(`on ${controller}`, elsewhere.length > 0 && ["; also on", elsewhere]),
      ),
      !isLatest &&
        h(
          "p",
          {},
          entry.published
            ? [
                "Readers of latest get ",
                datasetLink(entry, undefined, state.latest || "another manifest"),
                ".",
              ]
            : "Nothing of it is published.",
        ),
      manifest
        ? verdict(entry, manifest)
        : h("p", {}, isLatest ? badge(statusOf(entry, undefined)) : "It has no job."),
      diagnosis(controller, `${name}@${hash}`),
    ),
    versions(entry, hash),
    tablesSection(entry, hash, manifest),
    neighbours(entry, hash, manifest),
    manifest && jobSection(entry, manifest),
  ];
}
