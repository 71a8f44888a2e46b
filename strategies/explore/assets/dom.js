// Building the page. Text only ever becomes text nodes, so nothing that a user writes is markup.

export const byId = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** A sentence of the product's, in which `backticks` mark code. */
export function sentence(tag, text) {
  return make(tag, {}, ...text.split("`").map((part, n) => (n % 2 ? make("code", {}, part) : part)));
}

export function fillList(id, sentences) {
  byId(id).replaceChildren(...sentences.map((text) => sentence("li", text)));
}

export function table({header = [], rows, numeric = []}) {
  const line = (tag, cells) =>
    make("tr", {}, ...cells.map((cell, n) => make(tag, {className: numeric[n] ? "number" : ""}, cell)));
  const head = header.some(Boolean) ? [make("thead", {}, line("th", header))] : [];
  const body = make("tbody", {}, ...rows.map((row) => line("td", row)));
  return make("div", {className: "wide"}, make("table", {}, ...head, body));
}

/** Give a parent these children, without moving any that is in place and so may have the focus. */
export function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  children.forEach((child, n) => {
    if (parent.children[n] !== child) parent.insertBefore(child, parent.children[n] ?? null);
  });
}
