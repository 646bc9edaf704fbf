// Where the graph's nodes and edges go, in time that is linear in their number.
//
// It draws a forest: each node stands in the column after its furthest source, in the rows that
// belong to that source. Nodes that read the same sources, and that nothing reads, share one
// frame and one set of edges. General layouts give those one column, too tall to look at.

export const NODE = { width: 236, height: 62 };
const COLUMN = NODE.width + 52;
const ROW = NODE.height + 18;
const FRAME_PADDING = 6;
const FRAME_COLUMN = NODE.width + 10;
/** A graph with fewer nodes has room for each of its edges. */
const LEAST_NODES_FOR_FRAMES = 12;
const MOST_FRAME_COLUMNS = 4;

/** @typedef {{x: number, y: number, width: number, height: number}} Box */
/**
 * @typedef {object} Layout
 * @property {Box[]} nodes
 * @property {Box[]} frames
 * @property {{from: number, to: number[], path: string}[]} edges One into a frame has all its nodes.
 * @property {number} width
 * @property {number} height
 */
/**
 * One node, or those of a frame.
 * @typedef {object} Branch
 * @property {number[]} nodes
 * @property {number[]} sources
 * @property {number} column
 * @property {Branch[]} children
 * @property {Branch} [parent]
 * @property {boolean} [urgent] It is such a node, or leads to one.
 */

/**
 * Sources first. Versions can make datasets read each other, and such a cycle is cut anywhere.
 * @param {number[][]} sources
 * @param {number[][]} readers
 */
function inOrder(sources, readers) {
  const waiting = sources.map((own) => own.length);
  const order = new Set([...waiting.keys()].filter((node) => !waiting[node]));
  let next = 0;
  const cutCycle = () => {
    while (order.has(next)) next++;
    if (next < sources.length) order.add(next);
  };
  if (!order.size) cutCycle();
  let visited = 0;
  for (const node of order) {
    for (const reader of readers[node] ?? []) {
      waiting[reader] = (waiting[reader] ?? 0) - 1;
      if (!waiting[reader]) order.add(reader);
    }
    if (++visited === order.size) cutCycle();
  }
  return order;
}

/**
 * Joins the branches that nothing reads and that have the same sources, and puts them last.
 * @param {Branch[]} siblings
 * @param {number[][]} readers
 */
function withFrames(siblings, readers) {
  /** @type {Map<string, Branch[]>} */
  const leaves = new Map();
  const inner = siblings.filter((branch) => {
    if (branch.urgent || readers[branch.nodes[0] ?? 0]?.length) return true;
    const key = branch.sources.toSorted().join();
    if (!leaves.get(key)?.push(branch)) leaves.set(key, [branch]);
    return false;
  });
  const joined = [...leaves.values()].flatMap((same) =>
    same[0] && readers.length >= LEAST_NODES_FOR_FRAMES
      ? [{ ...same[0], nodes: same.flatMap((branch) => branch.nodes) }]
      : same,
  );
  return [...inner.sort((a, b) => Number(b.urgent ?? 0) - Number(a.urgent ?? 0)), ...joined];
}

/**
 * @param {number[][]} sources
 * @param {number[][]} readers
 * @param {number[]} urgent
 */
function forestOf(sources, readers, urgent) {
  /** @type {Branch} */
  const top = { nodes: [], sources: [], column: -1, children: [] };
  /** @type {Map<number, Branch>} */
  const branches = new Map();
  for (const node of inOrder(sources, readers)) {
    const own = sources[node] ?? [];
    const parent = own
      .flatMap((source) => branches.get(source) ?? [])
      .reduce((furthest, other) => (other.column > furthest.column ? other : furthest), top);
    const branch = { nodes: [node], sources: own, column: parent.column + 1, children: [], parent };
    branches.set(node, branch);
    parent.children.push(branch);
  }
  for (const node of urgent) {
    for (let up = branches.get(node); up && !up.urgent; up = up.parent) up.urgent = true;
  }
  return top;
}

/**
 * One that spans columns runs in the gap above its target's row, so it passes behind no node.
 * @param {Box} from
 * @param {Box} to
 */
function pathOf(from, to) {
  const gap = COLUMN - NODE.width;
  const [x, y] = [from.x + from.width, from.y + NODE.height / 2];
  const end = { x: to.x - (to.width > NODE.width ? FRAME_PADDING : 0), y: to.y + NODE.height / 2 };
  /** @type {(x0: number, y0: number, x1: number, y1: number) => string} */
  const curve = (x0, y0, x1, y1) => `C${x0 + gap / 2} ${y0} ${x1 - gap / 2} ${y1} ${x1} ${y1}`;
  if (to.x - x === gap) return `M${x} ${y}${curve(x, y, end.x, end.y)}`;
  const lane = to.y - (ROW - NODE.height) / 2;
  const last = curve(to.x - gap, lane, end.x, end.y);
  return `M${x} ${y}${curve(x, y, x + gap, lane)}H${to.x - gap}${last}`;
}

/**
 * @param {number[][]} sources For each node, those that it reads.
 * @param {number[]} urgent The nodes to bring to the top.
 * @returns {Layout}
 */
export function layOut(sources, urgent) {
  /** @type {number[][]} */
  const readers = sources.map(() => []);
  for (const [node, own] of sources.entries()) for (const one of own) readers[one]?.push(node);

  /** @type {Layout} */
  const layout = { nodes: [], frames: [], edges: [], width: 0, height: 0 };
  /** @type {[Branch, Box][]} */
  const placed = [];
  let row = 0;
  const stack = withFrames(forestOf(sources, readers, urgent).children, readers).reverse();
  for (let branch = stack.pop(); branch; branch = stack.pop()) {
    const rows = Math.ceil(branch.nodes.length / MOST_FRAME_COLUMNS);
    const across = Math.ceil(branch.nodes.length / rows);
    const [x, y] = [branch.column * COLUMN, row * ROW];
    for (const [place, node] of branch.nodes.entries()) {
      const [right, down] = [place % across, Math.floor(place / across)];
      layout.nodes[node] = { ...NODE, x: x + right * FRAME_COLUMN, y: y + down * ROW };
    }
    const width = NODE.width + (across - 1) * FRAME_COLUMN;
    const height = NODE.height + (rows - 1) * ROW;
    placed.push([branch, { x, y, width, height }]);
    if (across > 1 && branch.sources.length) {
      const [left, top, more] = [x - FRAME_PADDING, y - FRAME_PADDING, 2 * FRAME_PADDING];
      layout.frames.push({ x: left, y: top, width: width + more, height: height + more });
    }
    layout.width = Math.max(layout.width, x + width);
    layout.height = y + height;
    if (!branch.children.length) row += rows;
    for (const child of withFrames(branch.children, readers).reverse()) stack.push(child);
  }
  for (const [branch, box] of placed) {
    for (const from of branch.sources) {
      layout.edges.push({ from, to: branch.nodes, path: pathOf(layout.nodes[from] ?? box, box) });
    }
  }
  return layout;
}
