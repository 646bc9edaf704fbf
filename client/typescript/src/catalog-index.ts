import { clone, create } from "@bufbuild/protobuf";
import { Code } from "@connectrpc/connect";
import { clientError, type GatewayError } from "./errors.js";
import * as v1 from "./gen/v1.js";
import {
  checkDatasetName,
  compareDatasets,
  compareText,
  isHash,
  nameOf,
  parseReference,
} from "./names.js";

/** What a reference stands for. */
export interface Resolution {
  readonly controller: string;
  /** `namespace/name@hash`. */
  readonly dataset: string;
  /** For `latest` or a hash, the highest version that holds it, or an empty string. */
  readonly version: string;
  readonly manifestHash: string;
}

interface IndexedController {
  datasets: Map<string, v1.DatasetState>;
  /** The datasets from before a reset that the new snapshot has not had yet. */
  unconfirmed: Map<string, v1.DatasetState>;
  /** Whether the last response showed it caught up with no outage, and when one last did. */
  current: boolean;
  lastCurrent: number;
}

const never = Number.NEGATIVE_INFINITY;

/** What each reference to a dataset stands for. */
function resolutionsOf(state: v1.DatasetState): Map<string, Resolution> {
  const { controller } = state;
  const name = nameOf(state);
  const found = new Map<string, Resolution>();
  const add = (version: string, manifestHash: string, ...references: string[]) => {
    const dataset = `${name}@${manifestHash}`;
    const resolution = Object.freeze({ controller, dataset, version, manifestHash });
    for (const reference of [...references, dataset]) found.set(reference, resolution);
  };
  // Lowest first, so that a hash is left with the highest version that holds it.
  for (const { version, manifestHash } of [...state.versions].reverse()) {
    add(version, manifestHash, `${name}@${version}`);
  }
  if (state.latestHash) add(state.latest, state.latestHash, name, `${name}@latest`);
  return found;
}

function ambiguous(reference: string, one: string, other: string): GatewayError {
  const message = `the controllers ${one} and ${other} each have their own ${reference}: name one`;
  return clientError(Code.FailedPrecondition, "AMBIGUOUS_DATASET", message);
}

function notInCatalog(reference: string, why: string): GatewayError {
  const message = `the catalog cannot know ${reference}, because ${why}: use getDataset`;
  return clientError(Code.FailedPrecondition, "NOT_IN_CATALOG", message);
}

/** What a catalog holds, and its lookups. It has no clock. An empty `controller` means all. */
export class CatalogIndex {
  connected = false;
  readonly #filter: v1.WatchDatasetsRequest;
  readonly #controllers = new Map<string, IndexedController>();
  // By every spelling of a reference but a hash in upper case. Each list is sorted by controller.
  readonly #resolutions = new Map<string, Resolution[]>();
  #lastResponse = never;

  constructor(filter: v1.WatchDatasetsRequest) {
    this.#filter = filter;
  }

