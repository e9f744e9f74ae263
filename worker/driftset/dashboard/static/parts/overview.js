// The page of all streams: their size, their freshness, and where something changed.

import { chosen, href, hrefOfPage } from "../address.js";
import { duration, minute, number, percent, when } from "../format.js";
import { html } from "../html.js";
import { DriftList } from "./drifts.js";
import { Search } from "./filters.js";
import { Items } from "./items.js";
import { column, Pages, Table } from "./table.js";

const name = (stream, row) =>
  html`<a class="name" href=${hrefOfPage({ stream })}><bdi>${stream}</bdi></a>
    ${row.open > 0 && [" ", html`<span class="badge open">${number(row.open)} open</span>`]}`;

const lastDrift = (_, row) =>
  html`<${Items} items=${row.last_drift_items} linked=${false} />${" "}
    <span class="note when">${when(row.last_drift_time, row.last_drift_position)}</span>`;

function columnsOf(rows) {
  const has = (field) => rows.some((row) => row[field] != null);
  const sortedBy = has("last_drift_time") ? "last_drift_time" : "last_drift_position";
  return [
    column("stream", "Stream", name, { text: true }),
    column("baskets", "Window", number),
    has("rate") && column("rate", "Target rate", percent),
    has("time") && column("time", "Newest basket", minute, { optional: true }),
    column("age", "Updated", (age) => `${duration(age)} ago`, {
      hint: "A dash: before the dashboard started",
    }),
    column("drifts", "Drifts", number),
    {
      ...column("last_drift_items", "Last drift", lastDrift, { text: true, optional: true }),
      field: sortedBy,
    },
  ].filter(Boolean);
}

function Views({ views }) {
  const link = (view, ...title) =>
    html`<a href=${href({ view })} aria-current=${view === (chosen.view ?? null)}>${title}</a>`;
  return html`<nav class="tabs" aria-label="Views">
    ${link(null, "All views")}
    ${views.map(([view, size]) => link(view, view, html` <small>${number(size)}</small>`))}
  </nav>`;
}

export const Overview = ({ view, table }) =>
  html`<div class="overview">
    <section id="drifts" class="card">
      <div class="heading"><h2>What changed lately</h2></div>
      <${DriftList} withStream rows=${view.drifts}
        addressOf=${({ stream, id }) => hrefOfPage({ stream, drift: id })} />
    </section>
    <section id="streams" class="card" aria-label="Streams">
      ${view.views.length > 1 && html`<${Views} views=${view.views} />`}
      <div class="filters"><${Search} label="Search streams" /></div>
      ${
        table?.total
          ? html`<${Table} sortable columns=${columnsOf(table.rows)} rows=${table.rows}
              identify=${(row) => row.stream} />
            <${Pages} ...${table} />`
          : html`<p class="empty">${table ? "No stream matches." : "Loading…"}</p>`
      }
    </section>
  </div>`;
