// Groups of nodes that are alike, each shown by one of them; and the nodes that stand out.

import { el, facts } from "./dom.js";
import { counted } from "./format.js";
import { report, showNode, state, watch } from "./state.js";

/** @import { Group, Host } from "./types.js" */

/** @param {Host} node */
function oddities(node) {
  const own = report.findings.flatMap((finding) => finding.differences ?? []).filter(({ host }) => host === node.host);
  return own.flatMap((kinds) => Object.values(kinds).filter(Array.isArray).flat());
}

/**
 * @param {Host} node
 * @param {Group} group
 */
function chip(node, group) {
  const id = `node-${report.nodes.indexOf(node)}`;
  const differences = [...new Set([...group.differences, ...(node.odd ? oddities(node) : [])])];
  const button = el("button", { "aria-describedby": id, onclick: () => showNode(node) },
    el("b", {}, node.host), group.count > 1 && ` and ${group.count - 1} alike`,
    (node.odd || differences.length > 0) && el("span", { class: "odd" }, node.odd ? "odd" : "differs"));
  watch(["node"], () => button.setAttribute("aria-pressed", String(state.node === node)));
  return el("li", {}, button,
    el("div", { role: "tooltip", id },
      el("b", {}, `${counted(group.count, "node")}: ${group.hosts}`),
      el("ul", {}, differences.map((text) => el("li", {}, text))),
      facts(Object.entries(group.traits ?? {}))));
}

export function exemplarsView() {
  if (report.job.hosts.length < 2) return null;
  const { groups, nodes } = report;
  /** @type {Map<Host, Group>} */
  const shown = new Map();
  for (const group of groups) {
    const node = nodes.find(({ host }) => host === group.exemplar) ?? nodes.find(({ exemplar }) => exemplar === group.exemplar);
    if (node) shown.set(node, group);
  }
  const rest = groups.length - shown.size;
  for (const node of nodes) {
    if (node.odd && !shown.has(node)) shown.set(node, { exemplar: node.host, hosts: node.host, count: 1, differences: [] });
  }
  return el("ul", { class: "exemplars", "aria-label": "Exemplar nodes" }, [...shown].map(([node, group]) => chip(node, group)),
    rest > 0 && el("li", { class: "hint" }, `${counted(rest, "more group")} not in this page`));
}
