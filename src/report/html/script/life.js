// The picture of a variable's life: time runs to the right, along a host lane and a device lane.
/* global html, svg */
/* exported lifePicture */

const LANE_HEIGHT = 86;
const LANE_GAP = 4;
const LEAST_EVENT_WIDTH = 84;
const CAPTION_LINES = 3;
const LINE_HEIGHT = 13;
const LETTER_WIDTH = 6.2;
/** What the events have between them at least; in a narrower window the picture scrolls. */
const LEAST_WIDTH = 520;
/** The events lie along the lanes' inner edges, and their captions along the outer. */
const EVENT_Y = { host: LANE_HEIGHT - 22, device: LANE_HEIGHT + LANE_GAP + 22 };
const CAPTION_Y = { host: 13, device: LANE_HEIGHT + LANE_GAP + 47 };

/**
 * The lane in which a step leaves the data.
 * @param {Step} step
 */
function sideOf(step) {
  return step.lane === "device" || step.lane?.endsWith("upload") ? "device" : "host";
}

/** @param {Step} step */
function isTransfer(step) {
  return step.lane !== "host" && step.lane !== "device";
}

/**
 * The first clause of a message, in a few short lines.
 * @param {string} message
 * @param {number} width
 */
function captionLines(message, width) {
  const letters = Math.floor(width / LETTER_WIDTH);
  const clause = message.replaceAll("`", "").split(/[;,:] /)[0];
  const lines = clause.match(new RegExp(String.raw`\S.{0,${letters - 1}}(?=\s|$)|\S+`, "gu")) ?? [];
  return lines.slice(0, CAPTION_LINES).map((line, index) => {
    const isCut = line.length > letters + 1 || (index === CAPTION_LINES - 1 && lines.length > CAPTION_LINES);
    return isCut ? `${line.slice(0, letters)}…` : line;
  });
}

/**
 * An arrow from the other lane to a transfer's event, crossed out if nothing is copied.
 * @param {Step} step
 */
function transferArrow(step) {
  const side = sideOf(step);
  const sign = side === "device" ? 1 : -1;
  const [from, tip] = [EVENT_Y[side === "device" ? "host" : "device"], EVENT_Y[side] - sign * 15];
  const arrow = `M0 ${from}V${tip}m-5 ${-6 * sign}l5 ${6 * sign}l5 ${-6 * sign}`;
  const cross = `M-7 ${from + 4 * sign}l14 ${14 * sign}m-14 0l14 ${-14 * sign}`;
  const isSkipped = step.lane?.startsWith("skipped");
  return svg("path", isSkipped ? { class: "transfer skipped", d: arrow + cross } : { class: "transfer", d: arrow });
}

/**
 * @param {Finding} finding
 * @param {(index: number) => void} choose
 */
function lifePicture(finding, choose) {
  const steps = finding.steps.filter((step) => step.lane);
  const across = (/** @type {number} */ index) => `${(100 * (index + 0.5)) / steps.length}%`;
  const lanes = ["host", "device"].map((side) =>
    html("div", { class: `lane ${side}`, style: `height: ${LANE_HEIGHT}px`, "aria-hidden": "true" }, side),
  );
  const links = steps.slice(1).map((step, index) => {
    const arrival = EVENT_Y[isTransfer(step) === (sideOf(step) === "host") ? "device" : "host"];
    const [x1, x2] = [across(index), across(index + 1)];
    return svg("line", { class: "link", x1, y1: EVENT_Y[sideOf(steps[index])], x2, y2: arrival });
  });
  const events = steps.map((step, index) => {
    const side = sideOf(step);
    const caption = captionLines(step.message, Math.max(LEAST_EVENT_WIDTH, LEAST_WIDTH / steps.length));
    const top = side === "host" ? CAPTION_Y.host + LINE_HEIGHT * (CAPTION_LINES - caption.length) : CAPTION_Y.device;
    const event = svg(
      "g",
      { class: `event ${side}${index === finding.primary ? " primary" : ""}` },
      svg("title", {}, step.message),
      ...(isTransfer(step) ? [transferArrow(step)] : []),
      svg("circle", { class: "halo", cy: EVENT_Y[side], r: 17 }),
      svg("circle", { class: "dot", cy: EVENT_Y[side], r: 11 }),
      svg("text", { class: "number", y: EVENT_Y[side] }, String(index + 1)),
      ...caption.map((line, row) => svg("text", { class: "caption", y: top + LINE_HEIGHT * row }, line)),
    );
    event.addEventListener("click", () => choose(index));
    return svg("svg", { x: across(index), overflow: "visible" }, event);
  });
  const label = `Steps by lane: ${steps.map((step, index) => `${index + 1} ${step.lane}`).join(", ")}`;
  const picture = svg("svg", { role: "img", "aria-label": label, height: 2 * LANE_HEIGHT + LANE_GAP }, ...links, ...events);
  picture.style.minWidth = `${Math.max(LEAST_WIDTH, LEAST_EVENT_WIDTH * steps.length)}px`;
  // The lanes and their labels stay, and only the events scroll.
  return html("div", { class: "life", style: `row-gap: ${LANE_GAP}px` }, ...lanes, html("div", { class: "events", tabindex: -1 }, picture));
}