  /** Gives the response's changes, then the deletions that it implies. It keeps none of them. */
  apply(response: v1.WatchDatasetsResponse, now: number): v1.DatasetChange[] {
    this.connected = true;
    this.#lastResponse = now;
    for (const state of response.controllers) {
      const held = this.#of(state.controller);
      if (state.reset) held.unconfirmed = new Map(held.datasets);
    }
    const changes = [...response.changes];
    for (const { dataset, deleted } of changes) {
      if (!dataset) continue;
      this.#remove(dataset);
      if (!deleted) this.#add(clone(v1.DatasetStateSchema, dataset));
    }
    const drop = (datasets: Map<string, v1.DatasetState>) => {
      for (const dataset of [...datasets.values()].sort(compareDatasets)) {
        this.#remove(dataset);
        changes.push(create(v1.DatasetChangeSchema, { dataset, deleted: true }));
      }
    };
    const left = new Map(this.#controllers);
    for (const state of response.controllers) {
      left.delete(state.controller);
      const held = this.#of(state.controller);
      held.current = state.caughtUp && !state.outage;
      if (held.current) held.lastCurrent = now;
      if (state.caughtUp) drop(held.unconfirmed);
    }
    for (const [controller, held] of left) {
      drop(held.datasets);
      this.#controllers.delete(controller);
    }
    return changes;
  }

  resolve(reference: string, controller: string): Resolution {
    let first: Resolution | undefined;
    for (const each of this.#resolutions.get(reference) ?? []) {
      if (controller && each.controller !== controller) continue;
      first ??= each;
      if (each.manifestHash !== first.manifestHash) {
        throw ambiguous(reference, first.controller, each.controller);
      }
    }
    if (first) return first;
    const { name, revision } = parseReference(reference);
    if (`${name}@${revision}` !== reference) return this.resolve(`${name}@${revision}`, controller);
    if (revision === "dev") throw notInCatalog(reference, "it does not follow dev");
    if (isHash(revision)) {
      throw notInCatalog(reference, "it has only the hashes of versions and of latest");
    }
    if (revision !== "latest" && this.#holders(name, controller).some((each) => each.shortened)) {
      throw notInCatalog(reference, "the dataset has more versions than the stream carries");
    }
    throw this.#explainMiss(reference, name, controller);
  }

  get(name: string, controller: string): v1.DatasetState {
    const [one, other] = this.#holders(name, controller);
    if (one && other) throw ambiguous(name, one.controller, other.controller);
    if (one) return one;
    checkDatasetName(name);
    throw this.#explainMiss(name, name, controller);
  }

  all(): v1.DatasetState[] {
    return this.#select("")
      .flatMap((held) => [...held.datasets.values()])
      .sort(compareDatasets);
  }

  /** That of a controller, or the worst of all. `lastCurrent` is minus infinity for never. */
  freshness(controller: string): { current: boolean; lastCurrent: number } {
    const selected = this.#select(controller);
    if (controller && selected.length === 0) return { current: false, lastCurrent: never };
    return {
      current: this.connected && selected.every((held) => held.current),
      lastCurrent: Math.min(this.#lastResponse, ...selected.map((held) => held.lastCurrent)),
    };
  }

  #of(controller: string): IndexedController {
    let held = this.#controllers.get(controller);
    held ??= { datasets: new Map(), unconfirmed: new Map(), current: false, lastCurrent: never };
    this.#controllers.set(controller, held);
    return held;
  }

  #select(controller: string): IndexedController[] {
    return [...this.#controllers]
      .filter(([each]) => !controller || each === controller)
      .map(([, held]) => held);
  }

  #holders(name: string, controller: string): v1.DatasetState[] {
    return this.#select(controller)
      .flatMap((held) => held.datasets.get(name) ?? [])
      .sort(compareDatasets);
  }

  #add(state: v1.DatasetState): void {
    this.#of(state.controller).datasets.set(nameOf(state), state);
    for (const [reference, resolution] of resolutionsOf(state)) {
      const all = [...(this.#resolutions.get(reference) ?? []), resolution];
      all.sort((a, b) => compareText(a.controller, b.controller));
      this.#resolutions.set(reference, all);
    }
  }

  /** Drops whatever is held under the controller and name of `state`. */
  #remove(state: v1.DatasetState): void {
    const { datasets, unconfirmed } = this.#of(state.controller);
    const old = datasets.get(nameOf(state));
    if (!old) return;
    for (const reference of resolutionsOf(old).keys()) {
      const all = this.#resolutions.get(reference) ?? [];
      const others = all.filter((each) => each.controller !== state.controller);
      if (others.length > 0) this.#resolutions.set(reference, others);
      else this.#resolutions.delete(reference);
    }
    datasets.delete(nameOf(state));
    unconfirmed.delete(nameOf(state));
  }

  /** Says "not found" only of what the catalog would know. */
  #explainMiss(reference: string, name: string, controller: string): GatewayError {
    const { namespace, datasets } = this.#filter;
    if (controller && !this.#controllers.has(controller)) {
      return notInCatalog(reference, `it does not watch the controller ${controller}`);
    }
    const isInNamespace = !namespace || name.startsWith(`${namespace}/`);
    if (!isInNamespace || (datasets.length > 0 && !datasets.includes(name))) {
      return notInCatalog(reference, "its request leaves the dataset out");
    }
    if (!this.freshness(controller).current) {
      const message = `the catalog lacks ${reference}, but is not current`;
      return clientError(Code.Unavailable, "CATALOG_NOT_CURRENT", message);
    }
    return clientError(Code.NotFound, "DATASET_NOT_FOUND", `there is no dataset ${reference}`);
  }
}
