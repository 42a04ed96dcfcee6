// Spikes over time, and for one of them where its time went and whom it waited for.

import { axes, linearScale, logScale, plotArea } from "./axes.js";
import { choosable, classes, el, facts, hint, refill, svg, table } from "./dom.js";
import { UNKNOWN, capitalised, counted, grouped, quantity } from "./format.js";
import { causeMark, causeStyle } from "./palette.js";
import { chosenFinding, report, watch } from "./state.js";

/** @import { Side, Spike } from "./types.js" */

const AREA = plotArea(1200, 230, 12);
const MOST_ROWS = 100;

/** @param {Side} side */
function who(side) {
  return side.rank == null ? `process ${side.process}` : `rank ${side.rank}`;
}

/** @param {Spike} spike */
function breakdown(spike) {
  const parts = [...(spike.usual_ns ? [{ cause: "usual", ns: spike.usual_ns, evidence: "" }] : []), ...spike.parts];
  const fill = (/** @type {string} */ cause) => (cause === "usual" ? "var(--line)" : causeStyle(cause).fill);
  return [
    el("div", { class: "stack" }, parts.map(({ cause, ns, evidence }) =>
      el("i", { class: evidence, title: cause, style: `flex-grow:${ns};background-color:${fill(cause)}` }))),
    el("ul", { class: "legend parts" }, parts.map(({ cause, ns, evidence }) =>
      el("li", {}, evidence && causeMark(cause), `${cause} ${quantity(ns, "ns")}`, evidence && el("small", {}, evidence)))),
  ];
}

/** @param {Spike} spike */
function chain(spike) {
  const sides = [spike, ...spike.chain];
  const { cause, task, linked_by: link } = spike.root;
  return [
    el("ol", { class: "chain" }, sides.map((side, i) => el("li", { class: classes({ root: i === sides.length - 1 }) },
      el("b", {}, capitalised(who(side))),
      ` ${i < sides.length - 1 ? "waited" : "spent"} ${quantity(side.duration_ns, "ns")} ${side.place === "before-call" ? "before" : "in"} ${side.name}`,
      side.site && el("small", {}, side.site.text),
      i === sides.length - 1 && el("div", {}, causeMark(cause), `Root cause: ${cause}${task ? ` by ${task}` : ""}`)))),
    link && hint(link === "time" ? "The ranks were linked by time, which is less sure than by call number." : "The ranks were linked by call number."),
  ];
}

/** @param {Spike} spike */
function details(spike) {
  const { counters } = spike.chain[spike.chain.length - 1] ?? spike;
  const seen = Object.entries(counters).filter(([name, value]) => value || (name === "cpu" && value != null));
  return [
    el("h3", {}, `${capitalised(spike.summary)}.`),
    ...breakdown(spike),
    ...chain(spike),
    seen.length > 0 && el("details", {}, el("summary", {}, "Evidence at the root"), facts(seen.map(([name, value]) =>
      [name.replace(/_ns$/, "").replace(/_/g, " "), value === true ? "yes" : quantity(Number(value), name.endsWith("_ns") ? "ns" : "count")]))),
  ];
}

export function spikesView() {
  const { spikes, latency } = report;
  const times = spikes.map((spike) => spike.start_ns / 1e9);
  const durations = spikes.map((spike) => Math.max(1, spike.duration_ns));
  const x = linearScale([Math.min(report.job.window?.from_seconds ?? 0, ...times), Math.max(report.job.window?.to_seconds ?? report.job.wall_seconds, 1e-3, ...times)],
    [AREA.left, AREA.right], "s");
  const y = logScale([Math.min(...durations), Math.max(...durations)], [AREA.bottom, AREA.top], "ns");
  const place = (/** @type {Spike} */ spike) => [x.at(spike.start_ns / 1e9), y.at(spike.duration_ns)];
  const marks = svg("g");
  const ring = svg("circle", { class: "ring", r: 9 });
  const legend = el("div", { class: "choices causes" });
  const list = el("div", { class: "pane spikes" });
  const detail = el("div", { class: "spike", "aria-live": "polite" });
  /** @type {string | null} */
  let only = null;
  let selected = spikes[0];
  const isShown = (/** @type {Spike} */ spike) => !only || spike.root.cause === only;

  /** @param {Spike} spike */
  function select(spike) {
    selected = spike;
    ring.setAttribute("transform", `translate(${place(spike).join(" ")})`);
    refill(detail, details(spike));
    refill(list, table(["#Took", "#At", "Who", "Call", "Root cause"], spikes.filter(isShown).slice(0, MOST_ROWS).map((each, i) => ({
      attributes: { ...choosable(`spike ${i}`, () => select(each), i === 0), class: classes({ selected: each === selected }), "aria-selected": each === selected },
      cells: [quantity(each.duration_ns, "ns"), quantity(each.start_ns, "ns"), who(each), `${each.name} #${each.call ?? UNKNOWN}`, [causeMark(each.root.cause), each.root.cause]],
    }))));
  }

  /** @param {string | null} cause */
  function filter(cause) {
    only = cause;
    refill(legend, [...grouped(spikes, (spike) => spike.root.cause)].map(([each, own]) =>
      el("button", { "data-key": each, "data-cause": each, "aria-pressed": each === only, onclick: () => filter(each === only ? null : each) },
        causeMark(each), each, el("small", {}, own.length))));
    // The largest are drawn last, and so on top.
    refill(marks, spikes.map((spike, i) => svg("path", {
      class: classes({ point: true, dim: !isShown(spike) }), "data-spike": i, fill: causeStyle(spike.root.cause).fill,
      d: `M${place(spike).map((pixels) => pixels.toFixed(1)).join(" ")}${causeStyle(spike.root.cause).shape}`, onclick: () => select(spike),
    }, svg("title", {}, spike.summary))).reverse());
    const shown = spikes.filter(isShown);
    select(shown.find((spike) => !spike.incidental) ?? shown[0]);
  }

  /** @type {unknown} */
  let followed;
  watch(["selection"], () => {
    const finding = chosenFinding();
    if (finding !== followed) filter(spikes.find((spike) => spike.root.cause === finding?.cause)?.root.cause ?? null);
    followed = finding;
  });
  return el("div", { class: "card flush" },
    el("div", { class: "toolbar" }, el("h4", {}, latency.spikes_kept > spikes.length
      ? `${quantity(spikes.length, "count")} of ${counted(latency.spikes_kept, "spike")}: the largest, and only some of those with one root` : counted(spikes.length, "spike")), legend),
    svg("svg", { viewBox: AREA.viewBox, class: "scatter", role: "img", "aria-label": "Spikes by time and duration. The table below lists them." }, axes(AREA, x, y), marks, ring),
    el("div", { class: "halves" }, list, detail));
}

export function causesView() {
  const { causes } = report.latency;
  return el("div", { class: "card totals" }, el("h4", {}, "Time lost by cause, in all ranks"),
    table(["Cause", "#Times", "#Lost", ""], causes.map(({ cause, count, ns }) => ({
      cells: [[causeMark(cause), cause], quantity(count, "count"), quantity(ns, "ns"),
        el("span", { class: "activity wide" }, el("i", { style: `width:${(100 * ns) / causes[0].ns}%;background:${causeStyle(cause).fill}` }))],
    }))));
}
