// What the shared scenarios cannot say: options, aborting, and odd replies from a scripted server.

import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type IncomingHttpHeaders, type ServerHttp2Stream } from "node:http2";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type TestContext, test } from "node:test";
import { create, type DescMessage, type MessageInitShape, toBinary } from "@bufbuild/protobuf";
import { Code, type ConnectOptions, connect, v1 } from "amp-gateway";

type Handler = (stream: ServerHttp2Stream, headers: IncomingHttpHeaders) => void;

async function serve(t: TestContext, handle: Handler, options?: ConnectOptions) {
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

function frame<D extends DescMessage>(schema: D, message: MessageInitShape<D>): Buffer {
  const body = toBinary(schema, create(schema, message));
  const head = Buffer.alloc(5);
  head.writeUInt32BE(body.length, 1);
  return Buffer.concat([head, body]);
}

/** With no status, the stream stays open. */
function reply(stream: ServerHttp2Stream, body: Buffer, status?: number): void {
  stream.respond({ "content-type": "application/grpc" }, { waitForTrailers: true });
  stream.on("wantTrailers", () => stream.sendTrailers({ "grpc-status": status }));
  if (status === undefined) stream.write(body);
  else stream.end(body);
}

const job = { id: 1n };

test("every RPC has a method", () => {
  const gateway = connect();
  const methods = Object.values(v1).flatMap((each) => ("methods" in each ? each.methods : []));
  assert.ok(methods.length > 50);
  assert.deepEqual(
    methods.map((method) => method.localName).filter((name) => !(name in gateway)),
    [],
  );
});

test("bad options are refused by name, without repeating a token", () => {
  const target = "127.0.0.1:1";
  assert.throws(() => connect(`http://${target}`), /HOST:PORT/);
  for (const [options, message] of [
    [{ token: "Bearer secret" }, /^(?!.*secret).*one word/],
    [{ token: " " }, /is empty/],
    [{ token: "a", tokenFile: "b" }, /two tokens/],
    [{ tokenFile: "/dev/zero" }, /larger than 1 MiB/],
    [{ ampTokens: { "a b": "c" } }, /controller/],
    [{ keyFile: "key" }, /together/],
    [{ caFile: "/dev/null" }, /not PEM/],
    [{ serverName: "a", tls: false }, /contradicts/],
    [{ heartbeatTimeoutMs: 0 }, /above 0/],
  ] as const) {
    assert.throws(() => connect(target, options), { message });
  }
});

test("a token file's last good value stays", async (t) => {
  const folder = mkdtempSync(join(tmpdir(), "token-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const tokenFile = join(folder, "token");
  writeFileSync(tokenFile, "first");
  const seen: unknown[] = [];
  const handle: Handler = (stream, headers) => {
    seen.push(headers.authorization);
    reply(stream, frame(v1.GetJobResponseSchema, {}), 0);
  };
  const gateway = await serve(t, handle, { tokenFile });
  for (const text of ["", "second\r\n"]) {
    writeFileSync(tokenFile, text);
    await gateway.getJob({ job });
  }
  assert.deepEqual(seen, ["Bearer first", "Bearer second"]);
});

test("an aborted write has an unknown outcome only if it was sent", async (t) => {
  const [early, late] = [new AbortController(), new AbortController()];
  let received = 0;
  const gateway = await serve(t, () => {
    received++;
    late.abort();
  });
  const connecting = gateway.stopJob({ job }, early);
  early.abort();
  await assert.rejects(connecting, { name: "GatewayError", code: Code.Canceled });
  const sent = gateway.stopJob({ job }, late);
  await assert.rejects(sent, { name: "OutcomeUnknownError", code: Code.Canceled });
  assert.equal(received, 1);
});

test("a write whose reply is cut within a message has an unknown outcome", async (t) => {
  const whole = frame(v1.DeployDatasetResponseSchema, { manifestHash: "abc" });
  const gateway = await serve(t, (stream) => {
    stream.respond({ "content-type": "application/grpc" });
    stream.end(whole.subarray(0, -1));
  });
  await assert.rejects(gateway.deployDataset({}), { name: "OutcomeUnknownError" });
});

test("a request that cannot be encoded is not sent", async (t) => {
  const gateway = await serve(t, () => assert.fail("it was sent"));
  const write = gateway.stopJob({ job: { id: 2n ** 63n } });
  await assert.rejects(write, { name: "GatewayError", code: Code.InvalidArgument });
});

test("closing ends a watch quietly, but fails a wait", async (t) => {
  const body = frame(v1.WatchJobResponseSchema, { resumeToken: "next" });
  const gateway = await serve(t, (stream) => reply(stream, body));
  const wait = assert.rejects(gateway.waitJob({ job }), { code: Code.Canceled });
  const watch = gateway.watchJob({ job });
  for await (const _ of watch) gateway.close();
  assert.deepEqual([watch.cancelled, watch.resumeToken], [true, "next"]);
  await wait;
});

test("a timeout fails a watch", async (t) => {
  const gateway = await serve(t, () => {});
  for (const options of [{ timeoutMs: 20 }, { signal: AbortSignal.timeout(20) }]) {
    const first = gateway.watchJobs({}, options)[Symbol.asyncIterator]().next();
    await assert.rejects(first, { code: Code.DeadlineExceeded });
  }
});

test("a partial list names what it lacks", async (t) => {
  const page = frame(v1.ListJobsResponseSchema, {
    jobs: [job],
    unreachable: [{ controller: "eu" }],
  });
  const gateway = await serve(t, (stream) => reply(stream, page, 0));
  await assert.rejects(gateway.listJobs().toArray(), { name: "IncompleteListError" });
  const list = gateway.listJobs({}, { allowPartial: true });
  assert.equal((await list.toArray())[0]?.id, 1n);
  assert.equal(list.unreachable[0]?.controller, "eu");
});

test("a shortened dataset does not lose its other versions", async (t) => {
  const versions = ["3.0.0", "2.0.0", "1.0.0"].map((version) => ({ version, manifestHash: "h" }));
  const controllers = [{ controller: "eu", caughtUp: true }];
  const told = (dataset: MessageInitShape<typeof v1.DatasetStateSchema>) =>
    frame(v1.WatchDatasetsResponseSchema, { changes: [{ dataset }], controllers });
  const stream = Buffer.concat([
    told({ controller: "eu", versions: versions.slice(1) }),
    told({ controller: "eu", versions: versions.slice(0, 2), shortened: true }),
  ]);
  const all = frame(v1.ListDatasetVersionsResponseSchema, { versions });
  const gateway = await serve(t, (call, headers) =>
    reply(call, headers[":path"]?.endsWith("WatchDatasets") ? stream : all, 0),
  );
  const events = [];
  for await (const { changes } of gateway.watchDatasets()) {
    events.push(...changes.flatMap((change) => change.events));
  }
  assert.deepEqual(
    events.map((event) => [event.kind, event.version]),
    [[v1.DatasetEventKind.VERSION_ADDED, "3.0.0"]],
  );
});
