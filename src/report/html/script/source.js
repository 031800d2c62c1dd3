// The source around a step, highlighted.
/* global html, reveal */
/* exported showSource */

const CONTEXT_LINES = 6;
const KEYWORDS = `allocatable allocate associate block call case character class close common complex concurrent
  contains contiguous continue cycle deallocate default dimension do double elemental else elseif end enddo endif error
  exit external forall function goto if implicit include integer intent interface logical module none nullify only open
  optional parameter pointer precision print private procedure program public pure read real recursive result return
  save select stop submodule subroutine target then type use where while write`.split(/\s+/);
const TOKENS = new RegExp(
  [
    String.raw`(?<directive>^\s*!\$acc[^!]*|^[c*]\$acc[^!]*|^\s*#.*)`,
    String.raw`(?<comment>!.*)`,
    String.raw`(?<literal>'[^']*'?|"[^"]*"?|\b\d+(?:\.(?![a-z]{2})\d*)?(?:[de][+-]?\d+)?(?:_\w+)?|\.(?:true|false)\.)`,
    String.raw`(?<keyword>\b(?:${KEYWORDS.join("|")})\b)`,
  ].join("|"),
  "gi",
);
/** The extension says little about the form, so a fixed-form comment is told from code by its looks. */
const FIXED_FORM_COMMENT = /^(?:\*(?!\$acc)|c(?:$|[-*]|\s+(?![\s=(%])))/i;

/**
 * The kind of token that each UTF-16 unit of a line belongs to.
 * @param {string} text
 * @returns {string[]}
 */
function tokenKinds(text) {
  if (FIXED_FORM_COMMENT.test(text)) return Array(text.length).fill("comment");
  const kinds = Array(text.length).fill("");
  for (const token of text.matchAll(TOKENS)) {
    const kind = Object.entries(token.groups ?? {}).find(([, part]) => part !== undefined)?.[0];
    kinds.fill(kind, token.index, token.index + token[0].length);
  }
  return kinds;
}

/**
 * @param {string} text
 * @param {number} line
 * @param {Step["range"]} range
 */
function sourceLine(text, line, [firstLine, column, lastLine, endColumn]) {
  const isMarked = firstLine <= line && line <= lastLine;
  // Columns count characters, of which some take two units.
  const offset = (/** @type {number} */ at) => [...text].slice(0, at - 1).join("").length;
  const start = line === firstLine ? offset(column) : text.search(/\S|$/);
  const end = line === lastLine ? offset(endColumn) : text.length;
  const kinds = tokenKinds(text);
  const row = html("span", { class: isMarked ? "line marked" : "line", "data-line": line });
  const mark = html("mark");
  for (let from = 0, to = 1; from < text.length; to++) {
    if (to < text.length && kinds[to] === kinds[from] && !(isMarked && (to === start || to === end))) continue;
    const piece = html("span", { class: kinds[from] }, text.slice(from, to));
    const isInMark = isMarked && start <= from && from < end;
    if (isInMark) mark.append(piece);
    row.append(isInMark ? mark : piece);
    from = to;
  }
  return row;
}

/**
 * @param {HTMLElement} figure
 * @param {SourceFile} file
 * @param {Step["range"]} range
 */
function showSource(figure, file, range) {
  const [firstLine, column, lastLine] = range;
  const code = html("pre", { tabindex: 0 });
  for (let line = Math.max(1, firstLine - CONTEXT_LINES); line <= lastLine + CONTEXT_LINES; line++) {
    const text = file.lines[line];
    if (text === undefined) break;
    code.append(sourceLine(text, line, range));
  }
  figure.replaceChildren(html("figcaption", { class: "place" }, `${file.name}:${firstLine}:${column}`), code);
  const [line, mark] = [code.querySelector(".marked"), code.querySelector("mark")];
  if (line instanceof HTMLElement) code.scrollTop = line.offsetTop - (code.clientHeight - line.offsetHeight) / 2;
  if (line && mark) reveal(code, mark, parseFloat(getComputedStyle(line, "::before").width));
}
