import { clone, create } from "@bufbuild/protobuf";
import { diffDatasets, diffSchemas, mayBeOlder } from "./diff.js";
import { GatewayError } from "./errors.js";
import * as v1 from "./gen/v1.js";
import { Rows } from "./lists.js";
import type { Transport } from "./transport.js";

// Well within the time for which a stream may go unread.
const timeoutMs = 10_000;
const { describeDataset, listDatasetVersions } = v1.DatasetService.method;

/** What the reader has been told of one controller. */
interface Catalog {
  datasets: Map<string, v1.DatasetState>;
  /** It has had a whole snapshot, so any other dataset is new. */
  complete: boolean;
  /** The datasets of the snapshot that is arriving, until that ends. */
  snapshot: Set<string> | undefined;
}

function nameOf(state: v1.DatasetState): string {
  return `${state.namespace}/${state.name}`;
}

function withoutVersions({ controller, namespace, name }: v1.DatasetState): v1.DatasetState {
  return create(v1.DatasetStateSchema, { controller, namespace, name });
}

/** Turns the snapshot that follows a reconnection of WatchDatasets into only what differs. */
export class CatalogMirror {
  readonly #transport: Transport;
  readonly #catalogs = new Map<string, Catalog>();

  constructor(transport: Transport) {
    this.#transport = transport;
  }

  restart(): void {
    for (const catalog of this.#catalogs.values()) catalog.snapshot = new Set();
  }

  /** Replaces the response's changes with those that are news to the reader. */
  async advance(response: v1.WatchDatasetsResponse, signal: AbortSignal): Promise<void> {
    const changes: (v1.DatasetChange | undefined)[] = [];
    for (const change of response.changes) changes.push(await this.#applyChange(change, signal));
    for (const state of response.controllers) {
      const catalog = this.#catalogOf(state.controller);
      if (!state.caughtUp || !catalog.snapshot) continue;
      for (const [name, known] of [...catalog.datasets].sort(([a], [b]) => (a < b ? -1 : 1))) {
        if (catalog.snapshot.has(name)) continue;
        changes.push(await this.#update(withoutVersions(known), [], signal));
      }
      catalog.snapshot = undefined;
      catalog.complete = true;
    }
    // A controller that leaves the stream starts with a snapshot if it comes back.
    const watched = new Set(response.controllers.map((state) => state.controller));
    for (const [controller, catalog] of this.#catalogs) {
      if (!watched.has(controller)) catalog.snapshot = new Set();
    }
    response.changes = changes.filter((change) => change !== undefined);
  }

  #catalogOf(controller: string): Catalog {
    let catalog = this.#catalogs.get(controller);
    catalog ??= { datasets: new Map(), complete: false, snapshot: new Set() };
    this.#catalogs.set(controller, catalog);
    return catalog;
  }

  async #applyChange(change: v1.DatasetChange, signal: AbortSignal) {
    if (!change.dataset) return change;
    let state = clone(v1.DatasetStateSchema, change.dataset);
    const catalog = this.#catalogOf(state.controller);
    const known = catalog.datasets.get(nameOf(state));
    catalog.snapshot?.add(nameOf(state));
    if (change.deleted) return this.#update(withoutVersions(state), [], signal);
    // This replica's sweep may not have reached a move that the last replica told of.
    if (state.shortened || (known && change.events.length === 0 && mayBeOlder(state, known))) {
      state = await this.#readState(state, signal);
    }
    if (known || catalog.complete) return this.#update(state, change.events, signal);
    catalog.datasets.set(nameOf(state), state);
    return change;
  }

  async #update(state: v1.DatasetState, sent: v1.DatasetEvent[], signal: AbortSignal) {
    const { datasets } = this.#catalogOf(state.controller);
    const change = diffDatasets(datasets.get(nameOf(state)) ?? withoutVersions(state), state);
    if (change.deleted) datasets.delete(nameOf(state));
    else datasets.set(nameOf(state), state);
    for (const event of change.events) {
      if (!event.manifestHash || !event.previousManifestHash) continue;
      const same = [...sent, ...change.events].find(
        (other) =>
          other.schemaDiff &&
          other.manifestHash === event.manifestHash &&
          other.previousManifestHash === event.previousManifestHash,
      );
      event.schemaDiff = same?.schemaDiff ?? (await this.#readSchemaDiff(state, event, signal));
    }
    // The reader may change what it is given.
    return change.events.length > 0 ? clone(v1.DatasetChangeSchema, change) : undefined;
  }

  async #readState(otherwise: v1.DatasetState, signal: AbortSignal): Promise<v1.DatasetState> {
    const state = withoutVersions(otherwise);
    const request = { controller: state.controller, dataset: nameOf(state) };
    const options = { signal, timeoutMs, noCache: true };
    const list = new Rows(
      (pageToken = "") =>
        this.#transport.call(listDatasetVersions, { ...request, pageToken }, options),
      (page) => page.versions,
    );
    try {
      for await (const page of list.pages()) {
        state.versions.push(...page.versions);
        state.latest = page.latest;
        state.latestHash = page.latestHash;
      }
    } catch (error) {
      if (!(error instanceof GatewayError)) throw error;
      return otherwise;
    }
    return state;
  }

  async #readSchemaDiff(state: v1.DatasetState, event: v1.DatasetEvent, signal: AbortSignal) {
    const tablesOf = async (hash: string) => {
      const request = { controller: state.controller, dataset: `${nameOf(state)}@${hash}` };
      return (await this.#transport.call(describeDataset, request, { signal, timeoutMs })).tables;
    };
    try {
      const before = await tablesOf(event.previousManifestHash);
      return diffSchemas(before, await tablesOf(event.manifestHash));
    } catch (error) {
      if (!(error instanceof GatewayError)) throw error;
      return create(v1.SchemaDiffSchema, { breaking: true, error: error.message });
    }
  }
}
