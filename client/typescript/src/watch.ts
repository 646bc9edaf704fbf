import type { DescMethodServerStreaming, Message } from "@bufbuild/protobuf";
import { Code } from "@connectrpc/connect";
import { GatewayError } from "./errors.js";
import type { WatchOptions } from "./options.js";
import type { Position } from "./position.js";
import { positionOf } from "./resume.js";
import { Reconnects } from "./retries.js";
import type { Scope } from "./scope.js";
import { checkedCopy, type Transport } from "./transport.js";

export function warnOfRetry(cause: GatewayError, delayMs: number): void {
  console.warn("amp-gateway: reconnecting in %d ms: %j", Math.round(delayMs), cause.message);
}

/**
 * A stream's responses, heartbeats included. It connects when a loop starts, and resumes by itself.
 * After a `break`, a later loop goes on with the next response.
 */
export class Watch<Response extends Message> implements AsyncIterable<Response> {
  readonly #transport: Transport;
  readonly #method: DescMethodServerStreaming;
  readonly #options: WatchOptions;
  // Sending it again goes on after the last response.
  readonly #request: Message & { resumeToken?: string };
  readonly #position: Position<Message>;
  readonly #reconnects: Reconnects;
  readonly #deadline: number;
  #looping = false;
  #finished = false;
  #cancelled = false;

  constructor(
    transport: Transport,
    method: DescMethodServerStreaming,
    request: Record<string, unknown>,
    options: WatchOptions = {},
  ) {
    this.#transport = transport;
    this.#method = method;
    this.#options = options;
    this.#deadline = performance.now() + (options.timeoutMs ?? Number.POSITIVE_INFINITY);
    this.#request = checkedCopy(method.input, request);
    this.#position = positionOf(this.#request, transport.headers);
    this.#reconnects = new Reconnects(transport.renewalTimeoutMs);
  }

  /** Resumes after the last response that you were given. `watchDatasets` has none. */
  get resumeToken(): string {
    return this.#request.resumeToken ?? "";
  }

  /** Tells a loop that was aborted, or whose client was closed, from one whose stream finished. */
  get cancelled(): boolean {
    return this.#cancelled;
  }

  /** `return` and `throw` end the loop at once, even while a `next` is waiting. */
  [Symbol.asyncIterator](): AsyncGenerator<Response, void> {
    const left = new AbortController();
    const loop = this.#loop(left.signal);
    // A generator queues these two behind a waiting `next`, so abort that first.
    const [finish, fail] = [loop.return.bind(loop), loop.throw.bind(loop)];
    loop.return = (value) => {
      left.abort();
      return finish(value);
    };
    loop.throw = (error) => {
      left.abort();
      return fail(error);
    };
    return loop;
  }

  async *#loop(left: AbortSignal): AsyncGenerator<Response, void> {
    if (this.#looping) throw new TypeError("another loop is reading this watch");
    const scope = this.#transport.scope(this.#options.signal, this.#deadline - performance.now());
    left.addEventListener("abort", () => scope.end());
    this.#looping = true;
    this.#cancelled = false;
    try {
      while (!this.#finished) {
        const failure = yield* this.#readStream(scope);
        if (failure && !(await this.#backOff(failure, scope))) return;
      }
    } finally {
      this.#looping = false;
      scope.end();
    }
  }

  /** Gives the responses of one stream, and returns its failure. */
  async *#readStream(scope: Scope): AsyncGenerator<Response, GatewayError | undefined> {
    this.#position.prepare?.();
    const { metadata } = this.#options;
    const stream = this.#transport.stream(this.#method, this.#request, metadata, scope);
    try {
      while (!this.#finished) {
        // Only the stream's errors are caught, and none that the reader throws in.
        const next = await stream.next().catch((error: GatewayError) => error);
        if (next instanceof Error) return next;
        if (scope.error) return scope.error;
        if (next.done) this.#finished = true;
        else yield this.#advance(next.value);
      }
    } finally {
      await stream.return();
    }
  }

  #advance(response: Message): Response {
    this.#reconnects.noteResponse();
    this.#position.advance?.(response);
    if ("resumeToken" in response && response.resumeToken) {
      this.#request.resumeToken = String(response.resumeToken);
    }
    this.#finished = this.#position.isLast?.(response) ?? false;
    return response as Response;
  }

  /** Returns true when it is time to reconnect, and false if cancelled. Throws to give up. */
  async #backOff(failure: GatewayError, scope: Scope): Promise<boolean> {
    if (!scope.error) {
      const delayMs = this.#position.delayAfter
        ? this.#position.delayAfter(failure, this.#reconnects)
        : this.#reconnects.delayAfter(failure);
      if (delayMs === undefined) throw failure;
      (this.#options.onRetry ?? warnOfRetry)(failure, delayMs);
      await scope.sleep(delayMs);
    }
    if (!scope.error) return true;
    this.#cancelled = scope.error.code === Code.Canceled;
    if (this.#cancelled) return false;
    if (failure.code === Code.DeadlineExceeded) throw failure;
    const message = `timed out while reconnecting: ${failure.message}`;
    throw new GatewayError(Code.DeadlineExceeded, message, { cause: failure });
  }
}
