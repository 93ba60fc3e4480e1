// Find words in a text as it is spelt. These rules follow sketchcore/text/{characters,names}.py.

const INVISIBLE = String.raw`\xad\u034f\u061c\u180b-\u180f\u200c-\u200f\u2060\ufe00-\ufe0f\ufeff\u{e0100}-\u{e01ef}`;
// Half-width kana and Hangul jamo are here because normalising turns them into the other ranges.
const UNSPACED = String.raw`[[\u0e00-\u0eff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u3005-\u3007\u3040-\u31ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\uff66-\uff9d\u{20000}-\u{3ffff}]&&[\p{L}\p{N}]]`;
const ATTACHED = String.raw`[\p{M}\u1160-\u11ff\uff9e\uff9f${INVISIBLE}]`;
const LETTER = String.raw`[[\p{L}\p{N}_]--${UNSPACED}]`;
const WORD = new RegExp(`(${UNSPACED})${ATTACHED}*|${LETTER}[${LETTER}${ATTACHED}]*`, "gv");
const INVISIBLES = new RegExp(`[${INVISIBLE}]`, "gv");
const PART_EDGE = /_|(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll})|(?<=\p{L})(?=\d)|(?<=\d)(?=\p{L})/v;
const SIGNS = /[-.@:/,&+#]/;

const LEAST_SHARE_OF_BEST = 0.15;

/** JavaScript has no case folding. Going through upper case equates the same spellings, such as ß and ss. */
function folded(word) {
  if (/^\w+$/.test(word)) return word.toLowerCase();
  const lower = word.replace(INVISIBLES, "").normalize("NFKC").toLowerCase().toUpperCase().toLowerCase();
  return lower.replaceAll("ς", "σ").replaceAll("i\u0307", "i").normalize("NFKC");
}

/** In a script without spaces, each character is a word. */
function wordsOf(text) {
  return Array.from(text.matchAll(WORD), ({ 0: spelling, 1: unspaced, index }) => ({
    word: folded(spelling),
    start: index,
    end: index + spelling.length,
    isUnspaced: Boolean(unspaced),
  }));
}

/** The spans of `text` that spell a hit's `terms`. Those that add next to nothing, such as "the", are left out. */
export function sharedSpans(text, terms) {
  const telling = terms.filter((term) => term.score >= LEAST_SHARE_OF_BEST * terms[0].score);
  const wanted = new Set(telling.flatMap((term) => term.words.flatMap((name) => name.split(SIGNS).map(folded))));
  const words = wordsOf(text);
  const pairs = (left, right) =>
    left?.isUnspaced && right?.isUnspaced && left.end === right.start && wanted.has(left.word + right.word);
  const hasPart = ({ start, end }) =>
    text
      .slice(start, end)
      .split(PART_EDGE)
      .some((part) => part && wanted.has(folded(part)));
  const isShared = (each, at) =>
    wanted.has(each.word) || hasPart(each) || pairs(words[at - 1], each) || pairs(each, words[at + 1]);
  return joined(text, words.filter(isShared));
}

/** The spans of `text` whose words stand beside neither of their neighbours anywhere in `other`. */
export function differingSpans(text, other) {
  const pairAt = (words, at) => `${words[at - 1]?.word ?? ""} ${words[at]?.word ?? ""}`;
  const [ours, theirs] = [wordsOf(text), wordsOf(other)];
  const known = new Set(Array.from({ length: theirs.length + 1 }, (_, at) => pairAt(theirs, at)));
  return joined(
    text,
    ours.filter((_, at) => !known.has(pairAt(ours, at)) && !known.has(pairAt(ours, at + 1))),
  );
}

/** Words that follow each other closely make one span. */
function joined(text, words) {
  const spans = [];
  for (const { start, end } of words) {
    const last = spans.at(-1);
    if (last && /^[-.,:@']?\s?$/.test(text.slice(last.end, start))) last.end = end;
    else spans.push({ start, end });
  }
  return spans;
}
