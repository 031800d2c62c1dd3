// How much was checked: in all, by folder and by file.
/* global byId, html, prose, counted, action, SEVERITIES, report, rows, totals, worstFirst, isFile */
/* exported showCoverage */

const COUNTED_KINDS = /** @type {const} */ (["unknown", "unparsed", "inactive", "analyzed"]);

/**
 * A bar of parts, with its key.
 * @param {string} heading
 * @param {Record<string, number>} parts
 */
function shares(heading, parts) {
  const entries = Object.entries(parts);
  const bar = entries.map(([kind, number]) => html("span", { class: kind, style: `flex: ${number}` }));
  const key = entries.map(([kind, number]) => html("span", { class: `key ${kind}` }, `${number.toLocaleString("en")} ${kind}`));
  return html("section", {}, html("h3", {}, heading), html("div", { class: "bar" }, ...bar), html("p", {}, ...key));
}

/** @param {Gap} gap */
function gapItem({ kind, line, count, reason }) {
  const place = count > 1 ? `${count} lines from line ${line}` : `line ${line}`;
  return html("li", {}, html("span", { class: `key ${kind}` }, kind), `, ${place}: `, ...prose(reason));
}

/**
 * A file's name, which opens and closes the list of its gaps below its row.
 * @param {string} name
 * @param {Gap[]} gaps
 */
function gapsToggle(name, gaps) {
  const button = action(name, () => {
    const [row, wasOpen] = [button.closest("tr"), button.getAttribute("aria-expanded") === "true"];
    button.setAttribute("aria-expanded", String(!wasOpen));
    if (wasOpen) return row?.nextElementSibling?.remove();
    const list = html("ul", { class: "gaps" });
    for (const gap of gaps) list.append(gapItem(gap));
    row?.after(html("tr", {}, html("td", { colspan: row.cells.length }, list)));
  });
  button.setAttribute("aria-expanded", "false");
  return button;
}

/** @param {(path: string, severity: Severity) => void} showFindings */
function showCoverage(showFindings) {
  const { files, questions } = report.coverage;
  const lines = (/** @type {"analyzed" | "inactive" | "unparsed"} */ kind) => files.reduce((sum, it) => sum + it[kind], 0);
  byId("shares", HTMLElement).append(
    shares("Directive lines", { analyzed: lines("analyzed"), inactive: lines("inactive"), unparsed: lines("unparsed") }),
    ...questions.map(({ name, ...answers }) => shares(name, answers)),
  );
  byId("summary", HTMLElement).append(...report.summary.map((line) => html("li", {}, ...prose(line))));

  const [folderRows, fileRows] = ["folder", "file"].map((kind) => {
    const names = [kind, "errors", "warnings", "notes", ...COUNTED_KINDS];
    const [head, body] = [html("tr", {}, ...names.map((name) => html("th", { scope: "col" }, name))), html("tbody")];
    byId(`${kind}s`, HTMLElement).append(html("thead", {}, head), body);
    return body;
  });
  const gapsByFile = new Map(files.map((file) => [file.name, file.gaps]));
  for (const [path, sum] of worstFirst(totals(rows, files))) {
    const findings = SEVERITIES.map((severity) => {
      const link = action(sum[severity].toLocaleString("en"), () => showFindings(path, severity));
      link.setAttribute("aria-label", `${counted(sum[severity], severity)} in ${path}`);
      return html("td", {}, sum[severity] ? link : "0");
    });
    const gaps = gapsByFile.get(path) ?? [];
    const name = html("th", { scope: "row" }, gaps.length ? gapsToggle(path, gaps) : path);
    const counts = COUNTED_KINDS.map((kind) => html("td", {}, sum[kind].toLocaleString("en")));
    (isFile(path) ? fileRows : folderRows).append(html("tr", {}, name, ...findings, ...counts));
  }
  byId("folders", HTMLElement).hidden = !folderRows.children.length;
}
