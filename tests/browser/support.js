// Makes reports of small projects, and opens them in the browser that `ACCLINT_BROWSER` names: `chromium` or `firefox-esr`.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { after, afterEach } from "node:test";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium, firefox } from "playwright-core";

const repository = resolve(dirname(fileURLToPath(import.meta.url)), "../..");
const work = mkdtempSync(join(tmpdir(), "acclint-"));
const name = process.env.ACCLINT_BROWSER ?? "chromium";
const executablePath = execFileSync("sh", ["-c", 'command -v "$0"', name], { encoding: "utf8" }).trim();
/** By colour scheme, which a released Firefox takes only as it starts. */
const browsers = new Map();
/** Script errors, and requests for anything but the page. */
const mishaps = [];

/** @param {"light" | "dark"} colorScheme */
function launch(colorScheme) {
  if (name.includes("firefox")) {
    // This channel drives a released Firefox. Playwright 1.66 sends it commands that the ESR does not have.
    const firefoxUserPrefs = { "layout.css.prefers-color-scheme.content-override": colorScheme === "dark" ? 0 : 1 };
    return firefox.launch({ executablePath, channel: "moz-firefox", firefoxUserPrefs });
  }
  const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];
  return chromium.launch({ executablePath, chromiumSandbox: process.getuid?.() !== 0, args });
}

afterEach(async () => {
  for (const browser of browsers.values()) for (const context of browser.contexts()) await context.close();
  assert.deepEqual(mishaps.splice(0), []);
});
after(async () => {
  for (const browser of browsers.values()) await browser.close();
  rmSync(work, { recursive: true });
});

/**
 * @param {string} folder
 * @param {Record<string, string | Buffer>} files
 */
export function write(folder, files) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
}

/**
 * A new folder with these files and corpus folders.
 * @param {Record<string, string | Buffer>} files
 * @param {string[]} [corpus]
 */
export function project(files, corpus = []) {
  const folder = mkdtempSync(join(work, "project-"));
  for (const part of corpus) cpSync(join(repository, "corpus", part), join(folder, part), { recursive: true });
  write(folder, files);
  return folder;
}

/**
 * Checks a project, and gives the address of its report.
 * @param {string} folder
 * @param {string[]} flags
 */
export function report(folder, ...flags) {
  const words = ["check", "--quiet", "--output-format", "html", "-o", "report.html", ...flags];
  assert.ifError(spawnSync(join(repository, "target/debug/acclint"), words, { cwd: folder }).error);
  return pathToFileURL(join(folder, "report.html")).href;
}

/**
 * @param {string} address
 * @param {{ viewport?: { width: number, height: number }, colorScheme?: "light" | "dark" }} [options]
 */
export async function visit(address, { viewport = { width: 1280, height: 760 }, colorScheme = "light" } = {}) {
  if (!browsers.has(colorScheme)) browsers.set(colorScheme, await launch(colorScheme));
  const page = await browsers.get(colorScheme).newPage({ viewport, colorScheme });
  page.on("pageerror", (error) => mishaps.push(error.message));
  page.on("request", (request) => request.url().startsWith(address.split("#")[0]) || mishaps.push(request.url()));
  await page.goto(address);
  return page;
}

/**
 * Opens the report of a new project.
 * @param {Record<string, string | Buffer>} files
 * @param {string[]} [corpus]
 */
export function open(files, corpus = []) {
  return visit(report(project(files, corpus), "--isolated"));
}
