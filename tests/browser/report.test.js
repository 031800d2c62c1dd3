// Drives the HTML report in the browser that `support.js` starts. `.ci/steps/60-html` installs what this needs.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { basename } from "node:path";
import { test } from "node:test";
import { open, project, report, visit, write } from "./support.js";

const TYPO = "subroutine typo\n  !$acc frobnicate\nend subroutine\n";
const LEAK = "subroutine leak\n  real :: pad(9)\n  pad = 0\n  !$acc enter data create(pad)\nend subroutine\n";
const detail = (page) => page.locator("#detail").textContent();
const listed = (page) => page.locator("[role=option] .rule").allTextContents();
const chosen = (page) => page.locator("[aria-selected=true] .rule").textContent();
const place = (page) => page.locator("#source figcaption").textContent();

test("filters by rule, folder, severity and words", async () => {
  const page = await open({ "tools/old/typo.f90": TYPO }, ["demo"]);
  const all = ["not-present", "invalid-directive", "collapse-intrinsic-bound", "worker-vector-reduction"];
  assert.deepEqual((await listed(page)).sort(), all.toSorted());
  await page.getByLabel("Rule", { exact: true }).selectOption("not-present");
  assert.deepEqual(await listed(page), ["not-present"]);
  assert.equal(await page.getByRole("status").textContent(), "1 of 4 findings");
  await page.getByLabel("Rule", { exact: true }).selectOption("");
  await page.getByLabel("Folder or file").selectOption("tools");
  assert.deepEqual(await listed(page), ["invalid-directive"]);
  await page.getByLabel("Folder or file").selectOption("");
  await page.getByLabel(/^\d+ errors?$/).uncheck();
  assert.deepEqual((await listed(page)).sort(), all.slice(2));
  await page.getByLabel("Search").fill("WORKER loop");
  assert.deepEqual(await listed(page), ["worker-vector-reduction"]);
  await page.getByLabel("Search").fill("nothing like it");
  assert.match(await detail(page), /No finding passes/);
  await page.getByRole("button", { name: "Clear filters" }).click();
  assert.equal((await listed(page)).length, 4);
  assert.equal(await page.getByLabel("Search").inputValue(), "");
});

test("each filter's counts follow the others, with the most errors first", async () => {
  const page = await open({ "z/typo.f90": TYPO + TYPO.replace("typo", "again"), "a/leak.f90": LEAK });
  const choices = (label) => page.getByLabel(label, { exact: true }).locator("option").allTextContents();
  assert.deepEqual(await choices("Folder or file"), ["All files", "z (2)", "a (1)", "z/typo.f90 (2)", "a/leak.f90 (1)"]);
  await page.getByLabel("Folder or file").selectOption("a");
  assert.deepEqual(await choices("Rule"), ["All rules", "unmatched-enter-data (1)"]);
  assert.deepEqual(await page.locator("#severities label").allTextContents(), ["0 errors", "1 warning", "0 notes"]);
});

test("search finds a name in a step, in the help and in a folded finding", async () => {
  const names = ["a1", "a2", "a3", "a4", "a5", "a6", "omega"];
  const flood = `subroutine flood\nreal, dimension(9) :: ${names}\n!$acc update self(${names})\nend\n`;
  const passed = `subroutine inner(dummy)\nreal :: dummy(9)\n!$acc update self(dummy)\nend
    program main\nreal :: tracer(9)\ncall inner(tracer)\nend\n`;
  const page = await open({ "flood.f90": flood, "passed.f90": passed, "leak.f90": LEAK });
  for (const [words, file] of [["omega", "flood"], ["tracer", "passed"], ["release every path", "leak"]]) {
    await page.getByLabel("Search").fill(words);
    assert.match((await page.locator("[role=option] .place").allTextContents()).join(), RegExp(`^${file}.f90:\\d+$`), words);
  }
});

test("names its project, commit and version", async () => {
  const folder = project({ "typo.f90": TYPO });
  const git = (...words) => execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...words], { cwd: folder });
  git("init", "-q");
  git("commit", "-q", "--allow-empty", "--no-gpg-sign", "-m", "start");
  const page = await visit(report(folder));
  assert.equal(await page.getByRole("heading", { level: 1 }).textContent(), basename(folder));
  const commit = String(git("rev-parse", "--short", "HEAD")).trim();
  assert.match(await page.locator("#origin").textContent(), RegExp(`^on commit ${commit}, by acclint \\d+\\.\\d+`));
});

