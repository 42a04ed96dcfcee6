// Building elements. All text goes through here, and so stays text.

/**
 * @typedef {Node | string | number | null | undefined | false} Child
 * @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => void)>} Attributes
 */

// Characters that a browser would hide, or reorder text for.
const CONTROLS = /[\p{Cc}\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/gu;

/** @param {string} text */
export function visible(text) {
  return text.replace(CONTROLS, (character) => {
    const code = character.charCodeAt(0);
    return (code < 256 ? "\\x" : "\\u") + code.toString(16).padStart(code < 256 ? 2 : 4, "0");
  });
}

/** @param {(Child | Child[])[]} children */
function nodesOf(children) {
  return children.flat().flatMap((child) => {
    if (child == null || child === false) return [];
    return child instanceof Node ? child : document.createTextNode(visible(String(child)));
  });
}

/**
 * @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes functions are listeners, named as in `onclick`
 * @param {(Child | Child[])[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (name.startsWith("aria-") && typeof value === "boolean") element.setAttribute(name, String(value));
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : visible(String(value)));
  }
  element.append(...nodesOf(children));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes} attributes
 * @param {...(Child | Child[])} children
 */
export function el(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes} attributes
 * @param {...(Child | Child[])} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Replace an element's content. The focus stays with whatever has the same `data-key`.
 * @param {Element} container
 * @param {...(Child | Child[])} children
 */
export function refill(container, ...children) {
  const key = container.contains(document.activeElement) && document.activeElement?.getAttribute("data-key");
  container.replaceChildren(...nodesOf(children));
  const heir = key && container.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (heir instanceof HTMLElement || heir instanceof SVGElement) heir.focus({ preventScroll: true });
}

/** @param {Record<string, unknown>} flags */
export function classes(flags) {
  return Object.keys(flags).filter((name) => flags[name]).join(" ");
}

/**
 * A heading that starts with "#" is that of a column of numbers.
 * @param {string[]} headings
 * @param {{cells: (Child | Child[])[], attributes?: Attributes}[]} rows
 */
export function table(headings, rows) {
  const kinds = headings.map((heading) => (heading.startsWith("#") ? "number" : null));
  const head = headings.map((heading, i) => el("th", { class: kinds[i], scope: "col" }, heading.replace(/^#/, "")));
  const body = rows.map((row) => el("tr", row.attributes, row.cells.map((cell, i) => el("td", { class: kinds[i] }, cell))));
  return el("table", {}, el("thead", {}, el("tr", {}, head)), el("tbody", {}, body));
}

/**
 * The attributes of a row that a click, Enter or Space chooses, and that arrow keys leave.
 * @param {string} key
 * @param {() => void} choose
 * @param {boolean} isStop whether Tab stops here: it should on one row of a table
 * @returns {Attributes}
 */
export function choosable(key, choose, isStop) {
  return {
    "data-key": key,
    tabindex: isStop ? 0 : -1,
    onclick: choose,
    onkeydown: (/** @type {KeyboardEvent} */ event) => {
      const row = /** @type {HTMLElement} */ (event.currentTarget);
      const next = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling }[event.key];
      if (next instanceof HTMLElement) next.focus();
      else if (event.target === row && ["Enter", " "].includes(event.key)) choose();
      else return;
      event.preventDefault();
    },
  };
}

/**
 * A labelled drop-down list.
 * @param {string} label
 * @param {[string, string][]} options values and their texts
 * @param {string} current
 * @param {(value: string) => void} choose
 */
export function menu(label, options, current, choose) {
  const list = el(
    "select",
    { "data-key": label, "aria-label": label, onchange: () => choose(options[list.selectedIndex][0]) },
    options.map(([value, text]) => el("option", { selected: value === current }, text)),
  );
  return el("label", { class: "menu" }, label, list);
}

/** @param {[string, Child | Child[]][]} pairs those without a value are left out */
export function facts(pairs) {
  const known = pairs.filter(([, value]) => value != null && value !== false);
  return el("dl", {}, known.flatMap(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]));
}

/** @param {...(Child | Child[])} text */
export function hint(...text) {
  return el("p", { class: "hint" }, ...text);
}

/**
 * A command, with a button that copies it.
 * @param {string} line
 */
export function command(line) {
  const code = el("code", {}, line);
  const copy = async (/** @type {Event} */ event) => {
    event.stopPropagation();
    try {
      await navigator.clipboard.writeText(line);
      button.textContent = "Copied";
    } catch {
      // There is no clipboard for a page that came over plain HTTP.
      getSelection()?.selectAllChildren(code);
      button.textContent = "Press Ctrl+C";
    }
    setTimeout(() => (button.textContent = "Copy"), 3000);
  };
  const button = el("button", { onclick: copy }, "Copy");
  return el("div", { class: "command" }, code, button);
}
