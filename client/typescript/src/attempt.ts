import { constants } from "node:http2";
import type { Transport as ConnectTransport, Interceptor } from "@connectrpc/connect";
import { createGrpcTransport } from "@connectrpc/connect-node";
import type { Connection, Connections } from "./connection.js";
import { GatewayError, gatewayUnreachable, translate } from "./errors.js";
import { Scope } from "./scope.js";

/** One try of a call. It knows how far its request got. Every attempt must be ended. */
export class Attempt {
  readonly scope: Scope;
  /** For Connect. It aborts with no reason, or Connect would reset with INTERNAL_ERROR, not CANCEL. */
  readonly signal: AbortSignal;
  readonly #target: string;
  readonly #connections: Connections;
  #connection: Connection | undefined;
  #failure: GatewayError | undefined;
  // For each stream, whether it was refused. An interceptor may open several.
  readonly #streams: (() => boolean)[] = [];
  #reachedNetwork = false;

  constructor(target: string, connections: Connections, call: Scope) {
    this.#target = target;
    this.#connections = connections;
    this.scope = new Scope([call.signal]);
    const cancel = new AbortController();
    this.scope.signal.addEventListener("abort", () => cancel.abort());
    this.signal = cancel.signal;
  }

  get mayHaveBeenProcessed(): boolean {
    return this.#streams.some((wasRefused) => !wasRefused());
  }

  get wasRefused(): boolean {
    return this.#streams.length > 0 && !this.mayHaveBeenProcessed;
  }

  /** Takes a connection, and gives Connect's transport on it. */
  transport(interceptors: Interceptor[]): ConnectTransport {
    if (this.scope.error) throw this.scope.error;
    const connection = this.#connections.acquire();
    this.#connection = connection;
    const { manager } = connection;
    return createGrpcTransport({
      baseUrl: manager.authority,
      interceptors,
      sessionManager: {
        authority: manager.authority,
        notifyResponseByteRead: (stream) => manager.notifyResponseByteRead(stream),
        request: (...request) => this.#open(connection, request),
      },
    });
  }

  async #open(connection: Connection, request: Parameters<Connection["open"]>) {
    // An interceptor may go on after the attempt has ended.
    if (this.scope.error) throw this.scope.error;
    this.#reachedNetwork = true;
    const { stream, wasRefused } = await connection.open(...request);
    if (this.scope.error) {
      // The caller may have been told already that nothing was sent.
      stream.on("error", () => {}).close(constants.NGHTTP2_CANCEL);
      throw this.scope.error;
    }
    let responded = false;
    stream.once("response", () => {
      responded = true;
    });
    stream.once("close", () => {
      // Connect would wait for this stream's response until the timeout.
      if (!responded && stream.rstCode === constants.NGHTTP2_NO_ERROR) {
        this.scope.end(gatewayUnreachable(this.#target, "the stream closed with no response"));
      }
    });
    this.#streams.push(() => !responded && wasRefused());
    return stream;
  }

  /** Gives the attempt's error for what was thrown. */
  fail(thrown: unknown): GatewayError {
    // It could not make its headers.
    if (!this.#connection && thrown instanceof GatewayError) return thrown;
    this.#failure = this.scope.error ?? translate(thrown, this.#target, !this.#reachedNetwork);
    return this.#failure;
  }

  end(): void {
    this.scope.end();
    if (this.#connection) this.#connections.release(this.#connection, this.#failure);
  }
}
