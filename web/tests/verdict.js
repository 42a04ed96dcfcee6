import assert from "node:assert/strict";

import { cpusThatAre, members, pageTest, style } from "./browser.js";

pageTest("findings come first, by severity, with evidence and a fix to copy", "large", async (page, report) => {
  assert.equal(await page.locator("section").first().getAttribute("id"), "verdict");
  assert.deepEqual(await page.locator(".finding[data-id] .badge").allTextContents(), report.findings.map((finding) => finding.severity));
  const index = report.findings.findIndex((finding) => finding.fix.line);
  const card = page.locator(".finding[data-id]").nth(index);
  assert.deepEqual(await card.locator("li").allTextContents(), report.findings[index].evidence);
  await card.getByRole("button", { name: "Copy" }).click();
  await card.getByRole("button", { name: "Copied" }).waitFor();
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), report.findings[index].fix.line);
});

pageTest("a finding highlights its CPUs and threads, by mouse and by keyboard", "guest", async (page, report) => {
  const card = (id) => page.locator(`.finding[data-id="${id}"]`);
  await card("ranks-share-cpus").locator("li").first().click();
  assert.deepEqual(await cpusThatAre(page, "lit"), members(report.findings.find(({ id }) => id === "ranks-share-cpus").cpus));
  assert.deepEqual(await page.locator(".threads tr.lit td:nth-child(2)").allTextContents(), ["rank 1", "rank 2"]);
  await card("threads-share-cpus").locator("h3 button").press("Enter");
  assert.deepEqual(await cpusThatAre(page, "lit"), [0]);
  assert.deepEqual(await page.locator(".threads tr.lit td:nth-child(5)").allTextContents(), ["main", "openmp"]);
  await page.keyboard.press("Escape");
  assert.equal(await page.locator(".lit").count(), 0);
});

pageTest("a healthy job says so", "laptop", async (page) => {
  assert.equal(await page.locator(".finding.ok h3").textContent(), "No warnings");
  assert.equal(await page.locator(".cpu.shared, .cpu.stacked").count(), 0);
});

pageTest("the theme follows the system, and has a switch", "laptop", async (page) => {
  const red = async () => Number((await style(page.locator("body"), "background-color")).match(/\d+/)[0]);
  assert.ok(await red() < 50);
  await page.getByRole("button", { name: "Light theme" }).press("Enter");
  assert.ok(await red() > 200);
}, { colorScheme: "dark" });

pageTest("markup, escapes and invalid UTF-8 appear as text", "hostile", async (page) => {
  const shown = "</script><img src=x onerror=alert(1)>\\x1b[31m\\u202e\ufffd";
  await page.locator(".processes tbody tr", { hasText: /^sh/ }).first().click();
  assert.equal(await page.getByRole("group", { name: "OpenMP" }).locator("li", { hasText: "OMP_NOTE" }).textContent(), `OMP_NOTE=${shown}`);
  for (const line of await page.locator(".launch code").allTextContents()) assert.ok(line.includes("</script><img src=x onerror=alert(1)>"), line);
  assert.equal(await page.locator(".threads tr.lit td:nth-child(4)").first().textContent(), "</script><b>\\x1b\ufffd");
  assert.equal(await page.locator("img, td b").count(), 0);
  assert.doesNotMatch(await page.locator("main").textContent(), /[\p{Cc}\u202e]/u);
});

pageTest("nothing overflows a narrow window", "guest", async (page) => {
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth - document.documentElement.clientWidth), 0);
}, { width: 600 });

pageTest("a large job shows exemplars and the odd node, and says what it left out", "cluster", async (page, report) => {
  const { differences: [{ host: odd, noise: differences }] } = report.findings.find(({ id }) => id === "odd-node");
  assert.ok(differences.length > 0 && report.groups[0].count > 900);
  assert.match(await page.locator(".notes").textContent(), new RegExp(`details ${report.nodes.length} of 1,000 nodes`));
  const chip = page.locator(".exemplars button", { hasText: odd });
  const tooltip = page.getByRole("tooltip");
  assert.equal(await tooltip.count(), 0);
  await chip.hover();
  assert.deepEqual(await tooltip.locator("li").allTextContents(), differences);
  await chip.click();
  assert.equal(await page.locator(".details h3").textContent(), odd);
  await page.locator(".exemplars button").first().click();
  await page.locator('.finding[data-id="odd-node"] h3').click();
  assert.equal(await page.getByLabel("Node", { exact: true }).inputValue(), odd);
  // What keeps it responsive: the page does not grow with the job.
  assert.ok(await page.locator("*").count() < 20000);
});

pageTest("the audit lists every check, and the software its libraries", "guest", async (page, report) => {
  const { checks } = report.nodes[0].audit;
  assert.equal(await page.locator("#audit tbody tr").count(), checks.length);
  await page.locator('#audit [data-result="ok"] summary').click();
  assert.equal(await page.locator("#audit tbody tr:visible").count(), checks.filter(({ result }) => ["ok", "warn"].includes(result)).length);
  await page.getByText(/^Libraries/).click();
  assert.match(await page.locator("#software tr", { hasText: "libgomp" }).innerText(), /[0-9a-f]{40}/);
});

pageTest("what an old recording lacks is said, not drawn as zero", "two-nodes", async (page) => {
  assert.match(await page.locator("#audit").textContent(), /were not recorded/);
  assert.match(await page.locator("#numa").textContent(), /one NUMA node.*not measured/);
});

pageTest("a finding leads to the launch that it is about", "launches", async (page) => {
  assert.deepEqual(await cpusThatAre(page, "shared"), []);
  await page.getByText("Show the CPUs").first().click();
  assert.deepEqual([await page.getByLabel("Launch", { exact: true }).inputValue(), await cpusThatAre(page, "shared")], ["2 of 2", [4]]);
  await page.getByLabel("Launch", { exact: true }).selectOption("1 of 2");
  assert.deepEqual(await cpusThatAre(page, "shared"), []);
});

pageTest("a recorded audit has checks, and no job", "audit", async (page, report) => {
  assert.deepEqual(await page.locator("nav a").allTextContents(), ["Verdict", "Audit"]);
  assert.equal(await page.locator("#audit tbody tr").count(), report.nodes[0].audit.checks.length);
});
