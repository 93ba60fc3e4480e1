// The view that adds one text. A draft stays in it until the service has taken it.

import { collection, parseJson, ServiceError } from "./api.js";
import { byId, h } from "./dom.js";
import { percent } from "./format.js";
import { moreLike } from "./hit.js";
import { currentRoute } from "./route.js";
import { notice, onSubmit } from "./states.js";
import { refreshStatus } from "./status.js";
import { Textbox } from "./textbox.js";

const COPY_THRESHOLD = 0.8;

const form = byId("add-form");
const titleBox = byId("new-title");
const textbox = new Textbox(byId("new-text"));

export const addView = {
  async show() {
    if (document.activeElement !== byId("collection")) textbox.focus(); // arrow keys may be stepping through it
    return true;
  },
  leave: () => form.querySelector("output").replaceChildren(),
};

onSubmit(form, async (fields) => {
  const name = currentRoute().collection;
  const [title, text, id] = [titleBox.value, textbox.value, fields["document-id"].value];
  const documents = [{ title, text, id: id || null, metadata: parsedMetadata(fields.metadata.value) }];
  const route = fields.skip.checked ? `documents?skip_duplicates=${COPY_THRESHOLD}` : "documents";
  const { ids, updated, duplicates } = await collection(name).post(route, { documents });
  refreshStatus();
  const [copy] = duplicates;
  if (copy) return outcome(name, `Not added: it has ${percent(copy.similarity)} overlap with`, copy.duplicate_of);
  // Unless the user has begun on the next one meanwhile.
  if (titleBox.value === title) titleBox.value = "";
  if (textbox.value === text) textbox.value = "";
  requireTextUnlessTitled();
  if (fields["document-id"].value === id) fields["document-id"].value = "";
  return outcome(name, updated ? "Replaced" : "Added", ids[0]);
});

titleBox.addEventListener("input", requireTextUnlessTitled);

form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  if (event.ctrlKey || event.metaKey) {
    event.preventDefault();
    form.requestSubmit();
  } else if (event.target === titleBox) {
    event.preventDefault(); // or the title would be added before its text is typed
    textbox.focus();
  }
});

const outcome = (name, words, id) => notice(h("span", {}, words, " ", h("bdi.mono", {}, id)), moreLike(name, id));

function requireTextUnlessTitled() {
  byId("new-text").required = !titleBox.value.trim();
}

function parsedMetadata(written) {
  try {
    return parseJson(written.trim() || "null");
  } catch {
    const message = 'The metadata is not JSON. Write it as {"team": "hardware"}.';
    throw new ServiceError({ code: "invalid_json", message });
  }
}
