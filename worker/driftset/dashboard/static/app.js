// Asks the server for the rows in view, once a second and whenever a control changes.

import { chart } from "./chart.js";
import { byId, html, keyOf, lineButton, percent } from "./dom.js";
import * as panels from "./panels.js";

const REFRESH_MS = 1000;
const MAX_LINES = 6;
const MAX_ROWS = 1000;

const query = {
  stream: new URLSearchParams(location.search).get("stream"),
  search: "",
  min_support: 0,
  min_size: 1,
  itemset_rows: 10,
  rule_rows: 10,
  lines: null,
};
const openedCards = new Map();
let view = null;
let viewText = "";
let plot = null;
let pointerX = null;
let pressed = false;

// A line keeps its colour while others come and go.
const lines = {
  slots: Array(MAX_LINES).fill(null),
  assign(keys) {
    this.slots = this.slots.map((key) => (keys.includes(key) ? key : null));
    for (const key of keys)
      if (!this.slots.includes(key)) this.slots[this.slots.indexOf(null)] = key;
  },
  colorOf(items) {
    const slot = this.slots.indexOf(keyOf(items));
    return slot < 0 ? null : `var(--line-${slot})`;
  },
  toggle(items) {
    const shown = query.lines ?? view.chart.lines.map((line) => line.items);
    const others = shown.filter((other) => keyOf(other) !== keyOf(items));
    ask({ lines: others.length < shown.length ? others : [...others, items].slice(-MAX_LINES) });
  },
};

/** Replace a panel's content if it differs, and keep the keyboard's focus where it was. */
function place(id, ...content) {
  const panel = byId(id);
  const fresh = html("div", {}, content);
  if (fresh.innerHTML === panel.innerHTML) return;
  const focused = panel.contains(document.activeElement) && document.activeElement.dataset.key;
  panel.replaceChildren(...fresh.childNodes);
  if (focused)
    panel.querySelector(`[data-key="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
}

const moreOf = (rows) =>
  query[rows] < MAX_ROWS && (() => ask({ [rows]: Math.min(MAX_ROWS, query[rows] * 3) }));

/** The slider runs from the snapshot's threshold to its highest support, on a log scale. */
function supportRange() {
  const { min_count, max_count, baskets } = view.summary;
  return [min_count, max_count].map((count) => Math.min(1, count / baskets));
}

function drawChart() {
  if (!view?.summary) return;
  const drifts = view.drifts.map(({ event }, age) => ({
    ...event,
    number: view.drift_count - age,
  }));
  plot = chart(view.chart, drifts, lines, byId("chart").clientWidth);
  byId("chart").replaceChildren(...plot.nodes);
  if (pointerX !== null) plot.pointAt(pointerX);
}

function draw() {
  document.title = view.stream ? `${view.stream} · driftset` : "driftset";
  byId("app").textContent = view.app === "driftset" ? "" : view.app;
  place(
    "stream",
    view.streams.map((name) => html("option", { value: name }, name)),
  );
  byId("stream").value = view.stream;
  byId("waiting").hidden = Boolean(view.summary);
  document.querySelector("main").hidden = !view.summary;
  if (!view.summary) return;

  lines.assign(view.chart.lines.map((line) => keyOf(line.items)));
  byId("threshold-value").value = percent(Math.max(query.min_support, supportRange()[0]));
  place("summary", panels.summary(view));
  place("itemsets", panels.itemsets(view, lines, moreOf("itemset_rows")));
  place("rules", panels.rules(view, lines, moreOf("rule_rows")));
  place("drifts", panels.drifts(view, lines, openedCards));
  place(
    "legend",
    view.chart.lines.map(({ items }) => lineButton(items, lines, items.join(", "))),
  );
  drawChart();
}

function report(problem) {
  byId("status").textContent = problem ?? "Live";
  byId("status").className = problem ? "down" : "live";
}

let asking = false;
let askAgain = false;

/** One request at a time, so that dragging the slider never builds a queue. */
async function ask(changes = {}) {
  Object.assign(query, changes);
  byId("reset-lines").hidden = query.lines === null;
  askAgain = asking;
  if (asking) return;
  asking = true;
  const text = await fetch("view", { method: "POST", body: JSON.stringify(query) })
    .then((response) => (response.ok ? response.text() : null))
    .catch(() => null);
  asking = false;
  // A button that is replaced while it is held down would lose its click.
  if (text && (text !== viewText || Object.keys(changes).length) && !pressed) {
    view = JSON.parse((viewText = text));
    draw();
  }
  report(text ? view?.problem : "The dashboard's server does not answer");
  if (askAgain) ask(query);
}

const on = (id, event, listener) => byId(id).addEventListener(event, listener);

on("stream", "change", ({ target }) => {
  history.replaceState(null, "", `?${new URLSearchParams({ stream: target.value })}`);
  byId("threshold").value = 0;
  ask({ stream: target.value, lines: null, min_support: 0 });
});
on("search", "input", ({ target }) => ask({ search: target.value }));
on("combinations", "change", ({ target }) => ask({ min_size: target.checked ? 2 : 1 }));
on("threshold", "input", ({ target }) => {
  const [low, high] = supportRange();
  const share = target.value / target.max;
  ask({ min_support: share && Math.min(high, low * (high / low) ** share) });
});
on("reset-lines", "click", () => ask({ lines: null }));
on("chart", "pointermove", ({ clientX }) => {
  pointerX = clientX - byId("chart").getBoundingClientRect().left;
  plot.pointAt(pointerX);
});
on("chart", "pointerleave", () => (pointerX = null));
addEventListener(
  "pointerdown",
  ({ target }) => (pressed = Boolean(target.closest("button, summary"))),
);
for (const event of ["pointerup", "pointercancel", "contextmenu"])
  addEventListener(event, () => (pressed = false));
addEventListener("resize", drawChart);

setInterval(() => document.hidden || ask(), REFRESH_MS);
ask();
