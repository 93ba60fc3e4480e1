// A part of the page that is filled from the service. Only the latest load can fill it.

import { failure, skeleton } from "./states.js";

export class Region {
  #loading = new AbortController();

  /** A region inside another passes that one's signal as `outer`, and stops loading with it. */
  constructor(element, outer = new AbortController().signal) {
    this.element = element;
    this.outer = outer;
  }

  /** `load(signal)` resolves to a node, and until then the old content is dimmed. Resolves to whether it was shown. */
  async show(load) {
    this.#loading.abort();
    this.#loading = new AbortController();
    const signal = AbortSignal.any([this.#loading.signal, this.outer]);
    if (!this.element.hasChildNodes()) this.element.append(skeleton());
    this.element.ariaBusy = "true";
    const content = await load(signal).catch((error) => failure(error, () => this.show(load)));
    if (signal.aborted) return false;
    this.element.replaceChildren(content);
    this.element.ariaBusy = null;
    return true;
  }

  clear() {
    this.#loading.abort();
    this.element.replaceChildren();
  }
}
