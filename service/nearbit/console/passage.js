// A text with marked spans: first the excerpt in which they are densest, and on request the rest.

import { button, h } from "./dom.js";
import { clipped, number } from "./format.js";

/** No more of one text than this is marked or laid out. */
export const LONGEST_SHOWN = 30_000;
const LONGEST_TITLE = 300;
const LEAD_IN = 50;

/** `spansIn(text)` gives the ordered spans to mark. Of a very long text, the part `around` a position is shown. */
function passage(whole, { spansIn = () => [], markAs = "mark", excerptLength = 240, around = 0 } = {}) {
  if (!whole.trim()) return h("p.text.hint", {}, "This text is empty.");
  const skipped = around + excerptLength > LONGEST_SHOWN ? around - excerptLength : 0;
  const text = whole.slice(skipped, skipped + LONGEST_SHOWN);
  const spans = spansIn(text);
  const body = h("p.text", {});
  const element = h("div.passage", { dir: "auto" }, body);

  function show(start, end) {
    const before = skipped + start > 0 ? "… " : "";
    const after = skipped + end < whole.length ? " …" : "";
    body.replaceChildren(before, ...marked(text, spans, start, end, markAs), after);
  }

  const [start, end] = excerpt(text, spans, excerptLength);
  show(start, end);
  if (end - start === whole.length) return element;

  const isCut = text.length < whole.length;
  const more = isCut ? `Show ${number(text.length)} of ${number(whole.length)} characters` : "Show all";
  const toggle = button(".link.unfold", more, () => {
    const isOpen = body.classList.toggle("whole");
    show(...(isOpen ? [0, text.length] : [start, end]));
    toggle.textContent = isOpen ? "Show less" : more;
    toggle.ariaExpanded = isOpen;
    if (!isOpen) toggle.scrollIntoView({ block: "nearest" });
  });
  toggle.ariaExpanded = false;
  element.append(" ", toggle);
  return element;
}

/** A document's title with the same marks as its text, or false if it has none. */
export function titleOf({ title }, { spansIn = () => [], markAs = "mark" } = {}) {
  if (!title) return false;
  const shown = clipped(title, LONGEST_TITLE);
  return h("p.title", { dir: "auto" }, marked(shown, spansIn(shown), 0, shown.length, markAs));
}

/** A document's text. Below a title, an empty one needs no remark. */
export const textOf = ({ title, text }, options) => (title && !text.trim() ? false : passage(text, options));

function excerpt(text, spans, length) {
  if (text.length <= 1.2 * length) return [0, text.length];
  // The opening says what a text is about, so it takes a clearly denser stretch to displace it.
  let [best, most] = [0, 2 * spans.filter((span) => span.end <= length).length];
  for (let first = 0, last = 0; first < spans.length; first++) {
    while (last < spans.length && spans[last].start < spans[first].start + length - LEAD_IN) last++;
    if (last - first > most) [best, most] = [spans[first].start - LEAD_IN, last - first];
  }
  const start = Math.max(0, Math.min(best, text.length - length));
  return [start && wordBreak(text, start), wordBreak(text, start + length)];
}

/** The next white space if there is one nearby, and never the middle of a surrogate pair. */
function wordBreak(text, at) {
  if (at + 20 >= text.length) return text.length;
  const gap = text.slice(at, at + 20).search(/\s/);
  return gap >= 0 ? at + gap : at + Number(text.codePointAt(at - 1) > 0xffff);
}

function marked(text, spans, start, end, markAs) {
  const parts = [];
  let at = start;
  for (const span of spans.filter((span) => span.end > start && span.start < end)) {
    const [from, to] = [Math.max(span.start, start), Math.min(span.end, end)];
    parts.push(text.slice(at, from), h(markAs, {}, text.slice(from, to)));
    at = to;
  }
  return [...parts, text.slice(at, end)];
}
