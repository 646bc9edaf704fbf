// The frame around every view, and the loop that draws it.

/** @import {Child} from "./dom.js" */
import { keepSecret } from "./api.js";
import { datasetView } from "./dataset.js";
import { h, patch, redraw } from "./dom.js";
import { feed, follow, isCurrent } from "./feed.js";
import { fleetView } from "./fleet.js";
import { count } from "./format.js";
import { graphView } from "./graph.js";
import { model } from "./model.js";
import { notices, secretForm } from "./notices.js";
import { filterParams } from "./overview.js";
import { badge, muted } from "./parts.js";
import { rollouts, rolloutsView } from "./rollouts.js";
import { addressOf, param, readRoute, route, setParams } from "./route.js";
import { tableView } from "./table.js";

/** @type {Map<string, () => Child>} */
const VIEWS = new Map(
  Object.entries({
    graph: graphView,
    table: tableView,
    rollouts: rolloutsView,
    fleet: fleetView,
    dataset: datasetView,
  }),
);

/** Those of the graph or the table, which a visit to a dataset keeps. */
let filters = {};
let isDrawDue = false;

function liveness() {
  const live = [...feed.links.keys()].filter(isCurrent).length;
  return live === 0 ? "not live" : live < feed.links.size ? "partly live" : "live";
}

function navigation() {
  const rolling = rollouts().length;
  /** @type {(view: string, params: {}, ...text: Child[]) => Child} */
  const tab = (view, params, ...text) =>
    h("a", { href: addressOf(view, params), "aria-current": view === route.view && "page" }, text);
  const { gateway } = feed;
  return h(
    "header",
    { class: "top" },
    h("strong", {}, "amp-gateway"),
    h(
      "nav",
      {},
      tab("graph", filters, "Graph"),
      tab("table", filters, "Table"),
      tab(
        "rollouts",
        {},
        "Rollouts",
        rolling > 0 && [" ", h("span", { class: "tag" }, count(rolling))],
      ),
      tab("fleet", {}, "Fleet"),
    ),
    gateway && muted(gateway.caller.caller && `${gateway.caller.caller} at `, gateway.address),
    badge({ tone: liveness() === "live" ? "syncing" : "unknown", label: liveness() }),
  );
}

/** A tab that is hidden still shows this. */
function title() {
  const causes = model().causes.length;
  const marks = [causes > 0 && `${count(causes)} in trouble`, liveness() !== "live" && liveness()];
  const mark = marks.some(Boolean) ? `(${marks.filter(Boolean).join(", ")}) ` : "";
  const view = VIEWS.has(route.view) ? route.view : "";
  return `${mark}${param("name") || view} · amp-gateway`;
}

function draw() {
  isDrawDue = false;
  if (["graph", "table"].includes(route.view)) filters = filterParams();
  const view =
    VIEWS.get(route.view) ?? (() => h("p", { class: "alone" }, "There is no such view."));
  const refused = feed.state === "refused";
  // Another view or dataset gets new elements, and so starts at the top.
  const key = refused ? "" : [route.view, param("on"), param("name")].join();
  patch(document.body, [
    navigation(),
    h("div", { class: "notices" }, !refused && notices()),
    h("main", { key, tabindex: -1 }, refused ? secretForm() : view()),
  ]);
}

function navigate() {
  readRoute();
  if (param("secret")) {
    keepSecret(param("secret"));
    setParams({ secret: "" });
  }
  draw();
  // The link that led here is gone, and with it the keyboard's place.
  if (document.activeElement === document.body) document.querySelector("main")?.focus();
}

addEventListener("redraw", () => {
  document.title = title();
  if (!isDrawDue) requestAnimationFrame(draw);
  isDrawDue = true;
});
addEventListener("hashchange", navigate);
addEventListener("resize", redraw);
addEventListener("keydown", (event) => {
  const search = document.getElementById("search");
  if (event.key !== "/" || !search || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  search.focus();
});
// For the ages.
setInterval(redraw, 1000);
navigate();
follow();
