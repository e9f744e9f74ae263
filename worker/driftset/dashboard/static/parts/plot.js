// One set of shares against a horizontal scale, with the drifts marked.

import { chosen, href } from "../address.js";
import { figure } from "../format.js";
import { html } from "../html.js";
import { multiples, roundUp } from "../scales.js";

export const MARGIN = { left: 46, right: 8, top: 18, bottom: 22 };

/** A path through the points that have a value. A lone one is drawn as a dot. */
function pathOf(xs, ys) {
  const step = (y, at) => {
    const place = `${xs[at].toFixed(1)} ${y?.toFixed(1)}`;
    return y == null ? "" : ys[at - 1] == null ? `M${place}h0` : `L${place}`;
  };
  return ys.map(step).join("");
}

function Marker({ drift, scale, bottom, current, onPoint }) {
  const x = scale.of(drift.began_time, drift.began);
  const end =
    drift.state === "open"
      ? scale.right
      : scale.of(drift.ended_time ?? drift.noticed_time, drift.ended ?? drift.noticed);
  const incident = drift.measure === "rate" && drift.state !== "change";
  return html`<g class="marker ${incident ? "incident" : ""} ${current ? "current" : ""}">
    ${
      (current || incident) &&
      html`<rect x=${x} y=${MARGIN.top} width=${Math.max(0, end - x)}
        height=${bottom - MARGIN.top} />`
    }
    <line x1=${x} x2=${x} y1="8" y2=${bottom} />
    <a href=${href({ drift: drift.id, page: chosen.page })} tabindex="-1"
      onPointerEnter=${() => onPoint(drift)} onPointerLeave=${() => onPoint(null)}>
      <path d=${`M${x - 5} 2h10l-5 10z`} />
    </a>
  </g>`;
}

/** Where a series has no value, it is below its point's floor, and runs dotted along the axis. */
export function Plot({ series, floors, drifts, current, scale, height, cursor, onPoint }) {
  const bottom = height - MARGIN.bottom;
  const highest = Math.max(1e-6, ...series.flatMap(({ values }) => values), ...(floors ?? []));
  const step = roundUp(highest / (height > 150 ? 5 : 3));
  const top = step * Math.ceil(highest / step);
  const y = (share) => (share == null ? null : bottom - (share / top) * (bottom - MARGIN.top));
  const { xs } = scale;

  const level = (share) =>
    html`<line class="grid" x1=${MARGIN.left} x2=${scale.right} y1=${y(share)} y2=${y(share)} />
      <text x=${MARGIN.left - 8} y=${y(share) + 4} text-anchor="end">
        ${figure(100 * share)}%
      </text>`;
  const line = ({ key, style, values }) =>
    html`<g key=${key} class="series" style=${style}>
      ${
        floors &&
        html`<path class="below" d=${pathOf(
          xs,
          values.map((v) => (v == null ? bottom : null)),
        )} />`
      }
      <path d=${pathOf(xs, values.map(y))} />
      ${values[cursor] != null && html`<circle cx=${xs[cursor]} cy=${y(values[cursor])} r="3.5" />`}
    </g>`;
  const marker = (drift) =>
    html`<${Marker} key=${drift.id} current=${drift.id === current}
      ...${{ drift, scale, bottom, onPoint }} />`;

  return html`<svg width="100%" height=${height} aria-hidden="true"
    class=${drifts.length > 12 ? "crowded" : ""}>
    ${
      floors && html`<path class="floor" d=${`${pathOf(xs, floors.map(y))}V${bottom}H${xs[0]}z`} />`
    }
    ${
      floors &&
      bottom - y(floors.at(-1)) > 22 &&
      html`<text x=${MARGIN.left + 8} y=${bottom - 8}>below the threshold</text>`
    }
    <g>${multiples(0, top, step).map(level)}</g>
    <g class="ticks">
      ${scale.ticks.map(([x, label]) => html`<text x=${x} y=${height - 5}>${label}</text>`)}
    </g>
    <g>${drifts.map(marker)}</g>
    <line class="cursor" x1=${xs[cursor]} x2=${xs[cursor]} y1=${MARGIN.top} y2=${bottom} />
    ${series.map(line)}
  </svg>`;
}
