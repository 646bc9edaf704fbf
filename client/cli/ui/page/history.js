// Each table's height over the time that the page has been open.

/** @import {Dataset, Manifest, TableProgress} from "./wire.d.ts" */

/** @typedef {{at: number, height: number}} Sample */

const MOST_SAMPLES = 120;

/** @type {Map<string, Sample[]>} */
const samples = new Map();

/**
 * Its block. Where Amp reports only the time of that block, that in seconds.
 * @param {TableProgress} table
 */
function heightOf(table) {
  if (table.current_block !== undefined) return Number(table.current_block);
  return table.watermark ? Date.parse(table.watermark) / 1000 : undefined;
}

/**
 * Oldest first.
 * @param {string} controller
 * @param {string} hash
 * @param {string} table
 */
export function samplesOf(controller, hash, table) {
  const key = `${controller}/${hash}/${table}`;
  const kept = samples.get(key) ?? [];
  samples.set(key, kept);
  return kept;
}

/**
 * Drops the sample that leaves the shortest gap, so that the rest stay evenly spread.
 * @param {Sample[]} kept
 */
function thin(kept) {
  const gaps = kept.slice(2).map((next, before) => next.at - (kept[before]?.at ?? 0));
  kept.splice(gaps.indexOf(Math.min(...gaps)) + 1, 1);
}

/**
 * The block that every table of a manifest had when another was last read, or else NaN. That was
 * at `time`, or later if it stands still: jobs are read in turns, and a repeat is not sent.
 * @param {string} controller
 * @param {Manifest} manifest
 * @param {number} time
 */
export function blockAt(controller, { row, block, read_at }, time) {
  if (block === null || (read_at ?? 0) <= time) return block ?? Number.NaN;
  const earlier = (row.progress?.tables ?? []).map(({ name }) =>
    samplesOf(controller, row.manifest_hash, name).findLast(
      ({ at }, place, all) => at <= time || place <= all.length - 3,
    ),
  );
  return Math.min(...earlier.map((sample) => sample?.height ?? Number.NaN));
}

/** @param {Dataset} dataset */
export function noteHeights(dataset) {
  for (const { row, read_at } of dataset.manifests) {
    const at = read_at ?? 0;
    for (const table of row.progress?.tables ?? []) {
      const height = heightOf(table);
      const kept = samplesOf(dataset.controller, row.manifest_hash, table.name);
      const last = kept.at(-1);
      if (height === undefined || (last && at <= last.at && height === last.height)) continue;
      kept.push({ at: Math.max(at, last?.at ?? 0), height });
      if (kept.length > MOST_SAMPLES) thin(kept);
    }
  }
}
