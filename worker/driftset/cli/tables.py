"""Results as Rich tables. Names pass through `Text`, so that none is read as markup."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from rich import box
from rich.console import Group, OverflowMethod, RenderableType
from rich.table import Column, Table
from rich.text import Text

from driftset.results.difference import Comparison
from driftset.results.itemsets import Items
from driftset.results.messages import Cause, Change, Drift, MinedItemset, Mining, Snapshot
from driftset.results.related import Related, RelatedTable
from driftset.results.rules import Rules
from driftset.results.selection import Selection, Shown
from driftset.text import printable

DEFAULT_TOP = 20
_TOP_BELOW_CAUSES = 5
_SHOWN_ITEMS = 40
_BAR_CELLS = 12
_TRIGGERS = {
    "filled": "the window",  # which for `evolve` need not be full
    "drift": "since the change",
    "settled": "settled after the change",
}
_BEGINNING, _ENDING = ("Drift", "yellow", "began"), ("Resolved", "green", "ended")
_KIND_STYLES = {"newly frequent": "green", "no longer frequent": "red"}

Cells = tuple[str | Text, ...]


class Layout:
    """Lays out the selected rows of a result. If `clipped`, in as few lines as it can."""

    def __init__(self, selection: Selection, *, clipped: bool = False) -> None:
        self._filter = replace(selection, top=None, rank_by=selection.rank_by or "leverage")
        self._top = selection.top or DEFAULT_TOP
        self._top_below_causes = selection.top or _TOP_BELOW_CAUSES
        self._clipped = clipped
        self._overflow: OverflowMethod = "ellipsis" if clipped else "fold"

    def of(self, result: Shown) -> Group:
        match result:
            case Snapshot():
                return Group(*self._snapshot(self._filter.of(result), len(result.itemsets)))
            case Drift():
                return Group(*self._drift(result))
            case Mining():
                return Group(*self._mining(self._filter.of(result), len(result.itemsets)))
            case Comparison():
                return Group(*self._comparison(self._filter.of(result)))
            case RelatedTable():
                return Group(*self._related(self._filter.of(result), len(result.rows)))

    def _snapshot(self, snapshot: Snapshot, total: int) -> Iterator[RenderableType]:
        facts = [f"position {snapshot.position:,}", f"window of {snapshot.baskets:,}"]
        if snapshot.time:
            facts.append(f"{snapshot.time:%Y-%m-%d %H:%M:%S %Z}")
        yield self._heading("Snapshot", "cyan", snapshot.stream, facts)
        yield from self._causes(snapshot.causes)
        found = _among(len(snapshot.itemsets), total, "closed itemset")
        line = self._line(f"{found} with a count of at least {snapshot.min_count:,}")
        yield line.append(" (raised to fit --max-itemsets)", "yellow") if snapshot.limited else line
        most = next(iter(snapshot.itemsets.counts.values()), 1)
        rows = (
            (_items(row.items), f"{row.count:,}", _percent(row.support), _bar(row.count / most))
            for row in snapshot.itemsets
        )
        yield from self._table(("itemset", "count", "support", ""), rows, len(snapshot.itemsets))
        yield from self._rules(snapshot.rules)

    def _drift(self, drift: Drift) -> Iterator[RenderableType]:
        title, color, verb = _ENDING if drift.resolves else _BEGINNING
        facts = [f"{verb} at {drift.change_position:,}", f"noticed at {drift.position:,}"]
        details = [f"ends event {drift.resolves}" if drift.resolves else f"event {drift.id}"]
        if drift.time and drift.change_time:
            details += facts
            day = "" if drift.time.date() == drift.change_time.date() else "%Y-%m-%d "
            facts = [f"{verb} {drift.change_time:%Y-%m-%d %H:%M:%S}"]
            facts.append(f"noticed {drift.time:{day}%H:%M:%S %Z}")
        yield self._heading(title, color, drift.stream, facts)
        if not self._clipped:
            yield Text(printable(" · ".join([*details, f"{drift.detector} detector"])), "dim")
        targeted = any(change.rate_after is not None for change in drift.changes)
        headers = ("of baskets", "rate before", "rate after") if targeted else ("before", "after")
        rows = map(_change, drift.changes)
        yield from self._table(("itemset", *headers, "p"), rows, len(drift.changes))

    def _mining(self, mining: Mining, total: int) -> Iterator[RenderableType]:
        facts = [f"baskets {mining.start:,} to {mining.end:,}", _TRIGGERS[mining.trigger]]
        if mining.start_time and mining.end_time:
            facts.append(
                f"{mining.start_time:%Y-%m-%d %H:%M:%S} to {mining.end_time:%Y-%m-%d %H:%M:%S %Z}"
            )
        yield self._heading("Genetic search", "magenta", mining.stream, facts)
        yield from self._causes(mining.causes)
        first = mining.itemsets[0] if mining.itemsets else MinedItemset((), 0, 0, None)
        compared, targeted = first.support_before is not None, first.rate is not None
        if not mining.causes and (compared or targeted or mining.drift_id):
            yield self._line("No itemset stands out as a cause.")
        if self._clipped and mining.causes:
            return
        if mining.superseded:
            yield self._line("Superseded by a newer search, so no itemsets are listed.")
            return
        ending = "converged" if mining.stopped == "converged" else "budget spent"
        yield self._line(
            f"{_among(len(mining.itemsets), total, 'itemset')} in "
            f"{mining.min_count:,}+ baskets, perhaps not all; "
            f"{ending} in generation {mining.generations:,}"
        )
        headers = ("itemset", "count", *(("before", "after") if compared else ("support",)))
        rows = (
            (_items(row.items), f"{row.count:,}", *_shift(row.support_before, row.support))
            + (() if row.rate is None else (_percent(row.rate),))
            for row in mining.itemsets
        )
        top = self._top_below_causes if mining.causes else None
        yield from self._table(headers + ("rate",) * targeted, rows, len(mining.itemsets), top)
        yield from self._rules(mining.rules)

    def _causes(self, causes: list[Cause]) -> Iterator[RenderableType]:
        for cause in causes[:1]:
            rows = ((_items(c.items), *_figures(c).values(), f"{c.p_value:.0e}") for c in causes)
            yield from self._table(("cause", *_figures(cause), "p"), rows, len(causes))

    def _comparison(self, comparison: Comparison) -> Iterator[RenderableType]:
        span = f"position {comparison.since:,} to {comparison.position:,}"
        yield self._heading("Changes", "cyan", comparison.stream, [span])
        kinds = Counter(row.kind for row in comparison.differences)
        yield self._line(", ".join(f"{n:,} {kind}" for kind, n in kinds.items()) or "none")
        rows = (
            (
                _items(row.items),
                Text(row.kind, _KIND_STYLES.get(row.kind, "dim")),
                _count(row.count_before),
                _count(row.count_after),
            )
            for row in comparison.differences
        )
        yield from self._table(("itemset", "change", "before", "after"), rows, kinds.total())

    def _related(self, table: RelatedTable, total: int) -> Iterator[RenderableType]:
        items = _among(len(table.rows), total, "item")
        yield self._heading("Related", "green", table.stream, [items])
        rows = ((_companions(row), f"{row.count:,}") for row in table.rows)
        yield from self._table(("item → companions, with scores", "count"), rows, len(table.rows))

    def _rules(self, rules: Rules) -> Iterator[RenderableType]:
        rows = (
            (
                _items(rule.antecedents).append(" → ", "cyan") + _items(rule.consequents),
                f"{rule.count:,}",
                _percent(rule.confidence),
                f"{rule.lift:,.2f}",
            )
            for rule in rules
        )
        title = f"rule, by {self._filter.rank_by}{', of those kept' if rules.limited else ''}"
        yield from self._table((title, "count", "confidence", "lift"), rows, len(rules))

    def _heading(self, title: str, color: str, stream: str, facts: list[str]) -> Text:
        heading = self._line("").append(title, f"bold {color}")
        heading.append(f" {printable(stream)}", "bold")
        return heading.append(" · " + " · ".join(facts), "dim")

    def _line(self, words: str) -> Text:
        return Text(words, no_wrap=self._clipped, overflow=self._overflow)

    def _table(
        self, headers: Cells, rows: Iterable[Cells], total: int, top: int | None = None
    ) -> Iterator[RenderableType]:
        if not total:
            return
        top = top or self._top
        hidden = f"{total - top:,} more" if total > top else ""
        title = f"{headers[0]} ({hidden} not shown)" if hidden and self._clipped else headers[0]
        table = Table(
            Column(title, ratio=1, no_wrap=self._clipped, overflow=self._overflow),
            *(Column(header, justify="right", no_wrap=True) for header in headers[1:]),
            box=None if self._clipped else box.SIMPLE_HEAD,
            show_edge=False,
            expand=self._clipped,
            border_style="dim",
            header_style="dim underline" if self._clipped else "bold",
        )
        for row in islice(rows, top):
            table.add_row(*row)
        yield table
        if hidden and not self._clipped:
            yield Text(f" … and {hidden}; --top N shows more, --csv or --json all", "dim")


def _items(items: Items) -> Text:
    text = Text(printable(", ".join(f'"{n}"' if "," in n else n for n in items[:_SHOWN_ITEMS])))
    if len(items) > _SHOWN_ITEMS:
        text.append(f" and {len(items) - _SHOWN_ITEMS:,} more", "dim")
    return text


def _companions(row: Related) -> Text:
    scored = (_items((c.item,)).append(f" {c.score:.2f}", "dim") for c in row.companions)
    return Text.assemble((printable(row.item), "bold"), (" → ", "cyan"), Text(", ").join(scored))


def _figures(cause: Cause) -> dict[str, str | Text]:
    """A cause's cells by their headers, which depend on the question that it answers."""
    if cause.target_count is None:
        before, after = _shift(cause.support_before, cause.support)
        return {"count": f"{cause.count:,}", "before": before, "after": after}
    rates = {"rate": cause.rate, "elsewhere": cause.rate_elsewhere}
    if cause.count_before is not None:
        rates = {"rate before": cause.rate_before} | rates
    cells = {name: "-" if rate is None else _percent(rate) for name, rate in rates.items()}
    return {"targets": f"{cause.target_count:,} of {cause.count:,}", **cells}


