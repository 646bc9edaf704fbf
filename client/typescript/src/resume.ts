import { isMessage, type Message } from "@bufbuild/protobuf";
import { CatalogMirror } from "./catalog.js";
import * as v1 from "./gen/v1.js";
import type { Transport } from "./transport.js";

/** What a stream needs in order to resume, besides its token. */
export interface Position<Response> {
  /** Moves past `response`, and takes out of it what the reader has had already. */
  advance?(response: Response, signal: AbortSignal): void | Promise<void>;
  isLast?(response: Response): boolean;
  /** The next response is from a new stream. */
  restart?(): void;
}

function syncPosition(request: v1.WatchSyncRequest): Position<v1.WatchSyncResponse> {
  return {
    advance(response) {
      // An older gateway gives no token.
      if (request.target.case === "dataset" && response.dataset) {
        request.target.value = response.dataset;
        request.controller = response.controller;
      }
    },
    isLast: (response) => response.reached,
  };
}

function jobsPosition(): Position<v1.WatchJobsResponse> {
  // The last event's id, by controller and job.
  const lastIds = new Map<string, Map<bigint, bigint>>();
  return {
    advance(response) {
      for (const state of response.controllers) {
        if (state.reset) lastIds.delete(state.controller);
      }
      for (const change of response.changes) {
        if (!change.job) continue;
        const { controller, id } = change.job;
        const ids = lastIds.get(controller) ?? new Map<bigint, bigint>();
        lastIds.set(controller, ids);
        change.events = change.events.filter((event) => event.id > (ids.get(id) ?? 0n));
        const last = change.events.at(-1);
        if (change.deleted) ids.delete(id);
        else if (last) ids.set(id, last.id);
      }
    },
  };
}

/** The position may change `request`. */
export function positionOf(request: Message, transport: Transport): Position<Message> {
  if (isMessage(request, v1.WatchSyncRequestSchema)) return syncPosition(request);
  if (isMessage(request, v1.WatchJobsRequestSchema)) return jobsPosition();
  if (isMessage(request, v1.WatchDatasetsRequestSchema)) return new CatalogMirror(transport);
  return {};
}
