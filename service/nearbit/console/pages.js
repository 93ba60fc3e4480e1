// A list that is shown a page at a time, so that its length costs nothing until it is read.

import { button, h } from "./dom.js";
import { remember, remembered } from "./route.js";
import { failure } from "./states.js";

const PAGE = 10;
const MOST_RESTORED = 100;

/** `load(offset, count)` resolves to `{ items, hasMore }`. Coming back restores as many as were shown. */
export async function pagedList(selector, load) {
  const list = h(`ol${selector}`, {});
  const footer = h("div.more", {});
  let offset = 0;

  async function extend(count) {
    const { items, hasMore } = await load(offset, count);
    offset += count;
    list.append(...items);
    footer.replaceChildren(hasMore ? button("", "Show more", showMore) : "");
    return items;
  }

  async function showMore() {
    if (footer.ariaBusy) return;
    footer.ariaBusy = "true";
    try {
      const [first] = await extend(PAGE);
      first?.querySelector("a").focus({ preventScroll: true });
      remember({ shown: offset });
    } catch (error) {
      if (error.name !== "AbortError") footer.replaceChildren(failure(error, showMore));
    } finally {
      footer.ariaBusy = null;
    }
  }

  const items = await extend(Math.min(remembered().shown ?? PAGE, MOST_RESTORED));
  return items.length ? h("div", {}, list, footer) : null;
}
