// A table of rows, and the controls for one that the server sorts and pages.
// Cells hold inline elements only, or a copied row would break into lines.

import { choose, chosen } from "../address.js";
import { number } from "../format.js";
import { html } from "../html.js";
import { requestOf } from "../server.js";
import { Items, keyOf, LineButton } from "./items.js";

/** A column of one field. One without a value shows a dash. */
export const column = (field, title, format, more = {}) => ({
  field,
  title,
  cell: (row) => (row[field] == null ? "–" : format(row[field], row)),
  ...more,
});

/** A column of itemsets, each after the button that charts `charted(row)`. */
export const itemsColumn = (field, title, lines, charted = (row) => row[field]) => ({
  field,
  title,
  text: true,
  charted: true,
  cell: (row) =>
    html`<${LineButton} items=${charted(row)} lines=${lines} />
      <${Items} items=${[row[field]].flat()} />`,
});

const classOf = (column) => ["text", "charted", "optional"].filter((key) => column[key]).join(" ");

function SortButton({ field, title, text }) {
  const ascending = chosen.sort === field ? !chosen.ascending : Boolean(text);
  return html`<button onClick=${() => choose({ sort: field, ascending })}>${title}</button>`;
}

export function Table({ columns, rows, sortable, identify = (row) => keyOf(row.items) }) {
  const order = chosen.ascending ? "ascending" : "descending";
  const heading = (column) =>
    html`<th class=${classOf(column)} title=${column.hint}
      aria-sort=${sortable && chosen.sort === column.field ? order : null}>
      ${sortable ? html`<${SortButton} ...${column} />` : column.title}
    </th>`;
  const cells = (row) =>
    columns.map(
      (column) =>
        html`<td class=${classOf(column)} data-title=${column.title}>${column.cell(row)}</td>`,
    );
  return html`<div class="scroll">
    <table>
      <thead><tr>${columns.map(heading)}</tr></thead>
      <tbody>${rows.map((row) => html`<tr key=${identify(row)}>${cells(row)}</tr>`)}</tbody>
    </table>
  </div>`;
}

export const Download = (changes) =>
  html`<a class="download" href=${requestOf("download", changes)} download>Download CSV</a>`;

export function Pages({ total, start, page, pages, rows }) {
  const step = (label, sign, to) =>
    html`<button class="control" aria-label=${label} disabled=${to === page}
      onClick=${() => choose({ page: to })}>${sign}</button>`;
  return html`<div class="pages">
    <span>${number(start + 1)}–${number(start + rows.length)} of ${number(total)}</span>
    ${
      pages > 1 && [
        step("First page", "«", 1),
        step("Previous page", "‹", Math.max(1, page - 1)),
        step("Next page", "›", Math.min(pages, page + 1)),
        step("Last page", "»", pages),
      ]
    }
    <${Download} />
  </div>`;
}
