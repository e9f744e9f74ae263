// Itemsets, and how they moved.

import { chosen, href, toggleLine } from "../address.js";
import { named, number, percent } from "../format.js";
import { html } from "../html.js";
import { Component } from "../vendor/preact.js";

const SHOWN_ITEMS = 12;

export const keyOf = (items) => JSON.stringify(items);

/** Names with real commas between them, so that a copied row holds together. */
export class Items extends Component {
  render({ items, linked = true }, { whole }) {
    if (!items.length) return html`<span class="muted">all baskets</span>`;
    const shown = whole ? items : items.slice(0, SHOWN_ITEMS);
    const hidden = items.length - shown.length;
    const more = linked
      ? html`<button class="link" onClick=${() => this.setState({ whole: true })}>
          ${number(hidden)} more
        </button>`
      : `${number(hidden)} more`;
    return html`<span class="items">
      ${shown.map((item, at) => [at > 0 && comma(), chip(item, linked)])}
      ${hidden > 0 && [" ", more]}
    </span>`;
  }
}

const comma = () => html`<span class="comma">, </span>`;

function chip(item, linked) {
  if (!linked) return html`<bdi class="chip">${item}</bdi>`;
  const table = chosen.table === "rules" ? "rules" : "companions";
  const address = href({ table, items: [item], search: null, sort: null, ascending: null });
  return html`<a class="chip" dir="auto" draggable=${false} href=${address} data-shows="explorer">
    ${item}
  </a>`;
}

/** The charted itemsets. A line keeps its colour while others come and go. */
export class Lines {
  #slots = [];

  update(lines) {
    this.shown = lines.map((line) => line.items);
    const keys = this.shown.map(keyOf);
    this.#slots = this.#slots.map((key) => (keys.includes(key) ? key : null));
    for (const key of keys.filter((key) => !this.#slots.includes(key)))
      this.#slots[[...this.#slots, null].indexOf(null)] = key;
  }

  styleOf(items) {
    const slot = this.#slots.indexOf(keyOf(items));
    return slot < 0 ? null : { "--line": `var(--line-${slot})` };
  }
}

/** Puts an itemset on the chart, or takes it off. */
export function LineButton({ items, lines }) {
  if (!items.length) return null;
  const style = lines.styleOf(items);
  return html`<button class="dot" style=${style} aria-pressed=${Boolean(style)}
    aria-label=${`Chart ${named(items.slice(0, SHOWN_ITEMS))}`} title="Chart it"
    onClick=${() => toggleLine(items, lines.shown)} />`;
}

/** A rise in the target's rate is bad news, and a rise in support is not. */
export function Shift({ before, after, measure }) {
  const way = before == null || after == null ? "" : after > before ? "rose" : "fell";
  return html`<span class="shift" title=${measure === "rate" ? "Target rate" : "Support"}>
    ${before != null && `${percent(before)} → `}
    <b class="${measure} ${way}">${after == null ? "–" : percent(after)}</b>
  </span>`;
}
