// Where the gateway is, the credentials for it, and the connections that calls share.

import { closeSync, openSync, readSync, statSync } from "node:fs";
import { isIPv4 } from "node:net";
import { resolve } from "node:path";
import { createSecureContext } from "node:tls";
import { Code } from "@connectrpc/connect";
import { Http2SessionManager } from "@connectrpc/connect-node";
import { type GatewayError, isUnanswered } from "./errors.js";

/** Files are read again as they are used. While one is missing or invalid, its last value stays. */
export interface ConnectOptions {
  /** It, or `tokenFile`, identifies you to the gateway. */
  token?: string | undefined;
  tokenFile?: string | undefined;
  /** Your own tokens for Amp, by controller. */
  ampTokens?: Record<string, string> | undefined;
  ampTokenFiles?: Record<string, string> | undefined;
  /** By default, on with any of the next four options, or with a token for another machine. */
  tls?: boolean | undefined;
  /** Replaces Node's authorities. */
  caFile?: string | undefined;
  /** Your client certificate, with `keyFile`. */
  certificateFile?: string | undefined;
  keyFile?: string | undefined;
  /** Expected in the gateway's certificate, in place of the target's host. */
  serverName?: string | undefined;
  /** The silence after which a stream counts as broken. The default is 45 s. */
  heartbeatTimeoutMs?: number | undefined;
}

/** Node fires a longer timer at once. */
export const maxTimerMs = 2 ** 31 - 1;
const maxFileBytes = 1 << 20;

function readText(path: string): string {
  const buffer = Buffer.allocUnsafe(maxFileBytes + 1);
  const file = openSync(path, "r");
  try {
    let size = 0;
    for (let count = -1; count !== 0; size += count) {
      if (size > maxFileBytes) throw new RangeError(`the file ${path} is larger than 1 MiB`);
      count = readSync(file, buffer, size, buffer.length - size, null);
    }
    // TextDecoder drops a byte order mark.
    return new TextDecoder().decode(buffer.subarray(0, size));
  } finally {
    closeSync(file);
  }
}

/** Parses the files now, and again on each use. */
function reloading<T>(names: string[], parse: (...texts: string[]) => T): () => T {
  const paths = names.map((name) => resolve(name));
  const load = () => parse(...paths.map(readText));
  let last = load();
  return () => {
    try {
      // A pipe can be read only once.
      if (paths.every((path) => statSync(path).isFile())) last = load();
    } catch {
      // The file is being replaced.
    }
    return last;
  };
}

/** No error repeats the token. */
function cleanToken(text: string, what: string): string {
  const token = text.trim();
  if (!token) throw new TypeError(`${what} is empty`);
  if (!/^[!-~]+$/.test(token)) {
    throw new TypeError(`${what} must be one word of printable ASCII, without "Bearer"`);
  }
  return token;
}

/** Each token's source, by its header. */
function tokenSources(options: ConnectOptions): Map<string, () => string> {
  const sources = new Map<string, () => string>();
  const add = (key: string, value: string, isFile: boolean) => {
    if (sources.has(key)) throw new TypeError(`two tokens are given for ${key}`);
    if (isFile) {
      const read = reloading([value], (text) => cleanToken(text, `the file ${value}`));
      sources.set(key, read);
    } else {
      const token = cleanToken(value, `the token for ${key}`);
      sources.set(key, () => token);
    }
  };
  const addAll = (tokens: Record<string, string> | undefined, isFile: boolean) => {
    for (const [controller, value] of Object.entries(tokens ?? {})) {
      if (!/^[\w.-]+$/.test(controller)) {
        throw new TypeError(
          "an Amp token's controller must be a name of letters, digits, -, _ and .",
        );
      }
      add(`amp-token-${controller.toLowerCase()}`, value, isFile);
    }
  };
  if (options.token !== undefined) add("authorization", options.token, false);
  if (options.tokenFile !== undefined) add("authorization", options.tokenFile, true);
  addAll(options.ampTokens, false);
  addAll(options.ampTokenFiles, true);
  return sources;
}

function tlsSource({ caFile, certificateFile, keyFile, serverName }: ConnectOptions) {
  if (!certificateFile !== !keyFile) {
    throw new TypeError("certificateFile and keyFile must be given together");
  }
  const authorities = !caFile
    ? undefined
    : reloading([caFile], (ca) => {
        if (!ca.includes("-----BEGIN ")) throw new TypeError(`the file ${caFile} is not PEM text`);
        return { ca };
      });
  const identity = !(certificateFile && keyFile)
    ? undefined
    : reloading([certificateFile, keyFile], (cert, key) => {
        try {
          createSecureContext({ cert, key });
        } catch (cause) {
          const message = `${certificateFile} and ${keyFile} are not a PEM certificate and its key`;
          throw new TypeError(message, { cause });
        }
        return { cert, key };
      });
  return () => ({
    ...authorities?.(),
    ...identity?.(),
    ...(serverName && { servername: serverName }),
  });
}

/**
 * Gives calls one connection, and a new one once that is in doubt: one that a middlebox dropped in
 * silence looks healthy.
 */
export class Connections {
  readonly #open: () => Http2SessionManager;
  readonly #tokens: Map<string, () => string>;
  readonly #calls = new Map<Http2SessionManager, number>();
  #current: Http2SessionManager | undefined;

  constructor(target: string, options: ConnectOptions) {
    if (!/^([\w.-]+|\[[\da-f:.]+\]):\d+$/i.test(target) || !URL.canParse(`http://${target}`)) {
      throw new TypeError("the gateway's address must be HOST:PORT, with no scheme");
    }
    this.#tokens = tokenSources(options);
    const tlsOptions = tlsSource(options);
    const implied = Boolean(options.caFile || options.certificateFile || options.serverName);
    if (implied && options.tls === false) {
      throw new TypeError("tls: false contradicts caFile, certificateFile and serverName");
    }
    const host = new URL(`http://${target}`).hostname;
    const isLocal = ["localhost", "[::1]"].includes(host) || (isIPv4(host) && /^127\./.test(host));
    const tls = options.tls ?? (implied || (this.#tokens.size > 0 && !isLocal));
    const url = `${tls ? "https" : "http"}://${target}`;
    const keepalive = { pingIntervalMs: 30_000, pingTimeoutMs: 20_000 };
    this.#open = () => new Http2SessionManager(url, keepalive, tlsOptions());
  }

  headers(noCache = false): Record<string, string> {
    const headers: Record<string, string> = noCache ? { "cache-control": "no-cache" } : {};
    for (const [key, token] of this.#tokens) {
      headers[key] = key === "authorization" ? `Bearer ${token()}` : token();
    }
    return headers;
  }

  acquire(): Http2SessionManager {
    this.#current ??= this.#open();
    this.#calls.set(this.#current, (this.#calls.get(this.#current) ?? 0) + 1);
    return this.#current;
  }

  /** Ends a call. A replaced connection is closed when its last call ends. */
  release(session: Http2SessionManager, failure: GatewayError | undefined): void {
    const inDoubt = failure && isUnanswered(failure) && failure.code !== Code.Canceled;
    // A connection that is still being made would keep the process alive.
    if (session === this.#current && (inDoubt || session.state() === "connecting")) {
      this.#current = undefined;
    }
    const calls = (this.#calls.get(session) ?? 1) - 1;
    this.#calls.set(session, calls);
    if (calls === 0 && session !== this.#current) {
      this.#calls.delete(session);
      session.abort();
    }
  }

  close(): void {
    for (const session of this.#calls.keys()) session.abort();
    this.#calls.clear();
    this.#current = undefined;
  }
}
