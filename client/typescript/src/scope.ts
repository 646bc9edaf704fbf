import { setMaxListeners } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import { Code } from "@connectrpc/connect";
import { GatewayError } from "./errors.js";

/** Node fires a longer timer at once. */
export const maxTimerMs = 2 ** 31 - 1;

/** The lifetime of a call. It ends with its timeout or any parent signal, and keeps the cause. */
export class Scope {
  readonly #controller = new AbortController();
  readonly signal: AbortSignal = this.#controller.signal;
  readonly #deadline: number;
  readonly #cleanups: (() => void)[] = [];

  constructor(parents: (AbortSignal | undefined)[], timeoutMs = Number.POSITIVE_INFINITY) {
    if (Number.isNaN(timeoutMs)) throw new TypeError("timeoutMs must be a number");
    setMaxListeners(0, this.signal);
    this.#deadline = performance.now() + timeoutMs;
    for (const parent of parents) {
      if (!parent) continue;
      const follow = () => this.end(errorOf(parent.reason));
      if (parent.aborted) follow();
      parent.addEventListener("abort", follow);
      this.#cleanups.push(() => parent.removeEventListener("abort", follow));
    }
    let timer: NodeJS.Timeout | undefined;
    const arm = () => {
      if (this.leftMs <= 0) this.end(new GatewayError(Code.DeadlineExceeded, "timed out"));
      else timer = setTimeout(arm, Math.min(this.leftMs, maxTimerMs)).unref();
    };
    this.#cleanups.push(() => clearTimeout(timer));
    if (timeoutMs < Number.POSITIVE_INFINITY) arm();
  }

  get leftMs(): number {
    return this.#deadline - performance.now();
  }

  /** Why it ended, if it has. */
  get error(): GatewayError | undefined {
    return this.signal.reason;
  }

  /** The first cause stays. Every scope must be ended, so that its parents forget it. */
  end(cause = new GatewayError(Code.Canceled, "the call has ended")): void {
    for (const cleanup of this.#cleanups.splice(0)) cleanup();
    this.#controller.abort(cause);
  }

  /** Settles as `work` does, or throws the scope's error if that ends first. */
  race<T>(work: T | Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      if (this.error) reject(this.error);
      this.signal.addEventListener("abort", () => reject(this.error));
      Promise.resolve(work).then(resolve, reject);
    });
  }

  /** Returns early if the scope ends. */
  async sleep(ms: number): Promise<void> {
    await delay(Math.min(ms, maxTimerMs), undefined, { signal: this.signal }).catch(() => {});
  }
}

function errorOf(cause: unknown): GatewayError {
  const isTimeout =
    cause instanceof GatewayError
      ? cause.code === Code.DeadlineExceeded
      : cause instanceof Error && cause.name === "TimeoutError";
  const message = cause instanceof Error ? cause.message : "cancelled";
  return new GatewayError(isTimeout ? Code.DeadlineExceeded : Code.Canceled, message, { cause });
}
