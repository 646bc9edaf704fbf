// What the shared scenarios cannot say: options, aborting, and odd replies from a scripted server.

import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { Code, connect, v1 } from "amp-gateway";
import { frame, type Handler, job, reply, serve } from "./servers.js";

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
    [{ tokenRenewalTimeoutMs: -1 }, /0 or more/],
    [{ token: "a", tokenProvider: () => "b" }, /excludes/],
    [{ metadata: { Authorization: "secret" } }, /^(?!.*secret).*reserved/],
    [{ metadata: { "a: secret": "" } }, /^(?!.*secret).*must be a name/],
    [{ metadata: { a: "secret\n" } }, /^(?!.*secret).*printable/],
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
  const gateway = await serve(t, (stream) => {
    received++;
    stream.once("data", () => late.abort());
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
  await assert.rejects(gateway.listJobs().toArray(), {
    name: "IncompleteListError",
    controller: "",
    metadata: { controllers: "eu" },
  });
  const list = gateway.listJobs({}, { allowPartial: true });
  assert.equal((await list.toArray())[0]?.id, 1n);
  assert.equal(list.unreachable[0]?.controller, "eu");
});
