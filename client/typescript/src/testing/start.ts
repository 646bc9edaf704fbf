import { type ChildProcess, spawn } from "node:child_process";
import { resolve } from "node:path";
import { connect, type Gateway } from "../gateway.js";
import type { ConnectOptions } from "../options.js";

const startTimeoutMs = 30_000;
const maxOutputLength = 64 << 10;
// The character after the port shows that all of its digits have come.
const listening = /listening on ([^\s"]+:\d+)[\s"]/;

export interface StartOptions {
  /** Are added to each program's command line, and replace a default such as `--poll-interval`. */
  simFlags?: readonly string[] | undefined;
  gatewayFlags?: readonly string[] | undefined;
  client?: ConnectOptions | undefined;
}

/** A running `amp-gateway`, whose controller `default` is an `amp-sim`. */
export interface StartedGateway {
  /** Is connected to `address`. */
  readonly client: Gateway;
  readonly address: string;
  /** The routes under `/_sim/` steer the simulator. */
  readonly simUrl: string;
  /** Closes the client, and stops both programs. */
  close(): Promise<void>;
}

/** A program that is stopped when this process exits, at the latest. */
class Program {
  readonly #name: string;
  readonly #child: ChildProcess;
  readonly #ended: Promise<unknown>;

  constructor(name: string, flags: string[]) {
    const folder = process.env.AMPGW_BIN_DIR;
    const child = spawn(folder ? resolve(folder, name) : name, flags, {
      stdio: ["ignore", "pipe", "pipe"],
    });
    const kill = () => child.kill("SIGKILL");
    process.on("exit", kill);
    this.#name = name;
    this.#child = child;
    this.#ended = new Promise((ended) => child.on("exit", ended).on("error", ended)).then(() =>
      process.off("exit", kill),
    );
  }

  /** Gives the address on which the program says that it listens. */
  address(): Promise<string> {
    return new Promise((found, failed) => {
      let output = "";
      const fail = (why: string) => failed(new Error(`${this.#name} ${why}\n${output}`.trim()));
      setTimeout(fail, startTimeoutMs, `did not listen within ${startTimeoutMs / 1000} s`).unref();
      this.#child.on("close", (code, signal) =>
        fail(`did not start (${signal ?? `exit ${code}`})`),
      );
      this.#child.on("error", ({ message }) =>
        fail(`cannot be run: put it on PATH, or set AMPGW_BIN_DIR to its folder: ${message}`),
      );
      const pipes = [this.#child.stdout, this.#child.stderr];
      const read = (text: string) => {
        output = output.slice(-maxOutputLength) + text;
        const address = listening.exec(output)?.[1];
        if (!address) return;
        // The pipes go on flowing, so the rest is discarded.
        for (const pipe of pipes) pipe?.off("data", read);
        found(address);
      };
      for (const pipe of pipes) pipe?.setEncoding("utf8").on("data", read);
    });
  }

  async stop(): Promise<void> {
    this.#child.kill("SIGKILL");
    await this.#ended;
    // A wrapper's child may hold the pipes open.
    for (const pipe of this.#child.stdio) pipe?.destroy();
  }
}

/** The programs refuse a flag that is given twice. */
function withDefaults(flags: readonly string[] = [], ...defaults: string[]): string[] {
  const given = new Set(flags.map((flag) => flag.split("=")[0]));
  return [...defaults.filter((flag) => !given.has(flag.split("=")[0])), ...flags];
}

/**
 * Runs `amp-sim` and `amp-gateway` on free ports. It finds them in the folder `AMPGW_BIN_DIR` if
 * that is set, and otherwise on `PATH`.
 */
export async function startGateway(options: StartOptions = {}): Promise<StartedGateway> {
  const programs: Program[] = [];
  const start = (name: string, flags: string[]) => {
    const program = new Program(name, flags);
    programs.push(program);
    return program.address();
  };
  const stop = () => Promise.all(programs.map((program) => program.stop()));
  try {
    const anyPort = "--listen=127.0.0.1:0";
    const simUrl = `http://${await start("amp-sim", withDefaults(options.simFlags, anyPort))}`;
    const quick = ["--poll-interval=50ms", "--progress-interval=50ms"];
    const flags = withDefaults(options.gatewayFlags, anyPort, "--log-format=json", ...quick);
    const address = await start("amp-gateway", [...flags, "--controller", `default=${simUrl}`]);
    const client = connect(address, options.client);
    const close = async () => {
      client.close();
      await stop();
    };
    return { client, address, simUrl, close };
  } catch (error) {
    await stop();
    throw error;
  }
}
