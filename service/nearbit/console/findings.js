// What a query finds: its best matches or its Hamming ball, beside the histogram and the query's own code.

import { collection } from "./api.js";
import { Ball } from "./ball.js";
import { announce, button, h } from "./dom.js";
import { glyph } from "./glyph.js";
import { idOf, metadataOf } from "./hit.js";
import { ballMembers, bestMatches } from "./lists.js";
import { textOf, titleOf } from "./passage.js";
import { Region } from "./region.js";
import { amend, currentRoute, go, remember } from "./route.js";
import { empty, notice } from "./states.js";
import { onNewModel } from "./status.js";

const SLIDER_REST_MS = 150;
const ORDERS = { best: "by words and topic", ball: "by code alone, farthest first" };

export async function findings(route, signal) {
  const api = collection(route.collection, signal);
  const query = route.id ? { id: route.id } : { text: route.text };
  const [centre, spread] = await Promise.all([
    centreOf(api, query),
    api.post("neighbors", { ...query, k: 1, histogram: true }),
  ]);
  const source = route.id && sourceCard(centre);
  if (!spread.hits.length) return h("div", {}, source, nothingFound(route));

  const list = new Region(h("div", {}), signal);
  const order = h("span.hint", {});
  const tabs = {
    best: button("", "Best matches", () => choose("best")),
    ball: button("", "In the ball", () => choose("ball")),
  };
  let resting;
  const ball = new Ball(spread.histogram, Number(route.radius), () => {
    clearTimeout(resting);
    resting = setTimeout(() => choose("ball"), SLIDER_REST_MS);
  });

  function choose(mode) {
    if (signal.aborted) return; // the address is another query's by now
    amend({ radius: mode === "ball" ? ball.radius : null });
    remember({ shown: null });
    showList(mode);
  }

  function showList(mode) {
    for (const [name, tab] of Object.entries(tabs)) tab.ariaPressed = name === mode;
    order.textContent = ORDERS[mode];
    return list.show(async (listSignal) => {
      const listApi = collection(route.collection, listSignal);
      if (mode === "best") return (await bestMatches(listApi, query, centre)) ?? nothingFound(route);
      return (
        (await ballMembers(listApi, query, centre, ball.radius)) ?? empty("The ball is empty", "Widen the radius.")
      );
    });
  }

  await showList(route.radius ? "ball" : "best");
  signal.throwIfAborted();
  const notices = h("div.notices", { role: "status" });
  onNewModel(spread.model_version, signal, () => {
    const again = button(".link", "Search again", () => go(currentRoute(), { replace: true }));
    notices.replaceChildren(notice(h("span", {}, "A newer model is serving."), again));
  });
  announce(route.id ? `Showing documents like ${route.id}` : "Showing matches");
  return h(
    "div.findings",
    {},
    source,
    h("aside", {}, ball.element, codeCard(centre)),
    h(
      "section.results",
      { "aria-label": "Results" },
      notices,
      h("div.tabs", {}, tabs.best, tabs.ball, order),
      list.element,
    ),
  );
}

/** The query's `code` and `model_version`, and for an id the rest of its document. */
async function centreOf(api, { id, text }) {
  if (id) return (await api.fetch([id])).get(id);
  const { codes, model_version } = await api.post("hash", { texts: [text] });
  return { code: codes[0], model_version };
}

function sourceCard(doc) {
  const heading = h("h2.eyebrow", {}, "More like");
  return h("section.source", {}, heading, idOf(doc), titleOf(doc), textOf(doc), metadataOf(doc));
}

function codeCard({ code }) {
  const legend = h("p.hint", {}, "Beside each result is its own code, with the ", h("b", {}, "bits that differ"), ".");
  return h("section.code", {}, h("h2.eyebrow", {}, "The query’s code"), glyph(code), legend, h("code", {}, code));
}

function nothingFound({ id }) {
  if (id) return empty("Nothing is like it", "It has no words, or there is no other document to compare it with.");
  return empty("No matches", "None of these words occurs in this collection. Try others.");
}
