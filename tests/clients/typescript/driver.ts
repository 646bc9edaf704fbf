// The TypeScript client's driver. ../README.md has the protocol.

import { type DescMessage, fromJson, type Message, toJson } from "@bufbuild/protobuf";
import {
  Code,
  connect,
  GatewayError,
  IncompleteListError,
  OutcomeUnknownError,
  v1,
  type Watch,
} from "amp-gateway";

const spec = JSON.parse(process.argv[2] ?? "");
const gateway = connect(spec.target, {
  tokenFile: spec.token_file,
  caFile: spec.ca_file,
  ampTokens: spec.amp_tokens,
  heartbeatTimeoutMs: spec.silence_timeout_ms,
});

function say(line: object): void {
  console.log(JSON.stringify(line));
}

function schemaOf(name: string | undefined): DescMessage {
  return Reflect.get(v1, `${name}Schema`);
}

function show(message: Message, token?: string): void {
  say({ message: toJson(schemaOf(message.$typeName.split(".").at(-1)), message), token });
}

/** Calls the client's method of the spec's name. */
function invoke<Result>(signal?: AbortSignal): Result {
  const name = spec.method[0].toLowerCase() + spec.method.slice(1);
  const request = fromJson(schemaOf(`${spec.method}Request`), spec.request);
  return Reflect.get(gateway, name)(request, { signal });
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
      const input = new AbortController();
      process.stdin.on("end", () => input.abort()).resume();
      const watch = invoke<Watch<Message>>(input.signal);
      for await (const response of watch) show(response, watch.resumeToken);
      return watch.cancelled ? "cancelled" : "ok";
    }
    case "deploy_and_wait": {
      const deploy = fromJson(v1.DeployDatasetRequestSchema, spec.request);
      show(
        await gateway.deployAndWait(deploy, fromJson(v1.WaitSyncRequestSchema, spec.wait ?? {})),
      );
      return "ok";
    }
    case "apply_project":
      await gateway.applyProject(fromJson(v1.ApplyProjectRequestSchema, spec.request), {
        onResponse: (response) => show(response),
      });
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
      code: Code[error.code]
        .replace(/\B[A-Z]/g, "_$&")
        .toUpperCase()
        .replace("CANCELED", "CANCELLED"),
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
