// The report's data, and its findings in the order of the list.
/* global byId */
/* exported SEVERITIES, report, rows, placeOf, totals, worstFirst, isFile */

/** @type {Severity[]} */
const SEVERITIES = ["error", "warning", "note"];

/** @type {ReportData} */
const report = JSON.parse(byId("data", HTMLScriptElement).text);

/** @param {Step} step */
function placeOf(step) {
  return `${report.files[step.file].name}:${step.range[0]}`;
}

/**
 * The folders that hold a file, the innermost last, and then the file.
 * @param {string} file
 */
function pathsOf(file) {
  return file.split("/").map((_, index, parts) => parts.slice(0, index + 1).join("/") || "/");
}

/**
 * @param {Finding} finding
 * @returns {Row}
 */
function rowOf(finding) {
  const { rule, message, symbol, other_symbols, help, fix, steps } = finding;
  const primary = steps[finding.primary];
  const file = report.files[primary.file].name;
  const texts = [rule, message, symbol, other_symbols, help, fix?.message, steps.map((it) => [it.message, placeOf(it)])];
  return { finding, file, place: placeOf(primary), paths: pathsOf(file), words: texts.flat(2).join(" ").toLowerCase() };
}

/** The worst first, and otherwise in the order of their places. */
const rows = report.findings
  .map(rowOf)
  .sort((a, b) => SEVERITIES.indexOf(a.finding.severity) - SEVERITIES.indexOf(b.finding.severity));

const fileNames = new Set([...report.files, ...report.coverage.files].map((file) => file.name));

/** @param {string} path */
function isFile(path) {
  return fileNames.has(path);
}

/**
 * What each folder and file holds of some findings, and of the directives of some files.
 * @param {Row[]} counted
 * @param {CoveredFile[]} files
 */
function totals(counted, files = []) {
  /** @type {Map<string, Totals>} */
  const sums = new Map();
  const at = (/** @type {string} */ path) => {
    const sum = sums.get(path) ?? { error: 0, warning: 0, note: 0, analyzed: 0, inactive: 0, unparsed: 0, unknown: 0 };
    sums.set(path, sum);
    return sum;
  };
  for (const row of counted) for (const path of row.paths) at(path)[row.finding.severity]++;
  for (const file of files) {
    const unknown = file.gaps.filter((gap) => gap.kind === "unknown").length;
    for (const sum of pathsOf(file.name).map(at)) {
      for (const kind of /** @type {const} */ (["analyzed", "inactive", "unparsed"])) sum[kind] += file[kind];
      sum.unknown += unknown;
    }
  }
  return sums;
}

/** @param {Map<string, Totals>} sums */
function worstFirst(sums) {
  return [...sums].sort(
    ([first, a], [second, b]) =>
      b.error - a.error || b.warning - a.warning || b.unknown - a.unknown || first.localeCompare(second, "en"),
  );
}
