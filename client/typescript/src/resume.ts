import { isMessage, type Message } from "@bufbuild/protobuf";
import { applyPosition } from "./apply.js";
import { DatasetsPosition } from "./datasets-position.js";
import * as v1 from "./gen/v1.js";
import type { HeaderSource } from "./headers.js";
import type { Position } from "./position.js";

const syncPosition: Position<v1.WatchSyncResponse> = { isLast: (response) => response.reached };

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
export function positionOf(request: Message, headers: HeaderSource): Position<Message> {
  if (isMessage(request, v1.WatchSyncRequestSchema)) return syncPosition;
  if (isMessage(request, v1.WatchJobsRequestSchema)) return jobsPosition();
  if (isMessage(request, v1.ApplyProjectRequestSchema)) return applyPosition(request);
  if (isMessage(request, v1.WatchDatasetsRequestSchema)) {
    return new DatasetsPosition(request, () => headers.noteChange());
  }
  return {};
}
