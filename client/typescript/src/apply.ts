import { clone, create } from "@bufbuild/protobuf";
import { Code } from "@connectrpc/connect";
import * as v1 from "./gen/v1.js";
import type { Position } from "./position.js";
import { CallRetries } from "./retries.js";

/** Keeps the responses' checkpoints in `request`. */
export function applyPosition(request: v1.ApplyProjectRequest): Position<v1.ApplyProjectResponse> {
  const retries = new CallRetries();
  let attemptResponded = false;
  return {
    prepare() {
      attemptResponded = false;
    },
    advance(response) {
      attemptResponded = true;
      Object.assign(request.checkpoints, response.checkpoints);
    },
    delayAfter(error, reconnects) {
      // A write to Amp failed.
      if (attemptResponded && error.controller) return undefined;
      // The gateway writes nothing before the first checkpoint, so until then an apply is a read.
      const isRead = Object.keys(request.checkpoints).length === 0;
      return (isRead && error.code !== Code.Unauthenticated ? retries : reconnects).delayAfter(
        error,
      );
    },
  };
}

/** A plan whose steps follow the responses. */
export class AppliedPlan {
  #plan = create(v1.ProjectPlanSchema);
  readonly #steps = new Map<number, v1.ProjectStep>();

  update(response: v1.ApplyProjectResponse): void {
    if (response.plan) {
      this.#plan = clone(v1.ProjectPlanSchema, response.plan);
      this.#steps.clear();
    }
    // A step that the plan lacks has the id 0.
    for (const step of response.steps) if (step.id !== 0) this.#steps.set(step.id, step);
  }

  get plan(): v1.ProjectPlan {
    const latest = (step: v1.ProjectStep) => this.#steps.get(step.id) ?? step;
    for (const dataset of this.#plan.datasets) dataset.steps = dataset.steps.map(latest);
    for (const leftover of this.#plan.leftovers) leftover.step &&= latest(leftover.step);
    return this.#plan;
  }
}
