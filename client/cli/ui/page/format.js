// Single values, as people read them.

const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const TIME = new Intl.DateTimeFormat("sv-SE", { dateStyle: "short", timeStyle: "long" });

/** Puts `d2` before `d10`. */
export const compareNames = new Intl.Collator("en", { numeric: true }).compare;

/** @param {number | string} number */
export function count(number) {
  return WHOLE.format(Number(number));
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function countOf(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {number} size */
export function bytes(size) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(size, 1)) / 10), units.length - 1);
  return `${(size / 1024 ** power).toFixed(power ? 1 : 0)} ${units[power]}`;
}

/**
 * In its largest unit: `45s`, `3m`, `2d`.
 * @param {number} seconds
 */
export function duration(seconds) {
  if (seconds >= 2 * 86400) return `${count(Math.floor(seconds / 86400))}d`;
  if (seconds >= 2 * 3600) return `${Math.floor(seconds / 3600)}h`;
  if (seconds >= 120) return `${Math.floor(seconds / 60)}m`;
  return `${Math.max(0, Math.floor(seconds))}s`;
}

/**
 * In the browser's time zone: `2026-04-01 12:00:00 UTC`.
 * @param {string | number | undefined} when
 */
export function time(when) {
  return when === undefined ? "" : TIME.format(new Date(when));
}

/**
 * `HEALTH_WORKER_DEAD` as `worker dead`. A value from a newer gateway comes as a number.
 * @param {string} value
 * @param {string} prefix
 */
export function words(value, prefix) {
  if (typeof value !== "string") return "unknown to this ampgw";
  return value.replace(prefix, "").replaceAll("_", " ").toLowerCase();
}

/** @param {string} hash */
export function shortHash(hash) {
  return hash.slice(0, 12);
}
