// The tables of the window: its itemsets and rules, what goes with an item, and a target's causes.

import { chosen, href } from "../address.js";
import { counted, named, number, percent, pValue } from "../format.js";
import { html } from "../html.js";
import { Combinations, Confidence, ItemChoice, Support } from "./filters.js";
import { Items, keyOf } from "./items.js";
import { column, itemsColumn, Pages, Table } from "./table.js";

const COUNT = column("count", "Baskets", number);
const LIFT = column("lift", "Lift", (lift) => `${lift.toFixed(lift < 10 ? 2 : 1)}×`, {
  hint: "How many times as often as by chance",
});
const optional = (shown) => ({ ...shown, optional: true });
const itemsOfRule = (rule) => [...rule.antecedents, ...rule.consequents].sort();
const threshold = (table) => `in ${counted(table.min_count, "basket")} or more`;

/** A column of shares, each with a bar in proportion to the page's highest. */
function barColumn(field, title, { rows }, more) {
  const highest = Math.max(...rows.map((row) => row[field]));
  const bar = (share) =>
    html`<span class="share" style=${{ "--share": share / highest }}>${percent(share)}</span>`;
  return column(field, title, bar, more);
}

const TABS = {
  itemsets: {
    title: "Itemsets",
    columns: (lines, table) => [
      itemsColumn("items", "Closed itemset", lines),
      COUNT,
      barColumn("support", "Support", table),
    ],
    empty: (table) => `No such itemset is ${threshold(table)}.`,
  },
  rules: {
    title: "Rules",
    identify: (rule) => keyOf([rule.antecedents, rule.consequents]),
    columns: (lines) => [
      itemsColumn("antecedents", "If", lines, itemsOfRule),
      column("consequents", "Then", (items) => html`<${Items} items=${items} />`, { text: true }),
      COUNT,
      optional(column("support", "Support", percent)),
      column("confidence", "Conf.", percent, { hint: "Confidence" }),
      LIFT,
      optional(column("leverage", "Leverage", (leverage) => leverage.toFixed(4))),
    ],
    empty: (table) =>
      `No such rule${table.limited ? " among those kept" : ""} is ${threshold(table)} ` +
      `with a confidence of ${table.confidence}% or more.`,
    note: (table) =>
      table.limited &&
      "There are too many rules to search them all. Raise the support or confidence.",
  },
  companions: {
    title: "Goes with",
    identify: (row) => row.item,
    columns: (lines, table) => [
      itemsColumn("item", "Item", lines, (row) =>
        [...new Set([...(chosen.items ?? []), row.item])].sort(),
      ),
      ...(table.scored ? [column("score", "Score", (score) => score.toFixed(3))] : []),
      optional(
        column("count", "Together", number, { hint: "Baskets that hold it with the chosen" }),
      ),
      barColumn("confidence", "Share", table, {
        hint: "Of the baskets that hold the chosen items",
      }),
      LIFT,
    ],
    empty: (table) =>
      chosen.items
        ? `No such item is with ${named(chosen.items)} ${threshold(table)}.`
        : "Search for an item, or click one anywhere on the page, to see what goes with it.",
    note: (table) =>
      chosen.items &&
      (table.count ? `${counted(table.count, "basket")} hold ${named(chosen.items)}. ` : "") +
        (table.scored
          ? `A dash means fewer than ${counted(table.min_count, "basket")} together.`
          : "These are frequent companions. A worker with --related also scores the rare ones."),
  },
  causes: {
    title: "Causes",
    columns: (lines) => [
      itemsColumn("items", "Cause", lines),
      optional(COUNT),
      optional(column("target_count", "Meet the target", number)),
      column("rate", "Rate", percent),
      column("rate_elsewhere", "Elsewhere", percent),
      optional(column("p_value", "p", pValue)),
    ],
    note: () => "What the window's baskets that meet the target have in common.",
    empty: () => "No such itemset sets the target's baskets apart in this window.",
  },
};

function Rows({ tab, table, lines }) {
  if (!table) return html`<p class="empty">Loading…</p>`;
  const note = tab.note?.(table);
  return html`<p class="note">${note}</p>
  ${
    table.total
      ? html`<${Table} sortable columns=${tab.columns(lines, table)} rows=${table.rows}
          identify=${tab.identify} />
        <${Pages} ...${table} />`
      : html`<p class="empty">${tab.empty(table)}</p>`
  }`;
}

export function Explorer({ view, table, lines }) {
  const kind = chosen.table ?? "itemsets";
  const own = table?.table === kind && "min_count" in table ? table : null;
  const kinds = Object.keys(TABS).filter((k) => k !== "causes" || view.summary.rate != null);
  const link = (name) =>
    html`<a aria-current=${name === kind}
      href=${href({ table: name === "itemsets" ? null : name, sort: null, ascending: null })}>
      ${TABS[name].title}
    </a>`;
  return html`<section id="explorer" class="card ${kind}" aria-label="The window"
    aria-busy=${table?.outdated}>
    <nav class="tabs" aria-label="Tables">${kinds.map(link)}</nav>
    <div class="filters">
      <${ItemChoice} suggestions=${table?.suggestions ?? []} withSide=${kind === "rules"} />
      ${["itemsets", "rules"].includes(kind) && html`<${Support} view=${view} />`}
      ${kind === "rules" && html`<${Confidence} table=${own} />`}
      ${kind === "itemsets" && html`<${Combinations} />`}
    </div>
    <${Rows} key=${kind} tab=${TABS[kind]} table=${own} lines=${lines} />
  </section>`;
}
