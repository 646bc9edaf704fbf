// The graph: a node for each dataset, sources on the left, one controller below the other.

/** @import {Box, Layout} from "./layout.js" */
/** @import {Entry} from "./model.js" */
import { h, redraw } from "./dom.js";
import { feed } from "./feed.js";
import { layOut } from "./layout.js";
import { isRootCause, overallStatus, versionOf } from "./model.js";
import { overview } from "./overview.js";
import { addressOfDataset, age, badge, behindText, heightText, oldMark } from "./parts.js";
import { param, setParams } from "./route.js";

const ZOOM = { least: 0.25, readable: 0.75, most: 1.5, step: 1.25 };
const EDGES_PER_PATH = 25;
const KEPT_END = 6;
const MARGIN = 48;
/** About the height of what stands above the graph. */
const ABOVE = 170;

/** @type {Map<string, {shape: string, layout: Layout}>} By controller. */
const layouts = new Map();
/** The key of the node whose edges stand out. */
let pointedAt = "";

/** @param {Entry} entry */
function hasRootCause(entry) {
  return entry.dataset.manifests.some(isRootCause);
}

/**
 * Nodes move only when the graph's shape or its root causes change.
 * @param {string} controller
 * @param {Entry[]} entries
 */
function layoutOf(controller, entries) {
  const places = new Map(entries.map((entry, place) => [entry, place]));
  const sources = entries.map((entry) => [
    ...new Set(entry.sources.flatMap((source) => places.get(source.entry) ?? [])),
  ]);
  const causes = entries.flatMap((entry, place) => (hasRootCause(entry) ? [place] : []));
  const shape = JSON.stringify([sources, causes]);
  const known = layouts.get(controller);
  if (known?.shape === shape) return known.layout;
  const layout = layOut(sources, causes);
  layouts.set(controller, { shape, layout });
  return layout;
}

/** @param {Box} box */
function styleOf({ x, y, width, height }) {
  return `left:${x}px;top:${y}px;width:${width}px;height:${height}px`;
}

/**
 * @param {Entry} entry
 * @param {Box} box
 */
function node(entry, box) {
  const { dataset, main, namespace } = entry;
  const name = dataset.name.slice(namespace.length + 1);
  const status = overallStatus(entry);
  const version = !entry.published ? "unpublished" : main ? versionOf(main) : dataset.state.latest;
  const behind = behindText(entry, main);
  const isHeld = status.tone === "held" && !status.label.endsWith("held up");
  const role = status.tone === "cause" ? "root cause" : isHeld && "held up";
  return h(
    "a",
    {
      key: entry.key,
      "data-key": entry.key,
      class: `node ${status.tone}${status.old ? " old" : ""}`,
      href: addressOfDataset(entry),
      title: main ? `${dataset.name}, at the last check: ${main.row.message}` : dataset.name,
      style: styleOf(box),
    },
    h(
      "span",
      { class: "name" },
      h("span", { class: "namespace" }, `${namespace}/`),
      // Long names tend to differ at their ends, so it is the middle that is cut.
      h("strong", {}, name.slice(0, -KEPT_END)),
      h("strong", { class: "end" }, name.slice(-KEPT_END)),
    ),
    badge(status),
    h("span", { class: role ? "role" : "version" }, role || version),
    h(
      "span",
      { class: "figures" },
      h("span", {}, heightText(main).replace("block ", "#"), behind && ` · ${behind}`),
      age("", main?.read_at),
    ),
  );
}

/**
 * Neighbouring edges of one kind share a path. One each would be too many elements, and one for all
 * would be drawn whole for each part of the picture.
 * @param {Layout} layout
 * @param {Entry[]} entries
 */
function edges(layout, entries) {
  /** @type {Record<"plain" | "older" | "troubled" | "pointed", string[]>} In the order of drawing. */
  const paths = { plain: [], older: [], troubled: [], pointed: [] };
  for (const [place, { from, to, path }] of layout.edges.entries()) {
    const source = entries[from];
    const readers = to.flatMap((reader) => entries[reader] ?? []);
    const read = readers.flatMap(({ sources }) => sources.filter((one) => one.entry === source));
    const troubled =
      read.some(({ manifest }) => manifest?.row.trouble) &&
      readers.some(({ dataset }) => dataset.manifests.some(({ row }) => row.root_cause));
    const older = read.some(({ hash }) => hash !== source?.main?.row.manifest_hash);
    const pointed = [source, ...readers].some((entry) => entry?.key === pointedAt);
    const kind = paths[pointed ? "pointed" : troubled ? "troubled" : older ? "older" : "plain"];
    const part = Math.floor(place / EDGES_PER_PATH);
    kind[part] = (kind[part] ?? "") + path;
  }
  return h(
    "svg",
    { class: "edges", "aria-hidden": "true" },
    Object.entries(paths).map(([kind, parts]) =>
      parts.map((d, part) => h("path", { key: kind + part, class: kind, d })),
    ),
  );
}

