import { once } from "node:events";
import { createServer } from "node:http2";
import type { AddressInfo, Socket } from "node:net";
import type {
  DescMessage,
  DescMethod,
  DescMethodServerStreaming,
  DescMethodUnary,
  Message,
  MessageInitShape,
  MessageShape,
} from "@bufbuild/protobuf";
import { Code, ConnectError, type ConnectRouter, type HandlerContext } from "@connectrpc/connect";
import { connectNodeAdapter } from "@connectrpc/connect-node";
import { connect, type Gateway } from "../gateway.js";
import { type MethodName, type MethodOf, methods } from "../methods.js";
import type { ConnectOptions } from "../options.js";
import { type Failure, QueuedScript, type Script } from "./script.js";

type RequestOf<Name extends MethodName> =
  MethodOf<Name> extends { input: infer I extends DescMessage } ? MessageShape<I> : never;
type ResponseOf<Name extends MethodName> =
  MethodOf<Name> extends { output: infer O extends DescMessage } ? MessageInitShape<O> : never;

/** One attempt that a fake received. */
export interface FakeCall {
  rpc: MethodName;
  request: Message;
  metadata: Record<string, string>;
}

function methodOf(rpc: string): DescMethod {
  const method = methods.find((each) => each.localName === rpc);
  if (!method) throw new TypeError(`the gateway has no RPC named ${rpc}`);
  return method;
}

/**
 * A gRPC server in this process, with scripted answers. The real client runs above it, so it pages,
 * retries and resumes.
 *
 * An RPC is named in camel case. Each script answers one call, an RPC's scripts are used in order,
 * and a call that finds none fails with `Code.Unimplemented`.
 */
export class Fake {
  /** Is connected to `address`. */
  readonly client: Gateway;
  readonly address: string;
  readonly #server: FakeServer;

  constructor(server: FakeServer, address: string, options: ConnectOptions) {
    this.#server = server;
    this.address = address;
    this.client = connect(address, options);
  }

  /** Scripts a call that succeeds: with one response, or for a stream any number. */
  reply<Name extends MethodName>(rpc: Name, ...responses: ResponseOf<Name>[]): void {
    if (methodOf(rpc).methodKind === "unary" && responses.length !== 1) {
      throw new TypeError(`${rpc} gives one response, not ${responses.length}`);
    }
    this.open(rpc, ...responses).end();
  }

  /** Scripts a call that fails. A stream first sends the responses. */
  fail<Name extends MethodName>(
    rpc: Name,
    failure: Failure,
    ...responses: ResponseOf<Name>[]
  ): void {
    this.open(rpc, ...responses).end(failure);
  }

  /** Scripts a call that sends the responses and stays open, as a catalog needs. */
  open<Name extends MethodName>(
    rpc: Name,
    ...responses: ResponseOf<Name>[]
  ): Script<ResponseOf<Name>> {
    const script = new QueuedScript(methodOf(rpc).output);
    script.send(...responses);
    this.#server.add(rpc, script);
    return script;
  }

  /** The calls so far, oldest first. */
  get calls(): readonly FakeCall[] {
    return [...this.#server.calls];
  }

  /** The requests of one RPC so far, oldest first. */
  requests<Name extends MethodName>(rpc: Name): RequestOf<Name>[] {
    return this.calls.flatMap((call) =>
      call.rpc === rpc ? [call.request as RequestOf<Name>] : [],
    );
  }

  /** Closes the client, and stops the server. */
  async close(): Promise<void> {
    this.client.close();
    await this.#server.close();
  }
}

/** Records each call, and plays its script. */
class FakeServer {
  readonly calls: FakeCall[] = [];
  readonly #scripts = new Map<string, QueuedScript<DescMessage>[]>();
  readonly #sockets = new Set<Socket>();
  readonly #server = createServer(connectNodeAdapter({ routes: (router) => this.#route(router) }));

  async listen(): Promise<string> {
    this.#server.on("connection", (socket: Socket) => {
      this.#sockets.add(socket.on("close", () => this.#sockets.delete(socket)));
    });
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    return `127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
  }

  add(rpc: string, script: QueuedScript<DescMessage>): void {
    this.#scripts.set(rpc, [...(this.#scripts.get(rpc) ?? []), script]);
  }

  async close(): Promise<void> {
    for (const socket of this.#sockets) socket.destroy();
    await new Promise((closed) => this.#server.close(closed));
  }

  #route(router: ConnectRouter): void {
    for (const method of methods) {
      if (method.methodKind === "unary") {
        router.rpc(method as DescMethodUnary, async (request, call) => {
          let last: Message | undefined;
          for await (const response of this.#play(request, call)) last = response;
          if (!last) throw new ConnectError("the script has no response", Code.Unimplemented);
          return last;
        });
      } else {
        router.rpc(method as DescMethodServerStreaming, (request, call) =>
          this.#play(request, call),
        );
      }
    }
  }

  #play(request: Message, call: HandlerContext): AsyncIterable<Message> {
    const rpc = call.method.localName as MethodName;
    this.calls.push({ rpc, request, metadata: Object.fromEntries(call.requestHeader) });
    const script = this.#scripts.get(rpc)?.shift();
    if (script) return script.play(call.signal);
    throw new ConnectError(`the fake gateway has no script left for ${rpc}`, Code.Unimplemented);
  }
}

/** Starts a fake on a free port. `options` are for its client. */
export async function startFake(options: ConnectOptions = {}): Promise<Fake> {
  const server = new FakeServer();
  const address = await server.listen();
  try {
    return new Fake(server, address, options);
  } catch (error) {
    await server.close();
    throw error;
  }
}
