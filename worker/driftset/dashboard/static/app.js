// Draws the page from the server's two answers, whenever one of them or the address changes.

import { chosen, href, hrefOfPage, visit } from "./address.js";
import "./clipboard.js";
import { html, render } from "./html.js";
import { Header } from "./parts/header.js";
import { Overview } from "./parts/overview.js";
import { Stream } from "./parts/stream.js";
import { follow, requestOf } from "./server.js";

const VIEW_TIMEOUT_MS = 5_000;
const TABLE_TIMEOUT_MS = 120_000;
const CONNECTING = { level: "quiet", title: "Connecting" };
const NO_SERVER = {
  level: "failure",
  title: "No connection",
  detail: "The dashboard's server does not answer. These are the last figures that it gave.",
};

const shown = { view: null, table: null };
const requests = { view: null, table: null };
let status = CONNECTING;
let paused = false;
let pressed = false;
let atFirstPage = !location.search;

const isHeld = () => paused || !getSelection().isCollapsed;

function togglePause() {
  paused = !isHeld();
  getSelection().removeAllRanges();
  draw();
}

function Content({ view, table }) {
  if (!view || view.stream !== (chosen.stream ?? null))
    return html`<p class="card empty">Loading…</p>`;
  const outdated = requests.table !== requestOf("table");
  const own = table?.stream === view.stream ? { ...table, outdated } : null;
  if (view.summary) return html`<${Stream} key=${view.stream} view=${view} table=${own} />`;
  if (!view.streams) return html`<p class="card empty">Waiting for the first snapshot.</p>`;
  if (view.stream === null) return html`<${Overview} view=${view} table=${own} />`;
  return html`<p class="card empty">
    There is no stream named “<bdi>${view.stream}</bdi>”${view.loading && " so far"}.${" "}
    <a href=${hrefOfPage({})}>See all streams</a>
  </p>`;
}

function draw() {
  const alarm = ["warning", "failure"].includes(status.level) && `⚠ ${status.title}`;
  document.title = [alarm, chosen.stream, "driftset"].filter(Boolean).join(" · ");
  render(
    html`<${Header} view=${shown.view} status=${status} held=${isHeld()} onPause=${togglePause} />
      <main><${Content} ...${shown} /></main>`,
    document.body,
  );
}

/** Rows stay where they are while they are pressed, selected or paused, unless the user asks. */
function show(part, answer, request) {
  if (request !== requests[part] || !(pressed || isHeld())) shown[part] = answer;
  requests[part] = request;
}

function takeView(answer, request) {
  status = answer?.status ?? NO_SERVER;
  if (answer) {
    const opened = shown.view?.opened;
    // The server forgets old drifts, but the one that is being read stays.
    if (answer.summary && shown.view?.stream === answer.stream && opened?.id === chosen.drift)
      answer.opened ??= opened;
    show("view", answer, request);
    pinDefaults(answer);
  }
  draw();
}

/** What the page opened unasked goes into the address, so that it never changes by itself. */
function pinDefaults(view) {
  const pin = (changes) => visit(href({ ...changes, page: chosen.page }), { replace: true });
  if (atFirstPage && view.streams && !view.loading) {
    atFirstPage = false;
    if (view.unkeyed && !location.search) pin({ stream: "all" });
  }
  if (view.opened?.row && view.stream === chosen.stream && !chosen.drift && !view.loading)
    pin({ drift: view.opened.id });
}

addEventListener("pointerdown", ({ target }) => (pressed = Boolean(target.closest("a, button"))));
for (const event of ["pointerup", "pointercancel", "contextmenu", "blur"])
  addEventListener(event, () => (pressed = false));
addEventListener("choose", draw);

draw();
follow("view", VIEW_TIMEOUT_MS, takeView);
follow("table", TABLE_TIMEOUT_MS, (answer, request) => {
  if (answer) show("table", answer, request);
  draw();
});
