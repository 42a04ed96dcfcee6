// The figures of a scope, over time and in all, and those that were not measured.

import { chartGroup } from "./chart.js";
import { el, facts, hint, menu, refill } from "./dom.js";
import { capitalised, counted, figure, grouped, processName, quantity } from "./format.js";
import { colour, processColour } from "./palette.js";
import { chosenFinding, metricTitle, report, state, watch } from "./state.js";

/** @import { Plot } from "./chart.js" */
/** @import { Line, Metrics, Values } from "./types.js" */

/** @typedef {{id: string, label: string, colour: string, metrics?: Metrics, isMinor?: boolean}} Subject */

// More curves than this are drawn as their spread.
const MOST_CURVES = 4;

/** @type {Record<string, string>} */
const SCOPES = { job: "Whole job", node: "Node", process: "Processes", thread: "Threads", core: "Cores", socket: "Sockets",
  link: "Links between sockets", nic: "Network interfaces", mount: "File systems", disk: "Disks", gpu: "GPUs" };

/**
 * @param {string} scope
 * @returns {Subject[]}
 */
function subjectsOf(scope) {
  const { node } = state;
  if (scope === "job") return [{ id: "", label: "the job", colour: colour(0), metrics: report.metrics }];
  if (scope === "node") return [{ id: node.host, label: node.host, colour: colour(0), metrics: node.metrics }];
  if (scope === "process") {
    return node.processes.map((process) => ({
      id: String(process.id), label: processName(process), colour: processColour(process), metrics: process.metrics, isMinor: process.role !== "worker" }));
  }
  if (scope === "thread") {
    return node.processes.flatMap((process) => process.threads.map((thread) => ({ process, thread })))
      .map(({ process, thread }, i) => ({
        id: String(thread.tid), label: `${processName(process)}: ${thread.role} ${thread.tid}`, colour: colour(i), metrics: thread.metrics, isMinor: !thread.active }));
  }
  return (node.parts ?? []).filter((part) => part.scope === scope)
    .map((part, i) => ({ id: part.name, label: /^\d/.test(part.name) ? `${scope} ${part.name}` : part.name, colour: colour(i), metrics: part.metrics }));
}

/** @param {Line[]} lines */
function spreadOf(lines) {
  const columns = lines[0].values.map((_, i) => lines.flatMap((line) => line.values[i] ?? []));
  const fold = (/** @type {(values: number[]) => number} */ how) => columns.map((values) => (values.length ? how(values) : null));
  return {
    min: fold((values) => values.reduce((a, b) => Math.min(a, b))),
    max: fold((values) => values.reduce((a, b) => Math.max(a, b))),
    mean: fold((values) => values.reduce((a, b) => a + b) / values.length),
  };
}

/**
 * The group that a metric's short title is to be read in, and whether it counts more than the job.
 * @param {string} name
 * @param {string} scope
 */
function noteOn(name, scope) {
  const isNodeWide = ["job", "node"].includes(scope) && report.metrics[name]?.scope === "node";
  return (report.definitions?.[name]?.group ?? "") + (isNodeWide ? ", whole node" : "");
}

/**
 * @param {string} scope
 * @param {Subject[]} subjects
 * @returns {Plot[]}
 */
function plotsOf(scope, subjects) {
  const heading = (/** @type {{name: string, unit: string}} */ { name, unit }) =>
    ({ name, unit, title: metricTitle(name) + (unit === "s/s" ? ", per second" : ""), note: noteOn(name, scope) });
  const banded = (/** @type {{min: Values, mean: Values, max: Values}} */ spread) =>
    ({ band: spread, curves: [{ label: "mean", colour: colour(0), values: spread.mean }] });
  if (scope === "job" && report.job.hosts.length > 1) {
    const { start_seconds: start = 0, seconds = [], lines = [] } = report.series ?? {};
    return lines.map((line) => ({ ...heading(line), start, seconds, ...banded(line) }));
  }
  if (scope === "job") return plotsOf("node", subjectsOf("node"));
  const { start_seconds: start = 0, seconds = [], lines = [] } = state.node.series ?? {};
  const byId = new Map(subjects.map((subject) => [subject.id, subject]));
  return [...grouped(lines.filter((line) => line.scope === scope && byId.has(line.subject)), (line) => line.name)].map(([, own]) => ({
    ...heading(own[0]),
    start,
    seconds,
    ...(own.length > MOST_CURVES
      ? banded(spreadOf(own))
      : { curves: own.map(({ subject, values }) => ({ label: subject, colour: colour(0), ...byId.get(subject), values })) }),
  }));
}

