// The histogram of Hamming distances from the query, with a slider for the radius of the ball.

import { h, svg } from "./dom.js";
import { counted, number, percent } from "./format.js";

const HEIGHT = 100;
const LOWEST_BAR = 2;
const FIRST_BALL = { documents: 100, share: 0.1 };

export class Ball {
  #within; // how many documents lie within each radius
  #bars;
  #slider;
  #count = h("strong", {});
  #caption = h("span", {});
  #edge = svg("rect", { class: "inside", x: 0, y: 0, height: HEIGHT });

  /** A `radius` that is not valid is replaced by one that holds a handful of documents. */
  constructor(histogram, radius, onMove) {
    const bits = histogram.length - 1;
    let total = 0;
    this.#within = histogram.map((count) => (total += count));
    this.#bars = bars(histogram);
    this.#slider = h("input", { type: "range", min: 0, max: bits, "aria-label": "Radius in bits" });
    this.#slider.value = radius >= 0 ? radius : this.#firstRadius();
    this.#slider.addEventListener("input", () => {
      this.#draw();
      onMove();
    });
    const frame = { viewBox: `0 0 ${bits + 1} ${HEIGHT}`, preserveAspectRatio: "none" };
    const label = "Documents at each Hamming distance";
    this.element = h(
      "section.ball",
      {},
      h("h2.eyebrow", {}, "Hamming ball"),
      h("p.tally", {}, this.#count, " ", this.#caption),
      h(
        "div.chart",
        {},
        svg("svg", { ...frame, role: "img", "aria-label": label }, this.#edge, this.#bars),
        this.#slider,
      ),
      h(
        "div.axis",
        { "aria-hidden": "true" },
        [0, 1, 2, 3, 4].map((quarter) => h("span", {}, (quarter * bits) / 4)),
      ),
      h("p.hint", {}, "Documents by distance from the query’s code, on a square-root scale. Drag to set the radius."),
    );
    this.#draw();
  }

  get radius() {
    return this.#slider.valueAsNumber;
  }

  #firstRadius() {
    const wanted = Math.max(1, Math.min(FIRST_BALL.documents, FIRST_BALL.share * this.#within.at(-1)));
    return this.#within.findIndex((count) => count >= wanted);
  }

  #draw() {
    const [inside, total] = [this.#within[this.radius], this.#within.at(-1)];
    const reach = `within ${counted(this.radius, "bit")}`;
    this.#bars.forEach((bar, distance) => bar.classList.toggle("near", distance <= this.radius));
    this.#edge.setAttribute("width", this.radius + 1);
    this.#count.textContent = number(inside);
    this.#caption.textContent = `${reach} · ${percent(inside / total)} of ${number(total)}`;
    this.#slider.ariaValueText = `${counted(inside, "document")} ${reach}`;
  }
}

/** On a linear scale the near tail, which is the part that matters, would be too low to see. */
function bars(histogram) {
  const tallest = Math.max(...histogram);
  return histogram.map((count, distance) => {
    const height = count && Math.max(LOWEST_BAR, 0.94 * HEIGHT * Math.sqrt(count / tallest));
    return svg("rect", { class: "bar", x: distance + 0.14, y: HEIGHT - height, width: 0.72, height });
  });
}
