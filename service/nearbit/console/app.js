// Show the view that the address names. A view has `show(route)`, which resolves to whether it got to, and `leave()`.

import { addView } from "./add.js";
import { showPicker, startView } from "./collections.js";
import { byId } from "./dom.js";
import { duplicatesView } from "./duplicates.js";
import { clipped } from "./format.js";
import { currentRoute, href, onRoute, remembered } from "./route.js";
import { searchView } from "./search.js";
import { watchStatus } from "./status.js";

const VIEWS = { start: startView, search: searchView, duplicates: duplicatesView, add: addView };
let shown = {};

onRoute(async () => {
  const route = currentRoute();
  const { collection } = route;
  const view = !collection ? "start" : ["duplicates", "add"].includes(route.view) ? route.view : "search";
  if (view !== shown.view || collection !== shown.collection) VIEWS[shown.view]?.leave();
  shown = { view, collection };

  for (const name of Object.keys(VIEWS)) byId(`${name}-view`).hidden = name !== view;
  document.title = [route.id, clipped(route.text ?? "", 60), collection, "nearbit"].filter(Boolean).join(" · ");
  showLinks(collection, view);
  showPicker(collection);
  watchStatus(collection);
  if (await VIEWS[view].show(route)) scrollTo(0, remembered().scroll ?? 0);
});

function showLinks(collection, current) {
  byId("views").hidden = !collection;
  for (const link of byId("views").children) {
    const { view } = link.dataset;
    link.href = href({ collection, view: view === "search" ? null : view });
    link.ariaCurrent = view === current ? "page" : null;
  }
}
