// All that the user has chosen is in the page's address, so reload, Back and links keep it.

const MAX_LINES = 6;

const text = (value) => value;
const oneOf =
  (...choices) =>
  (value) =>
    choices.includes(value) ? value : undefined;
const between = (least, most) => (value) =>
  value !== "" && +value >= least && +value <= most ? +value : undefined;
const flag = (value) => value === "true" || undefined;
const isName = (value) => typeof value === "string" && !/\p{Surrogate}/u.test(value);
const isNames = (value) => Array.isArray(value) && value.length > 0 && value.every(isName);
const json = (isValid) => (value) => {
  try {
    const parsed = JSON.parse(value);
    return isValid(parsed) ? parsed : undefined;
  } catch {
    return undefined;
  }
};

/** How each field is read. One that cannot be read takes its default. */
const FIELDS = {
  stream: text,
  view: text,
  drift: text,
  lines: json((all) => all.length <= MAX_LINES && all.every(isNames)),
  axis: oneOf("baskets"),
  zone: oneOf("utc"),
  table: oneOf("rules", "companions", "causes"),
  search: (value) => [...value].slice(0, 200).join(""),
  items: json(isNames),
  side: oneOf("if", "then"),
  support: between(0, 100),
  confidence: between(0.1, 100),
  combinations: flag,
  sort: text,
  ascending: flag,
  page: (value) => between(1, 1e9)(Math.floor(value)),
};

function parse(search) {
  const given = [...new URLSearchParams(search)].filter(([name]) => Object.hasOwn(FIELDS, name));
  const read = given.map(([name, value]) => [name, FIELDS[name](value)]);
  return Object.fromEntries(read.filter(([, value]) => value !== undefined));
}

export let chosen = parse(location.search);

/** The address after these changes. Null removes a field, and any change starts at page 1. */
export function href(changes, from = chosen) {
  const fields = Object.entries({ ...from, page: null, ...changes })
    .filter(([, value]) => value != null && value !== false)
    .map(([name, value]) => [name, Array.isArray(value) ? JSON.stringify(value) : value]);
  return `?${new URLSearchParams(fields)}`;
}

/** The address of a stream, or of the overview, with nothing else chosen but the time zone. */
export const hrefOfPage = (fields) => href(fields, { zone: chosen.zone });

let lastTyped = null;

function changed() {
  chosen = parse(location.search);
  dispatchEvent(new Event("choose"));
}

export function visit(address, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", address);
  lastTyped = null;
  changed();
}

export const choose = (changes) => visit(href(changes));

/** A run of keystrokes in one control is one step for Back. */
export function type(name, value) {
  visit(href({ [name]: value === "" ? null : value }), { replace: lastTyped === name });
  lastTyped = name;
}

export function toggleLine(items, shown) {
  const others = shown.filter((other) => JSON.stringify(other) !== JSON.stringify(items));
  const lines = others.length < shown.length ? others : [...others, items].slice(-MAX_LINES);
  choose({ lines, page: chosen.page });
}

addEventListener("popstate", () => {
  lastTyped = null;
  changed();
});

addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='?']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  visit(link.getAttribute("href"));
  const target = link.dataset.shows && document.getElementById(link.dataset.shows);
  if (target && target.getBoundingClientRect().top > innerHeight - 160) target.scrollIntoView();
});
