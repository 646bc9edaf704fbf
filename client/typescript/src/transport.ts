import { constants } from "node:http2";
import {
  create,
  type DescMessage,
  type DescMethod,
  type DescMethodServerStreaming,
  type DescMethodUnary,
  fromBinary,
  type MessageInitShape,
  type MessageShape,
  toBinary,
} from "@bufbuild/protobuf";
import { MethodOptions_IdempotencyLevel } from "@bufbuild/protobuf/wkt";
import { Code } from "@connectrpc/connect";
import { createGrpcTransport, type Http2SessionManager } from "@connectrpc/connect-node";
import { Connections, type ConnectOptions, maxTimerMs } from "./connection.js";
import { GatewayError, heartbeatMissed, ofSentWrite, translate } from "./errors.js";
import { Scope } from "./scope.js";

export interface CallOptions {
  signal?: AbortSignal | undefined;
  /** Covers all attempts. By default a minute, or ten for `retireDataset`. */
  timeoutMs?: number | undefined;
  /** Bypasses the gateway's cache. */
  noCache?: boolean | undefined;
}

// As in the gateway's service_config.json.
const readAttempts = 4;
const firstReadBackoffMs = 200;
const maxReadBackoffMs = 2000;

export function isRead(method: DescMethod): boolean {
  return method.idempotency === MethodOptions_IdempotencyLevel.NO_SIDE_EFFECTS;
}

/** The jitter is added to the gateway's delay, so that clients do not come back together. */
export function backoffMs(ceilingMs: number, error: GatewayError): number {
  return (error.retryDelayMs ?? 0) + (ceilingMs * (1 + Math.random())) / 2;
}

/** A deep copy. Connect would report a request that cannot be encoded as it does a broken stream. */
export function checkedCopy<I extends DescMessage>(schema: I, request: MessageInitShape<I>) {
  try {
    return fromBinary(schema, toBinary(schema, create(schema, request)));
  } catch (cause) {
    throw new GatewayError(Code.InvalidArgument, `invalid ${schema.name}: ${cause}`, { cause });
  }
}

/** Connect's transport for one attempt. `onSend` runs before anything of the request can leave. */
function attemptOn(session: Http2SessionManager, attempt: Scope, onSend?: () => void) {
  return createGrpcTransport({
    baseUrl: session.authority,
    sessionManager: {
      authority: session.authority,
      notifyResponseByteRead: (stream) => session.notifyResponseByteRead(stream),
      async request(...parts) {
        const stream = await session.request(...parts);
        if (attempt.error) {
          // The caller may have been told already that nothing was sent.
          stream.on("error", () => {}).close(constants.NGHTTP2_CANCEL);
          throw attempt.error;
        }
        onSend?.();
        return stream;
      },
    },
  });
}

/** Makes single calls and single streams. Whatever fails throws a `GatewayError`. */
export class Transport {
  readonly #target: string;
  readonly #heartbeatTimeoutMs: number;
  readonly #connections: Connections;
  readonly #lifetime = new Scope([]);

  constructor(target: string, options: ConnectOptions) {
    this.#target = target;
    this.#heartbeatTimeoutMs = options.heartbeatTimeoutMs ?? 45_000;
    if (!(this.#heartbeatTimeoutMs > 0 && this.#heartbeatTimeoutMs <= maxTimerMs)) {
      throw new RangeError(`heartbeatTimeoutMs must be above 0, and at most ${maxTimerMs}`);
    }
    this.#connections = new Connections(target, options);
  }

  close(): void {
    this.#lifetime.end(new GatewayError(Code.Canceled, "the client was closed"));
    this.#connections.close();
  }

  /** A scope that also ends when the client is closed. */
  scope(signal: AbortSignal | undefined, timeoutMs: number | undefined): Scope {
    return new Scope([signal, this.#lifetime.signal], timeoutMs);
  }

  /** Retries a read that finds something unavailable, and sends a write once. */
  async call<I extends DescMessage, O extends DescMessage>(
    method: DescMethodUnary<I, O>,
    init: MessageInitShape<I>,
    options: CallOptions = {},
  ): Promise<MessageShape<O>> {
    const request = checkedCopy(method.input, init);
    // A retirement waits up to a minute for a job to stop, and then deletes files.
    const defaultMs = method.name === "RetireDataset" ? 600_000 : 60_000;
    const scope = this.scope(options.signal, options.timeoutMs ?? defaultMs);
    try {
      for (let attempts = 1; ; attempts++) {
        try {
          return await this.#callOnce(method, request, scope, options.noCache);
        } catch (error) {
          if (!(error instanceof GatewayError) || error.code !== Code.Unavailable) throw error;
          const delayMs = backoffMs(firstReadBackoffMs * 2 ** (attempts - 1), error);
          const tooLate = (error.retryDelayMs ?? 0) > maxReadBackoffMs || delayMs >= scope.leftMs;
          if (!isRead(method) || attempts === readAttempts || tooLate) throw error;
          await scope.sleep(delayMs);
        }
      }
    } finally {
      scope.end();
    }
  }

  async #callOnce<I extends DescMessage, O extends DescMessage>(
    method: DescMethodUnary<I, O>,
    request: MessageShape<I>,
    scope: Scope,
    noCache: boolean | undefined,
  ): Promise<MessageShape<O>> {
    if (scope.error) throw scope.error;
    const attempt = new Scope([scope.signal]);
    const session = this.#connections.acquire();
    const timeoutMs = scope.leftMs < maxTimerMs ? Math.max(1, Math.ceil(scope.leftMs)) : undefined;
    const headers = this.#connections.headers(noCache);
    let sent = false;
    let failure: GatewayError | undefined;
    try {
      const transport = attemptOn(session, attempt, () => {
        sent = true;
      });
      return (await transport.unary(method, attempt.signal, timeoutMs, headers, request)).message;
    } catch (thrown) {
      failure = scope.error ?? translate(thrown, this.#target);
      throw sent && !isRead(method) ? ofSentWrite(failure) : failure;
    } finally {
      attempt.end();
      this.#connections.release(session, failure);
    }
  }

  /** Silence ends the stream, but the reader's own time does not count. */
  async *stream<I extends DescMessage, O extends DescMessage>(
    method: DescMethodServerStreaming<I, O>,
    request: MessageShape<I>,
    scope: Scope,
  ): AsyncGenerator<MessageShape<O>, void> {
    if (scope.error) throw scope.error;
    const attempt = new Scope([scope.signal]);
    const session = this.#connections.acquire();
    const ms = this.#heartbeatTimeoutMs;
    const arm = () => setTimeout(() => attempt.end(heartbeatMissed(this.#target, ms)), ms);
    const requests = (async function* () {
      yield request;
    })();
    let watchdog = arm();
    let failure: GatewayError | undefined;
    try {
      const headers = this.#connections.headers();
      const transport = attemptOn(session, attempt);
      const call = await transport.stream(method, attempt.signal, undefined, headers, requests);
      for await (const response of call.message) {
        clearTimeout(watchdog);
        yield response;
        if (attempt.error) throw attempt.error;
        watchdog = arm();
      }
    } catch (thrown) {
      failure = attempt.error ?? translate(thrown, this.#target);
      throw failure;
    } finally {
      clearTimeout(watchdog);
      attempt.end();
      this.#connections.release(session, failure);
    }
  }
}
