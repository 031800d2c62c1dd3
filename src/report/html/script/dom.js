// Builds elements. Every string becomes a text node or an attribute's value, never markup.
/* exported byId, html, svg, prose, counted, action, reveal */

/**
 * @template {Element} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
function byId(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page has no #${id}`);
  return element;
}

/**
 * @template {Element} T
 * @param {T} element
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 * @returns {T}
 */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * A message, with what it holds in backticks as code.
 * @param {string} text
 */
function prose(text) {
  return text.split(/`([^`]*)`/).map((part, index) => (index % 2 ? html("code", {}, part) : part));
}

/**
 * @param {number} number
 * @param {string} noun
 */
function counted(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

/**
 * A button that looks like a link.
 * @param {string} text
 * @param {(button: HTMLButtonElement) => void} act
 */
function action(text, act) {
  const button = html("button", { class: "action" }, text);
  button.addEventListener("click", () => act(button));
  return button;
}

/**
 * Scrolls a box sideways, and none around it, until an element in it is in view.
 * @param {Element} frame
 * @param {Element} element
 * @param {number} [covered] How many pixels at the left something else lies over.
 */
function reveal(frame, element, covered = 0) {
  const [outer, inner] = [frame.getBoundingClientRect(), element.getBoundingClientRect()];
  const [offset, room] = [inner.left - outer.left - covered, frame.clientWidth - covered - inner.width];
  if (offset < 0 || offset > room) frame.scrollLeft += offset - Math.max(room, 0) / 2;
}
