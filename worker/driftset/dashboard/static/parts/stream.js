// The page of one stream.

import { chosen, href } from "../address.js";
import { counted, duration, minute, number, percent } from "../format.js";
import { html } from "../html.js";
import { Chart } from "./chart.js";
import { Drift } from "./drift.js";
import { DriftList } from "./drifts.js";
import { Explorer } from "./explorer.js";
import { Lines } from "./items.js";
import { Download } from "./table.js";

const lines = new Lines();

const Figure = ({ title, value, note, level }) =>
  html`<div class=${level}><dt>${title}</dt><dd>${value}</dd><dd class="note">${note}</dd></div>`;

function Summary({ summary, window, epoch, drifts }) {
  const { baskets, rate, age } = summary;
  const resolved = drifts.filter((drift) => drift.state === "resolved").length;
  const share = baskets ? ` (${percent(Math.min(1, window.min_count / baskets))})` : "";
  const raised = window.limited ? ", raised to fit" : "";
  const open = rate == null ? "" : `${number(summary.open)} open, `;
  return html`<dl id="summary" class="card">
    ${
      rate != null &&
      html`<${Figure} title="Target rate" value=${percent(rate)}
        level=${summary.open ? "failure" : ""} note="${number(window.target_count)} of the window" />`
    }
    <${Figure} title="Drifts" value=${number(summary.drifts)}
      note=${`${open}${number(resolved)} resolved`} />
    <${Figure} title="Baskets in the window" value=${number(baskets)}
      note=${`of ${number(summary.position)} taken${epoch > 1 ? `, epoch ${epoch}` : ""}`} />
    <${Figure} title="Closed itemsets" value=${number(window.itemsets)}
      level=${window.limited ? "warning" : ""}
      note=${`in ${number(window.min_count)}+ baskets${share}${raised}`} />
    <${Figure} title="Updated" value=${age == null ? "Earlier" : `${duration(age)} ago`}
      note=${summary.time ? `up to ${minute(summary.time)}` : "baskets have no times"} />
  </dl>`;
}

function Drifts({ summary, drifts, opened, has_baseline }) {
  const addressOf = ({ id }) => href({ drift: id, page: chosen.page });
  const dropped = summary.drifts - drifts.length;
  return html`<section id="drifts" class="card">
    <div class="heading">
      <h2>What changed</h2>
      ${
        has_baseline &&
        html`<a href=${addressOf({ id: "baseline" })} data-shows="drift">Baseline</a>`
      }
      ${drifts.length > 0 && html`<${Download} table="drifts" sort=${null} />`}
    </div>
    <${DriftList} rows=${drifts} addressOf=${addressOf} current=${opened?.id} />
    ${dropped > 0 && html`<p class="note">Not kept here: ${counted(dropped, "older drift")}.</p>`}
  </section>`;
}

export function Stream({ view, table }) {
  lines.update(view.lines);
  return html`<div class="stream">
    <${Summary} ...${view} />
    <${Drifts} ...${view} />
    <div class="column">
      <${Chart} view=${view} lines=${lines} />
      ${
        view.opened
          ? html`<${Drift} key=${view.opened.id} drift=${view.opened} lines=${lines} />`
          : chosen.drift && html`<p id="drift" class="card empty">This drift is not kept here.</p>`
      }
    </div>
    <${Explorer} view=${view} table=${table} lines=${lines} />
  </div>`;
}
