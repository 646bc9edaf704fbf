// The page's copy of the records of `ampgw`. It polls, which costs the gateway nothing. A request
// that stayed open would take one of the six connections that a browser has for all of its tabs.

/** @import {Changes, Dataset, Gateway, Link} from "./wire.d.ts" */
import { ask, presentSecret, SecretRefused } from "./api.js";
import { redraw } from "./dom.js";
import { compareNames } from "./format.js";
import { noteHeights } from "./history.js";

const POLL_MS = 300;
/** Three of the streams' heartbeats. More than that passes only if this machine slept. */
const LONGEST_SILENCE_MS = 50_000;

export const feed = {
  /** Of this page's connection to `ampgw`. */
  state: /** @type {"starting" | "live" | "lost" | "refused"} */ ("starting"),
  openedAt: 0,
  heardAt: 0,
  gateway: /** @type {Gateway | undefined} */ (undefined),
  /** @type {Map<string, string>} Why each stream is broken. */
  breaks: new Map(),
  /** @type {Map<string, Link>} */
  links: new Map(),
  /** @type {Map<string, Dataset>} By `controller/namespace/name`. */
  datasets: new Map(),
  /** Rises with each change of `datasets`. */
  changes: 0,
};

let version = 0;
let versionsSecret = "";
let clockOffset = 0;

/** On the clock of `ampgw`, which through a tunnel is another machine's. */
export function now() {
  return Date.now() + clockOffset;
}

/**
 * Whether what is shown of a controller follows its streams.
 * @param {string} controller
 */
export function isCurrent(controller) {
  const link = feed.links.get(controller);
  if (feed.state !== "live" || feed.gateway?.problem || !link?.current) return false;
  return now() - (link.heard_at ?? 0) < LONGEST_SILENCE_MS;
}

/** Whether there may be datasets that the caller cannot read. */
export function isTeam() {
  return feed.gateway?.caller.role === "ROLE_NONE";
}

/**
 * @template T
 * @param {Map<string, T>} map
 * @param {string} key
 * @param {unknown} value
 */
function store(map, key, value) {
  if (value === null) map.delete(key);
  else map.set(key, /** @type {T} */ (value));
}

/** @param {Changes} changes */
function apply(changes) {
  version = changes.version;
  feed.heardAt = changes.now;
  feed.openedAt ||= changes.now;
  // A slow reply makes the clock seem behind, so small steps back are ignored.
  const offset = changes.now - Date.now();
  if (offset > clockOffset || offset < clockOffset - 5000) clockOffset = offset;
  for (const [key, value] of Object.entries(changes.records)) {
    const [, kind, name = ""] = /^(\w+)\/?(.*)/s.exec(key) ?? [];
    if (kind === "gateway") feed.gateway = /** @type {Gateway} */ (value);
    if (kind === "break") store(feed.breaks, name, value);
    if (kind === "controller") {
      store(feed.links, name, value);
      feed.links = new Map([...feed.links].sort(([a], [b]) => compareNames(a, b)));
    }
    if (kind === "dataset") {
      store(feed.datasets, name, value);
      feed.changes++;
      if (value) noteHeights(/** @type {Dataset} */ (value));
    }
  }
}

export async function follow() {
  const before = `${feed.state} ${version}`;
  // Another secret is another run of `ampgw ui`, whose versions mean something else.
  if (version > 0 && presentSecret() !== versionsSecret) return location.reload();
  versionsSecret = presentSecret();
  try {
    apply(/** @type {Changes} */ (await ask("changes", { since: String(version) })));
    feed.state = "live";
  } catch (error) {
    feed.state = error instanceof SecretRefused ? "refused" : "lost";
  }
  if (`${feed.state} ${version}` !== before) redraw();
  setTimeout(follow, feed.state === "live" ? POLL_MS : 1000);
}
