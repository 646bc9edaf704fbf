import type { DescMethodServerStreaming, Message } from "@bufbuild/protobuf";
import { Code } from "@connectrpc/connect";
import { GatewayError } from "./errors.js";
import { type Position, positionOf } from "./resume.js";
import type { Scope } from "./scope.js";
import { backoffMs, checkedCopy, type Transport } from "./transport.js";

export interface WatchOptions {
  /** Aborting ends a watch with no error, and fails a wait. `AbortSignal.timeout` fails both. */
  signal?: AbortSignal | undefined;
  /** By default there is no limit. */
  timeoutMs?: number | undefined;
  /** Hears why the stream will reconnect, in place of `console.warn`. It may throw, to give up. */
  onRetry?: ((cause: GatewayError, delayMs: number) => void) | undefined;
}

const firstBackoffMs = 100;
const maxBackoffMs = 10_000;

function isWorthReconnecting(error: GatewayError): boolean {
  if (error.reason === "REQUEST_TOO_LARGE" || error.reason === "REPLY_TOO_LARGE") return false;
  return [Code.Unavailable, Code.ResourceExhausted, Code.Canceled].includes(error.code);
}

function warn(cause: GatewayError, delayMs: number): void {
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
    this.#position = positionOf(this.#request, transport);
  }

  /** Resumes after the last response that you were given. `watchDatasets` has none. */
  get resumeToken(): string {
    return this.#request.resumeToken ?? "";
  }

  /** Tells a loop that was aborted, or whose client was closed, from one whose stream finished. */
  get cancelled(): boolean {
    return this.#cancelled;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Response, void> {
    if (this.#looping) throw new TypeError("another loop is reading this watch");
    const scope = this.#transport.scope(this.#options.signal, this.#deadline - performance.now());
    this.#looping = true;
    try {
      yield* this.#keepWatching(scope);
    } finally {
      this.#looping = false;
      scope.end();
    }
  }

  async *#keepWatching(scope: Scope): AsyncGenerator<Response, void> {
    let ceilingMs = firstBackoffMs;
    while (!this.#finished) {
      this.#position.restart?.();
      try {
        for await (const response of this.#transport.stream(this.#method, this.#request, scope)) {
          ceilingMs = firstBackoffMs;
          await this.#position.advance?.(response, scope.signal);
          // A lookup that was cut short would pass for a breaking change.
          if (scope.error) throw scope.error;
          if ("resumeToken" in response && response.resumeToken) {
            this.#request.resumeToken = String(response.resumeToken);
          }
          this.#finished = this.#position.isLast?.(response) ?? false;
          yield response as Response;
          if (this.#finished) return;
        }
        this.#finished = true;
      } catch (error) {
        if (!(error instanceof GatewayError)) throw error;
        if (!scope.error && isWorthReconnecting(error)) {
          const delayMs = backoffMs(ceilingMs, error);
          ceilingMs = Math.min(2 * ceilingMs, maxBackoffMs);
          (this.#options.onRetry ?? warn)(error, delayMs);
          await scope.sleep(delayMs);
          if (!scope.error) continue;
        }
        this.#cancelled = scope.error?.code === Code.Canceled;
        if (this.#cancelled) return;
        if (!scope.error || error.code === Code.DeadlineExceeded) throw error;
        const message = `timed out while reconnecting: ${error.message}`;
        throw new GatewayError(Code.DeadlineExceeded, message, { cause: error });
      }
    }
  }
}
