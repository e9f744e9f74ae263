// The target's rate and the charted itemsets over time. The legend reads the values at a cursor,
// which follows the pointer, a tap or the arrow keys.

import { choose, chosen } from "../address.js";
import { named, percent, whenExactly } from "../format.js";
import { html } from "../html.js";
import { countTicks, timeTicks } from "../scales.js";
import { Component, createRef } from "../vendor/preact.js";
import { keyOf, LineButton } from "./items.js";
import { MARGIN, Plot } from "./plot.js";

const TICK_WIDTH = 90;
const KEY_STEPS = {
  ArrowLeft: -1,
  ArrowRight: 1,
  PageDown: -10,
  PageUp: 10,
  Home: -Infinity,
  End: Infinity,
};

const hasTimes = ({ points, drifts }) =>
  points.every((point) => point.time) && drifts.every((drift) => drift.began_time);

/** It spans the drifts too, which can be older than the first snapshot that is left. */
function scaleOf({ points, drifts }, byTime, width) {
  const value = (time, position) => (byTime ? Date.parse(time) : position);
  const values = points.map((point) => value(point.time, point.position));
  const all = [...values, ...drifts.map((drift) => value(drift.began_time, drift.began))];
  const high = Math.max(...all);
  const low = Math.min(...all, high - 1);
  const right = width - MARGIN.right;
  const x = (at) => MARGIN.left + Math.min(1, (at - low) / (high - low)) * (right - MARGIN.left);
  const ticks = (byTime ? timeTicks : countTicks)(low, high, Math.max(2, width / TICK_WIDTH));
  return {
    right,
    of: (time, position) => x(value(time, position)) || right,
    xs: values.map(x),
    ticks: ticks.map(([at, label]) => [x(at), label]).filter(([at]) => at < width - 20),
  };
}

function nearest(values, wanted) {
  const distances = values.map((value) => Math.abs(value - wanted));
  return distances.lastIndexOf(Math.min(...distances));
}

export class Chart extends Component {
  /** The cursor is at a `position`, or with null at the newest point. */
  state = { width: 600, position: null, pointedDrift: null };
  #frame = createRef();
  #sizes = new ResizeObserver(([{ contentRect }]) => this.setState({ width: contentRect.width }));

  componentDidMount() {
    this.#sizes.observe(this.#frame.current);
  }

  componentWillUnmount() {
    this.#sizes.disconnect();
  }

  #moveTo(at) {
    const { points } = this.props.view;
    this.setState({ position: at < points.length - 1 ? points[Math.max(0, at)].position : null });
  }

  render({ view, lines }, { width, position, pointedDrift }) {
    const { points, drifts } = view;
    const byTime = hasTimes(view) && !chosen.axis;
    const scale = scaleOf(view, byTime, width);
    const positions = points.map((point) => point.position);
    const cursor = nearest(positions, position ?? positions.at(-1));
    const point = points[cursor];
    const series = view.lines.map(({ items, supports }) => ({
      items,
      key: keyOf(items),
      style: lines.styleOf(items),
      values: supports,
    }));
    const rates = points.map((point) => point.rate);
    const hasRate = rates.some((rate) => rate != null);

    const reading = ({ values }) => {
      if (values[cursor] != null) return percent(values[cursor]);
      const never = values.every((value) => value == null);
      return never ? "below the threshold throughout" : `< ${percent(point.floor)}`;
    };
    const rate = point.rate == null ? "–" : percent(point.rate);
    const moment = whenExactly(point.time, point.position);
    const spoken = [moment, hasRate && `target rate ${rate}`].filter(Boolean);
    spoken.push(...series.map((line) => `${named(line.items)} ${reading(line)}`));

    const onPointer = ({ clientX, currentTarget }) =>
      this.#moveTo(nearest(scale.xs, clientX - currentTarget.getBoundingClientRect().left));
    const onLeave = ({ pointerType }) => pointerType === "mouse" && this.#moveTo(Infinity);
    const onKey = (event) => {
      if (!(event.key in KEY_STEPS)) return;
      event.preventDefault();
      this.#moveTo(cursor + KEY_STEPS[event.key]);
    };
    const onPoint = (pointedDrift) => this.setState({ pointedDrift });
    const shared = { drifts, current: view.opened?.id, scale, cursor, onPoint };
    const set = (changes) => () => choose({ ...changes, page: chosen.page });

    return html`<section id="chart" class="card">
      <div class="heading">
        <h2>${hasRate ? "Target rate and support" : "Support"}</h2>
        <span id="readout" class="note">
          ${
            pointedDrift
              ? `Drift began ${whenExactly(pointedDrift.began_time, pointedDrift.began)}`
              : moment
          }
        </span>
        ${
          chosen.lines &&
          html`<button class="link" onClick=${set({ lines: null })}>Reset lines</button>`
        }
        ${
          hasTimes(view) &&
          html`<button class="link" onClick=${set({ axis: byTime ? "baskets" : null })}>
          ${byTime ? "By baskets" : "By time"}
        </button>`
        }
      </div>
      <div ref=${this.#frame} class="plots" role="slider" tabindex="0" aria-label="Chart cursor"
        aria-valuemin="0" aria-valuemax=${points.length - 1} aria-valuenow=${cursor}
        aria-valuetext=${spoken.join("; ")} onKeyDown=${onKey}
        onPointerDown=${onPointer} onPointerMove=${onPointer} onPointerLeave=${onLeave}>
        ${
          hasRate &&
          html`<p id="rate" class="note">Target rate <b>${rate}</b></p>
          <${Plot} ...${shared} height=${130}
            series=${[{ key: "rate", style: { "--line": "var(--bad)" }, values: rates }]} />
          <p class="note">Support</p>`
        }
        <${Plot} ...${shared} height=${hasRate ? 130 : 220} series=${series}
          floors=${points.map((point) => point.floor)} />
      </div>
      <ul id="legend">
        ${series.map(
          (line) =>
            html`<li key=${line.key} class="charted">
              <${LineButton} items=${line.items} lines=${lines} />
              <span><bdi>${named(line.items)}</bdi> <b>${reading(line)}</b></span>
            </li>`,
        )}
      </ul>
    </section>`;
  }
}
