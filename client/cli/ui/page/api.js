// Requests to `ampgw`, with the secret. That is kept out of the address, so that one can be shared.

export class SecretRefused extends Error {}

let secret = "";

/** @param {string} given */
export function keepSecret(given) {
  secret = given;
  try {
    // Unlike a cookie, it is this port's alone. Other tabs and reloads find it there.
    localStorage.setItem("secret", given);
  } catch {
    // The browser stores nothing, so it lasts until a reload.
  }
}

/** @returns {string} */
export function presentSecret() {
  try {
    return localStorage.getItem("secret") ?? secret;
  } catch {
    return secret;
  }
}

/**
 * @param {string} name
 * @param {Record<string, string>} query
 * @returns {Promise<unknown>}
 */
export async function ask(name, query = {}) {
  const reply = await fetch(`/api/${name}?${new URLSearchParams(query)}`, {
    headers: { Authorization: `Bearer ${encodeURIComponent(presentSecret())}` },
    signal: AbortSignal.timeout(5000),
  });
  if (reply.status === 401) throw new SecretRefused();
  if (!reply.ok) throw new Error(await reply.text());
  return reply.json();
}
