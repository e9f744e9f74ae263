// The controls above a table.

import { choose, chosen, type } from "../address.js";
import { figure } from "../format.js";
import { html } from "../html.js";
import { roundUp } from "../scales.js";

const SIDES = {
  any: "Rules with it",
  if: "Rules that lead from it",
  then: "Rules that lead to it",
};

export const Search = ({ label }) =>
  html`<input type="search" maxlength="200" autocomplete="off" placeholder=${label}
    aria-label=${label} value=${chosen.search ?? ""}
    onInput=${({ target }) => type("search", target.value)} />`;

/** It keeps what is being typed, such as "0.", while the page is redrawn around it. */
function Percent({ name, label, least, fallback }) {
  const showChosen = (input) => {
    if (!input) return;
    const agrees = !input.validity.valid || +input.value === (chosen[name] ?? 0);
    if (input !== document.activeElement || !agrees) input.value = chosen[name] ?? "";
  };
  const onInput = ({ target }) => target.validity.valid && type(name, target.value);
  return html`<label>
    ${label} ≥
    <input type="number" min=${least} max="100" step="any" ref=${showChosen} onInput=${onInput}
      placeholder=${fallback} aria-label=${`Least ${name} in percent`} />%
  </label>`;
}

/** The slider stops at round shares only, from the worker's threshold to the highest support. */
export function Support({ view }) {
  const { min_count, max_count } = view.window;
  const [low, high] = [min_count, max_count].map(
    (n) => (100 * n) / (view.summary.baskets || n || 1),
  );
  const stops = [null];
  for (let stop = roundUp(low * 1.1 || 1); stop <= high; stop = roundUp(stop * 1.1))
    stops.push(stop);
  const at = stops.findLastIndex((stop) => stop <= (chosen.support ?? 0));
  return html`<div class="support">
    <${Percent} name="support" label="Support" least="0" fallback=${figure(Math.min(100, low))} />
    <input type="range" min="0" max=${stops.length - 1} value=${at} aria-label="Least support"
      aria-valuetext=${`${figure(Math.max(low, chosen.support ?? 0))}%`}
      onInput=${({ target }) => type("support", stops[target.value])} />
  </div>`;
}

export const Confidence = ({ table }) =>
  html`<${Percent} name="confidence" label="Confidence" least="0.1"
    fallback=${table?.confidence} />`;

export const Combinations = () =>
  html`<label>
    <input type="checkbox" checked=${Boolean(chosen.combinations)}
      onChange=${({ target }) => choose({ combinations: target.checked })} />
    Two or more items
  </label>`;

/** A search, whose suggestions and Enter choose one item exactly. */
export function ItemChoice({ suggestions, withSide }) {
  const items = chosen.items ?? [];
  const add = (item) => choose({ items: [...new Set([...items, item])], search: null });
  const drop = (item) =>
    choose({ items: items.length > 1 ? items.filter((other) => other !== item) : null });
  const onSubmit = (event) => {
    event.preventDefault();
    const typed = chosen.search?.trim();
    if (typed) add(suggestions.find((name) => name.toLowerCase() === typed.toLowerCase()) ?? typed);
  };
  const onSide = ({ target }) => choose({ side: target.value === "any" ? null : target.value });
  return html`<form class="choice" onSubmit=${onSubmit}>
    <${Search} label="Search items" />
    ${items.map(
      (item) =>
        html`<button key=${item} type="button" class="chip chosen" aria-label=${`Remove ${item}`}
          onClick=${() => drop(item)}><bdi>${item}</bdi> ×</button>`,
    )}
    ${
      withSide &&
      items.length > 0 &&
      html`<select aria-label="Side of the rule" value=${chosen.side ?? "any"} onChange=${onSide}>
      ${Object.entries(SIDES).map(([side, text]) => html`<option value=${side}>${text}</option>`)}
    </select>`
    }
    ${
      chosen.search &&
      suggestions.length > 0 &&
      html`<p id="suggestions">
      <span class="note">Exactly</span>
      ${suggestions.map(
        (item) =>
          html`<button key=${item} type="button" class="chip" onClick=${() => add(item)}>
            <bdi>${item}</bdi>
          </button>`,
      )}
    </p>`
    }
  </form>`;
}
