// The header, the list of findings and the keys. Every change goes through the address, and `show` draws that.
/* global byId, html, prose, counted, SEVERITIES, report, rows, NO_FILTERS, readAddress, writeAddress */
/* global search, passing, readFilters, showFilters, badge, showFinding, showNoFinding, moveStep, showCoverage */
/* global showTransfers */

/** The list grows by this many rows as it is scrolled, so that a large report opens at once. */
const BATCH = 200;

const list = byId("list", HTMLElement);
let address = readAddress();
/** The findings that pass the filters, and the index of the chosen one, or -1. */
let shown = rows;
let chosen = -1;

function showHeader() {
  const { project, revision, version, errors, omissions } = report;
  document.title = `${project}: acclint report`;
  byId("project", HTMLElement).textContent = project;
  byId("origin", HTMLElement).textContent = `${revision ? `on commit ${revision}, ` : ""}by acclint ${version}`;
  for (const [id, lines] of Object.entries({ errors, omissions })) {
    byId(id, HTMLElement).hidden = !lines.length;
    byId(id, HTMLElement).append(...prose(` ${lines.join("; ")}`));
  }
}

/** @param {number} length */
function growList(length) {
  for (const { finding, place } of shown.slice(list.children.length, length)) {
    const option = html(
      "div",
      { role: "option", id: `row-${finding.id}`, class: finding.severity, "aria-selected": "false" },
      ...badge(finding),
      html("p", {}, ...prose(finding.message)),
      html("div", { class: "place" }, place),
    );
    option.addEventListener("click", () => go({ id: finding.id }));
    list.append(option);
  }
}

function showList() {
  showFilters(address);
  shown = passing(address);
  const part = shown.length < rows.length ? `${shown.length.toLocaleString("en")} of ` : "";
  byId("count", HTMLElement).textContent = part + counted(rows.length, "finding");
  byId("clear", HTMLElement).hidden = !(address.search || address.rule || address.path || address.hidden.length);
  list.replaceChildren();
}

function explainNoFinding() {
  if (address.id) {
    showNoFinding("This finding was not found", "It may be fixed or left out, or its line may have been edited.");
  } else if (rows.length) {
    showNoFinding("No finding passes these filters", "Clear them to see all.");
  } else if (report.errors.length) {
    showNoFinding("The check is incomplete", "There are no findings in the part that was checked.");
  } else if (report.omissions.length) {
    showNoFinding("No findings to show", "That is not all: the line above says what was left out.");
  } else {
    showNoFinding("No findings", "Coverage shows how much of the code that speaks for.");
  }
}

function showChosen() {
  list.querySelector("[aria-selected=true]")?.setAttribute("aria-selected", "false");
  list.removeAttribute("aria-activedescendant");
  chosen = shown.findIndex((row) => !address.id || row.finding.id === address.id);
  growList(chosen + BATCH);
  if (chosen < 0) return explainNoFinding();
  const option = list.children[chosen];
  option.setAttribute("aria-selected", "true");
  option.scrollIntoView({ block: "nearest" });
  list.setAttribute("aria-activedescendant", option.id);
  showFinding(shown[chosen].finding);
}

/**
 * @param {boolean} areFiltersNew
 * @param {boolean} isNewEntry
 */
function show(areFiltersNew, isNewEntry) {
  for (const view of ["findings", "coverage", "transfers"]) {
    byId(`${view}-view`, HTMLElement).hidden = view !== address.view;
    byId(`show-${view}`, HTMLElement).setAttribute("aria-pressed", String(view === address.view));
  }
  if (areFiltersNew) showList();
  // A hidden pane cannot be scrolled to a step.
  if (address.view === "findings") showChosen();
  else growList(BATCH);
  if (address.view === "findings" && chosen >= 0) address.id = shown[chosen].finding.id;
  writeAddress(address, isNewEntry);
}

/** @param {Partial<Pick<Address, "id" | "view">>} change */
function go(change) {
  address = { ...address, ...change };
  show(false, true);
}

/**
 * Keeps the chosen finding if it passes.
 * @param {Filters} filters
 * @param {boolean} isNewEntry
 */
function filter(filters, isNewEntry) {
  const id = passing(filters).some((row) => row.finding.id === address.id) ? address.id : "";
  address = { ...filters, id, view: "findings" };
  show(true, isNewEntry);
}

/** A finding that an address names is shown, whatever filters the address also has. */
function followAddress() {
  address = readAddress();
  const isNamed = (/** @type {Row} */ row) => row.finding.id === address.id;
  if (rows.some(isNamed) && !passing(address).some(isNamed)) address = { ...address, ...NO_FILTERS };
  show(true, false);
}

/** @param {number} index */
function choose(index) {
  const row = shown[Math.max(0, Math.min(index, shown.length - 1))];
  if (row) go({ id: row.finding.id });
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || address.view !== "findings") return;
  /** @type {Record<string, (() => void) | undefined>} */
  const letters = {
    j: () => choose(chosen + 1),
    k: () => choose(chosen - 1),
    n: () => moveStep(1),
    p: () => moveStep(-1),
    "/": () => search.focus(),
  };
  /** @type {typeof letters} */
  const inList = {
    ...letters,
    ArrowDown: letters.j,
    ArrowUp: letters.k,
    ArrowRight: letters.n,
    ArrowLeft: letters.p,
    Home: () => choose(0),
    End: () => choose(shown.length),
  };
  /** @type {typeof letters} */
  const inSearch = { Enter: () => list.focus(), ArrowDown: () => list.focus() };
  const keys = event.target === list ? inList : event.target === search ? inSearch : letters;
  const act = event.target instanceof HTMLSelectElement ? undefined : keys[event.key];
  if (act) {
    event.preventDefault();
    act();
  }
}

showHeader();
showCoverage((path, severity) => {
  filter({ ...NO_FILTERS, path, hidden: SEVERITIES.filter((other) => other !== severity) }, true);
  list.focus();
});
showTransfers();
followAddress();
byId("filters", HTMLElement).addEventListener("input", () => filter(readFilters(), false));
byId("filters", HTMLElement).addEventListener("submit", (event) => event.preventDefault());
byId("clear", HTMLElement).addEventListener("click", () => {
  filter(NO_FILTERS, true);
  list.focus();
});
byId("show-findings", HTMLElement).addEventListener("click", () => go({ view: "findings" }));
byId("show-coverage", HTMLElement).addEventListener("click", () => go({ view: "coverage" }));
byId("show-transfers", HTMLElement).addEventListener("click", () => go({ view: "transfers" }));
list.addEventListener("scroll", () => {
  if (list.scrollTop + 2 * list.clientHeight > list.scrollHeight) growList(list.children.length + BATCH);
});
document.addEventListener("keydown", onKey);
addEventListener("popstate", followAddress);