def _change(change: Change) -> Cells:
    items = _items(change.items) if change.items else Text("all baskets", "italic")
    p_value = "" if change.p_value is None else f"{change.p_value:.0e}"
    if change.rate_after is None:
        return items, *_shift(change.support_before, change.support_after), p_value
    rates = _shift(change.rate_before, change.rate_after, colors=("red", "green"))
    return items, _percent(change.support_after), *rates, p_value


def _count(count: int | None) -> str:
    return "-" if count is None else f"{count:,}"


def _among(selected: int, total: int, noun: str) -> str:
    whole = f"{total:,} {noun}{'' if total == 1 else 's'}"
    return f"{selected:,} of {whole}" if selected < total else whole


def _percent(share: float) -> str:
    return f"{share:.4%}" if 0 < share < 0.0001 else f"{share:.2%}"


def _shift(before: float | None, after: float, colors: tuple[str, str] = ("green", "red")) -> Cells:
    if before is None:
        return (_percent(after),)
    cell = Text(_percent(after))
    if after > before:
        cell.append(" ▲", colors[0])
    elif after < before:
        cell.append(" ▼", colors[1])
    return _percent(before), cell


def _bar(share: float) -> Text:
    cells = max(1, round(share * _BAR_CELLS))
    return Text.assemble(("━" * cells, "cyan"), ("─" * (_BAR_CELLS - cells), "bright_black"))
