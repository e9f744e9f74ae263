// Small pieces that the page is built from. Names enter it as text nodes, never as markup.

const SHOWN_ITEMS = 12;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") node.style.cssText = value ?? "";
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return node;
}

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const byId = (id) => document.getElementById(id);

export const keyOf = (items) => JSON.stringify(items);

export const number = (value) => value.toLocaleString("en");

export const counted = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

export function percent(share) {
  const digits = share === 0 ? 0 : share >= 0.01 ? 1 : share >= 0.0001 ? 2 : 4;
  return `${(100 * share).toFixed(digits)}%`;
}

export const moment = (time) =>
  new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

export function chips(items) {
  const hidden = items.length - SHOWN_ITEMS;
  return [
    items.slice(0, SHOWN_ITEMS).map((item) => html("bdi", { class: "chip", title: item }, item)),
    hidden > 0 && html("span", { class: "muted" }, `+${number(hidden)}`),
  ];
}

/** A button that puts an itemset on the chart or takes it off. */
export function lineButton(items, lines, ...content) {
  const color = lines.colorOf(items);
  return html(
    "button",
    {
      class: "items",
      style: color && `--line: ${color}`,
      "aria-pressed": String(Boolean(color)),
      "data-key": keyOf(items),
      onclick: () => lines.toggle(items),
    },
    html("i"),
    html("span", {}, content.length ? content : chips(items)),
  );
}
