"""Results as Rich tables. Names pass through `Text`, so that none is read as markup."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from rich import box
from rich.console import Group, OverflowMethod, RenderableType
from rich.table import Column, Table
from rich.text import Text

from driftset.cli import cells
from driftset.cli.cells import Cells
from driftset.results.difference import Comparison
from driftset.results.messages import Cause, Drift, MinedItemset, Mining, Snapshot
from driftset.results.related import RelatedTable
from driftset.results.rules import Rules
from driftset.results.selection import Selection, Shown
from driftset.text import printable

DEFAULT_TOP = 20
_TOP_BELOW_CAUSES = 5
_TRIGGERS = {
    "filled": "the window",  # which for `evolve` need not be full
    "drift": "since the change",
    "settled": "settled after the change",
}
_BEGINNING, _ENDING = ("Drift", "yellow", "began"), ("Resolved", "green", "ended")
_KIND_STYLES = {"newly frequent": "green", "no longer frequent": "red"}


class Layout:
    """Lays out the selected rows of a result. If `clipped`, in as few lines as it can."""

    def __init__(self, selection: Selection, *, clipped: bool = False) -> None:
        self._filter = replace(selection, top=None, rank_by=selection.rank_by or "leverage")
        self._top = selection.top or DEFAULT_TOP
        self._asked_top = selection.top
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
        found = cells.among(len(snapshot.itemsets), total, "closed itemset")
        line = self._line(f"{found} with a count of at least {snapshot.min_count:,}")
        yield line.append(" (raised to fit --max-itemsets)", "yellow") if snapshot.limited else line
        most = next(iter(snapshot.itemsets.counts.values()), 1)
        rows = (
            (
                cells.items(row.items),
                f"{row.count:,}",
                cells.percent(row.support),
                cells.bar(row.count / most),
            )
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
        rows = map(cells.change_figures, drift.changes)
        yield from self._table(("itemset", *headers, "p"), rows, len(drift.changes))

    def _mining(self, mining: Mining, total: int) -> Iterator[RenderableType]:
        facts = [f"baskets {mining.start:,} to {mining.end:,}", _TRIGGERS[mining.trigger]]
        if (start := mining.start_time) and (end := mining.end_time):
            day = "" if start.date() == end.date() else "%Y-%m-%d "
            facts.append(f"{start:%Y-%m-%d %H:%M} to {end:{day}%H:%M %Z}")
        yield self._heading("Genetic search", "magenta", mining.stream, facts)
        if mining.rate is not None and mining.rate_before is not None:
            before, after = map(cells.percent, (mining.rate_before, mining.rate))
            yield self._line(f"The target rate of all baskets went from {before} to {after}.")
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
        is_asked = self._asked_top or len(mining.itemsets) < total
        if mining.causes and mining.drift_id and not is_asked:
            # Beside a drift's causes, the fittest itemsets are mostly a few large baskets' overlap.
            found = cells.among(total, total, "itemset")
            yield Text(f"The search also found {found}; --top N shows them.", "dim")
            yield from self._rules(mining.rules, _TOP_BELOW_CAUSES)
            return
        yield self._line(
            f"{cells.among(len(mining.itemsets), total, 'itemset')} in "
            f"{mining.min_count:,}+ baskets, perhaps not all; "
            f"{ending} in generation {mining.generations:,}"
        )
        headers = ("itemset", "count", *(("before", "after") if compared else ("support",)))
        rows = (
            (
                cells.items(row.items),
                f"{row.count:,}",
                *cells.shift(row.support_before, row.support),
            )
            + (() if row.rate is None else (cells.percent(row.rate),))
            for row in mining.itemsets
        )
        top = self._asked_top or _TOP_BELOW_CAUSES if mining.causes else None
        yield from self._table(headers + ("rate",) * targeted, rows, len(mining.itemsets), top)
        yield from self._rules(mining.rules)

    def _causes(self, causes: list[Cause]) -> Iterator[RenderableType]:
        for cause in causes[:1]:
            rows = (
                (cells.items(c.items), *cells.cause_figures(c).values(), f"{c.p_value:.0e}")
                for c in causes
            )
            yield from self._table(("cause", *cells.cause_figures(cause), "p"), rows, len(causes))

    def _comparison(self, comparison: Comparison) -> Iterator[RenderableType]:
        span = f"position {comparison.since:,} to {comparison.position:,}"
        yield self._heading("Changes", "cyan", comparison.stream, [span])
        kinds = Counter(row.kind for row in comparison.differences)
        yield self._line(", ".join(f"{n:,} {kind}" for kind, n in kinds.items()) or "none")
        rows = (
            (
                cells.items(row.items),
                Text(row.kind, _KIND_STYLES.get(row.kind, "dim")),
                cells.count(row.count_before),
                cells.count(row.count_after),
            )
            for row in comparison.differences
        )
        yield from self._table(("itemset", "change", "before", "after"), rows, kinds.total())

    def _related(self, table: RelatedTable, total: int) -> Iterator[RenderableType]:
        items = cells.among(len(table.rows), total, "item")
        yield self._heading("Related", "green", table.stream, [items])
        rows = ((cells.companions(row), f"{row.count:,}") for row in table.rows)
        yield from self._table(("item → companions, with scores", "count"), rows, len(table.rows))

    def _rules(self, rules: Rules, top: int | None = None) -> Iterator[RenderableType]:
        rows = (
            (
                cells.items(rule.antecedents).append(" → ", "cyan") + cells.items(rule.consequents),
                f"{rule.count:,}",
                cells.percent(rule.confidence),
                f"{rule.lift:,.2f}",
            )
            for rule in rules
        )
        title = f"rule, by {self._filter.rank_by}{', of those kept' if rules.limited else ''}"
        yield from self._table((title, "count", "confidence", "lift"), rows, len(rules), top)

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
        shown = list(islice(rows, top))
        # Rich takes long over each cell, so all figures of a row share one.
        header, *figures = cells.aligned([headers, *shown], gap=2 if self._clipped else 3)
        table = Table(
            Column(title, ratio=1, no_wrap=self._clipped, overflow=self._overflow),
            Column(header, width=len(header), no_wrap=True),
            box=None if self._clipped else box.SIMPLE_HEAD,
            show_edge=False,
            expand=self._clipped,
            border_style="dim",
            header_style="dim underline" if self._clipped else "bold",
        )
        for row, own in zip(shown, figures, strict=True):
            table.add_row(row[0], own)
        yield table
        if hidden and not self._clipped:
            yield Text(f" … and {hidden}; --top N shows more, --csv or --json all", "dim")
