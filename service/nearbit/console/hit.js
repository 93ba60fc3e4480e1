// One document in a list: its code, id, title, metadata and text, and how near it is to the query.

import { h } from "./dom.js";
import { clipped, counted } from "./format.js";
import { glyph } from "./glyph.js";
import { textOf, titleOf } from "./passage.js";
import { href } from "./route.js";
import { sharedSpans } from "./words.js";

const BRIEF_EXCERPT = 90;
const MOST_FIELDS = 5;
const LONGEST_VALUE = 48;

/** `match` is the document's hit and `centre` has the query's code. Without them it is shown by itself, and briefly. */
export function hit(collection, doc, match, centre) {
  const { score, distance, terms = [] } = match ?? {};
  // Codes of different models are never compared.
  const against = centre?.model_version === doc.model_version ? centre.code : doc.code;
  const apart = distance != null && h("figcaption", {}, `${counted(distance, "bit")} apart`);
  const scored = score != null && h("data.score", { value: score, title: "Score, from 0 to 1" }, score.toFixed(2));
  const marking = { spansIn: (text) => sharedSpans(text, terms), around: placeOf(terms[0], doc.text) };
  return h(
    "li.hit",
    {},
    h("figure", {}, glyph(doc.code, against), apart),
    h("header", {}, idOf(doc), scored),
    h("div.body", {}, titleOf(doc, marking), textOf(doc, match ? marking : { excerptLength: BRIEF_EXCERPT })),
    h("footer", {}, metadataOf(doc), moreLike(collection, doc.id)),
  );
}

export const idOf = (doc) => h("h3.id", {}, h("bdi", {}, doc.id));

export function moreLike(collection, id) {
  return h("a.link.like", { href: href({ collection, id }), "aria-label": `More like this: ${id}` }, "More like this");
}

export function metadataOf({ metadata }) {
  const fields = Object.entries(metadata);
  const written = (value) => clipped(typeof value === "string" ? value : JSON.stringify(value), LONGEST_VALUE);
  const field = (name, value) => h("div", {}, h("dt", {}, written(name)), h("dd", {}, written(value)));
  return h(
    "dl.metadata",
    {},
    fields.slice(0, MOST_FIELDS).map(([name, value]) => field(name, value)),
    fields.length > MOST_FIELDS && field("and", `${fields.length - MOST_FIELDS} more`),
  );
}

/** Roughly, but quickly even in megabytes. */
const placeOf = (term, text) => (term ? Math.max(0, text.search(new RegExp(RegExp.escape(term.words[0]), "i"))) : 0);
