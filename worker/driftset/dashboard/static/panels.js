// The figures, the two tables and the drift cards.

import { chips, counted, html, lineButton, moment, number, percent } from "./dom.js";

const MOVERS = 4;
const SEARCHED = { filled: "a full window", drift: "since the change", settled: "once settled" };

const cell = (content) => html("td", {}, content);
const empty = (words) => html("p", { class: "empty" }, words);

export function summary({ summary: s, epoch, drift_count, drifts }) {
  const figure = (name, value, note, kind) =>
    html(
      "div",
      { class: kind },
      html("dt", {}, name),
      html("dd", {}, value),
      html("dd", { class: "note" }, note),
    );
  const since = drifts.length && Math.max(0, s.position - drifts[0].event.change_position);
  return [
    figure("Baskets taken", number(s.position), `epoch ${epoch}`),
    figure("In the window", number(s.baskets), s.time ? `up to ${moment(s.time)}` : "baskets"),
    figure(
      "Closed itemsets",
      number(s.itemsets),
      s.rules ? `and ${counted(s.rules, "rule")}` : "exact",
    ),
    figure(
      "Threshold",
      percent(s.min_count / Math.max(s.baskets, s.min_count)),
      s.limited ? "raised to fit --max-itemsets" : counted(s.min_count, "basket"),
      s.limited && "warning",
    ),
    figure(
      "Drifts",
      number(drift_count),
      drifts.length ? `last one ${counted(since, "basket")} ago` : "none so far",
    ),
  ];
}

function table(title, headers, { total, rows }, toRow, showMore, whenEmpty) {
  const head = html(
    "tr",
    {},
    html("th", {}, html("h2", {}, title, html("span", { class: "total" }, number(total)))),
    headers.map((header) => html("th", {}, header)),
  );
  return [
    html("table", {}, html("thead", {}, head), html("tbody", {}, rows.map(toRow))),
    total === 0 && empty(whenEmpty),
    total > rows.length &&
      html(
        "p",
        { class: "more muted" },
        `${number(total - rows.length)} more `,
        showMore &&
          html("button", { class: "link", "data-key": title, onclick: showMore }, "Show more"),
      ),
  ];
}

export function itemsets(view, lines, showMore) {
  const most = view.itemsets.rows[0]?.support;
  const toRow = ({ items, count, support }) =>
    html(
      "tr",
      {},
      cell(lineButton(items, lines)),
      html("td", { class: "muted" }, number(count)),
      html("td", { class: "bar", style: `--share: ${support / most}` }, percent(support)),
    );
  const none = view.summary.itemsets
    ? "No itemset matches."
    : "Nothing is frequent in this window.";
  return table("Itemsets", ["Count", "Support"], view.itemsets, toRow, showMore, none);
}

export function rules(view, lines, showMore) {
  const toRow = ({ antecedents, consequents, confidence, lift }) =>
    html(
      "tr",
      {},
      cell(
        lineButton(
          [...antecedents, ...consequents].sort(),
          lines,
          chips(antecedents),
          html("span", { class: "consequent" }, html("b", {}, "→"), chips(consequents)),
        ),
      ),
      html("td", { class: "muted" }, percent(confidence)),
      cell(`${lift.toFixed(1)}×`),
    );
  const title = view.summary.rules_limited ? "Best rules" : "Rules";
  const none = view.summary.rules
    ? "No rule matches."
    : "No rules. The worker derives them under --rules.";
  return table(title, ["Conf.", "Lift"], view.rules, toRow, showMore, none);
}

function shift(items, before, after, lines) {
  const direction = before === null || before === after ? "" : after > before ? "rose" : "fell";
  return html(
    "li",
    {},
    lineButton(items, lines),
    html(
      "span",
      { class: "shift" },
      before !== null && html("span", { class: "muted" }, `${percent(before)} → `),
      html("b", { class: direction }, percent(after)),
    ),
  );
}

function movers(title, changes, lines) {
  return (
    changes.length > 0 && [
      html("h3", { class: title.toLowerCase() }, title),
      html(
        "ul",
        {},
        changes
          .slice(0, MOVERS)
          .map((c) => shift(c.items, c.support_before, c.support_after, lines)),
      ),
    ]
  );
}

function found(findings, lines) {
  const title = html("h3", { class: "found" }, "Found by the genetic search");
  if (!findings) return [title, html("p", { class: "muted" }, "No result so far.")];
  const { mining, total } = findings;
  return [
    title,
    html(
      "ul",
      {},
      mining.itemsets.map((row) => shift(row.items, row.support_before, row.support, lines)),
    ),
    html(
      "p",
      { class: "muted" },
      `${counted(total, "itemset")} in baskets ${number(mining.start)} to ${number(mining.end)}`,
      ` (${SEARCHED[mining.trigger]}).`,
      " The search may have missed some.",
    ),
  ];
}

/** `opened` remembers the cards that the user has opened or closed. The newest starts open. */
export function drifts(view, lines, opened) {
  const card = (key, isNewest, title, note, body) => {
    const open = opened.get(key) ?? isNewest;
    const details = html(
      "details",
      { class: "card", open },
      html(
        "summary",
        { "data-key": key, onclick: () => opened.set(key, !details.open) },
        html("h2", {}, title),
        html("span", { class: "muted" }, note),
      ),
      body,
    );
    return details;
  };
  const cards = view.drifts.map(({ event, findings }, age) =>
    card(
      event.id,
      age === 0,
      `Drift ${view.drift_count - age}`,
      `at basket ${number(event.change_position)}, noticed ${number(event.position - event.change_position)} later`,
      [
        movers(
          "Rose",
          event.changes.filter((c) => c.support_after > c.support_before),
          lines,
        ),
        movers(
          "Fell",
          event.changes.filter((c) => c.support_after < c.support_before),
          lines,
        ),
        found(findings, lines),
      ],
    ),
  );
  return [
    cards.length ? cards : html("p", { class: "card empty" }, "No drift so far."),
    view.baseline &&
      card(
        "baseline",
        !cards.length,
        "Baseline",
        "when the window filled",
        found(view.baseline, lines),
      ),
  ];
}
