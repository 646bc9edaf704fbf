// Calls that are made only while a view wants them. `ampgw` shares each answer between tabs.

/** @import {Outcome, Responses} from "./wire.d.ts" */
import { ask } from "./api.js";
import { redraw } from "./dom.js";
import { feed, now } from "./feed.js";

const AWAIT_MS = 150;
const RETRY_MS = 2000;

/** @type {Map<string, {outcome?: Outcome<any>, askAt: number}>} */
const reads = new Map();

/**
 * The last outcome, if there is one. It asks for another if that is from before `oldest`, or from
 * before an outage or a change of rights.
 * @template {keyof Responses} Rpc
 * @param {Rpc} rpc
 * @param {Record<string, unknown>} request
 * @param {number} oldest
 * @returns {Outcome<Responses[Rpc]> | undefined}
 */
export function read(rpc, request, oldest = 0) {
  const links = [...feed.links.values()].filter(
    ({ name }) => name === (request.controller ?? name),
  );
  const since = Math.max(oldest, ...links.map(({ live_since }) => live_since ?? 0));
  const query = { rpc, request: JSON.stringify(request), since: String(Math.floor(since)) };
  const known = reads.get(rpc + query.request) ?? { askAt: 0 };
  reads.set(rpc + query.request, known);
  const { outcome } = known;
  if ((!outcome || outcome.transient || outcome.at < Math.floor(since)) && known.askAt <= now()) {
    known.askAt = Number.POSITIVE_INFINITY;
    ask("read", query).then(
      (answer) => {
        const later = /** @type {Outcome<unknown> | null} */ (answer);
        if (later) known.outcome = later;
        known.askAt = later?.transient ? now() + RETRY_MS : 0;
        setTimeout(redraw, later ? 0 : AWAIT_MS);
      },
      () => {
        known.askAt = now() + RETRY_MS;
      },
    );
  }
  return outcome;
}

/**
 * A time that moves on once in each period, and at the same moment in every tab.
 * @param {number} seconds
 */
export function every(seconds) {
  return now() - (now() % (seconds * 1000));
}
