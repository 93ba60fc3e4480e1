// A code drawn as a grid of its bits, with those that differ from another code picked out.

import { svg } from "./dom.js";

const bitsOf = (hex) => [...hex].flatMap((digit) => [...parseInt(digit, 16).toString(2).padStart(4, "0")]);

export function glyph(code, other = code) {
  const [bits, others] = [bitsOf(code), bitsOf(other)];
  const columns = 8 * Math.ceil(Math.sqrt(2 * bits.length) / 8);
  const paths = { zero: "", one: "", flipped: "" };
  bits.forEach((bit, at) => {
    const kind = bit !== others[at] ? "flipped" : bit === "1" ? "one" : "zero";
    paths[kind] += `M${5 * (at % columns)} ${5 * Math.floor(at / columns)}h4v4h-4z`;
  });
  return svg(
    "svg",
    { class: "glyph", viewBox: `0 0 ${5 * columns} ${5 * Math.ceil(bits.length / columns)}`, "aria-hidden": "true" },
    svg("title", {}, code),
    Object.entries(paths).map(([kind, d]) => svg("path", { class: kind, d })),
  );
}
