// The open drift: when it happened, its causes, what else moved, and what the search found.

import { counted, number, percent, pValue, whenExactly } from "../format.js";
import { html } from "../html.js";
import { State } from "./drifts.js";
import { Shift } from "./items.js";
import { column, itemsColumn, Table } from "./table.js";

const SEARCHES = {
  filled: "Search of the first full window",
  drift: "Search when it was noticed",
  settled: "Search once the window had turned over",
};
const P_VALUE = column("p_value", "p", pValue, { optional: true });

const shiftColumn = (title, measure, before, after) =>
  column(
    after,
    title,
    (value, row) => html`<${Shift} before=${row[before]} after=${value} measure=${measure} />`,
  );

/** With a target the rate is what changed, and the support only says how many it concerns. */
const supportColumn = (field, hasRate) =>
  hasRate
    ? column(field, "Support", percent, { optional: true })
    : shiftColumn("Support", "support", "support_before", field);

/** The columns that some row has a value for. */
function Rows({ rows, columns }) {
  const filled = columns.filter(({ field }) => rows.some((row) => row[field] != null));
  return rows.length > 0 && html`<${Table} columns=${filled} rows=${rows} />`;
}

function Found({ title, rows, lines }) {
  const columns = [
    itemsColumn("items", title, lines),
    shiftColumn("Target rate", "rate", "rate_before", "rate"),
    column("rate_elsewhere", "Elsewhere", percent, { hint: "The rate of the other baskets" }),
    supportColumn(
      "support",
      rows.some((row) => row.rate != null),
    ),
    column("count", "Baskets", number, { optional: true }),
    P_VALUE,
  ];
  return html`<${Rows} rows=${rows} columns=${columns} />`;
}

function Changes({ title, rows, lines }) {
  const columns = [
    itemsColumn("items", title, lines),
    shiftColumn("Target rate", "rate", "rate_before", "rate_after"),
    supportColumn(
      "support_after",
      rows.some((row) => row.rate_after != null),
    ),
    P_VALUE,
  ];
  return html`<${Rows} rows=${rows} columns=${columns} />`;
}

function outcome({ mining, total }) {
  const range = `Baskets ${number(mining.start)} to ${number(mining.end)}.`;
  if (mining.superseded)
    return `${range} A newer search was waiting, so this one sought causes only.`;
  const head =
    total > mining.itemsets.length ? `; these are the first ${mining.itemsets.length}` : "";
  return `${range} It found ${counted(total, "itemset")}${head}. It may have missed some.`;
}

function Search({ search, withCauses, lines, open }) {
  const { mining } = search;
  return html`<details open=${open}>
    <summary>${SEARCHES[mining.trigger]}${mining.superseded && " (superseded)"}</summary>
    ${withCauses && html`<${Found} title="Causes" rows=${mining.causes} lines=${lines} />`}
    <${Found} title="Itemsets" rows=${mining.itemsets} lines=${lines} />
    <p class="note">${outcome(search)}</p>
  </details>`;
}

function Times({ row }) {
  const entry = (title, time, position) =>
    position != null && html`<div><dt>${title}</dt><dd>${whenExactly(time, position)}</dd></div>`;
  return html`<dl class="times">
    ${entry("Began", row.began_time, row.began)}
    ${entry("Noticed", row.noticed_time, row.noticed)}
    ${entry("Ended", row.ended_time, row.ended)}
  </dl>`;
}

export function Drift({ drift, lines }) {
  const { row, changes = [], searches } = drift;
  const explained = row && searches.find(({ mining }) => mining.causes.length);
  const kind = row?.measure === "rate" && row.after > row.before ? "Incident" : "Drift";
  // A change in all baskets must not be blamed on the itemset that it hit hardest.
  const leads = !explained || !row.items.length;
  const moved = changes.slice(leads ? 1 : 0);
  return html`<section id="drift" class="card" aria-label="The open drift">
    <div class="heading">
      <h2>${row ? kind : "Baseline"}</h2>
      ${row && html`<${State} row=${row} />`}
    </div>
    ${row && html`<${Times} row=${row} />`}
    <div id="causes">
      ${leads && html`<${Changes} title="Cause" rows=${changes.slice(0, 1)} lines=${lines} />`}
      ${
        explained &&
        html`<${Found} title=${leads ? "Most affected" : "Causes"} rows=${explained.mining.causes}
          lines=${lines} />`
      }
    </div>
    ${
      row &&
      html`<p class="note">
      These shares compare the baskets before and after it began. The chart's are of whole windows.
    </p>`
    }
    ${
      moved.length > 0 &&
      html`<details key="moved" open=${!explained || undefined}>
      <summary>${leads ? "What else" : "All that"} moved (${number(moved.length)})</summary>
      <${Changes} title="Itemset" rows=${moved} lines=${lines} />
    </details>`
    }
    ${searches.map(
      (search) =>
        html`<${Search} key=${search.mining.trigger} search=${search} lines=${lines}
          withCauses=${search !== explained} open=${!row || undefined} />`,
    )}
    ${!searches.length && html`<p class="note">No genetic search has reported on this drift.</p>`}
  </section>`;
}
