// What stands in for content while it loads, when there is none, and when it fails.

import { button, h } from "./dom.js";
import { changeKey, currentKey } from "./key.js";

export const skeleton = () =>
  h("div.skeleton", { role: "img", "aria-label": "Loading" }, h("i", {}), h("i", {}), h("i", {}));

export function empty(title, explanation, action) {
  return h("div.empty", {}, h("h2", {}, title), h("p.hint", {}, explanation), action);
}

export const notice = (...content) => h("p.notice", {}, content);

export function failure(error, retry) {
  const shown = (message, action) => h("p.notice.failed", { role: "alert" }, h("span", {}, message), action);
  const withKey = (label) => button(".link", label, async () => (await changeKey()) && retry());
  if (error.code === "unauthorized") return shown("This service needs a key.", withKey("Enter a key"));
  if (error.code === "forbidden" && currentKey()) {
    return shown("Your key can only read, so nothing was changed.", withKey("Use the admin key"));
  }
  const needsEditing = /^(invalid_|limit_exceeded|body_too_large|settings_conflict)/.test(error.code);
  return shown(error.message, !needsEditing && button(".link", "Try again", retry));
}

/** Runs `act` when the form is sent, one at a time, and puts what it returns or throws in the form's `output`. */
export function onSubmit(form, act) {
  const output = form.querySelector("output");
  form.addEventListener("reset", () => output.replaceChildren());
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    output.replaceChildren();
    try {
      output.replaceChildren((await act(form.elements)) ?? "");
    } catch (error) {
      output.replaceChildren(failure(error, () => form.requestSubmit()));
    } finally {
      form.ariaBusy = null;
    }
  });
}
