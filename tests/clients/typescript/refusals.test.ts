// A write is sent again if, and only if, the peer has said that it did not process it.

import assert from "node:assert/strict";
import { constants, type ServerHttp2Stream } from "node:http2";
import { type TestContext, test } from "node:test";
import { Code, type ConnectOptions, v1 } from "amp-gateway";
import { frame, job, reply, serve } from "./servers.js";

const { NGHTTP2_NO_ERROR, NGHTTP2_REFUSED_STREAM, NGHTTP2_ENHANCE_YOUR_CALM } = constants;
type Treatment = (stream: ServerHttp2Stream) => void;

const answer: Treatment = (stream) => reply(stream, frame(v1.StopJobResponseSchema, {}), 0);
const refuse: Treatment = (stream) => stream.close(NGHTTP2_REFUSED_STREAM);

function goaway(code: number, lastStreamId: number): Treatment {
  return (stream) => stream.session?.goaway(code, lastStreamId);
}

/** Answers the stream 1, gives the next ones the treatments, and then answers again. */
async function afterOneWrite(t: TestContext, treatments: Treatment[], options?: ConnectOptions) {
  let received = -1;
  const handle: Treatment = (stream) => (treatments[received++] ?? answer)(stream);
  const gateway = await serve(t, handle, options);
  await gateway.stopJob({ job });
  return { write: () => gateway.stopJob({ job }), received: () => received };
}

const unprocessed: Record<string, Treatment> = {
  REFUSED_STREAM: refuse,
  "a GOAWAY below it": goaway(NGHTTP2_NO_ERROR, 1),
  "a GOAWAY below it, with an error": goaway(NGHTTP2_ENHANCE_YOUR_CALM, 1),
};
for (const [what, treatment] of Object.entries(unprocessed)) {
  test(`a write is sent again after ${what}`, async (t) => {
    const { write, received } = await afterOneWrite(t, [treatment]);
    await write();
    assert.equal(received(), 2);
  });
}

const inDoubt: Record<string, Treatment> = {
  "a GOAWAY that covers it, with an error": goaway(NGHTTP2_ENHANCE_YOUR_CALM, 3),
  "a GOAWAY that covers it, with the code REFUSED_STREAM": goaway(NGHTTP2_REFUSED_STREAM, 3),
  "a reset with no error": (stream) => stream.close(NGHTTP2_NO_ERROR),
  "a reset with CANCEL": (stream) => stream.close(constants.NGHTTP2_CANCEL),
  "a cut connection": (stream) => stream.session?.destroy(),
  "a response and then REFUSED_STREAM": (stream) => {
    stream.respond({ "content-type": "application/grpc" }, { waitForTrailers: true });
    stream.write(Buffer.alloc(1), () => refuse(stream));
  },
  "a status that only speaks of a refusal": (stream) => {
    const status = { "grpc-status": 14, "grpc-message": "NGHTTP2_REFUSED_STREAM" };
    stream.respond({ "content-type": "application/grpc", ...status }, { endStream: true });
  },
};
for (const [what, treatment] of Object.entries(inDoubt)) {
  test(`a write is not repeated after ${what}`, async (t) => {
    const { write, received } = await afterOneWrite(t, [treatment]);
    await assert.rejects(write(), { name: "OutcomeUnknownError", code: Code.Unknown });
    assert.equal(received(), 1);
  });
}

test("a write that is always refused has a known outcome after four attempts", async (t) => {
  const { write, received } = await afterOneWrite(t, Array(5).fill(refuse));
  await assert.rejects(write(), { name: "GatewayError", reason: "GATEWAY_UNREACHABLE" });
  assert.equal(received(), 4);
});

test("the refusal of an interceptor's second try says nothing of its first", async (t) => {
  const { write, received } = await afterOneWrite(
    t,
    [(stream) => stream.destroy(Error()), refuse],
    {
      interceptors: [(next) => (request) => next(request).catch(() => next(request))],
    },
  );
  await assert.rejects(write(), { name: "OutcomeUnknownError" });
  assert.equal(received(), 2);
});

test("writes that a GOAWAY finds queued are each processed once", async (t) => {
  const processed: number[] = [];
  const gateway = await serve(t, (stream, headers) => {
    processed.push(Number(headers["x-number"]));
    if (processed.length === 1) {
      stream.session?.settings({ maxConcurrentStreams: 1 }, () => answer(stream));
      return;
    }
    if (processed.length === 2) stream.session?.goaway(NGHTTP2_NO_ERROR, stream.id);
    answer(stream);
  });
  const write = (n: number) => gateway.stopJob({ job }, { metadata: { "x-number": `${n}` } });
  await write(0);
  await Promise.all([1, 2, 3, 4].map(write));
  assert.deepEqual(processed.sort(), [0, 1, 2, 3, 4]);
});
