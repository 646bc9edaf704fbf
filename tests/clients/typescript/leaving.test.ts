// Leaving a watch ends it at once, and leaves nothing that keeps the process alive.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { type TestContext, test } from "node:test";
import { Code, v1 } from "amp-gateway";
import { all, fakeFor, frame, job, reply, serve } from "./servers.js";

// Each program leaves when `leave` is called, and never closes its client.
const ways = {
  "Readable.from(watch).destroy()": `
    const readable = Readable.from(watch).on("data", onData).on("close", () => console.log("left"));
    leave = () => readable.destroy();`,
  "Readable.from(watch).destroy(error)": `
    const readable = Readable.from(watch).on("data", onData).on("error", () => console.log("left"));
    leave = () => readable.destroy(new Error("no more"));`,
  "return() with a next() open": `
    const iterator = watch[Symbol.asyncIterator]();
    leave = () => iterator.return();
    while (!(await iterator.next()).done) onData();
    console.log("left");`,
};

/** It leaves after a response, in a back-off, or at the end of its input. */
function start(t: TestContext, way: string, address: string, options = {}) {
  const source = `
    import { Readable } from "node:stream";
    import { connect } from "amp-gateway";
    let leave;
    const onData = () => setImmediate(leave);
    process.stdin.on("end", onData).resume().unref();
    const gateway = connect("${address}", { heartbeatTimeoutMs: 3.6e6, ...${JSON.stringify(options)} });
    const watch = gateway.watchJobs({}, { onRetry: onData });
    ${way}`;
  const cwd = new URL(".", import.meta.url);
  const child = spawn(process.execPath, ["--input-type=module", "--eval", source], { cwd });
  t.after(() => child.kill());
  const ended = Promise.all([once(child, "exit"), all(child.stdout), all(child.stderr)]);
  const exitsByItself = async () => {
    const [[status], output, errors] = await ended;
    assert.deepEqual([status, output.join(""), errors.join("")], [0, "left\n", ""]);
  };
  return { child, exitsByItself };
}

const patience = { timeout: 60_000 };

for (const [name, way] of Object.entries(ways)) {
  test(`${name} ends a silent stream`, patience, async (t) => {
    const fake = await fakeFor(t);
    fake.open("watchJobs", {});
    await start(t, way, fake.address).exitsByItself();
  });

  test(`${name} ends a back-off`, patience, async (t) => {
    const fake = await fakeFor(t);
    fake.fail("watchJobs", { code: Code.Unavailable, reason: "DRAINING", retryDelayMs: 3.6e6 });
    await start(t, way, fake.address).exitsByItself();
  });

  test(`${name} ends a handshake that gets no answer`, patience, async (t) => {
    const server = createServer({ allowHalfOpen: true });
    await once(server.listen(0, "127.0.0.1"), "listening");
    t.after(() => server.close());
    const { port } = server.address() as AddressInfo;
    const { child, exitsByItself } = start(t, way, `127.0.0.1:${port}`, { serverName: "gateway" });
    const [socket] = await once(server, "connection");
    t.after(() => socket.destroy());
    socket.on("error", () => {});
    child.stdin.end();
    await exitsByItself();
  });
}

test("leaving cancels the stream, and a later loop resumes", patience, async (t) => {
  const closed: Promise<unknown>[] = [];
  const gateway = await serve(t, (stream) => {
    const count = closed.push(once(stream, "close"));
    const body = frame(v1.WatchJobResponseSchema, { resumeToken: `${count}` });
    reply(stream, body, count === 1 ? undefined : 0);
  });
  const watch = gateway.watchJob({ job });
  const iterator = watch[Symbol.asyncIterator]();
  await iterator.next();
  const waiting = iterator.next();
  await iterator.return();
  assert.equal((await waiting).done, true);
  await closed[0];
  assert.equal((await all(watch)).length, 1);
  assert.deepEqual([watch.resumeToken, watch.cancelled], ["2", false]);
});
