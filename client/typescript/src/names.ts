// Names of datasets and references to their revisions, by the gateway's grammar.

import { Code } from "@connectrpc/connect";
import { clientError } from "./errors.js";
import type { DatasetState } from "./gen/v1.js";

const datasetPattern = /^[a-z\d_\P{ASCII}]+\/[a-z_][a-z\d_\P{ASCII}]*$/u;
const number = "(0|[1-9]\\d*)";
const preRelease = `(${number}|\\d*[a-z-][\\da-z-]*)`;
const build = "[\\da-z-]+";
const versionPattern = new RegExp(
  `^${number}(\\.${number}){2}(-${preRelease}(\\.${preRelease})*)?(\\+${build}(\\.${build})*)?$`,
  "i",
);

export function isHash(revision: string): boolean {
  return /^[\da-f]{64}$/i.test(revision);
}

export function nameOf(state: DatasetState): string {
  return `${state.namespace}/${state.name}`;
}

export function compareText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}

export function compareDatasets(a: DatasetState, b: DatasetState): number {
  return (
    compareText(a.namespace, b.namespace) ||
    compareText(a.name, b.name) ||
    compareText(a.controller, b.controller)
  );
}

function invalid(text: string, advice: string) {
  const message = `invalid dataset ${JSON.stringify(text)}: ${advice}`;
  return clientError(Code.InvalidArgument, "INVALID_REQUEST", message);
}

export function checkDatasetName(name: string): void {
  if (!datasetPattern.test(name)) {
    throw invalid(name, "write namespace/name, in lower-case letters, digits and _");
  }
}

/** Gives `latest` for no revision, and a hash in lower case. */
export function parseReference(reference: string): { name: string; revision: string } {
  const at = reference.indexOf("@");
  const name = at < 0 ? reference : reference.slice(0, at);
  const revision = at < 0 ? "latest" : reference.slice(at + 1);
  checkDatasetName(name);
  if (isHash(revision)) return { name, revision: revision.toLowerCase() };
  if (revision !== "latest" && revision !== "dev" && !versionPattern.test(revision)) {
    throw invalid(reference, "after the @, write a version such as 1.0.0, latest or a hash");
  }
  return { name, revision };
}
