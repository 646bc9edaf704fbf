// The TypeScript client's driver. ../README.md has the protocol.

import { readFile } from "node:fs/promises";
import { Agent, get, type IncomingMessage } from "node:http";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { type DescMessage, fromJson, type Message, toJson } from "@bufbuild/protobuf";
import {
  type Catalog,
  Code,
  connect,
  GatewayError,
  IncompleteListError,
  OutcomeUnknownError,
  v1,
  type Watch,
  type WatchOptions,
} from "amp-gateway";

const spec = JSON.parse(process.argv[2] ?? "");
const gateway = connect(spec.target, {
  tokenFile: spec.token_file,
  tokenProvider: spec.token_provider_file && (() => readFile(spec.token_provider_file, "utf8")),
  tokenRenewalTimeoutMs: spec.token_renewal_timeout_ms,
  metadata: spec.metadata,
  caFile: spec.ca_file,
  ampTokens: spec.amp_tokens,
  heartbeatTimeoutMs: spec.silence_timeout_ms,
});
const options: WatchOptions = {
  metadata: spec.call_metadata,
  onRetry: spec.log_retries ? (cause) => say({ retry: reasonOrCode(cause) }) : undefined,
};

function say(line: object): void {
  console.log(JSON.stringify(line));
}

function schemaOf(name: string | undefined): DescMessage {
  return Reflect.get(v1, `${name}Schema`);
}

function show(message: Message, token?: string): void {
  say({ message: toJson(schemaOf(message.$typeName.split(".").at(-1)), message), token });
}

function codeName(error: GatewayError): string {
  return Code[error.code]
    .replace(/\B[A-Z]/g, "_$&")
    .toUpperCase()
    .replace("CANCELED", "CANCELLED");
}

function reasonOrCode(error: GatewayError): string {
  return error.reason || codeName(error);
}

function endOfInput(): AbortSignal {
  const input = new AbortController();
  process.stdin.on("end", () => input.abort()).resume();
  return input.signal;
}

/** Calls the client's method of the spec's name. */
function invoke<Result>(signal?: AbortSignal): Result {
  const name = spec.method[0].toLowerCase() + spec.method.slice(1);
  const request = fromJson(schemaOf(`${spec.method}Request`), spec.request);
  return Reflect.get(gateway, name)(request, { ...options, signal });
}

async function manyCalls(): Promise<void> {
  const message = { ok: 0, failures: {} as Record<string, number> };
  let started = 0;
  const work = async () => {
    while (started++ < spec.count) {
      try {
        await invoke();
        message.ok++;
      } catch (error) {
        if (!(error instanceof GatewayError)) throw error;
        const key = reasonOrCode(error);
        message.failures[key] = (message.failures[key] ?? 0) + 1;
      }
    }
  };
  await Promise.all(Array.from({ length: spec.concurrency }, work));
  say({ message });
}

function datasetsRequest(): v1.WatchDatasetsRequest {
  return fromJson(v1.WatchDatasetsRequestSchema, spec.request ?? {});
}

async function watchAndRead(): Promise<"ok" | "cancelled"> {
  const watch = gateway.watchDatasets(datasetsRequest(), { ...options, signal: endOfInput() });
  for await (const { changes } of watch) {
    for (const { dataset: state, deleted } of changes) {
      if (deleted || !state) continue;
      const dataset = `${state.namespace}/${state.name}`;
      const read = await gateway.getDataset({ dataset, controller: state.controller }, options);
      say({ message: { dataset, told: state.latestHash, read: read.dataset?.manifestHash } });
    }
  }
  return watch.cancelled ? "cancelled" : "ok";
}

function answerOf(catalog: Catalog, reference: string, controller: string | undefined): object {
  try {
    const { manifestHash, ...rest } = catalog.resolve(reference, controller);
    return { ...rest, manifest_hash: manifestHash };
  } catch (error) {
    if (!(error instanceof GatewayError)) throw error;
    return { code: codeName(error), reason: error.reason };
  }
}

