// Pick a collection or create one, and what is shown before one is picked.

import { collection, listCollections } from "./api.js";
import { button, byId, h } from "./dom.js";
import { Region } from "./region.js";
import { currentRoute, go } from "./route.js";
import { empty, onSubmit } from "./states.js";

const picker = byId("collection");
const dialog = byId("create-dialog");
const region = new Region(byId("start-view"));
let names = null;

export const startView = {
  show: () => region.show(openFirst),
  leave: () => region.clear(),
};

export function showPicker(current) {
  byId("picker").hidden = !current;
  if (!current) return;
  fillPicker();
  if (!names) refreshNames();
}

async function openFirst(signal) {
  await loadNames(signal);
  if (!names.length) {
    const explanation =
      "A collection holds texts, and learns from them which ones are alike. Make one, and paste in a few.";
    return empty("What else is like this text?", explanation, button(".primary", "Create a collection", openDialog));
  }
  go({ collection: names[0] }, { replace: true });
  return h("div", {});
}

async function loadNames(signal) {
  names = (await listCollections(signal)).map((each) => each.name);
}

/** If this fails, the view's own request has too, and says why. */
const refreshNames = () => loadNames().then(fillPicker, () => {});

function fillPicker() {
  const current = currentRoute().collection;
  const listed = [...new Set([...(names ?? []), current])].sort();
  if (listed.join() !== Array.from(picker.options, (option) => option.value).join()) {
    picker.replaceChildren(...listed.map((name) => h("option", {}, name)));
  }
  picker.value = current;
}

function openDialog() {
  byId("create-form").reset();
  dialog.showModal();
}

picker.addEventListener("focus", refreshNames);
picker.addEventListener("change", () => go({ collection: picker.value, view: currentRoute().view }));
byId("new-collection").addEventListener("click", openDialog);
byId("cancel-create").addEventListener("click", () => dialog.close());

onSubmit(byId("create-form"), async (fields) => {
  const settings = {
    method: fields.learning.value,
    bits: Number(fields.bits.value),
    language: fields.language.value.trim().toLowerCase(),
  };
  const { name } = await collection(fields.collection.value).create(settings);
  names?.push(name);
  dialog.close();
  go({ collection: name, view: "add" });
});
