// The filters. Each shows how many findings its choices would leave, given the others.
/* global byId, html, counted, SEVERITIES, rows, totals, worstFirst, isFile */
/* exported search, passing, readFilters, showFilters */

const search = byId("search", HTMLInputElement);
const ruleFilter = byId("rule", HTMLSelectElement);
const pathFilter = byId("path", HTMLSelectElement);
const severityFilters = SEVERITIES.map((severity) => {
  const [box, text] = [html("input", { type: "checkbox" }), html("span")];
  byId("severities", HTMLElement).append(html("label", { class: severity }, box, text));
  return { severity, box, text };
});

/** @param {Filters} filters */
function passing({ search, rule, path, hidden }) {
  const words = search.toLowerCase().split(/\s+/);
  return rows.filter(
    (row) =>
      !hidden.includes(row.finding.severity) &&
      (!rule || row.finding.rule === rule) &&
      (!path || row.paths.includes(path)) &&
      words.every((word) => row.words.includes(word)),
  );
}

/** @returns {Filters} */
function readFilters() {
  const hidden = severityFilters.filter(({ box }) => !box.checked).map(({ severity }) => severity);
  return { search: search.value, rule: ruleFilter.value, path: pathFilter.value, hidden };
}

/**
 * @param {string} name
 * @param {number} count
 */
function choice(name, count) {
  return html("option", { value: name }, `${name} (${count})`);
}

/**
 * @param {HTMLSelectElement} select
 * @param {string} value It is offered even if it leaves nothing.
 * @param {string} all
 * @param {HTMLElement[]} choices
 */
function offer(select, value, all, choices) {
  select.replaceChildren(html("option", { value: "" }, all), ...choices);
  if ([...select.options].every((option) => option.value !== value)) select.append(choice(value, 0));
  select.value = value;
}

/** @param {Filters} filters */
function showFilters(filters) {
  if (search.value !== filters.search) search.value = filters.search;

  /** @type {Map<string, number>} */
  const rules = new Map();
  const names = passing({ ...filters, rule: "" }).map((row) => row.finding.rule);
  for (const name of names.sort()) rules.set(name, (rules.get(name) ?? 0) + 1);
  offer(ruleFilter, filters.rule, "All rules", [...rules].map(([name, count]) => choice(name, count)));

  const [folders, files] = ["Folders", "Files"].map((label) => html("optgroup", { label }));
  for (const [path, { error, warning, note }] of worstFirst(totals(passing({ ...filters, path: "" })))) {
    (isFile(path) ? files : folders).append(choice(path, error + warning + note));
  }
  offer(pathFilter, filters.path, "All files", [folders, files].filter((group) => group.children.length));

  const ofAnySeverity = passing({ ...filters, hidden: [] });
  for (const { severity, box, text } of severityFilters) {
    box.checked = !filters.hidden.includes(severity);
    text.textContent = counted(ofAnySeverity.filter((row) => row.finding.severity === severity).length, severity);
  }
}
