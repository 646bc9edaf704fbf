// Whether to try again after a failure, and when. A delay of `undefined` means to give up.

import { Code } from "@connectrpc/connect";
import type { GatewayError } from "./errors.js";

// As in the gateway's service_config.json.
const maxCallAttempts = 4;
const firstCallBackoffMs = 200;
const maxCallBackoffMs = 2000;

const firstWatchBackoffMs = 100;
const maxWatchBackoffMs = 10_000;

/** The jitter is added to the gateway's delay, so that clients do not come back together. */
function backoffMs(ceilingMs: number, error: GatewayError): number {
  return (error.retryDelayMs ?? 0) + (ceilingMs * (1 + Math.random())) / 2;
}

/** The policy of a call that is safe to repeat: a few attempts. */
export class CallRetries {
  #failures = 0;

  delayAfter(error: GatewayError, wasRefused = false): number | undefined {
    this.#failures++;
    if (error.code !== Code.Unavailable || this.#failures >= maxCallAttempts) return undefined;
    if ((error.retryDelayMs ?? 0) > maxCallBackoffMs) return undefined;
    // One refusal is how a healthy peer retires a connection.
    if (wasRefused && this.#failures === 1) return 0;
    return backoffMs(firstCallBackoffMs * 2 ** (this.#failures - 1), error);
  }
}

/** The policy of a stream that resumes: any number of attempts. */
export class Reconnects {
  readonly #renewalTimeoutMs: number;
  #responded = false;
  // Both count from the last response.
  #ceilingMs = firstWatchBackoffMs;
  #firstTokenRefusal: number | undefined;

  constructor(renewalTimeoutMs: number) {
    this.#renewalTimeoutMs = renewalTimeoutMs;
  }

  noteResponse(): void {
    this.#responded = true;
    this.#ceilingMs = firstWatchBackoffMs;
    this.#firstTokenRefusal = undefined;
  }

  delayAfter(error: GatewayError): number | undefined {
    if (error.code === Code.Unauthenticated) return this.#delayForToken(error);
    if (error.reason === "REQUEST_TOO_LARGE" || error.reason === "REPLY_TOO_LARGE")
      return undefined;
    const passes = [Code.Unavailable, Code.ResourceExhausted, Code.Canceled].includes(error.code);
    return passes ? this.nextDelay(error) : undefined;
  }

  nextDelay(error: GatewayError): number {
    const delayMs = backoffMs(this.#ceilingMs, error);
    this.#ceilingMs = Math.min(2 * this.#ceilingMs, maxWatchBackoffMs);
    return delayMs;
  }

  #delayForToken(error: GatewayError): number | undefined {
    // A token that never worked, and has not merely expired, is a mistake that waiting would hide.
    const isLate = error.reason === "TOKEN_EXPIRED" || error.reason === "TOKEN_UNAVAILABLE";
    if (!this.#responded && !isLate) return undefined;
    const now = performance.now();
    this.#firstTokenRefusal ??= now;
    const leftMs = this.#renewalTimeoutMs - (now - this.#firstTokenRefusal);
    return leftMs > 0 ? Math.min(this.nextDelay(error), leftMs) : undefined;
  }
}
