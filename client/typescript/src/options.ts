import type { SecureClientSessionOptions } from "node:http2";
import type { Interceptor } from "@connectrpc/connect";
import type { GatewayError } from "./errors.js";

/** Values are printable ASCII. `authorization`, `amp-token-*` and `grpc-*` are reserved. */
export type Metadata = Readonly<Record<string, string>>;

/** Files are read again as they are used. While one is missing or invalid, its last value stays. */
export interface ConnectOptions {
  /** It, `tokenFile` or `tokenProvider` identifies you to the gateway. */
  token?: string | undefined;
  tokenFile?: string | undefined;
  /**
   * Is called for each attempt, so it should cache. If it fails, nothing is sent, and the error has
   * the reason `TOKEN_UNAVAILABLE`. The signal aborts when the attempt ends.
   */
  tokenProvider?: ((signal: AbortSignal) => string | Promise<string>) | undefined;
  /** Your own tokens for Amp, by controller. */
  ampTokens?: Record<string, string> | undefined;
  ampTokenFiles?: Record<string, string> | undefined;
  /** How long a stream waits for a refused token to be replaced. The default is 2 minutes. */
  tokenRenewalTimeoutMs?: number | undefined;
  /** Is sent with every call. */
  metadata?: Metadata | undefined;
  /** Connect's interceptors. They see each attempt. */
  interceptors?: readonly Interceptor[] | undefined;
  /** For Node's `http2.connect`. The TLS options below take precedence. */
  http2Options?: SecureClientSessionOptions | undefined;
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

export interface CallOptions {
  signal?: AbortSignal | undefined;
  /** Covers all attempts. By default a minute, or ten for `retireDataset`. */
  timeoutMs?: number | undefined;
  /** Replaces the client's metadata of the same key. */
  metadata?: Metadata | undefined;
  /** Bypasses the gateway's cache. */
  noCache?: boolean | undefined;
}

export interface WatchOptions {
  /** Aborting ends a watch with no error, and fails a wait. `AbortSignal.timeout` fails both. */
  signal?: AbortSignal | undefined;
  /** By default there is no limit. */
  timeoutMs?: number | undefined;
  /** Replaces the client's metadata of the same key. */
  metadata?: Metadata | undefined;
  /** Hears why the stream will reconnect, in place of `console.warn`. It may throw, to give up. */
  onRetry?: ((cause: GatewayError, delayMs: number) => void) | undefined;
}
