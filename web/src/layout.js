// Nested boxes for a machine, arranged to fill a viewport.

import { grouped, quantity } from "./format.js";

/** @import { Cpu, Device, Topology } from "./types.js" */

/**
 * `x` and `y` are relative to the parent. Tags are devices and memory without CPUs, in rows of their own.
 * @typedef {{kind: string, key: string, title: string, note: string, cpus: Cpu[], device?: Device,
 *   children: Box[], tags: Box[], x: number, y: number, width: number, height: number}} Box
 * @typedef {"socket" | "numa" | "cache" | "core"} Level
 */

export const CPU_SIZE = 44;
const TAG_HEIGHT = 24;
const LETTER_WIDTH = 7.4;
const NAMES = { socket: "Socket", numa: "NUMA node", cache: "L3 cache", core: "Core" };

/**
 * @param {string} kind
 * @param {string} key
 * @param {string} title
 * @param {Partial<Box>} more
 * @returns {Box}
 */
function box(kind, key, title, more) {
  return { kind, key, title, note: "", cpus: [], children: [], tags: [], x: 0, y: 0, width: 0, height: 0, ...more };
}

/**
 * @param {Cpu[]} cpus
 * @param {Level[]} levels
 * @returns {Box[]}
 */
function nest(cpus, [level, ...below]) {
  if (!level) return cpus.map((cpu) => box("cpu", `cpu ${cpu.cpu}`, `CPU ${cpu.cpu}`, { cpus: [cpu] }));
  return [...grouped(cpus, (cpu) => cpu[level])].flatMap(([number, members]) =>
    number == null
      ? nest(members, below)
      : box(level, `${level} ${number}`, `${NAMES[level]} ${number}`, { cpus: members, children: nest(members, below) }));
}

/**
 * @param {Box} root
 * @returns {Box[]}
 */
function descendants(root) {
  return [root, ...root.children.flatMap(descendants)];
}

/**
 * @param {Topology} topology
 * @param {Cpu[]} cpus
 */
export function machineBox(topology, cpus) {
  const count = (/** @type {Level} */ level) => new Set(cpus.map((cpu) => cpu[level])).size;
  // A cache may hold several NUMA nodes, and a NUMA node several sockets.
  const levels = /** @type {Level[]} */ (["socket", "numa", "cache"]).sort((a, b) => count(a) - count(b));
  const sorted = [...cpus].sort((a, b) => a.logical - b.logical);
  const machine = box("machine", "machine", "", { cpus, children: nest(sorted, [...levels, "core"]) });
  const numa = new Map(descendants(machine).map((each) => [each.key, each]));
  for (const { node, bytes } of topology.numa_nodes ?? []) {
    const note = bytes ? quantity(bytes, "B") : "";
    const home = numa.get(`numa ${node}`);
    if (home) home.note = note;
    else machine.tags.push(box("memory", `numa ${node}`, `NUMA node ${node}`, { note }));
  }
  for (const device of topology.devices ?? []) {
    const tag = box("device", `${device.kind} ${device.name}`, `${device.kind.toUpperCase()} ${device.name}`, { device });
    (numa.get(`numa ${device.numa}`) ?? machine).tags.push(tag);
  }
  return machine;
}

/** @param {Box} item */
function labelWidth(item) {
  return (item.title.length + (item.note ? item.note.length + 2 : 0)) * (item.kind === "core" ? 5 : LETTER_WIDTH);
}

/**
 * Place a box's children, which have their sizes, in a grid, and its tags below them.
 * @param {Box} parent
 * @param {number} columns
 */
function grid(parent, columns) {
  const { children, kind } = parent;
  const [margin, gap, top] = kind === "core" ? [3, 2, 15] : kind === "machine" ? [0, 10, 0] : [6, 5, 24];
  const rows = Math.ceil(children.length / columns);
  let [right, bottom] = [margin + labelWidth(parent) + (kind === "core" ? 0 : 4), top];
  for (let row = 0; row < rows; row++) {
    const members = children.slice(row * columns, (row + 1) * columns);
    let x = margin;
    for (const child of members) {
      Object.assign(child, { x, y: bottom });
      x += child.width + gap;
    }
    right = Math.max(right, x - gap);
    bottom += Math.max(...members.map((child) => child.height)) + gap;
  }
  let x = Infinity;
  for (const tag of parent.tags) {
    const width = labelWidth(tag) + 16;
    if (x + width > right) [x, bottom] = [margin, bottom + TAG_HEIGHT + gap];
    Object.assign(tag, { x, y: bottom - TAG_HEIGHT - gap, width, height: TAG_HEIGHT });
    right = Math.max(right, x + width);
    x += width + gap;
  }
  Object.assign(parent, { width: right + margin, height: bottom - gap + margin });
}

/**
 * Size a box so that it fills as much as it can of a rectangle of the shape `aspect`.
 * @param {Box} parent
 * @param {number} aspect width over height
 * @param {number} inner the same, for the boxes inside
 */
function arrange(parent, aspect, inner) {
  if (parent.kind === "cpu") {
    Object.assign(parent, { width: CPU_SIZE, height: CPU_SIZE });
    return;
  }
  const count = parent.children.length;
  for (const child of parent.children) arrange(child, inner, inner);
  const cost = (/** @type {number} */ columns) => {
    grid(parent, columns);
    // Full rows are easier to count along.
    return Math.max(parent.width / aspect, parent.height) * (count % columns ? 1.15 : 1);
  };
  const choices = parent.kind === "core" ? [count] : Array.from({ length: Math.min(count, 48) }, (_, i) => i + 1);
  const costs = choices.map(cost);
  grid(parent, choices[costs.lastIndexOf(Math.min(...costs))] ?? 1);
}

/**
 * Give the boxes in a row one height, so that a device in one of them does not make the row ragged.
 * @param {Box} parent
 */
function even({ children }) {
  for (const [, row] of grouped(children, (child) => child.y)) {
    const height = Math.max(...row.map((child) => child.height));
    for (const child of row) {
      if (child.kind === "socket" && child.children.length === 1 && child.children[0].kind === "numa") child.children[0].height += height - child.height;
      child.height = height;
      even(child);
    }
  }
}

/**
 * @param {Box} machine
 * @param {number} width
 * @param {number} height
 * @param {number} largest the scale past which nothing is gained
 */
export function fitMachine(machine, width, height, largest) {
  const shapes = [12, 6, 4, 3, 2, 1.4, 1, 0.6];
  const scales = shapes.map((inner) => {
    arrange(machine, width / height, inner);
    return Math.min(largest, width / machine.width, height / machine.height);
  });
  const best = Math.max(...scales);
  arrange(machine, width / height, shapes[scales.indexOf(best)]);
  even(machine);
  return best;
}
