// A dataset's tables: their progress, size, schema and SQL.

/** @import {Sample} from "./history.js" */
/** @import {Entry} from "./model.js" */
/** @import {Manifest, TableProgress, TableSchema} from "./wire.d.ts" */
import { h } from "./dom.js";
import { feed, now } from "./feed.js";
import { bytes, compareNames, count, countOf, duration, time } from "./format.js";
import { samplesOf } from "./history.js";
import { age, muted, section, table, whenRead } from "./parts.js";
import { read } from "./reads.js";

const CHART = { width: 600, height: 48 };
const MOST_RANGES = 4;

/**
 * The line ends at the last reading, and the picture at the present. One reading has none.
 * @param {Sample[]} samples
 * @param {boolean} inBlocks
 */
function chart(samples, inBlocks) {
  const [first, last] = [samples[0], samples.at(-1)];
  if (!first || !last) return undefined;
  const heights = samples.map(({ height }) => height);
  const [low, high] = [Math.min(...heights), Math.max(...heights)];
  const start = Math.max(first.at, feed.openedAt);
  const span = Math.max(now() - start, 1000);
  const points = samples.map(({ at, height }) => {
    const part = high > low ? (height - low) / (high - low) : 0.5;
    const x = (Math.max(0, at - start) / span) * CHART.width;
    return `${x.toFixed(1)} ${((1 - part) * CHART.height).toFixed(1)}`;
  });
  const gain = last.height - first.height;
  const amount = inBlocks ? countOf(Math.abs(gain), "block") : duration(Math.abs(gain));
  const change = gain === 0 ? "No gain" : `${gain > 0 ? "Gained" : "Lost"} ${amount}`;
  const box = { viewBox: `0 0 ${CHART.width} ${CHART.height}`, preserveAspectRatio: "none" };
  return h(
    "figure",
    {},
    points.length > 1 &&
      h("svg", { ...box, "aria-hidden": "true" }, h("path", { d: `M${points.join("L")}` })),
    h("figcaption", {}, `${change} in the ${duration(span / 1000)} that this page has watched`),
  );
}

/** @param {TableProgress} progress */
function figures(progress) {
  const { synced_ranges: ranges, lag, blocks_per_second: rate, watermark } = progress;
  const blocks = ranges
    .slice(0, MOST_RANGES)
    .map(
      ({ network, start, end }) =>
        `${ranges.length > 1 ? `${network} ` : ""}${count(start)}–${count(end)}`,
    );
  if (ranges.length > MOST_RANGES) blocks.push(`${count(ranges.length - MOST_RANGES)} more`);
  const files = Number(progress.files_count);
  const size = Number(progress.total_size_bytes);
  // Some Amps report no size.
  const sized = size > 0 ? `${bytes(size)} in ${countOf(files, "file")}` : "size unknown";
  if (!ranges.length && !watermark) return "no blocks yet";
  return [
    ranges.length ? `Blocks ${blocks.join(", ")}` : `to ${time(watermark)}`,
    lag && `last block ${duration(Number.parseFloat(lag))} old`,
    rate !== undefined && rate >= 1 && `${countOf(Math.round(rate), "block")} a second`,
    sized,
  ]
    .filter(Boolean)
    .join(" · ");
}

/** @param {TableSchema} schema */
function definition({ columns, sql, network }) {
  const rows = columns.map(({ name, type, nullable }) => [
    h("code", {}, name),
    type,
    nullable ? "yes" : "no",
  ]);
  return [
    sql && h("details", { open: true }, h("summary", {}, "SQL"), h("pre", {}, sql)),
    h(
      "details",
      { key: "schema" },
      h(
        "summary",
        {},
        `Schema: ${countOf(columns.length, "column")}`,
        network && ` from ${network}`,
      ),
      table(["Column", "Type", "Can be null"], rows),
    ),
  ];
}

/**
 * @param {Entry} entry
 * @param {string} hash
 * @param {Manifest | undefined} manifest
 */
export function tablesSection(entry, hash, manifest) {
  const { controller, name } = entry.dataset;
  const described = read("DescribeDataset", { controller, dataset: `${name}@${hash}` });
  const schemas = new Map(described?.response?.tables.map((one) => [one.name, one]));
  const reading = manifest?.row.progress;
  const progress = new Map(reading?.tables.map((one) => [one.name, one]));
  const names = [...new Set([...schemas.keys(), ...progress.keys()])].sort(compareNames);
  const articles = names.map((tableName) => {
    const [own, schema] = [progress.get(tableName), schemas.get(tableName)];
    const absent = reading ? "not in its job's progress" : "progress not read";
    return h(
      "article",
      { key: hash + tableName },
      h("header", {}, h("h3", {}, tableName), own ? figures(own) : muted(absent)),
      own && chart(samplesOf(controller, hash, tableName), own.current_block !== undefined),
      schema && definition(schema),
    );
  });
  return section(
    "Tables",
    age("read", manifest?.read_at),
    articles,
    whenRead(described, () => !names.length && h("p", { class: "muted" }, "It has none.")),
  );
}
