import { Code } from "@connectrpc/connect";
import { GatewayError, IncompleteListError } from "./errors.js";
import type { Unreachable } from "./gen/v1.js";
import type { CallOptions } from "./options.js";

/** `timeoutMs` is for each page. */
export interface ListOptions extends CallOptions {
  /** Throws no `IncompleteListError`: look at `unreachable` instead. */
  allowPartial?: boolean | undefined;
}

export interface Page {
  nextPageToken: string;
  unreachable: Unreachable[];
}

/**
 * A list's rows, fetched a page at a time. Each loop starts from the request's page. If a controller
 * did not answer, `IncompleteListError` follows the last row.
 */
export class Rows<Row, P extends Page> implements AsyncIterable<Row> {
  readonly #fetch: (pageToken?: string) => Promise<P>;
  readonly #rowsOf: (page: P) => Row[];
  readonly #allowPartial: boolean;
  #unreachable: Unreachable[] = [];

  constructor(
    fetch: (pageToken?: string) => Promise<P>,
    rowsOf: (page: P) => Row[],
    allowPartial = false,
  ) {
    this.#fetch = fetch;
    this.#rowsOf = rowsOf;
    this.#allowPartial = allowPartial;
  }

  /** The controllers that the pages so far have lacked. */
  get unreachable(): readonly Unreachable[] {
    return this.#unreachable;
  }

  /** The whole responses, in place of the rows. */
  async *pages(): AsyncGenerator<P, void> {
    // The gateway repeats a controller on every later page.
    const unreachable = new Map<string, Unreachable>();
    const tokens = new Set<string>();
    for (let token: string | undefined; token !== ""; ) {
      const page: P = await this.#fetch(token);
      token = page.nextPageToken;
      if (tokens.has(token))
        throw new GatewayError(Code.Internal, "the gateway repeated a page token");
      tokens.add(token);
      for (const each of page.unreachable) unreachable.set(each.controller, each);
      this.#unreachable = [...unreachable.values()];
      yield page;
    }
    if (unreachable.size > 0 && !this.#allowPartial) {
      throw new IncompleteListError([...unreachable.values()]);
    }
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Row, void> {
    for await (const page of this.pages()) yield* this.#rowsOf(page);
  }

  async toArray(): Promise<Row[]> {
    const rows: Row[] = [];
    for await (const row of this) rows.push(row);
    return rows;
  }
}
