// The placement: the node's picture, the slider, the details of what is selected, and the tables.

import { classes, el, facts, hint, menu, refill } from "./dom.js";
import { exemplarsView } from "./exemplars.js";
import { capitalised, counted, cpuSet, figure, grouped, processName, quantity } from "./format.js";
import { launchView } from "./launch.js";
import { findHighlights, findOccupancy } from "./occupancy.js";
import { splitter } from "./splitter.js";
import { cpuLister, nodeCpus, state, update, watch } from "./state.js";
import { drawProcesses, drawThreads } from "./tables.js";
import { topologyViewer } from "./topology.js";

/** @import { Child } from "./dom.js" */
/** @import { Occupancy, Seat } from "./occupancy.js" */

const MOST_NAMES = 8;

/** @param {Set<Seat>} seats */
function occupants(seats) {
  const names = [...grouped(seats, (seat) => seat.process)].map(([process, own]) => `${processName(process)}: ${counted(own.length, "thread")}`);
  const rest = names.splice(MOST_NAMES);
  return names.length ? [...names, ...(rest.length ? [`and ${rest.length} more`] : [])].map((name) => el("div", {}, name)) : "nothing of the job";
}

/**
 * @param {Occupancy} occupancy
 * @param {{cpus: ReadonlySet<number>, seats: Set<Seat>}} lit
 * @returns {[string, [string, Child | Child[]][]]} a title and facts
 */
function describe(occupancy, lit) {
  const { selection, node } = state;
  const list = cpuLister();
  const placement = node.placements[state.launch];
  const within = (/** @type {ReadonlySet<number>} */ set) => list([...lit.cpus].filter((cpu) => set.has(cpu))) || null;
  const [seat] = lit.seats;
  if (selection?.kind === "item") {
    const allowed = cpuSet(placement?.allowed_cpus);
    return [selection.title, [
      ["CPUs", !selection.key.startsWith("cpu") && (list(lit.cpus) || "none")], ["Bound here", occupants(lit.seats)], ...selection.facts,
      ["Outside the cgroup", allowed.size > 0 && (list(selection.cpus.filter((cpu) => !allowed.has(cpu))) || null)],
      ["Isolated", within(cpuSet(node.topology.isolated))]]];
  }
  if (selection?.kind === "thread") {
    const { thread } = selection;
    return [`Thread ${thread.tid} of ${processName(selection.process)}`, [
      ["Role", thread.role], ["CPUs", list(lit.cpus) || null], ["Set by", seat?.by], ["Ran", quantity(thread.cpu_seconds, "s")],
      ["Waited", quantity(thread.wait_seconds, "s")],
      ["Bindings", thread.bindings.slice(-MOST_NAMES).map((each) => el("div", {}, `${quantity(each.seconds, "s")}: ${list(cpuSet(each.cpus))}`))]]];
  }
  if (selection?.kind === "process") {
    const { process } = selection;
    const measured = (/** @type {string} */ name) => figure(process.metrics[name]);
    return [process.rank == null ? processName(process) : `Rank ${process.rank}: ${process.name}`, [
      ["PID", process.pid], ["Threads", process.threads.length], ["CPUs", list(lit.cpus) || null], ["Set by", seat?.by],
      ["CPU time", measured("cpu_seconds")], ["Peak memory", measured("memory_peak_bytes")]]];
  }
  if (selection && lit.cpus.size) return [selection.finding.summary, [["CPUs", list(lit.cpus)], ["Concerns", occupants(lit.seats)]]];
  const cpus = nodeCpus();
  const cores = new Set(cpus.flatMap((cpu) => cpu.core ?? [])).size;
  return [node.host, [
    ["Model", node.topology.model],
    ["Has", `${cores ? `${counted(cores, "core")}, ` : ""}${counted(cpus.length, "CPU")}${node.topology.virtual ? " (virtual)" : ""}`],
    ["Cgroup allows", list(cpuSet(placement?.allowed_cpus)) || null], ["Job is bound to", list(occupancy.onCpu.keys()) || null],
    ["Crowded", list([...occupancy.byProcesses, ...occupancy.byThreads]) || "no CPU"], ["Isolated", list(cpuSet(node.topology.isolated)) || null]]];
}

function stepSlider() {
  const input = el("input", { type: "range", min: 0, step: 1, "aria-label": "Snapshot", oninput: () => update({ step: Number(input.value) }) });
  const labels = el("div", { class: "labels" });
  const element = el("div", { class: "slider" }, input, labels);
  const draw = (/** @type {Occupancy} */ { steps, index }) => {
    element.hidden = steps.length < 2;
    element.style.setProperty("--steps", String(steps.length));
    input.max = String(steps.length - 1);
    input.value = String(index);
    input.setAttribute("aria-valuetext", steps[index]?.title ?? "");
    refill(labels, steps.map(({ title, snapshot }, step) =>
      el("span", { class: classes({ current: step === index, change: !snapshot }), title, onclick: () => update({ step }) },
        title.replace(/ \(.*/, ""))));
  };
  return { element, draw };
}

function legend() {
  const entries = [["shared", "crowded by several processes"], ["stacked", "crowded by one process's threads"],
    ["free", "no thread bound"], ["outside", "outside the job's cgroup"], ["isolated", "isolated"]];
  return el("ul", { class: "legend" }, entries.map(([kind, text]) => el("li", {}, el("i", { class: `key ${kind}` }, "7"), text)),
    el("li", { class: "apart" }, el("span", { class: "activity" }, el("i", { class: "running" }), el("i", { class: "waiting" })), "running, waiting for a CPU"));
}

function choices() {
  const element = el("div", { class: "choices" });
  watch(["node", "launch", "logical"], () => {
    const { placements } = state.node;
    refill(element,
      placements.length > 1 && menu("Launch", placements.map((_, i) => [String(i), `${i + 1} of ${placements.length}`]), String(state.launch),
        (value) => update({ launch: Number(value), step: null })),
      el("div", { class: "buttons", role: "group", "aria-label": "CPU numbers" }, ["kernel", "logical"].map((name) =>
        el("button", { "data-key": name, "aria-pressed": state.logical === (name === "logical"), onclick: () => update({ logical: name === "logical" }) },
          `${capitalised(name)} numbers`))));
  });
  return element;
}

export function placementView() {
  const viewer = topologyViewer();
  const slider = stepSlider();
  const details = el("aside", { class: "details", "aria-live": "polite" });
  const picture = el("div", { class: "row picture", style: `height:${viewer.naturalHeight()}px` },
    viewer.element, splitter(viewer.element, "width", "Resize the picture's width"), details);
  const processes = el("div", { class: "pane processes" });
  const threads = el("div", { class: "pane threads" });
  const tables = el("div", { class: "row tables" }, processes, splitter(processes, "width", "Resize the process table"), threads);
  watch(["node", "launch", "step", "ticks", "selection", "logical"], () => {
    const occupancy = findOccupancy();
    const lit = findHighlights(occupancy);
    const [title, pairs] = describe(occupancy, lit);
    viewer.draw(occupancy, lit.cpus);
    slider.draw(occupancy);
    refill(details, el("h3", {}, title), facts(pairs), !state.selection && hint("Select a CPU, a process or a thread."));
    drawProcesses(processes, occupancy, lit.seats);
    drawThreads(threads, occupancy, lit.seats);
  });
  return [
    exemplarsView(),
    el("div", { class: "card flush" },
      el("div", { class: "toolbar" }, slider.element, choices(), viewer.buttons),
      picture, legend(), splitter(picture, "height", "Resize the picture's height"),
      tables, splitter(tables, "height", "Resize the tables")),
    launchView(),
  ];
}
