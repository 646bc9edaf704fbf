// For the tests of code that uses a gateway.

export { type Fake, type FakeCall, startFake } from "./fake.js";
export type { Failure, Script } from "./script.js";
export { type StartedGateway, type StartOptions, startGateway } from "./start.js";
