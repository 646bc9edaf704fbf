export { Code } from "@connectrpc/connect";
export type { ConnectOptions } from "./connection.js";
export { GatewayError, IncompleteListError, OutcomeUnknownError } from "./errors.js";
export { connect, type Gateway } from "./gateway.js";
export * as v1 from "./gen/v1.js";
export type { ListOptions, Rows } from "./lists.js";
export type { CallOptions } from "./transport.js";
export type { ApplyOptions } from "./waits.js";
export type { Watch, WatchOptions } from "./watch.js";
