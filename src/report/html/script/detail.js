// The chosen finding: its steps with their source, its fix, and its rule.
/* global byId, html, prose, action, reveal, report, placeOf, showSource, lifePicture */
/* exported badge, showFinding, showNoFinding, moveStep */

const detail = byId("detail", HTMLElement);
const source = byId("source", HTMLElement);
/** @type {Finding | undefined} */
let shownFinding;
let shownStep = 0;

/** @param {Finding} finding */
function badge(finding) {
  return [html("span", { class: "severity" }, finding.severity), " ", html("span", { class: "rule" }, finding.rule)];
}

/** @param {Finding} finding */
function stepsPart(finding) {
  const steps = finding.steps.map((step, index) => {
    const button = html(
      "button",
      { class: index === finding.primary ? "primary" : "" },
      html("span", { class: "number" }, String(index + 1)),
      html("span", {}, ...prose(step.message)),
      html("span", { class: "place" }, placeOf(step).replace(/.*\//, "")),
    );
    button.addEventListener("click", () => chooseStep(index));
    return html("li", {}, button);
  });
  return [html("h3", {}, steps.length > 1 ? "The way there" : "The place"), html("ol", { class: "steps" }, ...steps)];
}

/** @param {Finding} finding */
function lifePart(finding) {
  if (!finding.steps.some((step) => step.lane)) return [];
  return [html("h3", {}, ...prose(`The life of \`${finding.symbol ?? "the data"}\``)), lifePicture(finding, chooseStep)];
}

/** @param {Finding} finding */
function fixPart({ fix }) {
  if (!fix) return [];
  const command = fix.is_safe ? "`acclint check --fix`" : "`acclint check --fix --unsafe-fixes`, since it can change a result";
  const line = (/** @type {string} */ text) => html(text[0] === "+" ? "ins" : text[0] === "-" ? "del" : "span", {}, text);
  const patches = fix.patches.map((patch) => {
    const place = html("span", { class: "place" }, `${patch.file}:${patch.line}`);
    return html("pre", { class: "patch" }, place, ...patch.lines.map(line));
  });
  return [html("h3", {}, "The fix"), html("p", {}, ...prose(`${fix.message}; apply it with ${command}`)), ...patches];
}

/** @param {Finding} finding */
function rulePart(finding) {
  const comment = html("code", { class: "allow" }, `! allow(${finding.rule})`);
  const copy = action("Copy", async (button) => {
    getSelection()?.selectAllChildren(comment);
    // Where the page may not use the clipboard, the comment is at least selected.
    const copied = navigator.clipboard?.writeText(comment.textContent).then(() => true, () => false);
    button.textContent = (await copied) ? "Copied" : "Selected";
  });
  const place = placeOf(finding.steps[finding.primary]);
  return [
    html("h3", {}, "If the code is right"),
    html("p", {}, ...prose(`Put this, and the reason, above the statement or directive at \`${place}\`:`)),
    html("p", {}, comment, " ", copy),
    html("h3", {}, "The rule"),
    html("div", { class: "page" }, byId(`rule-${finding.rule}`, HTMLTemplateElement).content.cloneNode(true)),
  ];
}

/** @param {Finding} finding */
function showFinding(finding) {
  if (finding === shownFinding) return;
  shownFinding = finding;
  const hadFocus = detail.contains(document.activeElement);
  byId("chosen", HTMLElement).className = finding.severity;
  detail.replaceChildren(
    html("p", {}, ...badge(finding)),
    html("h2", {}, ...prose(finding.message)),
    ...(finding.help ? [html("p", { class: "advice" }, html("strong", {}, "Help: "), ...prose(finding.help))] : []),
    ...lifePart(finding),
    ...stepsPart(finding),
    ...fixPart(finding),
    ...rulePart(finding),
  );
  chooseStep(finding.primary, hadFocus);
  detail.scrollTop = 0;
}

/**
 * @param {string} heading
 * @param {string} explanation
 */
function showNoFinding(heading, explanation) {
  shownFinding = undefined;
  detail.replaceChildren(html("h2", {}, heading), html("p", { class: "about" }, explanation));
  source.replaceChildren();
}

/**
 * @param {number} index
 * @param {boolean} [takesFocus]
 */
function chooseStep(index, takesFocus = detail.contains(document.activeElement)) {
  const step = shownFinding?.steps[index];
  if (!step) return;
  shownStep = index;
  const buttons = [...detail.querySelectorAll(".steps button")].filter((it) => it instanceof HTMLElement);
  buttons.forEach((button, at) => button.setAttribute("aria-current", at === index ? "step" : "false"));
  detail.querySelectorAll(".event").forEach((event, at) => event.classList.toggle("current", at === index));
  showSource(source, report.files[step.file], step.range);
  const [events, event] = [".events", ".event.current"].map((selector) => detail.querySelector(selector));
  if (events && event) reveal(events, event);
  buttons[index].scrollIntoView({ block: "nearest" });
  if (takesFocus) buttons[index].focus({ preventScroll: true });
}

/** @param {number} distance */
function moveStep(distance) {
  chooseStep(shownStep + distance);
}
