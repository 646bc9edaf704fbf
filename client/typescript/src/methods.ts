// Every RPC of the gateway. No two services share a method's name.

import type { DescMethod, DescService } from "@bufbuild/protobuf";
import * as v1 from "./gen/v1.js";

type MethodsByService = Extract<(typeof v1)[keyof typeof v1], { kind: "service" }>["method"];
type NamesOf<T> = T extends unknown ? keyof T : never;

export type MethodName = NamesOf<MethodsByService>;
export type MethodOf<Name extends string> = Extract<MethodsByService, Record<Name, unknown>>[Name];

export const methods: readonly DescMethod[] = Object.values<object>(v1)
  .filter((each): each is DescService => "kind" in each && each.kind === "service")
  .flatMap((service) => service.methods);
