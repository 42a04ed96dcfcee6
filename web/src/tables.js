// The tables of a node's processes and threads.

import { choosable, classes, el, hint, refill, table } from "./dom.js";
import { UNKNOWN, counted, grouped, processName, quantity } from "./format.js";
import { processFill, swatch } from "./palette.js";
import { cpuLister, report, state, update } from "./state.js";

/** @import { Occupancy, Seat } from "./occupancy.js" */
/** @import { Process } from "./types.js" */

const MOST_ROWS = 400;

/**
 * As many rows as a table can bear, the highlighted ones among them.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => boolean} isLit
 */
function someOf(items, isLit) {
  const kept = new Set([...new Set([...items.filter(isLit), ...items])].slice(0, MOST_ROWS));
  return items.filter((item) => kept.has(item));
}

/**
 * Running and waiting for a CPU, as parts of the job's time.
 * @param {number | null | undefined} running
 * @param {number | null | undefined} waiting
 * @param {number} lanes how many threads they are of
 */
function activity(running, waiting, lanes) {
  const whole = Math.max(report.job.wall_seconds * lanes, (running ?? 0) + (waiting ?? 0), 1e-9);
  const part = (/** @type {string} */ name, /** @type {number | null | undefined} */ seconds) =>
    el("i", { class: name, style: `width:${(100 * (seconds ?? 0)) / whole}%` });
  const title = `Ran ${quantity(running, "s")}, waited ${quantity(waiting, "s")} for a CPU`;
  return el("span", { class: "activity", title, role: "img", "aria-label": title }, part("running", running), part("waiting", waiting));
}

/** @param {HTMLElement} pane */
function revealHighlight(pane) {
  const row = pane.querySelector("tr.selected") ?? pane.querySelector("tr.lit");
  if (!(row instanceof HTMLElement)) return;
  const top = row.getBoundingClientRect().top - pane.getBoundingClientRect().top;
  if (top < 30 || top > pane.clientHeight - 30) pane.scrollTop += top - 60;
}

/**
 * @param {HTMLElement} pane
 * @param {Occupancy} occupancy
 * @param {Set<Seat>} lit
 */
export function drawProcesses(pane, { seats }, lit) {
  const { selection, node } = state;
  const list = cpuLister();
  const seatsOf = grouped(seats, (seat) => seat.process);
  const litProcesses = new Set([...lit].map((seat) => seat.process));
  const shown = someOf(node.processes, (process) => litProcesses.has(process));
  const rows = shown.map((process, i) => {
    const own = (seatsOf.get(process) ?? []).filter((seat) => seat.counted);
    const selected = selection?.kind === "process" && selection.process === process;
    const waits = process.threads.flatMap((thread) => thread.wait_seconds ?? []);
    const cpus = list([...new Set(own.map((seat) => seat.cpus))].flatMap((set) => [...set]));
    return {
      attributes: {
        ...choosable(`process ${process.id}`, () => update({ selection: selected ? null : { kind: "process", process } }), i === 0),
        class: classes({ selected, lit: litProcesses.has(process), idle: !own.length }),
        "aria-selected": selected,
      },
      cells: [
        [swatch(own.length ? processFill(process) : "var(--line)"), el("span", { class: "name", title: process.name }, process.name)],
        process.rank ?? UNKNOWN, process.pid, process.role, el("span", { class: "name", title: cpus }, cpus || UNKNOWN),
        activity(process.metrics.cpu_seconds?.value, waits.length ? waits.reduce((a, b) => a + b) : null, Math.max(1, own.length)),
      ],
    };
  });
  const rest = node.processes.length - shown.length + node.processes_omitted;
  refill(pane, table(["Process", "#Rank", "#PID", "Role", "CPUs", "Activity"], rows),
    rest > 0 && hint(`${counted(rest, "more process")} not listed.`));
  revealHighlight(pane);
}

/** @param {Seat} seat */
function tickBox(seat) {
  const onclick = (/** @type {Event} */ event) => {
    event.stopPropagation();
    update({ ticks: state.ticks.set(seat.thread, !seat.counted) });
  };
  return el("input", {
    type: "checkbox", checked: seat.counted, disabled: !seat.cpus.size, onclick,
    "data-key": `tick ${seat.process.id} ${seat.thread.tid}`, "aria-label": `Count thread ${seat.thread.tid}`,
  });
}

/**
 * @param {HTMLElement} pane
 * @param {Occupancy} occupancy
 * @param {Set<Seat>} lit
 */
export function drawThreads(pane, { seats }, lit) {
  const { selection } = state;
  const list = cpuLister();
  /** @type {Set<Process>} */
  const processes = new Set(seats.filter((seat) => seat.process.role === "worker" || seat.counted || lit.has(seat)).map((seat) => seat.process));
  const all = seats.filter((seat) => processes.has(seat.process));
  const shown = someOf(all, (seat) => lit.has(seat) || (selection?.kind === "process" && selection.process === seat.process));
  const rows = shown.map((seat, i) => {
    const { process, thread } = seat;
    const selected = selection?.kind === "thread" && selection.thread === thread;
    const cpus = seat.exists ? list(seat.cpus) || UNKNOWN : "not alive";
    return {
      attributes: {
        ...choosable(`thread ${process.id} ${thread.tid}`, () => update({ selection: selected ? null : { kind: "thread", process, thread } }), i === 0),
        class: classes({ selected, lit: lit.has(seat), idle: !seat.counted }),
        "aria-selected": selected,
      },
      cells: [
        tickBox(seat),
        [swatch(seat.counted ? processFill(process) : "var(--line)"), el("span", { class: "name" }, processName(process))],
        thread.tid, el("span", { class: "name", title: thread.name }, thread.name ?? UNKNOWN), thread.role,
        el("span", { class: "name", title: cpus }, cpus),
        activity(thread.cpu_seconds, thread.wait_seconds, 1), quantity(thread.cpu_seconds, "s"), quantity(thread.wait_seconds, "s"),
      ],
    };
  });
  refill(pane, table(["Count", "Thread of", "#TID", "Name", "Role", "CPUs", "Activity", "#Ran", "#Waited"], rows),
    all.length > shown.length && hint(`${counted(all.length - shown.length, "more thread")}: select a process or a CPU to list its own.`));
  revealHighlight(pane);
}
