// Which view is shown, and how. All of it is in the address's fragment: `#/table?sort=lag`.

import { redraw } from "./dom.js";

/** @typedef {Record<string, string | undefined>} Params */

export const route = { view: "", params: new URLSearchParams() };

export function readRoute() {
  const [, view = "", query = ""] = /^#?\/?([^?]*)\??(.*)/s.exec(location.hash) ?? [];
  route.view = view || "graph";
  route.params = new URLSearchParams(query);
}

/** @param {string} name */
export function param(name) {
  return route.params.get(name) ?? "";
}

/**
 * @param {string} view
 * @param {Params} params Empty ones are left out.
 */
export function addressOf(view, params = {}) {
  const pairs = Object.entries(params).flatMap(([name, value]) =>
    value ? [`${name}=${encodeURIComponent(value).replaceAll("%2F", "/")}`] : [],
  );
  return `#/${view}${pairs.length ? "?" : ""}${pairs.join("&")}`;
}

/**
 * Changes the present view's address, with no new entry in the history.
 * @param {Params} params
 */
export function setParams(params) {
  const address = addressOf(route.view, { ...Object.fromEntries(route.params), ...params });
  history.replaceState(null, "", address);
  readRoute();
  redraw();
}
