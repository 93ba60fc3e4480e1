// The duplicates view: each group's earliest document beside one of its copies at a time.

import { collection } from "./api.js";
import { announce, byId, h } from "./dom.js";
import { counted, number, percent } from "./format.js";
import { idOf, metadataOf, moreLike } from "./hit.js";
import { pagedList } from "./pages.js";
import { LONGEST_SHOWN, textOf, titleOf } from "./passage.js";
import { Region } from "./region.js";
import { currentRoute, go } from "./route.js";
import { empty } from "./states.js";
import { differingSpans } from "./words.js";

const USUAL_THRESHOLD = "0.8";

const region = new Region(byId("groups"));
const threshold = byId("threshold");

export const duplicatesView = {
  show(route) {
    threshold.value = route.threshold;
    threshold.value ||= USUAL_THRESHOLD;
    return region.show((signal) => groupList(route.collection, Number(threshold.value), signal));
  },
  leave: () => region.clear(),
};

threshold.addEventListener("change", () => go({ ...currentRoute(), threshold: threshold.value }, { replace: true }));

async function groupList(name, least, signal) {
  const api = collection(name, signal);
  const { groups } = await api.post("duplicates", { threshold: least });
  if (!groups.length) {
    return empty(
      "No duplicates",
      `No two texts overlap by ${percent(least)} or more. For the same thing in other words, use search.`,
    );
  }
  groups.sort((a, b) => b.duplicates.length - a.duplicates.length);
  const copies = groups.reduce((sum, group) => sum + group.duplicates.length, 0);
  const summary = `${counted(copies, "copy", "copies")} in ${counted(groups.length, "group")}, largest first`;
  const list = await pagedList(".groups", async (offset, count) => {
    const page = groups.slice(offset, offset + count);
    const found = await api.fetch(page.flatMap((group) => [group.id, group.duplicates[0].id]));
    return {
      items: page.map((group) => groupCard(name, group, found, signal)),
      hasMore: offset + count < groups.length,
    };
  });
  announce(summary);
  return h("div", {}, h("p.eyebrow", {}, summary), list);
}

function groupCard(name, { id, duplicates }, found, signal) {
  const sides = new Region(h("div", {}, sideBySide(name, id, duplicates[0], found)), signal);
  const position = h("span", { role: "status" }, `1 of ${number(duplicates.length)}`);
  let at = 0;

  function step(by) {
    at = (at + by + duplicates.length) % duplicates.length;
    const copy = duplicates[at];
    position.textContent = `${number(at + 1)} of ${number(duplicates.length)}`;
    sides.show(async (stepSignal) =>
      sideBySide(name, id, copy, await collection(name, stepSignal).fetch([id, copy.id])),
    );
  }

  const arrow = (sign, label, by) =>
    h("button.plain", { type: "button", "aria-label": label, onclick: () => step(by) }, sign);
  const stepper = h("div.stepper", {}, arrow("‹", "Previous copy", -1), position, arrow("›", "Next copy", 1));
  return h("li.group", {}, duplicates.length > 1 && stepper, sides.element);
}

function sideBySide(name, id, copy, found) {
  const [earliest, later] = [found.get(id), found.get(copy.id)];
  const overlap = `Copy · ${percent(copy.similarity)} overlap`;
  return h("div.sides", {}, side(name, "Earliest", earliest, later), side(name, overlap, later, earliest));
}

function side(name, role, doc, other = doc) {
  const heading = h("p.eyebrow", {}, role);
  if (!doc) return h("article", {}, heading, h("p.hint", {}, "This document has just been deleted."));
  // Twice as much of the other is read, so that an insertion does not make the end of what is shown look new.
  const spansIn = (text) => differingSpans(text, other.text.slice(0, 2 * LONGEST_SHOWN));
  const markAs = "mark.differs";
  const title = titleOf(doc, { spansIn: (shown) => differingSpans(shown, other.title ?? ""), markAs });
  const text = textOf(doc, { spansIn, markAs, excerptLength: 320 });
  return h("article", {}, heading, idOf(doc), title, text, h("footer", {}, metadataOf(doc), moreLike(name, doc.id)));
}