/** @param {Subject[]} subjects */
function figuresOf(subjects) {
  const all = subjects.flatMap((subject) => Object.entries(subject.metrics ?? {}));
  const entries = [...grouped(all, ([name]) => name)].map(([name, own]) => {
    const known = own.map(([, metric]) => metric).filter((metric) => metric.value != null).sort((a, b) => Number(a.value) - Number(b.value));
    return { name, known, reason: own[0][1].unavailable ?? "no reason was recorded" };
  });
  const groups = grouped(entries.filter(({ known }) => known.length), ({ name }) => report.definitions?.[name]?.group ?? "Figures");
  const missing = grouped(entries.filter(({ known }) => !known.length), ({ reason }) => reason);
  return [
    groups.size > 0 && el("div", { class: "card figures" }, [...groups].map(([group, members]) => el("div", {}, el("h4", {}, group),
      facts(members.map(({ name, known }) => {
        const [least, most] = [figure(known[0]), figure(known[known.length - 1])];
        const { source, scope, coverage = 1 } = known[0];
        const title = `${report.definitions?.[name]?.meaning ?? ""} From ${source}.`;
        return [metricTitle(name), el("span", { title, "data-figure": name }, least === most ? least : `${least} to ${most}`,
          scope === "node" && subjects[0].metrics === report.metrics && el("small", {}, " (whole node)"),
          coverage < 0.995 && el("small", {}, ` (${quantity(coverage, "1")} seen)`))];
      }))))),
    missing.size > 0 && el("div", { class: "card missing" }, el("h4", {}, "Not measured"),
      facts([...missing].map(([reason, members]) => [`${capitalised(reason)}.`, members.map(({ name }) => metricTitle(name)).join(" · ")]))),
  ];
}

export function metricsView() {
  let scope = "job";
  let chosen = "";
  const menus = el("div", { class: "choices" });
  const position = el("output");
  const whole = el("button", { onclick: () => group.reset() }, "Whole run");
  const group = chartGroup((text, isZoomed) => {
    position.textContent = text;
    whole.disabled = !isZoomed;
  });
  const zoom = el("div", { class: "choices" }, position, el("div", { class: "buttons" },
    el("button", { "aria-label": "Zoom out in time", onclick: group.zoomOut }, "−"),
    el("button", { "aria-label": "Zoom in on time", onclick: group.zoomIn }, "+"), whole));
  const charts = el("div");
  const figures = el("div");

  function draw() {
    const scopes = Object.entries(SCOPES).filter(([name]) => subjectsOf(name).length && (name !== "node" || report.job.hosts.length > 1));
    if (!scopes.some(([name]) => name === scope)) scope = "job";
    const all = subjectsOf(scope);
    const main = all.some((subject) => !subject.isMinor) ? all.filter((subject) => !subject.isMinor) : all;
    const subjects = all.some(({ id }) => id === chosen) ? all.filter(({ id }) => id === chosen) : main;
    refill(menus,
      menu("Scope", scopes, scope, (value) => { [scope, chosen] = [value, ""]; draw(); }),
      all.length > 1 && menu("Of", [["", main.length < all.length ? `the ${main.length} that worked` : `all ${all.length}`],
        ...all.map(({ id, label }) => /** @type {[string, string]} */ ([id, label]))], chosen, (value) => { chosen = value; draw(); }),
      scope === "job" && report.job.hosts.length > 1 && hint(`Charts show the spread over ${counted(report.job.hosts.length, "node")}.`));
    const plots = plotsOf(scope, subjects);
    const isFlat = (/** @type {Plot} */ plot) => [plot.band?.max ?? [], ...plot.curves.map((curve) => curve.values)].every((values) => !values.some(Boolean));
    const flat = plots.filter((plot) => isFlat(plot) && plot.curves.some((curve) => curve.values.includes(0)));
    const lively = plots.filter((plot) => !isFlat(plot));
    const start = plots[0]?.start ?? 0;
    zoom.hidden = !lively.length;
    refill(charts,
      el("div", { class: "charts" }, group.show(lively, [start, Math.max(start + 1e-3, ...plots.flatMap((plot) => plot.seconds.slice(-1)))])),
      !plots.length && hint("This page has no time series for this scope."),
      lively.length > 0 && hint("Drag across a chart to zoom. A break in a curve is a time without readings."),
      flat.length > 0 && hint(`Zero whenever read: ${flat.map((plot) => plot.title).join(" · ")}.`));
    refill(figures, figuresOf(subjects));
  }
  watch(["node"], draw);
  /** @type {unknown} */
  let shaded = null;
  watch(["selection"], () => {
    if (shaded !== chosenFinding()) group.redraw();
    shaded = chosenFinding();
  });
  return [el("div", { class: "toolbar bare" }, menus, zoom), charts, figures];
}
