// Registers a dataset, deploys it, and follows its job until it settles.
// Build client/typescript, start amp-sim and amp-gateway, then run `npm install && npm start` here.

import { readFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { connect, GatewayError, v1 } from "amp-gateway";

const { values: flags } = parseArgs({
  options: {
    gateway: { type: "string", default: "127.0.0.1:1620" },
    controller: { type: "string", default: "" },
    dataset: { type: "string", default: "acme/eth@1.0.0" },
    manifest: { type: "string", default: "../manifests/eth.json" },
    "end-block": { type: "string", default: "1000" },
    "heartbeat-timeout": { type: "string", default: "45" },
  },
});
const gateway = connect(flags.gateway, {
  heartbeatTimeoutMs: 1000 * Number(flags["heartbeat-timeout"]),
});

async function registerAndDeploy(): Promise<v1.DeployDatasetResponse> {
  const { dataset, controller } = flags;
  const value = await readFile(flags.manifest, "utf8");
  await gateway.registerDataset({ dataset, controller, manifest: { case: "manifestJson", value } });
  for (;;) {
    try {
      const end = { case: "endBlock", value: BigInt(flags["end-block"]) } as const;
      return await gateway.deployDataset({ dataset, controller, end });
    } catch (error) {
      // Branch on the reason, never on the message.
      if (!(error instanceof GatewayError && error.reason === "NO_LIVE_WORKER")) throw error;
      console.error("waiting for a worker");
      await sleep(1000);
    }
  }
}

function report({ events, progress, outage }: v1.WatchJobResponse): void {
  for (const event of events) console.log(`event ${event.id} ${event.statusText}`);
  for (const { name, currentBlock } of progress?.tables ?? []) {
    if (currentBlock !== undefined) console.log(`table ${name} at block ${currentBlock}`);
  }
  if (outage) console.error(`controller ${outage.controller} does not answer: ${outage.message}`);
}

try {
  const { syncJob, resumeToken } = await registerAndDeploy();
  if (!syncJob) throw new Error("deployed, but its job was not found: use watchSync");
  // The deploy's token leaves out the events of earlier runs.
  const watch = gateway.watchJob(
    { job: syncJob, resumeToken },
    { onRetry: (cause) => console.error(`reconnecting: ${cause.reason}: ${cause.message}`) },
  );
  let job: v1.Job | undefined;
  for await (const response of watch) {
    report(response);
    job = response.job ?? job;
  }
  // The stream ends when the job settles, which is not always success.
  if (job?.status !== v1.JobStatus.COMPLETED) {
    throw new Error(`the job ended ${job?.statusText} ${job?.error?.summary ?? ""}`);
  }
  console.log("completed");
} catch (error) {
  if (error instanceof GatewayError) {
    console.error(`reason=${error.reason} domain=${error.domain} controller=${error.controller}`);
  }
  console.error(String(error));
  process.exitCode = 1;
} finally {
  gateway.close();
}
