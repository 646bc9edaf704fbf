// What an apply and a watch of datasets send when they reconnect.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Code, v1 } from "amp-gateway";
import { all, fakeFor, job, quiet } from "./servers.js";

const drained = { code: Code.Unavailable, reason: "DRAINING" };
const caughtUp = [{ controller: "eu", caughtUp: true }];
const dataset = { controller: "eu", namespace: "acme", name: "eth", latestHash: "a" };

test("an apply resumes with its checkpoints, and keeps its first plan", async (t) => {
  const fake = await fakeFor(t);
  const { DONE, UNSPECIFIED } = v1.ProjectStepState;
  const plan = { datasets: [{ steps: [{ id: 1 }, { id: 2 }] }] };
  fake.fail("applyProject", drained, { plan, checkpoints: { a: "1", b: "1" } });
  fake.fail("applyProject", drained, { checkpoints: { b: "2" } });
  fake.reply("applyProject", { steps: [0, 2].map((id) => ({ id, state: DONE })) });
  const applied = await fake.client.applyProject({}, quiet);
  assert.deepEqual(
    applied.datasets[0]?.steps.map((step) => step.state),
    [UNSPECIFIED, DONE],
  );
  assert.deepEqual(
    fake.requests("applyProject").map((request) => request.checkpoints),
    [{}, { a: "1", b: "1" }, { a: "1", b: "2" }],
  );
});

test("a failed write to Amp ends an apply", async (t) => {
  const fake = await fakeFor(t);
  const failure = { code: Code.Unavailable, reason: "CONTROLLER_UNREACHABLE", controller: "eu" };
  fake.fail("applyProject", failure, { checkpoints: { a: "1" } });
  await assert.rejects(fake.client.applyProject({}), failure);
});

test("a watch of datasets sends what it told, whatever the reader did to that", async (t) => {
  const fake = await fakeFor(t);
  fake.fail("watchDatasets", drained, { changes: [{ dataset }], controllers: caughtUp });
  fake.reply("watchDatasets");
  for await (const { changes } of fake.client.watchDatasets({}, quiet)) {
    for (const change of changes) if (change.dataset) change.dataset.latestHash = "changed";
  }
  assert.equal(fake.requests("watchDatasets")[1]?.known[0]?.datasets[0]?.latestHash, "a");
});

test("a watch that knows too much to tell starts again with a reset", async (t) => {
  const fake = await fakeFor(t);
  const large = { ...dataset, latest: "x".repeat(3 << 20) };
  fake.fail("watchDatasets", drained, { changes: [{ dataset: large }], controllers: caughtUp });
  fake.reply("watchDatasets", { controllers: caughtUp }, { controllers: caughtUp });
  const responses = await all(fake.client.watchDatasets({}, quiet));
  assert.deepEqual(
    responses.map((response) => response.controllers[0]?.reset),
    [false, true, false],
  );
  assert.deepEqual(fake.requests("watchDatasets")[1]?.known, []);
});

test("calls after a change accept no older cached answer", async (t) => {
  let now = 0;
  t.mock.method(performance, "now", () => now);
  const fake = await fakeFor(t);
  const sent = async (noCache = false) => {
    fake.reply("getJob", {});
    await fake.client.getJob({ job }, { noCache });
    return fake.calls.at(-1)?.metadata["cache-control"];
  };
  assert.equal(await sent(), undefined);
  fake.reply("watchDatasets", { changes: [{ dataset }] });
  await all(fake.client.watchDatasets());
  now += 2999.9;
  assert.deepEqual([await sent(), await sent(true)], ["max-age=2.999", "no-cache"]);
});
