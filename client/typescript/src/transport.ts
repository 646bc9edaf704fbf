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
import { Code, type Interceptor } from "@connectrpc/connect";
import { Attempt } from "./attempt.js";
import { Connections } from "./connection.js";
import { GatewayError, heartbeatMissed, ofSentWrite } from "./errors.js";
import { HeaderSource } from "./headers.js";
import type { CallOptions, ConnectOptions, Metadata } from "./options.js";
import { CallRetries } from "./retries.js";
import { maxTimerMs, Scope } from "./scope.js";

export function isRead(method: DescMethod): boolean {
  return method.idempotency === MethodOptions_IdempotencyLevel.NO_SIDE_EFFECTS;
}

/** A deep copy. Connect would report a request that cannot be encoded as it does a broken stream. */
export function checkedCopy<I extends DescMessage>(schema: I, request: MessageInitShape<I>) {
  try {
    return fromBinary(schema, toBinary(schema, create(schema, request)));
  } catch (cause) {
    throw new GatewayError(Code.InvalidArgument, `invalid ${schema.name}: ${cause}`, { cause });
  }
}

function renewalTimeoutMs(options: ConnectOptions): number {
  const { tokenRenewalTimeoutMs = 120_000, tokenProvider, tokenFile, ampTokenFiles } = options;
  if (!(tokenRenewalTimeoutMs >= 0))
    throw new RangeError("tokenRenewalTimeoutMs must be 0 or more");
  const canChange = tokenProvider || tokenFile || Object.keys(ampTokenFiles ?? {}).length > 0;
  return canChange ? tokenRenewalTimeoutMs : 0;
}

/** Makes single calls and single streams. Whatever fails throws a `GatewayError`. */
export class Transport {
  readonly headers: HeaderSource;
  /** 0 if no token can be renewed. */
  readonly renewalTimeoutMs: number;
  readonly #target: string;
  readonly #heartbeatTimeoutMs: number;
  readonly #interceptors: Interceptor[];
  readonly #connections: Connections;
  readonly #lifetime = new Scope([]);

  constructor(target: string, options: ConnectOptions) {
    this.#target = target;
    this.#heartbeatTimeoutMs = options.heartbeatTimeoutMs ?? 45_000;
    if (!(this.#heartbeatTimeoutMs > 0 && this.#heartbeatTimeoutMs <= maxTimerMs)) {
      throw new RangeError(`heartbeatTimeoutMs must be above 0, and at most ${maxTimerMs}`);
    }
    this.headers = new HeaderSource(options);
    this.renewalTimeoutMs = renewalTimeoutMs(options);
    this.#interceptors = [...(options.interceptors ?? [])];
    this.#connections = new Connections(target, options, this.headers.hasToken);
  }

  close(): void {
    this.#lifetime.end(new GatewayError(Code.Canceled, "the client was closed"));
    this.#connections.close();
  }

  /** A scope that also ends when the client is closed. */
  scope(signal?: AbortSignal, timeoutMs?: number): Scope {
    return new Scope([signal, this.#lifetime.signal], timeoutMs);
  }

  /** Retries a read that finds something unavailable, and a write only if its stream was refused. */
  async call<I extends DescMessage, O extends DescMessage>(
    method: DescMethodUnary<I, O>,
    init: MessageInitShape<I>,
    options: CallOptions = {},
  ): Promise<MessageShape<O>> {
    const request = checkedCopy(method.input, init);
    // A retirement waits up to a minute for a job to stop, and then deletes files.
    const defaultMs = method.name === "RetireDataset" ? 600_000 : 60_000;
    const scope = this.scope(options.signal, options.timeoutMs ?? defaultMs);
    const retries = new CallRetries();
    try {
      for (;;) {
        const attempt = this.#attempt(scope);
        try {
          return await this.#callOnce(method, request, options, attempt, scope.leftMs);
        } catch (error) {
          if (!(error instanceof GatewayError)) throw error;
          if (!isRead(method) && !attempt.wasRefused) {
            throw attempt.mayHaveBeenProcessed ? ofSentWrite(error) : error;
          }
          const delayMs = retries.delayAfter(error, attempt.wasRefused);
          if (delayMs === undefined || delayMs >= scope.leftMs) throw error;
          await scope.sleep(delayMs);
        }
      }
    } finally {
      scope.end();
    }
  }

  #attempt(call: Scope): Attempt {
    if (call.error) throw call.error;
    return new Attempt(this.#target, this.#connections, call);
  }

  async #callOnce<I extends DescMessage, O extends DescMessage>(
    method: DescMethodUnary<I, O>,
    request: MessageShape<I>,
    options: CallOptions,
    attempt: Attempt,
    leftMs: number,
  ): Promise<MessageShape<O>> {
    const { scope } = attempt;
    try {
      const headers = await this.headers.build(options, scope);
      const timeoutMs = leftMs < maxTimerMs ? Math.max(1, Math.ceil(leftMs)) : undefined;
      const transport = attempt.transport(this.#interceptors);
      const call = transport.unary(method, attempt.signal, timeoutMs, headers, request);
      return (await scope.race(call)).message;
    } catch (thrown) {
      throw attempt.fail(thrown);
    } finally {
      attempt.end();
    }
  }

  /** Silence ends the stream, but the reader's own time does not count. */
  async *stream<I extends DescMessage, O extends DescMessage>(
    method: DescMethodServerStreaming<I, O>,
    request: MessageShape<I>,
    metadata: Metadata | undefined,
    watch: Scope,
  ): AsyncGenerator<MessageShape<O>, void> {
    const attempt = this.#attempt(watch);
    const { scope } = attempt;
    const ms = this.#heartbeatTimeoutMs;
    const arm = () => setTimeout(() => scope.end(heartbeatMissed(this.#target, ms)), ms);
    const requests = (async function* () {
      yield request;
    })();
    let watchdog = arm();
    try {
      const headers = await this.headers.build({ metadata }, scope);
      const transport = attempt.transport(this.#interceptors);
      const call = transport.stream(method, attempt.signal, undefined, headers, requests);
      for await (const response of (await scope.race(call)).message) {
        clearTimeout(watchdog);
        yield response;
        if (scope.error) throw scope.error;
        watchdog = arm();
      }
    } catch (thrown) {
      throw attempt.fail(thrown);
    } finally {
      clearTimeout(watchdog);
      attempt.end();
    }
  }
}
