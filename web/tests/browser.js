// One Chromium for all tests. JOBVET_PAGES is the directory of pages that tests/web made.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

const executablePath = process.env.JOBVET_CHROMIUM ??
  process.env.PATH.split(delimiter).map((directory) => join(directory, "chromium")).find(existsSync);
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
after(() => browser.close());

/**
 * A test of one page, which fails on any console message, dialog or request for something else.
 * With JOBVET_SCREENSHOTS set to a directory, it leaves a picture of how the page ended up.
 */
export function pageTest(title, name, body, options = {}) {
  test(title, async () => {
    const context = await browser.newContext({ viewport: { width: 1366, height: 900 }, offline: true, ...options });
    const page = await context.newPage();
    const url = pathToFileURL(join(process.env.JOBVET_PAGES, `${name}.html`)).href;
    const trouble = [];
    page.setDefaultTimeout(60000);
    page.on("console", (message) => trouble.push(message.text()));
    page.on("pageerror", (error) => trouble.push(error.stack));
    page.on("dialog", (dialog) => trouble.push(dialog.message()) && dialog.dismiss());
    page.on("request", (request) => request.url() === url || trouble.push(request.url()));
    try {
      await page.goto(url);
      await settle(page);
      assert.deepEqual(trouble, []);
      await body(page, JSON.parse(await page.locator("#report").textContent()));
      assert.deepEqual(trouble, []);
    } finally {
      const pictures = process.env.JOBVET_SCREENSHOTS;
      if (pictures) await page.screenshot({ path: join(pictures, `${title.replace(/\W+/g, "-")}.png`), fullPage: true });
      await context.close();
    }
  });
}

/** Wait until the page has acted on any change of size. */
export function settle(page) {
  return page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
}

export function style(locator, property) {
  return locator.evaluate((element, name) => getComputedStyle(element).getPropertyValue(name), property);
}

export function cpu(page, number) {
  return page.locator(`[data-item="cpu ${number}"]`);
}

/** The kernel's numbers of the CPUs that are drawn with a class. */
export function cpusThatAre(page, kind) {
  return page.locator(`.cpu.${kind}`).evaluateAll((cells) => cells.map((cell) => Number(cell.dataset.item.slice(4))).sort((a, b) => a - b));
}

export function members(list) {
  return list.split(",").filter(Boolean).flatMap((part) => {
    const [first, last = first] = part.split("-").map(Number);
    return Array.from({ length: last - first + 1 }, (_, i) => first + i);
  });
}

/** Drag from a point given as shares of an element's box, by some pixels. */
export async function drag(page, locator, [across, down], [dx, dy]) {
  await locator.scrollIntoViewIfNeeded();
  const box = await locator.boundingBox();
  const [x, y] = [box.x + across * box.width, box.y + down * box.height];
  await page.mouse.move(x, y);
  await page.mouse.down();
  await page.mouse.move(x + dx, y + dy, { steps: 2 });
  await page.mouse.up();
}
