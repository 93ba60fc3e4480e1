// The lists of documents that the search view shows. Each resolves to null if it has none.

import { hit } from "./hit.js";
import { pagedList } from "./pages.js";

/** Something to start from, before there is a query. */
export function firstDocuments(api) {
  let cursor = "";
  return pagedList(".hits", async (_, limit) => {
    const page = await api.list({ limit, cursor });
    cursor = page.next_cursor;
    return { items: page.documents.map((doc) => hit(api.name, doc)), hasMore: cursor !== null };
  });
}

export function bestMatches(api, query, centre) {
  return pagedList(".hits", async (offset, count) => {
    const { hits } = await api.post("search", { ...query, offset, k: count + 1, explain: true });
    return { items: await withDocuments(api, hits.slice(0, count), centre), hasMore: hits.length > count };
  });
}

/** From the edge inwards: the nearest are the same at any radius, and the farthest show whether it is a good one. */
export async function ballMembers(api, query, centre, radius) {
  const { total } = await api.post("neighbors", { ...query, radius, k: 1 });
  if (!total) return null;
  return pagedList(".hits", async (shown, count) => {
    const offset = Math.max(0, total - shown - count);
    const { hits } = await api.post("neighbors", { ...query, radius, offset, k: total - shown - offset });
    return { items: await withDocuments(api, hits.reverse(), centre), hasMore: offset > 0 };
  });
}

async function withDocuments(api, matches, centre) {
  const found = await api.fetch(matches.map((match) => match.id));
  return matches.filter(({ id }) => found.has(id)).map((match) => hit(api.name, found.get(match.id), match, centre));
}
