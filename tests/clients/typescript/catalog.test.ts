import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { test } from "node:test";
import { Code } from "amp-gateway";
import { fakeFor, quiet } from "./servers.js";

const [a, b] = ["a".repeat(64), "b".repeat(64)];

function change(controller: string, name: string, manifestHash: string) {
  const versions = ["2.0.0", "1.0.0"].map((version) => ({ version, manifestHash }));
  const latest = { latest: "2.0.0", latestHash: manifestHash };
  return { dataset: { controller, namespace: "acme", name, versions, ...latest } };
}

function caughtUp(...controllers: string[]) {
  return controllers.map((controller) => ({ controller, caughtUp: true }));
}

const snapshot = { changes: [change("eu", "eth", a)], controllers: caughtUp("eu") };

test("it resolves every spelling, and says why it cannot", async (t) => {
  const fake = await fakeFor(t);
  fake.open("watchDatasets", {
    changes: ["us", "eu"].flatMap((each) => [
      change(each, "eth", a),
      change(each, "gas", each === "eu" ? a : b),
    ]),
    controllers: caughtUp("eu", "us"),
  });
  const catalog = await fake.client.catalog({ namespace: "acme" });
  const found = { controller: "eu", dataset: `acme/eth@${a}`, version: "2.0.0", manifestHash: a };
  for (const revision of ["", "@latest", "@2.0.0", `@${a}`, `@${a.toUpperCase()}`]) {
    assert.deepEqual(catalog.resolve(`acme/eth${revision}`), found);
  }
  assert.equal(catalog.resolve("acme/gas@1.0.0", "us").manifestHash, b);
  for (const [reason, references] of Object.entries({
    INVALID_REQUEST: ["eth", "acme/Eth", "acme/eth@", "acme/eth@1.0", "acme/eth@1.0.0\n"],
    NOT_IN_CATALOG: ["acme/eth@dev", `acme/eth@${b}`, "other/eth"],
    AMBIGUOUS_DATASET: ["acme/gas"],
    DATASET_NOT_FOUND: ["acme/none", "acme/eth@3.0.0-rc.1+b"],
  })) {
    for (const each of references) assert.throws(() => catalog.resolve(each), { reason }, each);
  }
  assert.throws(() => catalog.get("acme/eth"), { reason: "AMBIGUOUS_DATASET" });
  catalog.get("acme/eth", "eu").latestHash = "changed";
  assert.deepEqual(
    catalog.datasets().map((each) => `${each.name} ${each.controller} ${each.latestHash[0]}`),
    ["eth eu a", "eth us a", "gas eu a", "gas us b"],
  );
});

test("through an outage it answers, and says how old it is", async (t) => {
  let now = 0;
  t.mock.method(performance, "now", () => now);
  const fake = await fakeFor(t);
  const events = new EventEmitter();
  const stream = fake.open("watchDatasets", snapshot);
  const catalog = await fake.client.catalog({}, { onRetry: () => events.emit("retry") });
  assert.deepEqual([catalog.isCurrent(), catalog.ageMs("us")], [true, Number.POSITIVE_INFINITY]);
  fake.open("watchDatasets");
  stream.end({ code: Code.Unavailable });
  await once(events, "retry");
  now += 5000;
  assert.deepEqual([catalog.isCurrent(), catalog.ageMs()], [false, 5000]);
  assert.equal(catalog.resolve("acme/eth").manifestHash, a);
  assert.throws(() => catalog.resolve("acme/new"), { reason: "CATALOG_NOT_CURRENT" });
});

test("a reset drops what the new snapshot lacks", async (t) => {
  const fake = await fakeFor(t);
  fake.fail("watchDatasets", { code: Code.Unavailable }, snapshot);
  fake.fail("watchDatasets", { code: Code.ResourceExhausted, reason: "REQUEST_TOO_LARGE" });
  fake.open("watchDatasets", { changes: [change("eu", "gas", b)], controllers: caughtUp("eu") });
  const events = new EventEmitter();
  const catalog = await fake.client.catalog(
    {},
    { ...quiet, onChange: (each) => void events.emit(each.deleted ? "deleted" : "changed") },
  );
  await once(events, "deleted");
  assert.deepEqual(
    catalog.datasets().map((each) => each.name),
    ["gas"],
  );
});

test("closing it, or its client, fails its lookups", async (t) => {
  const fake = await fakeFor(t);
  fake.open("watchDatasets", snapshot);
  fake.open("watchDatasets", snapshot);
  const [first, second] = [await fake.client.catalog(), await fake.client.catalog()];
  first.close();
  assert.throws(() => first.resolve("acme/eth"), { reason: "CATALOG_CLOSED" });
  assert.ok(second.isCurrent());
  fake.client.close();
  assert.throws(() => second.resolve("acme/eth"), { reason: "CATALOG_CLOSED" });
});

test("its start fails with the stream's error, onChange's, or a timeout", async (t) => {
  const fake = await fakeFor(t);
  fake.fail("watchDatasets", { code: Code.PermissionDenied });
  await assert.rejects(fake.client.catalog(), { code: Code.PermissionDenied });
  fake.open("watchDatasets", snapshot);
  const onChange = () => Promise.reject(new Error("mine"));
  await assert.rejects(fake.client.catalog({}, { onChange }), { message: "mine" });
  fake.open("watchDatasets", { controllers: [{ controller: "eu" }] });
  await assert.rejects(fake.client.catalog({}, { timeoutMs: 20 }), { code: Code.DeadlineExceeded });
});
