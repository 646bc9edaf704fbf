// Tokens and certificates, and the files that hold them.

import { closeSync, openSync, readSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { createSecureContext } from "node:tls";
import type { ConnectOptions } from "./options.js";

const maxFileBytes = 1 << 20;

function readText(path: string): string {
  const buffer = Buffer.allocUnsafe(maxFileBytes + 1);
  const file = openSync(path, "r");
  try {
    let size = 0;
    for (let count = -1; count !== 0; size += count) {
      if (size > maxFileBytes) throw new RangeError(`the file ${path} is larger than 1 MiB`);
      count = readSync(file, buffer, size, buffer.length - size, null);
    }
    // TextDecoder drops a byte order mark.
    return new TextDecoder().decode(buffer.subarray(0, size));
  } finally {
    closeSync(file);
  }
}

/** Parses the files now, and again on each use. */
function reloading<T>(names: string[], parse: (...texts: string[]) => T): () => T {
  const paths = names.map((name) => resolve(name));
  const load = () => parse(...paths.map(readText));
  let last = load();
  return () => {
    try {
      // A pipe can be read only once.
      if (paths.every((path) => statSync(path).isFile())) last = load();
    } catch {
      // The file is being replaced.
    }
    return last;
  };
}

/** No error repeats the token. */
export function cleanToken(text: string, what: string): string {
  const token = text.trim();
  if (!token) throw new TypeError(`${what} is empty`);
  if (!/^[!-~]+$/.test(token)) {
    throw new TypeError(`${what} must be one word of printable ASCII, without "Bearer"`);
  }
  return token;
}

/** Each token's source, by its header. */
export function tokenSources(options: ConnectOptions): Map<string, () => string> {
  const sources = new Map<string, () => string>();
  const add = (key: string, value: string, isFile: boolean) => {
    if (sources.has(key)) throw new TypeError(`two tokens are given for ${key}`);
    if (isFile) {
      const read = reloading([value], (text) => cleanToken(text, `the file ${value}`));
      sources.set(key, read);
    } else {
      const token = cleanToken(value, `the token for ${key}`);
      sources.set(key, () => token);
    }
  };
  const addAll = (tokens: Record<string, string> | undefined, isFile: boolean) => {
    for (const [controller, value] of Object.entries(tokens ?? {})) {
      if (!/^[\w.-]+$/.test(controller)) {
        throw new TypeError(
          "an Amp token's controller must be a name of letters, digits, -, _ and .",
        );
      }
      add(`amp-token-${controller.toLowerCase()}`, value, isFile);
    }
  };
  if (options.token !== undefined) add("authorization", options.token, false);
  if (options.tokenFile !== undefined) add("authorization", options.tokenFile, true);
  addAll(options.ampTokens, false);
  addAll(options.ampTokenFiles, true);
  return sources;
}

export function tlsSource({ caFile, certificateFile, keyFile, serverName }: ConnectOptions) {
  if (!certificateFile !== !keyFile) {
    throw new TypeError("certificateFile and keyFile must be given together");
  }
  const authorities = !caFile
    ? undefined
    : reloading([caFile], (ca) => {
        if (!ca.includes("-----BEGIN ")) throw new TypeError(`the file ${caFile} is not PEM text`);
        return { ca };
      });
  const identity = !(certificateFile && keyFile)
    ? undefined
    : reloading([certificateFile, keyFile], (cert, key) => {
        try {
          createSecureContext({ cert, key });
        } catch (cause) {
          const message = `${certificateFile} and ${keyFile} are not a PEM certificate and its key`;
          throw new TypeError(message, { cause });
        }
        return { cert, key };
      });
  return () => ({
    ...authorities?.(),
    ...identity?.(),
    ...(serverName && { servername: serverName }),
  });
}
