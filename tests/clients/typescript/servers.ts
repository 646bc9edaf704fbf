// Servers that stop when the test ends: the package's fake, and bare HTTP/2 for what it cannot do.

import { createServer, type IncomingHttpHeaders, type ServerHttp2Stream } from "node:http2";
import type { AddressInfo } from "node:net";
import type { TestContext } from "node:test";
import { create, type DescMessage, type MessageInitShape, toBinary } from "@bufbuild/protobuf";
import { type ConnectOptions, connect } from "amp-gateway";
import { startFake } from "amp-gateway/testing";

export async function fakeFor(t: TestContext, options?: ConnectOptions) {
  const fake = await startFake(options);
  t.after(() => fake.close());
  return fake;
}

export type Handler = (stream: ServerHttp2Stream, headers: IncomingHttpHeaders) => void;

export async function serve(t: TestContext, handle: Handler, options?: ConnectOptions) {
  const server = createServer().on("stream", (stream, headers) => {
    stream.on("error", () => {}).resume();
    handle(stream, headers);
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  const gateway = connect(`127.0.0.1:${(server.address() as AddressInfo).port}`, options);
  t.after(() => {
    gateway.close();
    server.close();
  });
  return gateway;
}

export function frame<D extends DescMessage>(schema: D, message: MessageInitShape<D>): Buffer {
  const body = toBinary(schema, create(schema, message));
  const head = Buffer.alloc(5);
  head.writeUInt32BE(body.length, 1);
  return Buffer.concat([head, body]);
}

/** With no status, the stream stays open. */
export function reply(stream: ServerHttp2Stream, body: Buffer, status?: number): void {
  stream.respond({ "content-type": "application/grpc" }, { waitForTrailers: true });
  stream.on("wantTrailers", () => stream.sendTrailers({ "grpc-status": status }));
  if (status === undefined) stream.write(body);
  else stream.end(body);
}

export async function all<T>(items: AsyncIterable<T>): Promise<T[]> {
  const found = [];
  for await (const item of items) found.push(item);
  return found;
}

export const job = { id: 1n };
/** Options that keep a stream from warning of its reconnections. */
export const quiet = { onRetry() {} };