test("says what was left out, and that a check is incomplete", async () => {
  const folder = project({ "acclint.toml": "", "old/typo.f90": TYPO, "new/clean.f90": "end\n" });
  const notices = async (...flags) => {
    const page = await visit(report(folder, ...flags));
    return [(await page.locator(".notice:visible").allTextContents()).join(), await page.locator("#detail h2").textContent()];
  };
  assert.equal((await notices())[0], "");
  assert.deepEqual(await notices("new"), ["Left out: 1 finding outside new", "No findings to show"]);
  assert.equal((await notices("--ignore", "invalid-directive"))[0], "Left out: 1 rule switched off: invalid-directive");
  report(folder, "--write-baseline", "old.json");
  assert.match((await notices("--baseline", "old.json")).join(), /^Left out: 1 old finding .*,No findings to show$/);
  write(folder, { "old/typo.f90": "end\n", "new/open.F90": "#if 1\nend\n" });
  assert.match((await notices()).join(), /^This check is incomplete. new\/open.F90.*,The check is incomplete$/);
});

test("a finding comes with its rule's page, its fix as a diff, and an allow comment that works", async () => {
  const folder = project({ "leak.f90": LEAK });
  const page = await visit(report(folder));
  assert.ok((await page.locator(".page h4").allTextContents()).includes("Example"));
  assert.match(await page.locator(".page pre").first().textContent(), /!\$acc enter data/);
  assert.match((await page.locator(".patch ins").allTextContents()).join(), /^\+ *!\$acc exit data delete\(pad\)$/);
  await page.getByRole("button", { name: "Copy" }).click();
  await page.getByRole("button", { name: /Copied|Selected/ }).waitFor();
  const comment = await page.evaluate(() => String(getSelection()));
  write(folder, { "leak.f90": LEAK.replace("  !$acc", () => `${comment}\n  !$acc`) });
  assert.deepEqual(await listed(await visit(report(folder))), []);
});

test("only a copy is drawn as an arrow, and one that does nothing is crossed out", async () => {
  const arrows = async (source) => {
    const page = await open({ "a.f90": source });
    return page.locator(".event.primary .transfer").evaluateAll((all) => all.map((it) => it.getAttribute("class")));
  };
  assert.deepEqual(await arrows(LEAK), []);
  assert.deepEqual(await arrows(LEAK.replace("create", "copyin")), ["transfer"]);
  const skipped = `program main\nreal :: a(4)\n!$acc data create(a)\n!$acc kernels\na = 1\n!$acc end kernels
    !$acc data copyout(a)\n!$acc end data\nprint *, a\n!$acc end data\nend\n`;
  assert.deepEqual(await arrows(skipped), ["transfer skipped"]);
});

for (const width of [400, 640, 960, 1280]) {
  test(`at ${width} pixels a step, its line and the lanes' labels are in view`, async () => {
    const calls = Array.from({ length: 9 }, (_, at) => `subroutine s${at}(a)\nreal :: a(9)\n${" ".repeat(90)}call s${at + 1}(a)\nend\n`);
    const source = `program main\nreal :: a(9)\ncall s0(a)\nend\n${calls.join("")}subroutine s9(a)\nreal :: a(9)\n!$acc update self(a)\nend\n`;
    const page = await visit(report(project({ "deep.f90": source })), { viewport: { width, height: 640 } });
    const isInView = (selector) =>
      page.locator(selector).first().evaluate((element) => {
        const { left, top, height } = element.getBoundingClientRect();
        return element.contains(document.elementFromPoint(left + 6, top + height / 2));
      });
    const steps = await page.locator(".steps button").count();
    assert.ok(steps > 6);
    for (const key of ["p", "n"].flatMap((key) => Array(steps - 1).fill(key))) {
      await page.keyboard.press(key);
      assert.deepEqual([await isInView("[aria-current=step]"), await isInView("mark")], [true, true], await place(page));
    }
    await page.locator(".life").evaluate((life) => life.scrollIntoView());
    assert.deepEqual([await isInView(".lane.host"), await isInView(".lane.device")], [true, true]);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  });
}

