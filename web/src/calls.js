// How long calls take: a table of functions, and the histogram of one.

import { axes, logScale, plotArea } from "./axes.js";
import { choosable, classes, el, hint, menu, refill, svg, table } from "./dom.js";
import { counted, grouped, processName, quantity } from "./format.js";
import { report } from "./state.js";

/** @import { Call } from "./types.js" */

const AREA = plotArea(600, 240, 34);

/**
 * @param {Call[]} calls
 * @param {"count" | "total_ns"} key
 */
function sum(calls, key) {
  return calls.reduce((total, call) => total + call[key], 0);
}

/**
 * @param {Call[]} calls
 * @param {"p50_ns" | "p99_ns" | "p999_ns" | "max_ns"} key
 */
function worst(calls, key) {
  const known = calls.flatMap((call) => call[key] ?? []);
  return known.length ? known.reduce((a, b) => Math.max(a, b)) : null;
}

/** @param {Call[]} calls */
function histogram(calls) {
  // A bucket is an octave of clock ticks, whose length differs a little between nodes.
  const rows = calls.flatMap((call) => call.histogram ?? []).filter(([from]) => from > 0);
  if (!rows.length) return hint("No histogram was recorded for these calls.");
  const origin = rows[0][1];
  const buckets = [...grouped(rows, ([, to]) => Math.round(Math.log2(to / origin)))].map(([octave, own]) =>
    ({ from: origin * 2 ** (octave - 1), to: origin * 2 ** octave, count: own.reduce((total, row) => total + row[2], 0) }));
  const x = logScale([Math.min(...buckets.map(({ from }) => from)), Math.max(...buckets.map(({ to }) => to))], [AREA.left, AREA.right], "ns");
  const highest = Math.max(...buckets.map(({ count }) => count));
  // Starting below one gives a single call a bar.
  const y = logScale([0.1, highest], [AREA.bottom, AREA.top], "calls");
  const marks = /** @type {const} */ ([["median", "p50_ns", "end", 12], ["99 %", "p99_ns", "start", 26]]);
  return svg("svg", { viewBox: AREA.viewBox, class: "histogram", role: "img", "aria-label": `Calls of ${calls[0].name} by duration, on log scales` },
    axes(AREA, x, y),
    buckets.map(({ from, to, count }) =>
      svg("rect", { class: "bar", x: x.at(from) + 0.5, width: Math.max(1, x.at(to) - x.at(from) - 1), y: y.at(count), height: AREA.bottom - y.at(count), "data-count": count },
        svg("title", {}, `${counted(count, "call")} from ${quantity(from, "ns")} to ${quantity(to, "ns")}`))),
    marks.map(([label, key, side, top]) => {
      const ns = worst(calls, key);
      const anchor = ns != null && x.at(ns) < 110 ? "start" : ns != null && x.at(ns) > AREA.right - 80 ? "end" : side;
      return ns != null && svg("g", { class: "mark" },
        svg("line", { x1: x.at(ns), x2: x.at(ns), y1: top - 9, y2: AREA.bottom }),
        svg("text", { x: x.at(ns) + (anchor === "end" ? -4 : 4), y: top, "text-anchor": anchor }, `${label} ${quantity(ns, "ns")}`));
    }));
}

export function callsView() {
  const names = new Map(report.nodes.flatMap((node) => node.processes).map((process) =>
    [process.id, processName(process) + (report.job.steps > 1 && process.rank != null ? ` of step ${process.step}` : "")]));
  const ids = [...new Set(report.calls.map((call) => call.process))];
  const list = el("div", { class: "pane calls" });
  const picture = el("div");
  const chooser = el("div", { class: "choices" });
  let name = "";
  let process = "";

  function draw() {
    const calls = report.calls.filter((call) => !process || String(call.process) === process);
    const functions = [...grouped(calls, (call) => call.name)].sort(([, a], [, b]) => sum(b, "total_ns") - sum(a, "total_ns"));
    // MPI_Init is often the longest, and has no distribution to show.
    const [shown, own] = functions.find(([each]) => each === name) ?? functions.find(([, each]) => each.some((call) => call.count > 1)) ?? functions[0];
    refill(chooser, menu("Calls of", [["", `all ${counted(ids.length, "process")}${report.nodes_omitted ? " in this page" : ""}`],
      ...ids.map((id) => /** @type {[string, string]} */ ([String(id), names.get(id) ?? ""]))], process, (value) => { process = value; draw(); }),
    !process && ids.length > 1 && hint("Percentiles are those of the worst rank."));
    refill(list, table(["Function", "#Calls", "#In all", "#Median", "#99 %", "#99.9 %", "#Longest"], functions.map(([each, group]) => ({
      attributes: { ...choosable(`function ${each}`, () => { name = each; draw(); }, each === shown), class: classes({ selected: each === shown }), "aria-selected": each === shown },
      cells: [each, quantity(sum(group, "count"), "count"), quantity(sum(group, "total_ns"), "ns"),
        .../** @type {const} */ (["p50_ns", "p99_ns", "p999_ns", "max_ns"]).map((key) => quantity(worst(group, key), "ns"))],
    }))));
    refill(picture, el("h4", {}, `${shown}: calls by duration`), histogram(own));
  }
  draw();
  return el("div", { class: "card flush" }, el("div", { class: "toolbar", hidden: ids.length < 2 }, chooser), el("div", { class: "halves" }, list, picture));
}
