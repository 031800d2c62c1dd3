// The page's address holds its whole state, as `#FINDING?rule=…`, so that links, Back and reloading all work alike.
/* exported NO_FILTERS, readAddress, writeAddress */

/** @type {Filters} */
const NO_FILTERS = { search: "", rule: "", path: "", hidden: [] };

/** @returns {Address} */
function readAddress() {
  const [id, query] = location.hash.slice(1).split("?");
  const fields = new URLSearchParams(query);
  const [search, rule, path, view] = ["search", "rule", "path", "view"].map((name) => fields.get(name) ?? "");
  return { id, search, rule, path, hidden: fields.getAll("hide"), view: view === "coverage" || view === "transfers" ? view : "findings" };
}

/**
 * @param {Address} address
 * @param {boolean} isNewEntry Whether Back should return to the present address.
 */
function writeAddress({ id, search, rule, path, hidden, view }, isNewEntry) {
  const given = Object.entries({ search, rule, path, view: view === "findings" ? "" : view }).filter(([, it]) => it);
  const query = String(new URLSearchParams([...given, ...hidden.map((severity) => ["hide", severity])]));
  const hash = `#${id}${query && "?"}${query}`;
  try {
    if (hash !== location.hash) history[isNewEntry ? "pushState" : "replaceState"](null, "", hash);
  } catch (error) {
    // Browsers refuse too many changes in a few seconds, as when a key is held down.
    if (!(error instanceof DOMException)) throw error;
  }
}
