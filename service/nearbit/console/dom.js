// Build elements. A string child becomes a text node, so what users wrote is never read as markup.

export const byId = (id) => document.getElementById(id);

/** `h("a.plain", { href, onclick }, "text")`. Children and attributes that are false or null are left out. */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  return filled(document.createElement(tag), { class: classes.join(" ") || null, ...attributes }, children);
}

export function svg(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export const button = (selector, label, onclick) => h(`button${selector}`, { type: "button", onclick }, label);

/** Tell those who use a screen reader. */
export function announce(message) {
  byId("announcer").textContent = message;
}

const isPresent = (value) => value != null && value !== false;

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (isPresent(value)) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity).filter(isPresent)) element.append(child);
  return element;
}
