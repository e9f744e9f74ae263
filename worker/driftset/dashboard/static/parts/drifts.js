// A list of drifts, each with its time, its state and its best cause.

import { between, counted, when } from "../format.js";
import { html } from "../html.js";
import { Items, Shift } from "./items.js";

export function State({ row }) {
  if (row.state === "open") return html`<span class="badge open">Open</span>`;
  if (row.state !== "resolved") return null;
  const lasted =
    row.began_time && row.ended_time
      ? between(row.began_time, row.ended_time)
      : counted(row.ended - row.began, "basket");
  return html`<span class="badge resolved">Resolved after ${lasted}</span>`;
}

export function DriftList({ rows, addressOf, current, withStream }) {
  const entry = (row) =>
    html`<li key=${`${row.stream} ${row.id}`}>
      <a href=${addressOf(row)} aria-current=${row.id === current} data-shows="drift">
        ${withStream && html`<b><bdi>${row.stream}</bdi></b>`}
        <span class="line">
          <span class="note">${when(row.began_time, row.began)}</span><${State} row=${row} />
        </span>
        <span class="line">
          <${Items} items=${row.items} linked=${false} /><${Shift} ...${row} />
        </span>
      </a>
    </li>`;
  if (!rows.length) return html`<p class="empty">No drift so far.</p>`;
  return html`<ol class="drifts">${rows.map(entry)}</ol>`;
}