test("each step and each event shows its source", async () => {
  const page = await open({}, ["icosa/src", "icosa/faulty"]);
  await page.getByLabel("Rule", { exact: true }).selectOption("not-present");
  assert.match(await place(page), /^icosa\/src\/operators.f90:11:/);
  assert.equal(await page.locator("mark").textContent(), "speed");
  assert.deepEqual(await page.locator(".lane").allTextContents(), ["host", "device"]);
  assert.equal(await page.locator(".event.primary.device").count(), 1);
  assert.ok((await page.locator("#source .keyword").count()) > 0);

  const steps = await page.locator(".steps button").all();
  assert.ok(steps.length > 2);
  for (const [index, step] of steps.entries()) {
    await step.click();
    assert.ok((await place(page)).includes(`${await step.locator(".place").textContent()}:`));
    assert.equal(await page.locator(".event.current .number").textContent(), String(index + 1));
  }
  await page.locator(".event .number").first().click();
  assert.equal(await steps[0].getAttribute("aria-current"), "step");
});

test("works by keyboard alone", async () => {
  const page = await open({}, ["demo"]);
  const rules = await listed(page);
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  const last = await place(page);
  await press("p");
  assert.notEqual(await place(page), last);
  await press("n", "n");
  assert.equal(await place(page), last);
  await press("j");
  assert.equal(await chosen(page), rules[1]);
  await press("/", "j");
  assert.equal(await page.getByLabel("Search").inputValue(), "j");
  await press("Backspace", "Enter", "End");
  assert.equal(await chosen(page), rules[2]);
  await press("ArrowUp", "k", "k");
  assert.equal(await chosen(page), rules[0]);
  await press("Tab", "Enter");
  assert.equal(await page.locator(".steps button").first().getAttribute("aria-current"), "step");
});

test("Back, Forward and reloading bring back the finding and the filters", async () => {
  const page = await open({}, ["demo"]);
  const rules = await listed(page);
  const travel = async (distance, rule) => {
    await page.evaluate((distance) => history.go(distance), distance);
    await page.locator("[aria-selected=true] .rule", { hasText: rule }).waitFor();
  };
  await page.locator("[role=option]").nth(1).click();
  await page.locator("[role=option]").nth(2).click();
  await travel(-1, rules[1]);
  await travel(1, rules[2]);
  await page.getByLabel("Search").fill(rules[2]);
  await page.waitForURL(/search=/);
  await page.reload();
  assert.deepEqual([await listed(page), await page.getByLabel("Search").inputValue()], [[rules[2]], rules[2]]);
  await travel(-1, rules[1]);
  assert.deepEqual([await listed(page), await page.getByLabel("Search").inputValue()], [rules, ""]);
});

test("a link leads to its finding past filters and edits, or to none", async () => {
  const folder = project({ "leak.f90": LEAK, "typo.f90": TYPO });
  const page = await visit(report(folder));
  await page.locator("[role=option]").last().click();
  const link = await page.evaluate(() => location.hash);
  await page.getByLabel("Rule", { exact: true }).selectOption("invalid-directive");
  await page.evaluate((link) => (location.hash = link), link);
  await page.locator("[aria-selected=true] .rule", { hasText: "unmatched-enter-data" }).waitFor();

  write(folder, { "leak.f90": `\n\n${LEAK}`, "early.f90": TYPO.replace("typo", "early") });
  assert.equal(await place(await visit(`${report(folder)}${link}?hide=warning`)), "leak.f90:6:27");
  write(folder, { "leak.f90": "end\n" });
  const fixed = await visit(report(folder) + link);
  assert.match(await detail(fixed), /^This finding was not found/);
  assert.equal(await fixed.locator("[aria-selected=true]").count(), 0);
});

test("source text and file names stay text", async () => {
  const comment = "! </script><script>document.title = 'broken'</script><!-- <img src=x> 𝛼";
  const line = "  x = '𝛼é'; stop";
  const source = `subroutine s(x)\n  character(9) :: x\n  !$acc routine seq\n${comment}\n${line}\nend\n`;
  const page = await open({ "<b>&amp;/a.f90": Buffer.concat([Buffer.from("! \xe9\n", "latin1"), Buffer.from(source)]) });
  await page.getByLabel("Rule", { exact: true }).selectOption("device-stop");
  assert.deepEqual((await page.locator(".line").allTextContents()).slice(4, 6), [comment, line]);
  assert.equal(await page.locator("mark").textContent(), "stop");
  assert.match(await place(page), /^<b>&amp;\/a.f90:6:/);
  assert.match(await page.title(), /: acclint report$/);
  assert.equal(await page.locator("img, b").count(), 0);
});

