import { Code } from "@connectrpc/connect";
import { cleanToken, tokenSources } from "./credentials.js";
import { clientError, GatewayError, messageOf } from "./errors.js";
import type { CallOptions, ConnectOptions, Metadata } from "./options.js";
import type { Scope } from "./scope.js";

const reservedForOptions = /^(authorization$|amp-token-|grpc-)/;
const reservedForHttp2 =
  /^(connection|content-(length|type)|host|http2-settings|keep-alive|proxy-connection|te|transfer-encoding|upgrade)$/;

/** Gives keys in lower case. No error repeats a value, or a key that may be a whole header. */
function checkedPairs(metadata: Metadata = {}): [string, string][] {
  return Object.entries(metadata).map(([name, value]) => {
    if (!/^[\w.-]+$/.test(name)) {
      throw new TypeError("a metadata key must be a name of letters, digits, -, _ and .");
    }
    const key = name.toLowerCase();
    if (reservedForOptions.test(key) || reservedForHttp2.test(key)) {
      throw new TypeError(`the metadata key ${key} is reserved`);
    }
    if (typeof value !== "string" || !/^[ -~]*$/.test(value)) {
      throw new TypeError(`the metadata ${key} must be a string of printable ASCII`);
    }
    return [key, value];
  });
}

/** Makes the headers of each attempt. */
export class HeaderSource {
  readonly #fixed: [string, string][];
  readonly #tokens: Map<string, () => string>;
  readonly #provider: ConnectOptions["tokenProvider"];
  // When a WatchDatasets stream last had changes.
  #lastChange: number | undefined;

  constructor(options: ConnectOptions) {
    this.#fixed = checkedPairs(options.metadata);
    this.#tokens = tokenSources(options);
    this.#provider = options.tokenProvider;
    if (this.#provider && this.#tokens.has("authorization")) {
      throw new TypeError("tokenProvider excludes token and tokenFile");
    }
  }

  get hasToken(): boolean {
    return this.#tokens.size > 0 || this.#provider !== undefined;
  }

  /** Keeps later calls from being answered with what a gateway cached before now. */
  noteChange(): void {
    this.#lastChange = performance.now();
  }

  async build({ metadata, noCache }: CallOptions, attempt: Scope): Promise<Headers> {
    const headers = new Headers(this.#fixed);
    try {
      for (const [key, value] of checkedPairs(metadata)) headers.set(key, value);
    } catch (cause) {
      throw new GatewayError(Code.InvalidArgument, messageOf(cause), { cause });
    }
    for (const [key, token] of this.#tokens) headers.set(key, token());
    const bearer = headers.get("authorization") ?? (await this.#providedToken(attempt));
    if (bearer) headers.set("authorization", `Bearer ${bearer}`);
    if (noCache) {
      headers.append("cache-control", "no-cache");
    } else if (this.#lastChange !== undefined) {
      const seconds = Math.floor(performance.now() - this.#lastChange) / 1000;
      headers.append("cache-control", `max-age=${seconds.toFixed(3)}`);
    }
    return headers;
  }

  async #providedToken(attempt: Scope): Promise<string | undefined> {
    const provider = this.#provider;
    if (!provider) return undefined;
    try {
      return cleanToken(await attempt.race(provider(attempt.signal)), "the token");
    } catch (cause) {
      // If a stream's heartbeat timeout passes here, it is the provider that has been silent.
      const isSilent = attempt.error?.reason === "HEARTBEAT_MISSED";
      if (attempt.error && !isSilent) throw attempt.error;
      const why = isSilent ? "it took too long" : messageOf(cause);
      const message = `tokenProvider gave no token: ${why}`;
      throw clientError(Code.Unauthenticated, "TOKEN_UNAVAILABLE", message, cause);
    }
  }
}
