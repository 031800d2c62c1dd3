// What crosses between host and device in each pass of a loop, drawn by size.
/* global byId, html, counted, report */
/* exported showTransfers */

function showTransfers() {
  const { transfers } = report;
  const needless = transfers.filter((it) => !it.needed).length;
  byId("traffic-count", HTMLElement).textContent = `${counted(transfers.length, "transfer")} in loops, ${needless} needless`;
  const table = byId("traffic", HTMLElement);
  table.hidden = !transfers.length;
  const names = ["variable", "direction", "loops", "needed", "place", "bytes"];
  const body = html("tbody");
  table.append(html("thead", {}, html("tr", {}, ...names.map((name) => html("th", { scope: "col" }, name)))), body);
  for (const it of transfers) {
    const width = Math.max(1, (100 * it.weight) / Math.max(1, transfers[0].weight));
    const bar = html("div", { class: "bar" }, html("span", { class: it.needed ? "needed" : "needless", style: `width: ${width}%` }));
    const cells = [it.direction + (it.implicit ? ", implicit" : ""), String(it.loop_depth), it.needed ? "yes" : "no", `${it.file}:${it.line}`];
    const size = html("td", {}, it.bytes?.toLocaleString("en") ?? it.size, bar);
    body.append(html("tr", {}, html("th", { scope: "row" }, it.storage), ...cells.map((text) => html("td", {}, text)), size));
  }
}
