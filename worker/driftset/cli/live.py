"""One screen that keeps showing the newest itemsets, the newest drift and its explanation."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from rich.console import Console, ConsoleOptions, Group, RenderResult
from rich.live import Live
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from driftset.cli.tables import Layout
from driftset.results.messages import Drift, Mining, Snapshot
from driftset.results.related import RelatedTable
from driftset.results.rules import Rules
from driftset.results.selection import Selection, Shown

_SIDE_BY_SIDE = 130
"""The least width at which the itemsets stand beside the drift."""

# The lines that headings and footers take, beside the rows.
_SNAPSHOT_FRAME, _RULES_FRAME, _EVENTS_FRAME = 3, 2, 6


class LiveView:
    """Shows one stream: the first heard of, until another one drifts."""

    def __init__(self, selection: Selection, note: str) -> None:
        self._selection = selection
        self._note = note
        self._stream = ""
        self._drifts = 0
        self._snapshots: dict[str, Snapshot] = {}
        self._related: RelatedTable | None = None
        self._drift: Drift | None = None
        self._mining: Mining | None = None

    def show(self, result: Shown) -> None:
        self._stream = self._stream or result.stream
        match result:
            case Snapshot():
                self._snapshots[result.stream] = result
            case RelatedTable() if result.stream == self._stream:
                self._related = result
            case Drift():
                self._stream, self._drift = result.stream, result
                self._drifts += result.resolves is None
            case Mining() if result.stream == self._stream:
                self._mining = replace(result, rules=Rules())

    def forget(self, stream: str) -> None:
        self._snapshots.pop(stream, None)
        if stream == self._stream:
            self._stream = next(iter(self._snapshots), "")
            self._drift = self._mining = self._related = None

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        height = console.height - 3
        if options.max_width >= _SIDE_BY_SIDE:
            columns = Table.grid(expand=True)
            columns.add_column(ratio=1)
            columns.add_column(ratio=1)
            columns.add_row(self._itemsets(height), Padding(self._events(height), (0, 0, 0, 3)))
            yield columns
        else:
            events = self._events(height * 3 // 5)
            yield self._itemsets(height - len(console.render_lines(events, options)) - 1)
            yield Text()
            yield events
        facts = [f"drifts: {self._drifts:,}", self._note]
        if len(self._snapshots) > 1:
            facts.insert(0, f"streams: {len(self._snapshots):,}")
        yield Text("\n" + " · ".join(filter(None, facts)), "dim", no_wrap=True)

    def _itemsets(self, height: int) -> Group:
        snapshot = self._snapshots.get(self._stream)
        if snapshot is None:
            return Group(Text("Waiting for the first snapshot…", "dim"))
        rows = height - _SNAPSHOT_FRAME
        if snapshot.causes:  # they take a heading and up to a third of the rows
            snapshot = replace(snapshot, causes=snapshot.causes[: max(1, rows // 3)])
            rows -= 1 + len(snapshot.causes)
        if self._related and self._related.stream == self._stream:
            layout = self._layout((rows - _RULES_FRAME) // 2)
            return Group(layout.of(replace(snapshot, rules=Rules())), layout.of(self._related))
        if snapshot.rules and rows >= 4 * _RULES_FRAME:
            return self._layout((rows - _RULES_FRAME) // 2).of(snapshot)
        return self._layout(rows).of(replace(snapshot, rules=Rules()))

    def _events(self, height: int) -> Group:
        drift, mining = self._drift, self._mining
        layout = self._layout((height - _EVENTS_FRAME) // 2)
        if drift is None:
            quiet = Text("No drift so far.", "dim")
            return Group(quiet, Text(), layout.of(mining)) if mining else Group(quiet)
        if mining is None or mining.drift_id != drift.id:
            return Group(layout.of(drift), Text("\nWaiting for the genetic search…", "dim"))
        return Group(layout.of(drift), Text(), layout.of(mining))

    def _layout(self, rows: int) -> Layout:
        top = max(1, min(rows, self._selection.top or rows))
        return Layout(replace(self._selection, top=top), clipped=True)


@contextmanager
def live_view(selection: Selection, note: str) -> Iterator[LiveView]:
    """Redraws in a thread of its own, so a burst of messages costs one redraw."""
    view = LiveView(selection, note)
    with Live(view, refresh_per_second=4):
        yield view