/**
 * The arrow keys lead to the nearest node in their direction.
 * @param {KeyboardEvent & {target: HTMLElement}} event
 */
function moveFocus(event) {
  const steps = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
  const [right = 0, down = 0] = new Map(Object.entries(steps)).get(event.key) ?? [];
  if ((!right && !down) || event.altKey || !event.target.dataset.key) return;
  event.preventDefault();
  const from = event.target.getBoundingClientRect();
  let nearest = { distance: Number.POSITIVE_INFINITY, node: event.target };
  for (const other of document.querySelectorAll("a.node")) {
    const to = other.getBoundingClientRect();
    const [x, y] = [to.x - from.x, to.y - from.y];
    const along = x * right + y * down;
    const distance = along + 4 * Math.abs(x * down + y * right);
    if (along > 1 && distance < nearest.distance) {
      nearest = { distance, node: /** @type {HTMLElement} */ (other) };
    }
  }
  nearest.node.focus();
}

/** @param {{target: Element}} event */
function pointAt({ target }) {
  const key = target.closest("a.node")?.getAttribute("data-key") ?? "";
  if (key === pointedAt) return;
  pointedAt = key;
  redraw();
}

/** @param {PointerEvent & {currentTarget: Element, target: Element}} event */
function pan(event) {
  if (event.pointerType !== "mouse" || event.buttons !== 1) return;
  if (event.target.closest(".canvas")) {
    event.currentTarget.scrollBy(-event.movementX, -event.movementY);
  }
}

/** @param {number} zoom */
function zoomButtons(zoom) {
  /** @type {(text: string, label: string, to?: number) => import("./dom.js").Tag} */
  const button = (text, label, to) => {
    const onclick = () => setParams({ zoom: to?.toFixed(2) });
    return h("button", { type: "button", "aria-label": label, onclick }, text);
  };
  return h(
    "div",
    { class: "zoom" },
    button("−", "Zoom out", zoom / ZOOM.step),
    button(`${Math.round(zoom * 100)}%`, "Reset the zoom"),
    button("+", "Zoom in", zoom * ZOOM.step),
  );
}

/** @param {Entry[]} shown */
function graph(shown) {
  const parts = [...Map.groupBy(shown, (entry) => entry.dataset.controller)].map(
    ([controller, entries]) => ({ controller, entries, layout: layoutOf(controller, entries) }),
  );
  parts.sort((a, b) => Number(b.entries.some(hasRootCause)) - Number(a.entries.some(hasRootCause)));
  const widest = Math.max(...parts.map(({ layout }) => layout.width));
  const tall = parts.reduce((sum, { layout }) => sum + layout.height + MARGIN, 0);
  const whole = Math.min((innerWidth - 2 * MARGIN) / widest, (innerHeight - ABOVE) / tall);
  const fitting = Math.min(1, Math.max(ZOOM.readable, whole));
  const zoom = Math.min(ZOOM.most, Math.max(ZOOM.least, Number(param("zoom")) || fitting));
  const drawings = parts.map(({ controller, entries, layout }) =>
    h(
      "div",
      { key: controller, class: "canvas", role: "group", "aria-label": controller },
      feed.links.size > 1 && h("h2", {}, controller, oldMark(controller)),
      h(
        "div",
        { style: `width:${layout.width * zoom}px;height:${layout.height * zoom}px` },
        h(
          "div",
          { class: "drawing", style: `transform:scale(${zoom})` },
          layout.frames.map((box) =>
            h("div", { class: "frame", title: "These read the same sources", style: styleOf(box) }),
          ),
          edges(layout, entries),
          // In the order of the picture, which is then that of the Tab key.
          entries
            .flatMap((entry, place) =>
              layout.nodes[place] ? [{ entry, ...layout.nodes[place] }] : [],
            )
            .sort((a, b) => a.y - b.y || a.x - b.x)
            .map((placed) => node(placed.entry, placed)),
        ),
      ),
    ),
  );
  const events = { onkeydown: moveFocus, onpointerover: pointAt, onpointermove: pan };
  return h(
    "div",
    { class: "graph", key: "graph" },
    zoomButtons(zoom),
    h(
      "div",
      { class: "viewport", ...events, onkeyup: pointAt, ondragstart: () => false },
      drawings,
    ),
  );
}

export function graphView() {
  return overview("Graph", graph);
}
