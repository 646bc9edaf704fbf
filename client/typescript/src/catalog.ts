import { clone, type MessageInitShape } from "@bufbuild/protobuf";
import { Code } from "@connectrpc/connect";
import { CatalogIndex, type Resolution } from "./catalog-index.js";
import { clientError, GatewayError } from "./errors.js";
import * as v1 from "./gen/v1.js";
import type { WatchOptions } from "./options.js";
import type { Scope } from "./scope.js";
import { checkedCopy, type Transport } from "./transport.js";
import { Watch, warnOfRetry } from "./watch.js";

export type CatalogRequest = MessageInitShape<typeof v1.WatchDatasetsRequestSchema>;

export interface CatalogOptions extends Pick<WatchOptions, "metadata" | "onRetry"> {
  /** It and `timeoutMs`, by default a minute, limit only the start. */
  signal?: AbortSignal | undefined;
  timeoutMs?: number | undefined;
  /**
   * Hears of each change, the snapshot's too, after lookups show it. The catalog reads nothing
   * until it returns, and ends if it throws.
   */
  onChange?: ((change: v1.DatasetChange, catalog: Catalog) => void | Promise<void>) | undefined;
}

/**
 * A local copy of every dataset's versions, which a watch keeps current. Its lookups make no
 * request. Leaving out `controller` means all of them.
 *
 * Once the watch has ended for good, every lookup throws its error. Once the catalog or its client
 * is closed, that is `CATALOG_CLOSED`.
 */
export class Catalog {
  readonly #index: CatalogIndex;
  readonly #lifetime: Scope;
  #ended: { error: unknown } | undefined;
  #lastBreak: GatewayError | undefined;

  private constructor(filter: v1.WatchDatasetsRequest, lifetime: Scope) {
    this.#index = new CatalogIndex(filter);
    this.#lifetime = lifetime;
    lifetime.signal.addEventListener("abort", () => {
      this.#ended ??= {
        error: clientError(Code.Canceled, "CATALOG_CLOSED", "the catalog was closed"),
      };
    });
  }

  static async start(
    transport: Transport,
    request: CatalogRequest = {},
    options: CatalogOptions = {},
  ): Promise<Catalog> {
    const filter = checkedCopy(v1.WatchDatasetsRequestSchema, request);
    if (filter.known.length > 0) {
      const message = "a catalog starts from a snapshot: leave `known` empty";
      throw new GatewayError(Code.InvalidArgument, message);
    }
    const starting = transport.scope(options.signal, options.timeoutMs ?? 60_000);
    const catalog = new Catalog(filter, transport.scope());
    try {
      await starting.race(
        new Promise<void>((ready, failed) => {
          catalog.#follow(transport, filter, options, ready).then(failed);
        }),
      );
      return catalog;
    } catch (error) {
      catalog.close();
      if (!starting.error || error !== starting.error) throw error;
      const cause = catalog.#lastBreak ?? starting.error;
      const message = `the catalog did not catch up: ${cause.message}`;
      throw new GatewayError(starting.error.code, message, { cause });
    } finally {
      starting.end();
    }
  }

  /** Gives the error with which the catalog ended. */
  async #follow(
    transport: Transport,
    request: v1.WatchDatasetsRequest,
    { metadata, onChange, onRetry = warnOfRetry }: CatalogOptions,
    ready: () => void,
  ): Promise<unknown> {
    const method = v1.DatasetService.method.watchDatasets;
    const watch = new Watch<v1.WatchDatasetsResponse>(transport, method, request, {
      signal: this.#lifetime.signal,
      metadata,
      onRetry: (cause, delayMs) => {
        this.#index.connected = false;
        this.#lastBreak = cause;
        onRetry(cause, delayMs);
      },
    });
    try {
      for await (const response of watch) {
        for (const change of this.#index.apply(response, performance.now())) {
          if (onChange && !this.#ended) await onChange(change, this);
        }
        if (response.controllers.every((state) => state.caughtUp || state.outage)) ready();
      }
      const message = "the gateway ended the catalog's stream";
      throw clientError(Code.Unavailable, "CATALOG_NOT_CURRENT", message);
    } catch (error) {
      this.#ended ??= { error };
      this.#lifetime.end();
      return this.#ended.error;
    }
  }

  #liveIndex(): CatalogIndex {
    if (this.#ended) throw this.#ended.error;
    return this.#index;
  }

  /**
   * Takes `namespace/name`, with `@latest` (the default), `@version` or `@hash`. If several
   * controllers agree on it, it gives the first by name. Its errors have these reasons:
   *
   * - `INVALID_REQUEST`: the reference is malformed.
   * - `NOT_IN_CATALOG`: the catalog cannot know, as with `@dev`. Use `getDataset`.
   * - `AMBIGUOUS_DATASET`: the controllers differ. Name one.
   * - `DATASET_NOT_FOUND`: there is no such dataset or version.
   * - `CATALOG_NOT_CURRENT`: the catalog lacks it, but may have missed it.
   */
  resolve(reference: string, controller = ""): Resolution {
    return this.#liveIndex().resolve(reference, controller);
  }

  /**
   * A copy of the state of `namespace/name`. It fails as `resolve` does, and with
   * `AMBIGUOUS_DATASET` whenever several controllers hold the dataset.
   */
  get(dataset: string, controller = ""): v1.DatasetState {
    return clone(v1.DatasetStateSchema, this.#liveIndex().get(dataset, controller));
  }

  /** A copy of every state, by namespace, name and controller. */
  datasets(): v1.DatasetState[] {
    return this.#liveIndex()
      .all()
      .map((state) => clone(v1.DatasetStateSchema, state));
  }

  /** Whether the stream is connected, and last showed the controller caught up with no outage. */
  isCurrent(controller = ""): boolean {
    return !this.#ended && this.#index.freshness(controller).current;
  }

  /**
   * The time since a response last showed the controller current, or `Infinity` if none has. It is
   * below the gateway's heartbeat interval when all is well, and grows through an outage.
   */
  ageMs(controller = ""): number {
    return performance.now() - this.#index.freshness(controller).lastCurrent;
  }

  /** Ends its watch, which otherwise keeps the process alive. */
  close(): void {
    this.#lifetime.end();
  }
}
