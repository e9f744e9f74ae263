// Support against position in the stream, with a marker where each drift began.

import { html, moment, number, percent, svg } from "./dom.js";

const HEIGHT = 250;
const MARGIN = { top: 26, right: 14, bottom: 26, left: 46 };
const LABEL_WIDTH = 64;

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 6 });

/** A round step that cuts `span` into at most `count` pieces. */
function stepOf(span, count) {
  const unit = 10 ** Math.floor(Math.log10(span / count));
  return unit * [1, 2, 5, 10].find((factor) => unit * factor * count >= span);
}

function multiples(step, from, to) {
  const first = Math.ceil(from / step);
  return Array.from(
    { length: Math.floor(to / step + 1e-9) - first + 1 },
    (_, i) => (first + i) * step,
  );
}

/** The line breaks where the itemset was below the threshold. A lone point is drawn as a dot. */
function pathOf(supports, xs, y) {
  return supports
    .map((support, i) => {
      if (support === null) return "";
      const point = `${xs[i].toFixed(1)} ${y(support).toFixed(1)}`;
      return supports[i - 1] == null ? `M${point}h0` : `L${point}`;
    })
    .join("");
}

export function chart({ positions, times, floors, lines }, drifts, colors, width) {
  const right = width - MARGIN.right;
  const bottom = HEIGHT - MARGIN.bottom;
  const last = positions.at(-1);
  const first = positions.length > 1 ? positions[0] : Math.min(0, last - 1);
  const highest = Math.max(0, ...lines.flatMap((line) => line.supports)) || 0.01;
  const yStep = stepOf(highest, 5);
  const top = Math.ceil(highest / yStep) * yStep;
  const x = (at) => MARGIN.left + ((at - first) / (last - first)) * (right - MARGIN.left);
  const y = (support) => bottom - (support / top) * (bottom - MARGIN.top);
  const xs = positions.map(x);
  const xStep = Math.max(1, stepOf(last - first, Math.max(2, width / 100)));

  const axes = [
    multiples(yStep, 0, top).map((tick) => [
      svg("line", { class: "grid", x1: MARGIN.left, x2: right, y1: y(tick), y2: y(tick) }),
      svg(
        "text",
        { x: MARGIN.left - 8, y: y(tick) + 4, "text-anchor": "end" },
        `${+(100 * tick).toPrecision(4)}%`,
      ),
    ]),
    multiples(xStep, first, last).map((tick) =>
      svg("text", { x: x(tick), y: HEIGHT - 6, "text-anchor": "middle" }, compact.format(tick)),
    ),
  ];

  // Supports in this band are not published, which is why lines end at its edge.
  const edge = floors.map((floor, i) => `${xs[i]},${y(Math.min(floor, top))}`);
  const band = svg("polygon", { points: [`${xs[0]},${bottom}`, ...edge, `${right},${bottom}`] });

  let labelled = Infinity;
  const markers = drifts
    .filter((drift) => drift.change_position >= first && drift.change_position <= last)
    .map((drift) => {
      const at = x(drift.change_position);
      const hasRoom = labelled - at > LABEL_WIDTH;
      if (hasRoom) labelled = at;
      return svg(
        "g",
        { class: "marker" },
        svg("line", { x1: at, x2: at, y1: MARGIN.top - 8, y2: bottom }),
        hasRoom &&
          svg(
            "text",
            { x: Math.min(at, right - 12), y: 11, "text-anchor": "middle" },
            `Drift ${drift.number}`,
          ),
      );
    });

  const curves = lines.map(({ items, supports }) =>
    svg(
      "g",
      { class: "line", style: `--line: ${colors.colorOf(items)}` },
      svg("path", { d: pathOf(supports, xs, y) }),
      supports.at(-1) !== null && svg("circle", { cx: xs.at(-1), cy: y(supports.at(-1)), r: 3.5 }),
    ),
  );

  const cursor = svg("line", { class: "cursor", y1: MARGIN.top, y2: bottom });
  const tooltip = html("div", { class: "tooltip" });
  function pointAt(pointerX) {
    const distances = xs.map((at) => Math.abs(at - pointerX));
    const i = distances.indexOf(Math.min(...distances));
    cursor.setAttribute("transform", `translate(${xs[i]})`);
    tooltip.style.cssText =
      xs[i] < width / 2 ? `left: ${xs[i] + 12}px` : `right: ${width - xs[i] + 12}px`;
    tooltip.replaceChildren(
      html("b", {}, `Basket ${number(positions[i])}`),
      html("p", { class: "muted" }, times[i] && moment(times[i])),
      ...lines.map(({ items, supports }) =>
        html(
          "p",
          { style: `--line: ${colors.colorOf(items)}` },
          html("i"),
          html("span", {}, items.join(", ")),
          html("b", {}, supports[i] === null ? "too rare" : percent(supports[i])),
        ),
      ),
    );
  }

  const picture = svg(
    "svg",
    { width, height: HEIGHT, role: "img", "aria-label": "Support over time" },
    band,
    axes,
    markers,
    cursor,
    curves,
  );
  return { nodes: [picture, tooltip], pointAt };
}
