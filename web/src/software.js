// What the job was made of.

import { el, facts, hint, table } from "./dom.js";
import { UNKNOWN } from "./format.js";
import { report } from "./state.js";

/** @import { SoftwareFile } from "./types.js" */

/**
 * @param {string} title
 * @param {SoftwareFile[]} files
 * @param {boolean} open
 */
function fileList(title, files, open) {
  return files.length > 0 && el("details", { open }, el("summary", {}, `${title} (${files.length})`),
    table(["Path", "Build id"], files.map((file) => ({ cells: [el("code", {}, file.path), el("code", {}, file.build_id ?? UNKNOWN)] }))));
}

export function softwareView() {
  const { software } = report;
  if (!software) return [hint("The software was not recorded.")];
  const lines = (/** @type {string[] | null} */ texts) => (texts?.length ? texts.map((text) => el("div", {}, text)) : null);
  return [el("div", { class: "card checks" },
    facts([["MPI", lines(software.mpi)], ["Kernel", lines(software.kernels)], ["Modules", software.modules?.join(" ") || null]]),
    fileList("Programs", software.programs, software.programs.length <= 4),
    fileList("Libraries", software.libraries, false))];
}
