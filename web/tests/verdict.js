import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";

import { copied, cpu, cpusThatAre, finding, isInSight, members, pageTest, style, unfold } from "./browser.js";

pageTest("findings come first, by severity, with evidence and a fix to copy", "large", async (page, report) => {
  assert.equal(await page.locator("section").first().getAttribute("id"), "verdict");
  assert.deepEqual(await page.locator(".finding[data-id] .badge").allTextContents(), report.findings.map(({ severity }) => severity));
  const index = report.findings.findIndex(({ fix }) => fix.line);
  const card = page.locator(".finding[data-id]").nth(index);
  assert.deepEqual(await card.locator("li").allTextContents(), report.findings[index].evidence);
  assert.equal(await copied(page, card.locator(".command button")), report.findings[index].fix.line);
  assert.equal(await page.locator(".chosen").count(), 0);
});

pageTest("an option within a sentence is code to copy", "guest", async (page) => {
  const option = finding(page, "another NUMA node").locator(".snippet");
  assert.equal(await copied(page, option.getByRole("button")), "numactl --localalloc");
  assert.equal(await page.locator(".chosen").count(), 0);
});

pageTest("a fix without a command has its options and its variables to copy, each once", "guest", async (page) => {
  const card = finding(page, "threads of rank 0 share");
  const lines = card.locator("p.change");
  assert.deepEqual([await copied(page, lines.first().getByRole("button")), await copied(page, lines.last().getByRole("button"))],
    ["-bind-to core", "export OMP_NUM_THREADS=1"]);
  const text = (await card.innerText()).replace(/\s+/g, " ");
  assert.deepEqual(text.match(/(Remove )?(-bind-to |-env OMP_NUM_THREADS |OMP_NUM_THREADS=)\S+/g),
    ["Remove -bind-to user:0,2,2,4+6", "Remove -env OMP_NUM_THREADS 2", "-bind-to core", "OMP_NUM_THREADS=1"]);
});

pageTest("the variables of a fix are a line for a job script", "family", async (page, { findings }) => {
  const { env } = findings.find(({ fix }) => fix.env_line).fix;
  const line = await copied(page, page.locator(".finding p", { hasText: /^Variables/ }).first().getByRole("button"));
  const script = `${Object.keys(env).map((name) => `export ${name}=old;`).join(" ")} ${line}; ${Object.keys(env).map((name) => `echo "\${${name}-unset}";`).join(" ")}`;
  assert.deepEqual(execFileSync("sh", ["-c", script], { encoding: "utf8" }).trim().split("\n"), Object.values(env).map((value) => value ?? "unset"));
});

