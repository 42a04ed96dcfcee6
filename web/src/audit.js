// The checks of a node's tuning.

import { el, hint, refill, table } from "./dom.js";
import { UNKNOWN, counted } from "./format.js";
import { report, state, watch } from "./state.js";

/** @import { Check } from "./types.js" */

const RESULTS = [["warn", "warning", "to change"], ["info", "info", "to consider"], ["unknown", "plain", "could not be read"],
  ["ok", "ok", "as wanted"], ["na", "plain", "not applicable"]];

/**
 * @param {Check[]} checks
 * @param {string} style
 */
function checkTable(checks, style) {
  const isActionable = ["warning", "info"].includes(style);
  return table(["Result", "Check", "Found", ...(isActionable ? ["Wanted", "Fix"] : [])], checks.map((check) => ({
    cells: [
      el("span", { class: `badge ${style}` }, check.result),
      [el("code", { title: check.title }, check.id), check.subject && el("small", {}, check.subject)],
      [check.found ?? UNKNOWN, check.reason && el("small", {}, check.reason)],
      ...(isActionable ? [check.wanted ?? UNKNOWN, check.fix ?? UNKNOWN] : []),
    ],
  })));
}

export function auditView() {
  const view = el("div");
  watch(["node"], () => {
    const { audit, host } = state.node;
    if (!audit) return refill(view, hint(`The settings of ${host} were not recorded. Run jobvet audit there.`));
    refill(view,
      hint(`${counted(audit.checks.length, "check")} of ${host} against the ${audit.profile} profile.`),
      el("div", { class: "card checks" }, RESULTS.map(([result, style, meaning]) => {
        const checks = audit.checks.filter((check) => check.result === result);
        return checks.length > 0 && el("details", { open: result === "warn" || (result === "info" && Boolean(report.job.audit_only)), "data-result": result },
          el("summary", {}, `${checks.length} ${meaning}`), checkTable(checks, style));
      })));
  });
  return [view];
}