test("coverage gives each file's gaps with their reasons", async () => {
  const uncalled = "subroutine uncalled(a)\nreal :: a(9)\n!$acc update device(a)\nend\n";
  const dead = "subroutine dead\n#if 0\n!$acc wait\n#endif\nend\n";
  const page = await open({ "dead.F90": dead, "typo.f90": TYPO, "uncalled.f90": uncalled });
  await page.getByRole("button", { name: "Coverage" }).click();
  for (const name of ["dead.F90", "typo.f90", "uncalled.f90"]) await page.getByRole("button", { name, exact: true }).click();
  assert.deepEqual(await page.locator(".gaps li").allTextContents(), [
    "unparsed, line 2: !$acc frobnicate is not understood",
    "unknown, line 3: is a on the device? it comes from a caller that is not in the project",
    "inactive, line 3: in #if 0 (line 2)",
  ]);
  const terms = await page.locator("dt").evaluateAll((all) => all.map((term) => term.className));
  for (const key of await page.locator(".key").evaluateAll((all) => all.map((it) => it.classList[1]))) {
    assert.ok(terms.includes(key), key);
  }
});

test("each count of coverage leads to as many findings", async () => {
  const broken = "subroutine broken\n  use gone, only: x\n  x = = 1\nend\n";
  const page = await open({ "tools/old/typo.f90": TYPO, "tools/leak.f90": LEAK, "plain/a.f90": broken }, ["demo"]);
  const coverage = () => page.getByRole("button", { name: "Coverage" }).click();
  const all = (await listed(page)).length;
  await coverage();
  const names = await page.locator("td button").evaluateAll((links) => links.map((link) => link.ariaLabel));
  assert.ok(names.includes("1 error in tools") && names.includes("1 error in tools/old"));
  assert.equal(names.filter((name) => /\.f90$/i.test(name)).reduce((sum, name) => sum + parseInt(name), 0), all);
  for (const name of names) {
    await page.getByRole("button", { name, exact: true }).click();
    assert.equal((await listed(page)).length, parseInt(name), name);
    await coverage();
  }
});

test("transfers are drawn by size, and the view has an address", async () => {
  const text = `program p\nreal :: big(100), small(25)\nbig = 0\ndo n = 1, 9\nread *, small
    !$acc kernels copy(big) copyin(small)\nbig = big + small(1)\n!$acc end kernels\nend do\nprint *, big\nend\n`;
  const page = await open({ "loop.f90": text });
  await page.getByRole("button", { name: "Transfers" }).click();
  await page.reload();
  assert.equal(await page.locator("#traffic-count:visible").textContent(), "3 transfers in loops, 2 needless");
  assert.deepEqual(await page.locator("#traffic tbody th").allTextContents(), ["big", "big", "small"]);
  const widths = await page.locator("#traffic .bar span").evaluateAll((all) => all.map((it) => it.offsetWidth));
  assert.ok(widths[0] > 0 && Math.abs(widths[0] - 4 * widths[2]) <= 4, String(widths));
});

test("a long list is built as it is needed, and an empty one says so", async () => {
  const page = await open({ "many.f90": `subroutine many\n${"!$acc frobnicate\n".repeat(1000)}end\n` });
  assert.ok((await page.locator("[role=option]").count()) < 300);
  await page.getByRole("listbox").press("End");
  assert.match(await place(page), /^many.f90:1001:/);
  assert.match(await detail(await open({ "clean.f90": "end\n" })), /^No findings/);
});

for (const colorScheme of ["light", "dark"]) {
  test(`text has the contrast of WCAG AA in ${colorScheme}`, async () => {
    const page = await visit(report(project({ "leak.f90": LEAK }, ["demo"])), { colorScheme });
    await page.getByLabel("Rule", { exact: true }).selectOption("unmatched-enter-data");
    const { isDark, faint } = await page.evaluate(() => {
      const luminance = (color) => {
        const linear = (part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4);
        const [red, green, blue] = color.match(/\d+/g).map((part) => linear(part / 255));
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
      };
      const behind = (element) => {
        const color = getComputedStyle(element).backgroundColor;
        return color.startsWith("rgba") ? behind(element.parentElement) : luminance(color);
      };
      const contrast = (element) => {
        const [dark, light] = [luminance(getComputedStyle(element).color), behind(element)].sort((a, b) => a - b);
        return (light + 0.05) / (dark + 0.05);
      };
      const texts = [...document.querySelectorAll("body :not(svg, svg *, :empty)")];
      const faint = texts.filter((element) => contrast(element) < 4.5);
      return { isDark: behind(document.body) < 0.5, faint: faint.map((element) => element.outerHTML) };
    });
    assert.deepEqual({ isDark, faint }, { isDark: colorScheme === "dark", faint: [] });
  });
}
