import { clone, create, toBinary } from "@bufbuild/protobuf";
import type { GatewayError } from "./errors.js";
import * as v1 from "./gen/v1.js";
import { compareDatasets, compareText, nameOf } from "./names.js";
import type { Position } from "./position.js";
import type { Reconnects } from "./retries.js";

// By default a gateway takes a request of 4 MiB.
const maxKnownBytes = 3 << 20;

interface ControllerPosition {
  datasets: Map<string, v1.DatasetState>;
  everCaughtUp: boolean;
}

/** What the reader of WatchDatasets has been told. It shares no message with the reader. */
export class DatasetsPosition implements Position<v1.WatchDatasetsResponse> {
  readonly #request: v1.WatchDatasetsRequest;
  readonly #onChanges: () => void;
  #controllers = new Map<string, ControllerPosition>();
  // The controllers that the next response must tell the reader to forget.
  readonly #forgotten = new Set<string>();
  #started = false;
  #sentOwnKnown = false;

  constructor(request: v1.WatchDatasetsRequest, onChanges: () => void) {
    this.#request = request;
    this.#onChanges = onChanges;
    for (const known of request.known) {
      const held = this.#of(known.controller);
      held.everCaughtUp = true;
      for (const state of known.datasets) held.datasets.set(nameOf(state), state);
    }
  }

  /** Makes the request resume from here. The first stream gets the reader's own request. */
  prepare(): void {
    if (this.#started) {
      this.#request.known = this.#known();
      if (toBinary(v1.WatchDatasetsRequestSchema, this.#request).length > maxKnownBytes) {
        this.#forget();
        this.#request.known = [];
      }
      this.#sentOwnKnown = this.#request.known.length > 0;
    }
    this.#started = true;
  }

  advance(response: v1.WatchDatasetsResponse): void {
    if (response.changes.length > 0) this.#onChanges();
    for (const change of response.changes) {
      if (!change.dataset) continue;
      const held = this.#of(change.dataset.controller);
      const name = nameOf(change.dataset);
      // To the gateway, the rest of a snapshot that was cut looks like new datasets.
      if (!held.everCaughtUp && !held.datasets.has(name)) change.events = [];
      if (change.deleted) held.datasets.delete(name);
      else held.datasets.set(name, clone(v1.DatasetStateSchema, change.dataset));
    }
    const watched = new Map<string, ControllerPosition>();
    for (const state of response.controllers) {
      const held = this.#of(state.controller);
      held.everCaughtUp ||= state.caughtUp;
      watched.set(state.controller, held);
      state.reset ||= this.#forgotten.has(state.controller);
    }
    this.#controllers = watched;
    this.#forgotten.clear();
  }

  delayAfter(error: GatewayError, reconnects: Reconnects): number | undefined {
    if (this.#sentOwnKnown && error.reason === "REQUEST_TOO_LARGE") {
      this.#forget();
      return reconnects.nextDelay(error);
    }
    return reconnects.delayAfter(error);
  }

  #of(controller: string): ControllerPosition {
    const held = this.#controllers.get(controller) ?? { datasets: new Map(), everCaughtUp: false };
    this.#controllers.set(controller, held);
    return held;
  }

  #known(): v1.KnownDatasets[] {
    return [...this.#controllers]
      .filter(([, held]) => held.everCaughtUp || held.datasets.size > 0)
      .sort(([a], [b]) => compareText(a, b))
      .map(([controller, held]) => {
        const datasets = [...held.datasets.values()].sort(compareDatasets);
        return create(v1.KnownDatasetsSchema, { controller, datasets });
      });
  }

  #forget(): void {
    for (const controller of this.#controllers.keys()) this.#forgotten.add(controller);
    this.#controllers.clear();
  }
}
