// Calls to the service. Paths are relative, so the console also works under a proxy's prefix.

import { askForKey, currentKey } from "./key.js";

export class ServiceError extends Error {
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

/** Keeps the digits of integers past 2^53, such as ids in metadata, for `JSON.stringify` to give back. */
export function parseJson(text) {
  const isRounded = (value) => Number.isInteger(value) && !Number.isSafeInteger(value);
  return JSON.parse(text, (_, value, context) => (isRounded(value) ? JSON.rawJSON(context.source) : value));
}

export const listCollections = async (signal) => (await call("GET", "collections", undefined, signal)).collections;

/** The routes of one collection. Once `signal` is aborted, no call returns. */
export function collection(name, signal) {
  const path = `collections/${encodeURIComponent(name)}`;
  const post = (route, body) => call("POST", `${path}/${route}`, body, signal);
  return {
    name,
    post,
    info: () => call("GET", path, undefined, signal),
    create: (settings) => call("PUT", path, settings, signal),
    list: (options) => call("GET", `${path}/documents?${new URLSearchParams(options)}`, undefined, signal),
    /** A map from id to document, without those that are gone. */
    async fetch(ids) {
      const { documents } = await post("fetch", { ids });
      return new Map(documents.map((doc) => [doc.id, doc]));
    },
  };
}

async function call(method, path, body, signal) {
  for (;;) {
    const key = currentKey();
    const { status, reply } = await exchange(method, path, body, key, signal);
    if (status === 401 && (await askForKey(key))) continue;
    if (reply.error) throw new ServiceError(reply.error);
    return reply;
  }
}

async function exchange(method, path, body, key, signal) {
  const headers = { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) };
  try {
    const response = await fetch(path, { method, headers, body: JSON.stringify(body), signal });
    return { status: response.status, reply: parseJson(await response.text()) };
  } catch {
    // No answer, or a proxy's in place of the service's.
    throw new ServiceError({ code: "unreachable", message: "The service did not answer. Check that it is running." });
  } finally {
    signal?.throwIfAborted();
  }
}
