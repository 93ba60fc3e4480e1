// A text area that takes a paste of any size. Laying out megabytes would freeze the page, so they are held aside.

import { button, h } from "./dom.js";
import { clipped, counted } from "./format.js";

const LONGEST_EDITABLE = 50_000;

export class Textbox {
  #area;
  #held = null;

  constructor(area) {
    this.#area = area;
    area.addEventListener("paste", (event) => {
      const pasted = event.clipboardData.getData("text/plain");
      const whole = area.value.slice(0, area.selectionStart) + pasted + area.value.slice(area.selectionEnd);
      if (whole.length <= LONGEST_EDITABLE) return;
      event.preventDefault();
      this.value = whole;
      area.form.querySelector(".primary").focus();
    });
  }

  get value() {
    return this.#held?.text ?? this.#area.value;
  }

  set value(text) {
    this.#held?.label.remove();
    this.#held = text.length > LONGEST_EDITABLE ? { text, label: this.#label(text) } : null;
    this.#area.value = this.#held ? "" : text;
    this.#area.hidden = this.#area.disabled = Boolean(this.#held);
    if (this.#held) this.#area.after(this.#held.label);
  }

  focus() {
    this.#area.focus();
  }

  #label(text) {
    const remove = () => {
      this.value = "";
      this.focus();
    };
    const size = h("small", {}, counted(text.length, "character"));
    return h("div.held", {}, h("bdi", {}, clipped(text, 200)), size, button(".link", "Remove", remove));
  }
}
