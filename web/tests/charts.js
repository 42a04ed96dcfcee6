import assert from "node:assert/strict";

import { drag, pageTest } from "./browser.js";

function chart(page, metric) {
  return page.locator(`.chart[data-metric="${metric}"]`);
}

pageTest("charts share a cursor and a zoom", "two-nodes", async (page) => {
  const busy = chart(page, "cpus_busy").locator("> svg");
  const ticks = (metric) => chart(page, metric).locator('.axes text[text-anchor="middle"]').allTextContents();
  const whole = await ticks("memory_bytes");
  await busy.hover();
  const cursors = await page.locator(".cursor").evaluateAll((lines) => lines.map((line) => line.getAttribute("x1")));
  assert.deepEqual([cursors.length, new Set(cursors).size], [await page.locator(".chart").count(), 1]);
  assert.match(await chart(page, "memory_bytes").locator(".readout").textContent(), /^[\d.]+ MiB \([\d.]+ MiB to [\d.]+ MiB\)$/);
  await drag(page, busy, [0.4, 0.5], [60, 0]);
  assert.notDeepEqual(await ticks("memory_bytes"), whole);
  assert.deepEqual(await ticks("memory_bytes"), await ticks("cpus_busy"));
  await page.getByRole("button", { name: "Whole run" }).click();
  assert.deepEqual(await ticks("memory_bytes"), whole);
  for (const key of ["ArrowRight", "+", "+"]) await busy.press(key);
  assert.match(await page.locator("#metrics output").textContent(), /^at /);
  assert.notDeepEqual(await ticks("memory_bytes"), whole);
});

pageTest("the scope can be the spread over nodes, a node, a process or a thread", "two-nodes", async (page) => {
  const cpuSeconds = async () => parseFloat(await page.locator('[data-figure="cpu_seconds"]').textContent());
  const ofJob = await cpuSeconds();
  assert.equal(await chart(page, "cpus_busy").locator(".band").count(), 1);
  for (const label of ["Node", "Processes", "Threads"]) {
    await page.getByLabel("Scope").selectOption({ label });
    assert.ok(await page.locator(".curve").count() > 0 && await page.locator(".band").count() === 0, label);
    assert.ok(await cpuSeconds() < 0.6 * ofJob, label);
  }
});

pageTest("a few ranks have a curve each, or one alone", "guest", async (page) => {
  await page.getByLabel("Scope").selectOption({ label: "Processes" });
  assert.equal(await chart(page, "cpus_busy").locator(".curve").count(), 4);
  await page.getByLabel("Of", { exact: true }).selectOption({ label: "rank 3" });
  assert.equal(await chart(page, "cpus_busy").locator(".curve").count(), 1);
});

pageTest("many ranks are drawn as their spread, gaps as gaps, and links with their load", "large", async (page) => {
  await page.getByLabel("Scope").selectOption({ label: "Processes" });
  assert.equal(await chart(page, "cpus_busy").locator(".band").count(), 1);
  await page.getByLabel("Scope").selectOption({ label: "Links between sockets" });
  const pieces = await chart(page, "link_data_bytes_per_second").locator(".curve").evaluateAll((curves) =>
    curves.map((curve) => curve.getAttribute("d").match(/M/g).length));
  assert.deepEqual(pieces, [1, 2]);
  assert.match(await page.locator(".links tbody tr").first().innerText(), /0:upi0\s+4\.00 GiB\/s\s+25 %/);
});

pageTest("a finding shades its time span", "large", async (page, report) => {
  const finding = report.findings.find((each) => each.from_seconds != null);
  assert.equal(await page.locator(".span").count(), 0);
  await page.locator(`.finding[data-id="${finding.id}"]`).getByText("Show the time span").click();
  const [span, curve] = await chart(page, "cpus_busy").locator(".span, .curve").evaluateAll((shapes) =>
    shapes.map((shape) => ({ x: shape.getBBox().x, width: shape.getBBox().width })));
  const seconds = (x) => ((x - curve.x) / curve.width) * report.job.wall_seconds;
  assert.ok(Math.abs(seconds(span.x) - finding.from_seconds) < 0.1 && Math.abs(seconds(span.x + span.width) - finding.to_seconds) < 0.1);
});

pageTest("what was not measured is listed with the reason", "guest", async (page, report) => {
  const text = (await page.locator(".missing").textContent()).toLowerCase();
  const missing = Object.entries(report.metrics).filter(([, metric]) => metric.value === null);
  assert.ok(missing.length > 0);
  for (const [name, { unavailable }] of missing) {
    assert.ok(text.includes(report.definitions[name].title.toLowerCase()) && text.includes(unavailable.toLowerCase()), name);
  }
});

pageTest("the histogram has log scales, and holds every call of the ranks chosen", "two-nodes", async (page) => {
  const calls = async () => (await page.locator(".histogram .bar").evaluateAll((bars) => bars.map((bar) => Number(bar.dataset.count)))).reduce((a, b) => a + b);
  assert.deepEqual(await page.locator(".histogram .axes text").allTextContents(), ["1", "10", "100", "1,000", "10 µs", "100 µs", "1 ms", "10 ms", "100 ms"]);
  assert.equal(await calls(), 2000);
  await page.getByLabel("Calls of", { exact: true }).selectOption({ label: "rank 1" });
  assert.equal(await calls(), 1000);
});

pageTest("spikes are coloured by cause, and one shows its parts and its chain", "two-nodes", async (page, { spikes }) => {
  const fills = await page.locator(".point").evaluateAll((points) => points.map((point) => [point.dataset.spike, point.getAttribute("fill")]));
  const causes = new Set(spikes.map((spike) => spike.root.cause));
  assert.equal(fills.length, spikes.length);
  assert.equal(new Set(fills.map(([i, fill]) => spikes[i].root.cause + fill)).size, causes.size);
  assert.equal(new Set(fills.map(([, fill]) => fill)).size, causes.size);
  const index = spikes.findIndex((spike) => spike.root.cause === "steal" && spike.chain.length);
  const spike = spikes[index];
  await page.locator(`[data-spike="${index}"]`).click();
  assert.equal(await page.locator(".stack i").count(), spike.parts.length + 1);
  assert.deepEqual(await page.locator(".chain b").allTextContents(), [`Rank ${spike.rank}`, `Rank ${spike.root.rank}`]);
  assert.match(await page.locator(".chain .root").textContent(), /Root cause: steal/);
  await page.locator(".spikes tbody tr").first().press("Enter");
  assert.equal((await page.locator(".spike h3").textContent()).toLowerCase(), `${spikes[0].summary.toLowerCase()}.`);
});

pageTest("a cause, or a finding about one, picks out its spikes", "two-nodes", async (page, { spikes, findings }) => {
  const count = (cause) => spikes.filter((spike) => spike.root.cause === cause).length;
  await page.locator('[data-cause="compute"]').click();
  assert.equal(await page.locator(".point:not(.dim)").count(), count("compute"));
  await page.getByText("Show the spikes").first().click();
  assert.equal(await page.locator(".point:not(.dim)").count(), count(findings.find((finding) => finding.cause).cause));
});

pageTest("ranks are set against the nodes that hold their memory", "guest", async (page) => {
  const cells = page.locator(".memory tr", { hasText: "rank 3" }).locator(".heat");
  const [far, near] = await cells.evaluateAll((all) => all.map((cell) => [cell.classList.contains("local"), Number(cell.style.getPropertyValue("--share"))]));
  assert.ok(!far[0] && far[1] > 0.5 && near[0] && near[1] < 0.5);
});
