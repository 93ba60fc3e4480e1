// The search view: the query box, above what it finds.

import { collection } from "./api.js";
import { byId, h } from "./dom.js";
import { findings } from "./findings.js";
import { firstDocuments } from "./lists.js";
import { Region } from "./region.js";
import { currentRoute, go, href } from "./route.js";
import { empty } from "./states.js";
import { Textbox } from "./textbox.js";

const form = byId("search-form");
const query = new Textbox(byId("query"));
const region = new Region(byId("findings"));

export const searchView = {
  show(route) {
    query.value = route.text ?? "";
    return region.show((signal) => (route.text || route.id ? findings(route, signal) : opening(route, signal)));
  },
  leave: () => region.clear(),
};

async function opening(route, signal) {
  const documents = await firstDocuments(collection(route.collection, signal));
  if (documents) return h("div.opening", {}, h("h2.eyebrow", {}, "Or start from a document"), documents);
  const add = h("a.button.primary", { href: href({ collection: route.collection, view: "add" }) }, "Add a text");
  const command = h("code", {}, `nearbit add ${route.collection} FILE`);
  return empty("This collection is empty", ["Paste in a text, or load a file with ", command], add);
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  go({ collection: currentRoute().collection, text: query.value.trim() });
});

byId("query").addEventListener("keydown", (event) => {
  // While composing, as when typing Chinese, Enter only picks a candidate.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  form.requestSubmit();
});

addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input:not([type=range]), textarea, select");
  if (event.key !== "/" || isTyping || event.ctrlKey || event.metaKey || !form.checkVisibility()) return;
  event.preventDefault();
  query.focus();
});
