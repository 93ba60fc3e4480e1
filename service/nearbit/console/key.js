// The API key. It lives in this tab's session storage, and never in a URL.

import { byId } from "./dom.js";

const STORED_AS = "nearbit-key";
const dialog = byId("key-dialog");
const form = byId("key-form");
let hasDeclined = false;

export const currentKey = () => sessionStorage.getItem(STORED_AS);

/** After the service has refused a key, or the lack of one: whether there is now another to try. */
export async function askForKey(refused) {
  if (currentKey() !== refused) return true;
  return !hasDeclined && changeKey({ wasRefused: refused !== null });
}

/** Resolves to whether a key was entered. Callers that overlap share one dialog. */
export function changeKey({ wasRefused = false } = {}) {
  if (!dialog.open) {
    form.reset();
    byId("key-refused").hidden = !wasRefused;
    byId("forget-key").hidden = !currentKey();
    dialog.returnValue = "";
    dialog.showModal();
  }
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "entered"), { once: true });
  });
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem(STORED_AS, form.elements.key.value.trim());
  byId("change-key").hidden = false;
  dialog.close("entered");
});

// Or the next poll would open the dialog again.
dialog.addEventListener("close", () => (hasDeclined = dialog.returnValue !== "entered"));

byId("forget-key").addEventListener("click", () => {
  sessionStorage.removeItem(STORED_AS);
  location.reload(); // takes the documents off the screen too
});

byId("change-key").hidden = !currentKey();
byId("change-key").addEventListener("click", () => changeKey());