for (const name of ["guest", "cluster", "audit"]) {
  pageTest(`no option, variable or command of ${name} is left as prose, or broken across lines`, name, async (page) => {
    const prose = await page.locator(".finding[data-id] .columns, .notice, .notes, #audit td:not(:first-child)").evaluateAll((all) => all.map((element) => {
      const copy = element.cloneNode(true);
      for (const code of copy.querySelectorAll(".snippet, .command")) code.replaceWith(code.querySelector("button.copy") ? "CODE" : code.textContent);
      return copy.textContent;
    }));
    assert.match(prose.join(" "), /CODE/);
    for (const text of prose) assert.doesNotMatch(text, /(^|[ (])--?[a-z]|\w=|`|OMP_|jobvet (run|report|audit|tune|doctor|explain)|sysctl -w|\| tee/);
    await unfold(page.locator("#verdict"));
    const broken = await page.locator("#verdict .word").evaluateAll((words) =>
      words.filter((word) => word.textContent.length < 30 && word.offsetHeight > 25).map((word) => word.textContent));
    assert.deepEqual(broken, []);
  }, { width: 400 });
}

pageTest("a killed job's page says that the recording stops early, and is not green", "killed", async (page, { notes }) => {
  const notice = page.locator(".notice").first();
  assert.equal(await notice.locator("h2").textContent(), "The recording stops early");
  assert.equal(await notice.locator("p").textContent(), notes.find(({ id }) => id === "incomplete").text);
  assert.ok(await isInSight(notice));
  assert.deepEqual([await page.locator(".finding.ok").count(), await page.locator(".notice h2").last().textContent()], [0, "No warnings in the part that was recorded"]);
  assert.deepEqual(await page.locator(".tile", { hasText: /Wall time|CPUs busy/ }).locator("b").allTextContents(), ["at least 4.00 s", "1 of 1"]);
  assert.equal(await page.locator('[data-figure="cpu_seconds"]').textContent(), "at least 4.00 s");
});

pageTest("a job that a signal ended is not green either", "signalled", async (page) => {
  assert.equal(await page.locator(".notice h2").first().textContent(), "The job was killed by signal 9");
  assert.equal(await page.locator(".finding.ok").count(), 0);
});

pageTest("a lower bound says that it is one, and a figure of a part of the time says so", "large", async (page, { metrics }) => {
  assert.ok(metrics.memory_peak_bytes.lower_bound);
  assert.match(await page.locator(".tile", { hasText: "Peak memory" }).locator("b").textContent(), /^at least [\d.]+ GiB$/);
  assert.match(await page.locator('[data-figure="memory_peak_bytes"]').textContent(), /^at least /);
  assert.match(await page.locator(".links tbody tr").last().innerText(), /80 % seen/);
});

for (const width of [1280, 400]) {
  pageTest(`at ${width} px a click on a finding brings the node, rank and CPU of its title into sight`, "two-nodes", async (page, { nodes }) => {
    for (const [title, host, rank] of [["The hypervisor cost rank 1", "node2", "1"], ["Preemption cost rank 0", "node1", "0"]]) {
      await finding(page, title).locator("h2").click();
      assert.equal(await page.getByLabel("Node", { exact: true }).locator("option:checked").textContent(), host);
      assert.deepEqual(await page.locator(".processes tr.lit td:nth-child(2)").allTextContents(), [rank]);
      assert.deepEqual(await cpusThatAre(page, "lit"), members(nodes.find((node) => node.host === host).processes.find((process) => process.rank === Number(rank)).threads[0].cpus));
      assert.ok(await isInSight(page.locator(".cpu.lit").first()) && await isInSight(page.locator(".processes tr.lit")), title);
    }
    await page.getByRole("link", { name: "Back to the finding" }).click();
    assert.ok(await isInSight(page.locator(".chosen h2")));
  }, { width });
}

pageTest("at 400 px the CPU that a finding names is found among 384, also when zoomed in elsewhere", "large", async (page) => {
  for (const key of "+++++") await page.locator(".topology").press(key);
  await finding(page, "share CPU 152").locator("h2 button").press("Enter");
  assert.ok((await cpusThatAre(page, "lit")).includes(152));
  assert.ok(await isInSight(cpu(page, 152)) && (await cpu(page, 152).boundingBox()).width > 24);
  assert.deepEqual(await page.locator(".processes tr.lit td:nth-child(2)").allTextContents(), ["38", "39"]);
}, { width: 400, height: 700 });

pageTest("a finding about a node that the page lacks says so, and gives its title to no other node", "one-host", async (page) => {
  const card = finding(page, "Preemption cost rank 0");
  await card.locator("h2").click();
  assert.equal(await card.getByRole("link", { name: "Show the processes" }).count(), 0);
  assert.equal(await copied(page, card.locator(".hint button")), "--host node1");
  assert.doesNotMatch(await page.locator(".details").textContent(), /rank 0/);
});

pageTest("a finding highlights its CPUs and threads, by mouse and by keyboard", "guest", async (page, report) => {
  const card = (id) => page.locator(`.finding[data-id="${id}"]`);
  await card("ranks-share-cpus").locator("li").first().click();
  assert.deepEqual(await cpusThatAre(page, "lit"), members(report.findings.find(({ id }) => id === "ranks-share-cpus").cpus));
  assert.deepEqual(await page.locator(".threads tr.lit td:nth-child(2)").allTextContents(), ["rank 1", "rank 2"]);
  await card("threads-share-cpus").locator("h2 button").press("Enter");
  assert.deepEqual(await cpusThatAre(page, "lit"), [0]);
  assert.deepEqual(await page.locator(".threads tr.lit td:nth-child(5)").allTextContents(), ["main", "openmp"]);
  await page.keyboard.press("Escape");
  assert.equal(await page.locator(".lit").count(), 0);
});

pageTest("a healthy job says so", "laptop", async (page) => {
  assert.equal(await page.locator(".finding.ok h2").textContent(), "No warnings");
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
  assert.equal(await page.locator("img, #placement td b").count(), 0);
  assert.doesNotMatch(await page.locator("main").textContent(), /[\p{Cc}\u202e]/u);
});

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
  await page.locator('.finding[data-id="odd-node"] h2').click();
  assert.equal(await page.getByLabel("Node", { exact: true }).inputValue(), odd);
  // What keeps it responsive: the page does not grow with the job.
  assert.ok(await page.locator("*").count() < 20000);
});

pageTest("a finding leads to the launch that it is about", "launches", async (page) => {
  assert.deepEqual(await cpusThatAre(page, "shared"), []);
  await page.getByText("Show the CPUs").first().click();
  assert.deepEqual([await page.getByLabel("Launch", { exact: true }).inputValue(), await cpusThatAre(page, "shared")], ["2 of 2", [4]]);
  await page.getByLabel("Launch", { exact: true }).selectOption("1 of 2");
  assert.deepEqual(await cpusThatAre(page, "shared"), []);
});
