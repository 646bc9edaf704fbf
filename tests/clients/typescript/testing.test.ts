// The entry point amp-gateway/testing.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Code } from "amp-gateway";
import { startGateway } from "amp-gateway/testing";
import { fakeFor, job } from "./servers.js";

test("a fake's failure arrives whole, and a call with no script fails", async (t) => {
  const fake = await fakeFor(t);
  const failure = { code: Code.NotFound, reason: "R", controller: "eu", retryDelayMs: 1500 };
  fake.fail("getJob", failure);
  await assert.rejects(fake.client.getJob({ job }), { ...failure, domain: "amp-gateway" });
  await assert.rejects(fake.client.getJob({ job }), { code: Code.Unimplemented });
  assert.throws(() => fake.reply("getJob"), /one response/);
});

test("a flag replaces the helper's own, and closing stops the programs", async () => {
  const started = await startGateway({ gatewayFlags: ["--poll-interval", "1s"] });
  try {
    assert.notDeepEqual(await started.client.listWorkers().toArray(), []);
  } finally {
    await started.close();
  }
  await assert.rejects(fetch(started.simUrl));
});

test("a program that does not start says why", async (t) => {
  await assert.rejects(startGateway({ gatewayFlags: ["--nonsense"] }), /not start.*nonsense/s);
  const { env } = process;
  t.after(() => {
    process.env = env;
  });
  process.env = { ...env, AMPGW_BIN_DIR: "/nonexistent" };
  await assert.rejects(startGateway(), /amp-sim cannot be run.*AMPGW_BIN_DIR/);
});
