// The job that fills a dataset's tables: its worker, its error and its events.

/** @import {Entry} from "./model.js" */
/** @import {Job, JobError, Manifest} from "./wire.d.ts" */
import { h } from "./dom.js";
import { feed, isTeam, now } from "./feed.js";
import { readWorkers, workerBadge } from "./fleet.js";
import { count, time } from "./format.js";
import { age, jobName, muted, section, table, whenRead } from "./parts.js";
import { read } from "./reads.js";

const MOST_EVENTS = 20;
/** A job's log may show a change a moment after the job does. */
const LOG_DELAY_MS = 3000;

/** @type {Map<string, {state: string, at: number}>} When each job was seen to change. */
const changes = new Map();

/** @param {Job} job */
function readEvents(job) {
  const state = `${job.updated_at} ${job.status_text}`;
  const known = changes.get(jobName(job));
  const at = known?.state === state ? known.at : now();
  changes.set(jobName(job), { state, at });
  const request = { job: { controller: job.controller, id: job.id } };
  const outcome = read("ListJobEvents", request, known && known.state !== state ? at : 0);
  const newest = outcome?.response?.events.at(-1)?.created_at ?? "";
  if (!outcome || Date.parse(newest) >= Date.parse(job.updated_at ?? "")) return outcome;
  return read("ListJobEvents", request, now() > at + LOG_DELAY_MS ? at + LOG_DELAY_MS : at);
}

/** @param {JobError | undefined} error */
function errorText(error) {
  if (!error) return undefined;
  const line = [error.error_code, error.summary].filter(Boolean).join(": ");
  if (error.causes.length < 2) return line;
  return h("details", {}, h("summary", {}, line), h("pre", {}, error.causes.join("\n")));
}

/** @param {Job} job */
function endOf(job) {
  if (job.end_block !== undefined) return `block ${count(job.end_block)}`;
  if (job.behind_head !== undefined)
    return `${count(job.behind_head)} blocks before the head at its start`;
  return job.latest ? "the head at its start" : "none: it follows the chain";
}

/** @param {Job} job */
function worker(job) {
  const outcome = readWorkers();
  const listed = outcome?.response?.workers.find(
    ({ controller, node_id }) => controller === job.controller && node_id === job.node_id,
  );
  if (!listed) return [job.node_id, outcome && muted(" Its heartbeat is not known.")];
  return [job.node_id, " ", workerBadge(listed), " ", age("read", outcome?.at)];
}

/**
 * @param {Entry} entry
 * @param {Manifest} manifest
 */
export function jobSection(entry, { row: { job } }) {
  if (!job)
    return section(
      "Job",
      "",
      h("p", { class: "muted" }, isTeam() ? "None that you may see." : "It has none."),
    );
  const outcome = readEvents(job);
  /** @type {[string, import("./dom.js").Child][]} */
  const facts = [
    ["Job", [jobName(job), job.dataset !== entry.dataset.name && `, of ${job.dataset}`]],
    ["Status", `${job.status_text} since ${time(job.updated_at)}`],
    ["End", endOf(job)],
    ["Worker", worker(job)],
    ["Error", errorText(job.error)],
  ];
  return section(
    "Job",
    age("heard", feed.links.get(job.controller)?.heard_at),
    h(
      "dl",
      {},
      facts.map(([term, fact]) => fact && [h("dt", {}, term), h("dd", {}, fact)]),
    ),
    h("header", {}, h("h3", {}, "Events"), age("read", outcome?.at)),
    whenRead(outcome, ({ events }) => [
      table(
        ["Time", "Status", "Worker", "Error"],
        events
          .slice(-MOST_EVENTS)
          .reverse()
          .map((one) => [time(one.created_at), one.status_text, one.node_id, errorText(one.error)]),
      ),
      events.length > MOST_EVENTS &&
        muted(
          `The last ${MOST_EVENTS} of ${count(events.length)}. ampgw jobs events has them all.`,
        ),
    ]),
  );
}
