// Where the gateway is, and the connections that calls share.

import {
  type ClientHttp2Stream,
  constants,
  type Http2Session,
  type SecureClientSessionOptions,
} from "node:http2";
import { isIPv4 } from "node:net";
import { Code } from "@connectrpc/connect";
import { Http2SessionManager } from "@connectrpc/connect-node";
import { tlsSource } from "./credentials.js";
import { type GatewayError, isUnanswered } from "./errors.js";
import type { ConnectOptions } from "./options.js";

const keepalive = { pingIntervalMs: 30_000, pingTimeoutMs: 20_000 };

interface Goaway {
  code: number;
  lastStreamId: number;
}

/** A stream that a connection has opened. */
export interface OpenedStream {
  stream: ClientHttp2Stream;
  /** Whether the peer has said that it did not process the stream, or the stream could not leave. */
  wasRefused(): boolean;
}

/**
 * Holds a request's message back until the peer has spoken HTTP/2, as gRPC's own libraries do. A TCP
 * balancer with no backend takes a connection and closes it, and then nothing was sent.
 */
function untilPeerAnswers(stream: ClientHttp2Stream): Promise<void> | undefined {
  const { session } = stream;
  if (!session?.pendingSettingsAck) return;
  return new Promise((resolve, reject) => {
    // Many calls can wait for one new connection.
    session.setMaxListeners(0).once("localSettings", () => resolve());
    stream.once("error", reject).once("close", () => reject(new Error("the connection closed")));
  });
}

/** Connect's session manager, and what its errors do not tell: which streams were refused. */
export class Connection {
  readonly manager: Http2SessionManager;
  readonly #sockets = new AbortController();
  // The manager opens another session if one breaks.
  readonly #sessions = new WeakMap<Http2Session, { goaway?: Goaway }>();
  #draining = false;

  constructor(url: string, options: SecureClientSessionOptions) {
    const abortable = { ...options, signal: this.#sockets.signal };
    this.manager = new Http2SessionManager(url, keepalive, abortable);
  }

  /** The peer has sent GOAWAY. */
  get draining(): boolean {
    return this.#draining;
  }

  /** While it is, it keeps the process alive even with no call. */
  get isWaitingForPeer(): boolean {
    return ["connecting", "verifying"].includes(this.manager.state());
  }

  async open(...request: Parameters<Http2SessionManager["request"]>): Promise<OpenedStream> {
    const stream = await this.manager.request(...request);
    const heard = stream.session ? this.#listenTo(stream.session) : {};
    await untilPeerAnswers(stream);
    const wasRefused = () => {
      const { goaway } = heard;
      if (goaway && stream.id !== undefined && stream.id > goaway.lastStreamId) return true;
      // nghttp2 also gives this code to a stream whose headers a GOAWAY kept from leaving. But Node
      // gives a GOAWAY's own code to every stream, processed or not.
      const refused = constants.NGHTTP2_REFUSED_STREAM;
      return stream.rstCode === refused && goaway?.code !== refused;
    };
    return { stream, wasRefused };
  }

  #listenTo(session: Http2Session): { goaway?: Goaway } {
    const known = this.#sessions.get(session);
    if (known) return known;
    const heard: { goaway?: Goaway } = {};
    this.#sessions.set(session, heard);
    session.on("goaway", (code, lastStreamId) => {
      heard.goaway = { code, lastStreamId };
      this.#draining = true;
    });
    // The manager may drop its own listener before the error comes. Each stream gets it too.
    session.on("error", () => {});
    return heard;
  }

  close(): void {
    this.manager.abort();
    // Node would let a socket finish connecting first.
    this.#sockets.abort();
  }
}

/**
 * Gives calls one connection, and a new one once that drains or is in doubt: one that a middlebox
 * dropped in silence looks healthy.
 */
export class Connections {
  readonly #open: () => Connection;
  readonly #calls = new Map<Connection, number>();
  #current: Connection | undefined;

  constructor(target: string, options: ConnectOptions, hasToken: boolean) {
    if (!/^([\w.-]+|\[[\da-f:.]+\]):\d+$/i.test(target) || !URL.canParse(`http://${target}`)) {
      throw new TypeError("the gateway's address must be HOST:PORT, with no scheme");
    }
    const tlsOptions = tlsSource(options);
    const implied = Boolean(options.caFile || options.certificateFile || options.serverName);
    if (implied && options.tls === false) {
      throw new TypeError("tls: false contradicts caFile, certificateFile and serverName");
    }
    const host = new URL(`http://${target}`).hostname;
    const isLocal = ["localhost", "[::1]"].includes(host) || (isIPv4(host) && /^127\./.test(host));
    const tls = options.tls ?? (implied || (hasToken && !isLocal));
    const url = `${tls ? "https" : "http"}://${target}`;
    const { http2Options } = options;
    this.#open = () => new Connection(url, { ...http2Options, ...tlsOptions() });
  }

  acquire(): Connection {
    if (this.#current?.draining) this.#retire(this.#current);
    this.#current ??= this.#open();
    this.#calls.set(this.#current, (this.#calls.get(this.#current) ?? 0) + 1);
    return this.#current;
  }

  /** Ends a call. */
  release(connection: Connection, failure: GatewayError | undefined): void {
    this.#calls.set(connection, (this.#calls.get(connection) ?? 1) - 1);
    const inDoubt = failure && isUnanswered(failure) && failure.code !== Code.Canceled;
    if (inDoubt || connection.isWaitingForPeer || connection !== this.#current) {
      this.#retire(connection);
    }
  }

  /** It gets no new calls, and is closed when its last call ends. */
  #retire(connection: Connection): void {
    if (connection === this.#current) this.#current = undefined;
    if (this.#calls.get(connection) === 0) {
      this.#calls.delete(connection);
      connection.close();
    }
  }

  close(): void {
    for (const connection of this.#calls.keys()) connection.close();
    this.#calls.clear();
    this.#current = undefined;
  }
}
