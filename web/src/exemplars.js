// Groups of nodes that are alike, each shown by one of them.

import { el, facts } from "./dom.js";
import { counted } from "./format.js";
import { report, showNode, state, watch } from "./state.js";

export function exemplarsView() {
  if (report.job.hosts.length < 2) return null;
  const { groups } = report;
  const items = groups.flatMap((group, i) => {
    const node = report.nodes.find((each) => each.host === group.exemplar) ?? report.nodes.find((each) => each.exemplar === group.exemplar);
    if (!node) return [];
    const button = el("button", { "aria-describedby": `group-${i}`, onclick: () => showNode(node) },
      el("b", {}, node.host), group.count > 1 && ` and ${group.count - 1} alike`, group.differences.length > 0 && el("span", { class: "odd" }, "differs"));
    watch(["node"], () => button.setAttribute("aria-pressed", String(state.node.exemplar === group.exemplar)));
    return el("li", {}, button,
      el("div", { role: "tooltip", id: `group-${i}` },
        el("b", {}, `${counted(group.count, "node")}: ${group.hosts}`),
        el("ul", {}, group.differences.map((text) => el("li", {}, text))),
        facts(Object.entries(group.traits ?? {}))));
  });
  const rest = groups.length - items.length;
  return el("ul", { class: "exemplars", "aria-label": "Exemplar nodes" }, items,
    rest > 0 && el("li", { class: "hint" }, `${counted(rest, "more group")} not in this page`));
}
