import type {
  DescMessage,
  DescMethod,
  DescMethodServerStreaming,
  DescMethodUnary,
  MessageInitShape,
  MessageShape,
} from "@bufbuild/protobuf";
import { Catalog, type CatalogOptions, type CatalogRequest } from "./catalog.js";
import { type ListOptions, type Page, Rows } from "./lists.js";
import { type MethodName, type MethodOf, methods } from "./methods.js";
import type { CallOptions, ConnectOptions, WatchOptions } from "./options.js";
import { checkedCopy, isRead, Transport } from "./transport.js";
import { Waits } from "./waits.js";
import { Watch } from "./watch.js";

type RowOf<P> = {
  [Field in Exclude<keyof P, "unreachable" | "$unknown">]: P[Field] extends (infer Row)[]
    ? Row
    : never;
}[Exclude<keyof P, "unreachable" | "$unknown">];

type Rpc<M> = M extends { input: infer I extends DescMessage; output: infer O extends DescMessage }
  ? M extends { methodKind: "server_streaming" }
    ? (request?: MessageInitShape<I>, options?: WatchOptions) => Watch<MessageShape<O>>
    : MessageShape<O> extends infer P extends Page
      ? (request?: MessageInitShape<I>, options?: ListOptions) => Rows<RowOf<P>, P>
      : (request: MessageInitShape<I>, options?: CallOptions) => Promise<MessageShape<O>>
  : never;

/** Has a method for each RPC. A list gives `Rows`, a stream a `Watch`, and the rest a promise. */
export type Gateway = {
  readonly [Name in Exclude<MethodName, keyof Waits>]: Rpc<MethodOf<Name>>;
} & Pick<Waits, keyof Waits> & {
    /** Starts a local catalog, and gives it once every controller is caught up or has an outage. */
    catalog(request?: CatalogRequest, options?: CatalogOptions): Promise<Catalog>;
    /** Cancels its calls and watches, and closes its catalogs. */
    close(): void;
  };

type Request = Record<string, unknown>;

function bind(transport: Transport, method: DescMethod) {
  if (method.methodKind === "server_streaming") {
    return (request: Request = {}, options?: WatchOptions) =>
      new Watch(transport, method as DescMethodServerStreaming, request, options);
  }
  const call = (request: Request = {}, options?: CallOptions) =>
    transport.call(method as DescMethodUnary, request, options);
  // A list's rows are its first field.
  const rows = method.output.field.nextPageToken && method.output.fields[0];
  if (!rows) return call;
  return (request: Request = {}, options?: ListOptions) => {
    const first = checkedCopy(method.input, request);
    const fetch = (pageToken?: string) =>
      call(pageToken ? { ...first, pageToken } : first, options);
    return new Rows(
      fetch as unknown as (pageToken?: string) => Promise<Page>,
      (page) => Reflect.get(page, rows.localName),
      options?.allowPartial,
    );
  };
}

/** Checks the options and reads their files. The first call makes the connection. */
export function connect(target = "127.0.0.1:1620", options: ConnectOptions = {}): Gateway {
  const transport = new Transport(target, options);
  const rpcs = methods
    // A stream with side effects must not be sent again as it was, so it needs a method of its own.
    .filter((method) => method.methodKind === "unary" || isRead(method))
    .map((method) => [method.localName, bind(transport, method)]);
  return {
    ...Object.fromEntries(rpcs),
    ...new Waits(transport),
    catalog: (request?: CatalogRequest, options?: CatalogOptions) =>
      Catalog.start(transport, request, options),
    close: () => transport.close(),
  };
}
