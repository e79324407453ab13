// Lays a graph out from left to right. Nodes are indices, and a graph is the list of each node's blockers.

export const WIDTH = 188;
export const HEIGHT = 58;
const COLUMN = WIDTH + 52;
const SPACE = 14;
/** The room that an edge takes in a column that it passes through. */
const LANE = 4;
/** Past this many passages, edges run behind the nodes. */
const MOST_LANES = 20_000;

/**
 * A node, or the passage through a column of the edges to one node.
 * @typedef {{y: number, height: number, sources: Slot[]}} Slot
 */

/**
 * Each node after its blockers.
 * @param {number[][]} blockers
 */
function sorted(blockers) {
  const waits = blockers.map((own) => own.length);
  const dependents = blockers.map(() => /** @type {number[]} */ ([]));
  blockers.forEach((own, node) => own.forEach((blocker) => dependents[blocker].push(node)));
  const order = [...waits.keys()].filter((node) => waits[node] === 0);
  for (const node of order) {
    dependents[node].forEach((dependent) => --waits[dependent] === 0 && order.push(dependent));
  }
  return order;
}

/**
 * Where each node's top left corner is, and each edge as an SVG path.
 * @param {number[][]} blockers
 */
export function layOut(blockers) {
  const depths = blockers.map(() => 0);
  for (const node of sorted(blockers)) {
    depths[node] = blockers[node].reduce((depth, blocker) => Math.max(depth, depths[blocker] + 1), 0);
  }
  /** @type {Slot[][]} */
  const columns = [];
  const slot = (/** @type {number} */ depth, /** @type {number} */ height) => {
    /** @type {Slot} */
    const made = { y: 0, height, sources: [] };
    (columns[depth] ??= []).push(made);
    return made;
  };
  const nodes = depths.map((depth) => slot(depth, HEIGHT));
  let lanesLeft = MOST_LANES;
  // The slots on the way to each node, backwards: the node itself, then its lanes.
  const ways = blockers.map((own, node) => {
    const way = [nodes[node]];
    const first = own.reduce((least, blocker) => Math.min(least, depths[blocker]), depths[node]);
    for (let depth = depths[node] - 1; depth > first && lanesLeft > 0; depth--, lanesLeft--) {
      way.push(slot(depth, LANE));
      way[way.length - 2].sources.push(way[way.length - 1]);
    }
    const entry = (/** @type {number} */ blocker) => Math.min(depths[node] - depths[blocker], way.length) - 1;
    own.forEach((blocker) => way[entry(blocker)].sources.push(nodes[blocker]));
    return { way, entry };
  });
  columns.forEach(arrange);

  const slots = columns.flat();
  const top = slots.reduce((least, { y, height }) => Math.min(least, y - height / 2), 0);
  slots.forEach((each) => (each.y = Math.round(each.y - top)));
  /** @type {(blocker: number, node: number) => string} */
  const path = (blocker, node) => {
    let [x, y] = [depths[blocker] * COLUMN + WIDTH, nodes[blocker].y];
    let line = `M${x} ${y}`;
    for (let back = ways[node].entry(blocker); back >= 0; back--) {
      const to = { x: (depths[node] - back) * COLUMN, y: ways[node].way[back].y };
      line += `C${(x + to.x) / 2} ${y} ${(x + to.x) / 2} ${to.y} ${to.x} ${to.y}`;
      [x, y] = [to.x + WIDTH, to.y];
      line += back > 0 ? `H${x}` : "m-5 -4l5 4l-5 4";
    }
    return line;
  };
  return {
    corners: nodes.map(({ y }, node) => ({ x: depths[node] * COLUMN, y: y - HEIGHT / 2 })),
    path,
    width: (columns.length - 1) * COLUMN + WIDTH,
    height: slots.reduce((most, { y, height }) => Math.max(most, y + height / 2), 0),
  };
}

/**
 * Puts a column's slots as near to their sources as they fit. Those that would overlap form a stack,
 * which is centred on what its members want.
 * @param {Slot[]} column
 */
function arrange(column) {
  for (const slot of column) {
    // The first few say enough, and a join of thousands then stays on the first screen.
    const sources = slot.sources
      .map(({ y }) => y)
      .sort((a, b) => a - b)
      .slice(0, 8);
    slot.y = sources.reduce((sum, y) => sum + y, 0) / (sources.length || 1);
  }
  const isFirst = column.every((slot) => slot.sources.length === 0);
  /** @type {{slots: Slot[], top: number, height: number}[]} */
  const stacks = [];
  for (const slot of column.toSorted((a, b) => a.y - b.y)) {
    let stack = { slots: [slot], top: slot.y - (slot.height + SPACE) / 2, height: slot.height + SPACE };
    for (let above = stacks.at(-1); above && above.top + above.height > stack.top; above = stacks.at(-1)) {
      stacks.pop();
      const share = stack.slots.length / (stack.slots.length + above.slots.length);
      above.top += (stack.top - above.height - above.top) * share;
      above.height += stack.height;
      stack.slots.forEach((member) => above?.slots.push(member));
      stack = above;
    }
    stacks.push(stack);
  }
  // No column rises above the first by more than two nodes, or that one would start off the screen.
  let floor = isFirst ? 0 : -2 * (HEIGHT + SPACE);
  for (const { slots, top } of stacks) {
    floor = Math.max(floor, top);
    for (const slot of slots) {
      slot.y = floor + (slot.height + SPACE) / 2;
      floor += slot.height + SPACE;
    }
  }
}
