// What is lost, and what to do when there is nothing to show.

/** @import {Child} from "./dom.js" */
import { keepSecret } from "./api.js";
import { h } from "./dom.js";
import { feed, isCurrent, isTeam } from "./feed.js";
import { ago, copyable } from "./parts.js";

/**
 * @param {string} title
 * @param {string} detail
 * @param {string} [cause]
 */
function notice(title, detail, cause) {
  return h(
    "div",
    { class: "notice", key: title },
    // Only this part is announced, since the rest changes each second.
    h("strong", { role: "alert" }, title),
    ` ${detail}`,
    cause && h("div", { class: "reason" }, cause),
  );
}

/** @param {number | null | undefined} heardAt */
function oldSince(heardAt) {
  return heardAt ? `What you see of it is old: last heard ${ago(heardAt)}.` : "";
}

/** @returns {Child} */
export function notices() {
  if (feed.state === "lost") {
    const detail = `${oldSince(feed.heardAt)} If it was ended, run it again and open its new address.`;
    return notice("ampgw ui does not answer.", detail);
  }
  const { gateway } = feed;
  const [broken] = feed.breaks.values();
  if (gateway?.problem) {
    const detail = `${oldSince(gateway.heard_at)} Trying again.`;
    const title = gateway.refused ? "The gateway refuses your credential." : "The gateway is lost.";
    return notice(title, detail, gateway.problem);
  }
  if (broken) return notice("The gateway's stream is broken.", "Trying again.", broken);
  return [...feed.links.values()].map(({ name, streaming, problem, heard_at, judged_at }) => {
    if (isCurrent(name)) return undefined;
    if (problem && streaming) {
      return notice(`The health of ${name} cannot be checked.`, "Trying again.", problem);
    }
    const since = oldSince(judged_at && heard_at);
    if (problem) return notice(`Controller ${name} is lost.`, `${since} Trying again.`, problem);
    return judged_at
      ? notice(`Catching up with ${name}.`, "What you see of it is old.")
      : undefined;
  });
}

/** For a page that was opened without the secret, as from a shared address. */
export function secretForm() {
  /** @param {{target: HTMLInputElement}} event */
  const oninput = ({ target }) => {
    const [secret] = /\b[0-9a-f]{64}\b/.exec(target.value) ?? [];
    if (secret) keepSecret(secret);
  };
  return h(
    "section",
    { class: "alone" },
    h("h1", {}, "This page needs its secret"),
    h("p", {}, "It is in the address that ampgw ui printed, and is new at each start."),
    h("label", {}, "Paste that address here", h("input", { type: "password", oninput })),
  );
}

/** In place of a view, while there is no dataset. */
export function emptyFleet() {
  const names = [...feed.links.keys()];
  if (!names.length || !names.every(isCurrent)) {
    const lost = feed.gateway?.problem || [...feed.links.values()].some((link) => link.problem);
    const text = lost ? "No dataset is known yet." : "Reading the fleet…";
    return h("section", { class: "alone" }, h("p", { class: "muted" }, text));
  }
  const apply = `ampgw apply${names.length > 1 ? " --controller NAME" : ""}`;
  const init =
    "ampgw init --namespace acme --network mainnet --abi usdc=USDC.json --address usdc=0x...";
  return h(
    "section",
    { class: "alone" },
    h("h1", {}, "No datasets yet"),
    h(
      "p",
      {},
      `Nothing is published on ${names.join(", ")}`,
      isTeam() ? " in the namespaces that you may read. " : ". ",
      "To start, write a project from a contract's ABI, and apply it:",
    ),
    h("div", { class: "step" }, copyable(init, "the first command")),
    h("div", { class: "step" }, copyable(apply, "the second command")),
    h("p", {}, "Its rollout shows here as soon as it begins."),
  );
}
