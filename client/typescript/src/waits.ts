// The calls that read a stream to its end, and give one result.

import { create, type Message, type MessageInitShape } from "@bufbuild/protobuf";
import { Code } from "@connectrpc/connect";
import { AppliedPlan } from "./apply.js";
import { clientError, GatewayError } from "./errors.js";
import * as v1 from "./gen/v1.js";
import type { WatchOptions } from "./options.js";
import { checkedCopy, type Transport } from "./transport.js";
import { Watch } from "./watch.js";

export interface ApplyOptions extends WatchOptions {
  /** Sees the plan, then the steps and progress. */
  onResponse?: ((response: v1.ApplyProjectResponse) => void | Promise<void>) | undefined;
}

/** For a wait, being cancelled is a failure. */
async function drain<R extends Message>(
  watch: Watch<R>,
  keep: (response: R) => void | Promise<void>,
) {
  for await (const response of watch) await keep(response);
  if (watch.cancelled) throw new GatewayError(Code.Canceled, "the call was cancelled");
}

export class Waits {
  readonly #transport: Transport;

  constructor(transport: Transport) {
    this.#transport = transport;
  }

  /** Waits, across reconnections, until a job settles. That is not always success: read its status. */
  readonly waitJob = async (
    request: MessageInitShape<typeof v1.WaitJobRequestSchema>,
    options?: WatchOptions,
  ): Promise<v1.WaitJobResponse> => {
    const method = v1.JobService.method.watchJob;
    const watch = { job: request.job, skipHistory: true, omitProgress: true };
    const result = create(v1.WaitJobResponseSchema);
    await drain(
      new Watch<v1.WatchJobResponse>(this.#transport, method, watch, options),
      ({ job }) => {
        if (job) result.job = job;
      },
    );
    return result;
  };

  /** Waits, across reconnections, until a dataset's data reaches the request's condition. */
  readonly waitSync = async (
    request: MessageInitShape<typeof v1.WaitSyncRequestSchema>,
    options?: WatchOptions,
  ): Promise<v1.WaitSyncResponse> => {
    if (!request.until?.case) {
      throw new GatewayError(Code.InvalidArgument, "a wait needs a condition in `until`");
    }
    // The two requests have the same fields.
    const { $typeName, ...fields } = request;
    const method = v1.DatasetService.method.watchSync;
    const watch = new Watch<v1.WatchSyncResponse>(this.#transport, method, fields, options);
    const result = create(v1.WaitSyncResponseSchema);
    await drain(watch, ({ controller, dataset, job, progress }) => {
      if (controller) result.controller = controller;
      if (dataset) result.dataset = dataset;
      if (job) result.job = job;
      if (progress) result.progress = progress;
    });
    return result;
  };

  /**
   * Deploys a dataset once, and waits for the data of what it deployed. Of `wait`, it ignores the
   * target. With no `until` it waits for the job to complete, so the deploy must have an `end`.
   */
  readonly deployAndWait = async (
    deploy: MessageInitShape<typeof v1.DeployDatasetRequestSchema>,
    wait: MessageInitShape<typeof v1.WaitSyncRequestSchema> = {},
    options: WatchOptions = {},
  ): Promise<v1.WaitSyncResponse> => {
    const request = checkedCopy(v1.WaitSyncRequestSchema, wait);
    if (!request.until.case) {
      if (!deploy.end?.case) {
        const message =
          "a job with no end never completes: give an `end`, or an `until` to wait for";
        throw new GatewayError(Code.InvalidArgument, message);
      }
      request.until = { case: "untilCompleted", value: true };
    }
    const scope = this.#transport.scope(options.signal, options.timeoutMs);
    try {
      const { signal } = scope;
      const { metadata, onRetry } = options;
      const method = v1.DatasetService.method.deployDataset;
      const deployed = await this.#transport.call(method, deploy, { signal, metadata });
      if (deployed.syncJob) {
        request.target = { case: "syncJob", value: deployed.syncJob };
      } else {
        const name = deploy.dataset?.split("@")[0];
        request.target = { case: "dataset", value: `${name}@${deployed.manifestHash}` };
        request.controller = deployed.job?.controller ?? "";
        request.waitForJob = true;
      }
      return await this.waitSync(request, { signal, metadata, onRetry });
    } finally {
      scope.end();
    }
  };

  /**
   * Applies a project, and gives its plan with each step in its last state. An apply that is cut
   * reconnects like a watch, and takes no step that its first plan lacked.
   */
  readonly applyProject = async (
    request: MessageInitShape<typeof v1.ApplyProjectRequestSchema>,
    options: ApplyOptions = {},
  ): Promise<v1.ProjectPlan> => {
    const method = v1.ProjectService.method.applyProject;
    const watch = new Watch<v1.ApplyProjectResponse>(this.#transport, method, request, options);
    const applied = new AppliedPlan();
    try {
      await drain(watch, (response) => {
        applied.update(response);
        return options.onResponse?.(response);
      });
    } catch (error) {
      if (!(error instanceof GatewayError && error.reason === "HEARTBEAT_MISSED")) throw error;
      throw clientError(error.code, "GATEWAY_UNREACHABLE", error.message, error);
    }
    return applied.plan;
  };
}