async function serveCatalog(): Promise<void> {
  const catalog = await gateway.catalog(datasetsRequest(), {
    ...options,
    onChange: (change) => say({ change: toJson(v1.DatasetChangeSchema, change) }),
  });
  say({ ready: true });
  for await (const line of createInterface({ input: process.stdin })) {
    const { reference, controller } = JSON.parse(line);
    const answer = answerOf(catalog, reference, controller);
    // JSON writes Infinity as null.
    const age = Math.floor(catalog.ageMs(controller));
    say({ answer, current: catalog.isCurrent(controller), age_ms: age });
  }
  catalog.close();
}

/** Repeats `round`, which gives its number of lookups, for the spec's time. */
async function timed(round: () => number | Promise<number>) {
  const before = process.cpuUsage();
  const end = performance.now() + 1000 * spec.seconds;
  let lookups = 0;
  while (performance.now() < end) lookups += await round();
  const { user, system } = process.cpuUsage(before);
  return { lookups, cpu_seconds: (user + system) / 1e6 };
}

async function timeLookups(): Promise<void> {
  const catalog = await gateway.catalog(datasetsRequest(), options);
  const { references, urls } = spec;
  let next = 0;
  const local = await timed(() => {
    // A batch, so that reading the clock costs little beside it.
    const batch = 1000;
    for (let i = 0; i < batch; i++) {
      const found = catalog.resolve(references[next++ % references.length]);
      if (!found.manifestHash) throw new Error("a reference has no hash");
    }
    return batch;
  });
  catalog.close();
  const agent = new Agent({ keepAlive: true, maxSockets: 1 });
  const http = await timed(async () => {
    const url = urls[next++ % urls.length];
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      get(url, { agent }, resolve).on("error", reject);
    });
    if (response.statusCode !== 200) throw new Error(`${url} gave ${response.statusCode}`);
    await json(response);
    return 1;
  });
  agent.destroy();
  say({ message: { catalog: local, http } });
}

async function run(): Promise<"ok" | "cancelled"> {
  switch (spec.op) {
    case "call":
      show(await invoke<Promise<Message>>());
      return "ok";
    case "list":
      for await (const row of invoke<AsyncIterable<Message>>()) show(row);
      return "ok";
    case "watch": {
      const watch = invoke<Watch<Message>>(endOfInput());
      for await (const response of watch) show(response, watch.resumeToken);
      return watch.cancelled ? "cancelled" : "ok";
    }
    case "deploy_and_wait": {
      const deploy = fromJson(v1.DeployDatasetRequestSchema, spec.request);
      const wait = fromJson(v1.WaitSyncRequestSchema, spec.wait ?? {});
      show(await gateway.deployAndWait(deploy, wait, options));
      return "ok";
    }
    case "apply_project":
      await gateway.applyProject(fromJson(v1.ApplyProjectRequestSchema, spec.request), {
        ...options,
        onResponse: (response) => show(response),
      });
      return "ok";
    case "calls":
      await manyCalls();
      return "ok";
    case "watch_and_read":
      return watchAndRead();
    case "catalog":
      await serveCatalog();
      return "ok";
    case "time_lookups":
      await timeLookups();
      return "ok";
    default:
      throw new Error(`unknown op ${spec.op}`);
  }
}

try {
  say({ end: await run() });
} catch (error) {
  if (error instanceof IncompleteListError) {
    say({ end: "ok", unreachable: error.unreachable.map((each) => each.controller) });
  } else if (error instanceof GatewayError) {
    say({
      end: "error",
      code: codeName(error),
      reason: error.reason,
      controller: error.controller,
      retry_delay_ms: error.retryDelayMs ?? 0,
      outcome_unknown: error instanceof OutcomeUnknownError,
    });
  } else {
    throw error;
  }
} finally {
  // The process must end by itself, which shows that the client leaves no timer or socket.
  gateway.close();
  process.stdin.destroy();
}
