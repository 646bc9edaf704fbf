// Metadata, interceptors, connection options and token providers.

import assert from "node:assert/strict";
import { test } from "node:test";
import { ConnectError } from "@connectrpc/connect";
import { Code, v1 } from "amp-gateway";
import { all, fakeFor, frame, job, quiet, reply, serve } from "./servers.js";

const expired = { code: Code.Unauthenticated, reason: "TOKEN_EXPIRED" };

test("a call's metadata replaces the client's, in every kind of call", async (t) => {
  const fake = await fakeFor(t, { metadata: { "X-Team": "a", "x-request-id": "client" } });
  const options = { metadata: { "X-Request-Id": "call" } };
  fake.reply("listJobs", { nextPageToken: "next" });
  fake.reply("listJobs", {});
  await fake.client.listJobs({}, options).toArray();
  fake.reply("deployDataset", { syncJob: job });
  fake.reply("watchSync", { reached: true });
  await fake.client.deployAndWait({ end: { case: "endBlock", value: 1n } }, {}, options);
  fake.reply("applyProject");
  await fake.client.applyProject({}, options);
  fake.open("watchDatasets", {});
  await fake.client.catalog({}, options);
  assert.deepEqual(
    fake.calls.map(({ metadata }) => [metadata["x-team"], metadata["x-request-id"]]),
    Array(6).fill(["a", "call"]),
  );
});

test("a call with reserved metadata is not sent", async (t) => {
  const fake = await fakeFor(t);
  for (const key of ["authorization", "amp-token-eu", "grpc-timeout", "connection"]) {
    const options = { metadata: { [key]: "1" } };
    const invalid = { name: "GatewayError", code: Code.InvalidArgument };
    await assert.rejects(fake.client.stopJob({ job }, options), invalid);
    await assert.rejects(fake.client.waitJob({ job }, options), invalid);
  }
  assert.deepEqual(fake.calls, []);
});

test("interceptors and the token provider see each attempt", async (t) => {
  let count = 0;
  const fake = await fakeFor(t, {
    tokenProvider: async () => `t${++count}`,
    interceptors: [
      (next) => (request) => {
        request.header.set("x-seen", request.method.name);
        return next(request);
      },
    ],
  });
  fake.fail("getJob", { code: Code.Unavailable });
  fake.reply("getJob", {});
  await fake.client.getJob({ job });
  fake.fail("watchJob", expired);
  fake.reply("watchJob");
  await fake.client.waitJob({ job }, quiet);
  assert.deepEqual(
    fake.calls.map(({ metadata }) => `${metadata["x-seen"]} ${metadata.authorization}`),
    ["GetJob Bearer t1", "GetJob Bearer t2", "WatchJob Bearer t3", "WatchJob Bearer t4"],
  );
});

test("an interceptor's refusal keeps its code, and the outcome is known", async (t) => {
  const refuse = () => Promise.reject(new ConnectError("not today", Code.PermissionDenied));
  const { client } = await fakeFor(t, { interceptors: [() => refuse] });
  const write = client.stopJob({ job });
  await assert.rejects(write, { name: "GatewayError", code: Code.PermissionDenied });
});

test("a timeout ends a call whose provider or interceptor hangs", async (t) => {
  const hang = () => new Promise<never>(() => {});
  for (const options of [{ tokenProvider: hang }, { interceptors: [() => hang] }]) {
    const { client } = await fakeFor(t, options);
    const write = client.stopJob({ job }, { timeoutMs: 20 });
    await assert.rejects(write, { name: "GatewayError", code: Code.DeadlineExceeded });
  }
});

test("a provider's failure sends nothing", async (t) => {
  const cause = new Error("the vault is sealed");
  const tokenProvider = () => Promise.reject(cause);
  const fake = await fakeFor(t, { tokenProvider, tokenRenewalTimeoutMs: 20 });
  const failure = { name: "GatewayError", reason: "TOKEN_UNAVAILABLE", cause };
  await assert.rejects(fake.client.stopJob({ job }), failure);
  await assert.rejects(all(fake.client.watchJobs({}, quiet)), failure);
  assert.deepEqual(fake.calls, []);
});

test("a watch does not wait for a token that is fixed, or that never worked", async (t) => {
  const invalid = { code: Code.Unauthenticated, reason: "TOKEN_INVALID" };
  for (const [options, failure] of [
    [{ token: "fixed" }, expired],
    [{ tokenProvider: () => "wrong" }, invalid],
  ] as const) {
    const fake = await fakeFor(t, options);
    fake.fail("watchJobs", failure);
    await assert.rejects(all(fake.client.watchJobs()), failure);
  }
});

test("http2Options reach the connection", async (t) => {
  let windowSize: number | undefined;
  const gateway = await serve(
    t,
    (stream) => {
      windowSize = stream.session?.remoteSettings.initialWindowSize;
      reply(stream, frame(v1.GetJobResponseSchema, {}), 0);
    },
    { http2Options: { settings: { initialWindowSize: 123_456 } } },
  );
  await gateway.getJob({ job });
  assert.equal(windowSize, 123_456);
});
