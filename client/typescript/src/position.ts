import type { GatewayError } from "./errors.js";
import type { Reconnects } from "./retries.js";

/** What a stream needs in order to resume, besides its token. */
export interface Position<Response> {
  /** Runs before each new stream. */
  prepare?(): void;
  /** Moves past `response`, and takes out of it what the reader has had already. */
  advance?(response: Response): void;
  isLast?(response: Response): boolean;
  /** Decides in place of `reconnects`. */
  delayAfter?(error: GatewayError, reconnects: Reconnects): number | undefined;
}
