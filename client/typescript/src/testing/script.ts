import { EventEmitter, once } from "node:events";
import {
  create,
  type DescMessage,
  type MessageInitShape,
  type MessageShape,
  toBinary,
} from "@bufbuild/protobuf";
import { type Code, ConnectError } from "@connectrpc/connect";
import { ErrorInfoSchema, RetryInfoSchema } from "../gen/amp/gateway/wire/v1/status_pb.js";
import { checkedCopy } from "../transport.js";

/** As from a proxy, `Code.Unavailable` with no `reason` means that the connection broke. */
export interface Failure {
  code: Code;
  reason?: string | undefined;
  message?: string | undefined;
  /** By default `amp-gateway`. */
  domain?: string | undefined;
  controller?: string | undefined;
  metadata?: Readonly<Record<string, string>> | undefined;
  retryDelayMs?: number | undefined;
}

function detail<D extends DescMessage>(schema: D, value: MessageInitShape<D>) {
  return { type: `google.rpc.${schema.name}`, value: toBinary(schema, create(schema, value)) };
}

/** The failure as a gateway would send it. */
function statusOf(failure: Failure): ConnectError {
  const { reason = "", controller, retryDelayMs } = failure;
  const status = new ConnectError(failure.message ?? "a scripted failure", failure.code);
  const metadata = { ...failure.metadata, ...(controller && { controller }) };
  const domain = failure.domain || "amp-gateway";
  if (reason || Object.keys(metadata).length > 0) {
    status.details.push(detail(ErrorInfoSchema, { reason, domain, metadata }));
  }
  if (retryDelayMs !== undefined) {
    const seconds = BigInt(Math.floor(retryDelayMs / 1000));
    const nanos = Math.floor((retryDelayMs % 1000) * 1e6);
    status.details.push(detail(RetryInfoSchema, { retryDelay: { seconds, nanos } }));
  }
  return status;
}

/** The answer to one call. Its methods do not wait for the client. */
export interface Script<Response> {
  /** Adds responses. It copies them. */
  send(...responses: Response[]): void;
  /** Ends the call after the responses so far, with success unless there is a failure. */
  end(failure?: Failure): void;
}

export class QueuedScript<O extends DescMessage> implements Script<MessageInitShape<O>> {
  readonly #schema: O;
  readonly #events = new EventEmitter();
  readonly #unsent: MessageShape<O>[] = [];
  #end: ConnectError | "ok" | undefined;

  constructor(schema: O) {
    this.#schema = schema;
  }

  send(...responses: MessageInitShape<O>[]): void {
    if (this.#end) throw new TypeError("this script has ended");
    this.#unsent.push(...responses.map((response) => checkedCopy(this.#schema, response)));
    this.#events.emit("change");
  }

  end(failure?: Failure): void {
    this.#end ??= failure ? statusOf(failure) : "ok";
    this.#events.emit("change");
  }

  async *play(signal: AbortSignal): AsyncGenerator<MessageShape<O>, void> {
    for (;;) {
      if (this.#unsent.length > 0) yield* this.#unsent.splice(0);
      else if (this.#end === "ok") return;
      else if (this.#end) throw this.#end;
      else await once(this.#events, "change", { signal });
    }
  }
}
