// The findings, the job's main figures, and what the report lacks.

import { command, el, hint } from "./dom.js";
import { exemplarsView } from "./exemplars.js";
import { counted, figure, quantity } from "./format.js";
import { chosenFinding, report, state, update, watch } from "./state.js";

/** @import { Finding } from "./types.js" */

const TILES = [
  ["cpus_busy", "CPUs busy"], ["memory_peak_bytes", "Peak memory"], ["mpi_share", "Time in MPI"],
  ["flops_per_second", "Flops"], ["ipc", "Instructions per cycle"], ["power_watts", "Power"],
  ["gpu_utilization", "GPU busy"], ["fs_read_bytes", "Files read"], ["fs_write_bytes", "Files written"],
];

function tiles() {
  const tile = (/** @type {string} */ label, /** @type {string} */ value) =>
    el("div", { class: "tile" }, el("b", {}, value), el("span", {}, label));
  const measured = TILES.filter(([name]) => report.metrics[name]?.value != null);
  return el("div", { class: "tiles" },
    tile("Wall time", quantity(report.job.wall_seconds, "s")),
    measured.map(([name, label]) =>
      tile(label, figure(report.metrics[name]) + (name === "cpus_busy" ? ` of ${quantity(report.job.granted_cpus, "count")}` : ""))));
}

/**
 * Go to a node and a launch that the finding is about, unless those in view are.
 * @param {Finding} finding
 */
function highlight(finding) {
  const node = [state.node, ...report.nodes].find((each) => finding.hosts.includes(each.host)) ?? state.node;
  const launch = node.placements.findIndex((placement) =>
    placement.snapshots.some((snapshot) => snapshot.occupants.some((each) => finding.processes.includes(each.process))));
  update({ ...(node !== state.node && { node }), launch: Math.max(0, launch), step: null, selection: { kind: "finding", finding } });
}

/** @param {Finding} finding */
function pointers(finding) {
  const link = (/** @type {string} */ section, /** @type {string} */ text) =>
    el("a", { href: `#${section}`, onclick: (event) => { event.stopPropagation(); highlight(finding); } }, text);
  const isInPage = report.nodes.some((node) => finding.hosts.includes(node.host));
  return el("p", { class: "pointers" },
    isInPage && (Boolean(finding.cpus) || finding.processes.length > 0) && link("placement", finding.cpus ? "Show the CPUs" : "Show the processes"),
    finding.from_seconds != null && link("metrics", "Show the time span"),
    report.spikes.some((spike) => spike.root.cause === finding.cause) && link("latency", "Show the spikes"),
    !isInPage && finding.hosts.length > 0 && el("span", { class: "hint" }, "Its nodes are not among those in this page."));
}

/** @param {Finding} finding */
function card(finding) {
  const toggle = (/** @type {Event} */ event) => {
    const isInDetails = event.target instanceof Element && event.target.closest("details");
    if (isInDetails || (event.target !== title && getSelection()?.toString())) return;
    if (chosenFinding() === finding) update({ selection: null });
    else highlight(finding);
  };
  const title = el("button", { class: "summary" }, finding.summary);
  const article = el("article", { class: `finding ${finding.severity}`, "data-id": finding.id, onclick: toggle },
    el("header", {}, el("span", { class: `badge ${finding.severity}` }, finding.severity), el("h3", {}, title), el("code", {}, finding.id)),
    el("div", { class: "columns" },
      el("div", {},
        el("ul", {}, finding.evidence.map((line) => el("li", {}, line))),
        pointers(finding)),
      el("div", {},
        finding.fix?.text && el("p", {}, finding.fix.text),
        finding.fix?.line && command(finding.fix.line),
        finding.explanation && el("details", {}, el("summary", {}, "What this means"), el("p", {}, finding.explanation)))));
  watch(["selection"], () => {
    article.classList.toggle("chosen", chosenFinding() === finding);
    title.setAttribute("aria-pressed", String(chosenFinding() === finding));
  });
  return article;
}

function omissions() {
  const { job, nodes, nodes_omitted: omitted, left_out: leftOut } = report;
  const lines = report.notes.map((note) => note.text);
  if (job.window) {
    const end = job.window.to_seconds == null ? "the end" : quantity(job.window.to_seconds, "s");
    lines.unshift(`This report covers the time from ${quantity(job.window.from_seconds, "s")} to ${end}.`);
  }
  if (omitted) {
    lines.push(`This page details ${nodes.length} of ${counted(nodes.length + omitted, "node")}. The verdict and the job's figures ` +
      "cover all of them, and jobvet report --host LIST --html FILE shows others.");
  }
  if (leftOut.length) lines.push(`Left out to keep this page small: ${leftOut.join("; ")}. jobvet report --json has them.`);
  return lines.length > 0 && el("ul", { class: "notes" }, lines.map((line) => el("li", {}, line)));
}

export function verdictView() {
  const isHealthy = report.findings.every((finding) => finding.severity === "info");
  const { judged } = report.job;
  if (report.job.audit_only) return [...report.findings.map(card), exemplarsView(), omissions()];
  return [
    tiles(),
    isHealthy && el("article", { class: `finding ${judged ? "ok" : "info"}` },
      el("header", {}, el("span", { class: `badge ${judged ? "ok" : "info"}` }, judged ? "ok" : "short"), el("h3", {}, "No warnings")),
      !judged && hint("The job was too short to be judged.")),
    ...report.findings.map(card),
    omissions(),
  ];
}
