"""Items and figures as the cells of a table."""

from itertools import zip_longest

from rich.text import Text

from driftset.results.itemsets import Items
from driftset.results.messages import Cause, Change
from driftset.results.related import Related
from driftset.text import printable

_SHOWN_ITEMS = 40
_BAR_CELLS = 12

Cells = tuple[str | Text, ...]


def items(names: Items) -> Text:
    text = Text(printable(", ".join(f'"{n}"' if "," in n else n for n in names[:_SHOWN_ITEMS])))
    if len(names) > _SHOWN_ITEMS:
        text.append(f" and {len(names) - _SHOWN_ITEMS:,} more", "dim")
    return text


def companions(row: Related) -> Text:
    scored = (items((c.item,)).append(f" {c.score:.2f}", "dim") for c in row.companions)
    return Text.assemble((printable(row.item), "bold"), (" → ", "cyan"), Text(", ").join(scored))


def cause_figures(cause: Cause) -> dict[str, str | Text]:
    """A cause's cells by their headers, which depend on the question that it answers."""
    if cause.target_count is None:
        before, after = shift(cause.support_before, cause.support)
        return {"count": f"{cause.count:,}", "before": before, "after": after}
    rates = {"rate": cause.rate, "elsewhere": cause.rate_elsewhere}
    if cause.count_before is not None:
        rates = {"rate before": cause.rate_before} | rates
    cells = {name: "-" if rate is None else percent(rate) for name, rate in rates.items()}
    return {"targets": f"{cause.target_count:,} of {cause.count:,}", **cells}


def change_figures(change: Change) -> Cells:
    cohort = items(change.items) if change.items else Text("all baskets", "italic")
    p_value = "" if change.p_value is None else f"{change.p_value:.0e}"
    if change.rate_after is None:
        return cohort, *shift(change.support_before, change.support_after), p_value
    rates = shift(change.rate_before, change.rate_after, colors=("red", "green"))
    return cohort, percent(change.support_after), *rates, p_value


def aligned(rows: list[Cells], gap: int) -> list[Text]:
    """Each row's cells but the first as one text, in columns that are flush right."""
    _, *columns = zip_longest(*rows, fillvalue="")
    lines = [Text() for _ in rows]
    for place, column in enumerate(columns):
        width = max(map(len, column)) + (gap if place else 0)
        for line, cell in zip(lines, column, strict=True):
            line.append(" " * (width - len(cell))).append(cell)
    return lines


def count(baskets: int | None) -> str:
    return "-" if baskets is None else f"{baskets:,}"


def among(selected: int, total: int, noun: str) -> str:
    whole = f"{total:,} {noun}{'' if total == 1 else 's'}"
    return f"{selected:,} of {whole}" if selected < total else whole


def percent(share: float) -> str:
    return f"{share:.4%}" if 0 < share < 0.0001 else f"{share:.2%}"


def shift(before: float | None, after: float, colors: tuple[str, str] = ("green", "red")) -> Cells:
    if before is None:
        return (percent(after),)
    cell = Text(percent(after))
    if after > before:
        cell.append(" ▲", colors[0])
    elif after < before:
        cell.append(" ▼", colors[1])
    return percent(before), cell


def bar(share: float) -> Text:
    filled = max(1, round(share * _BAR_CELLS))
    return Text.assemble(("━" * filled, "cyan"), ("─" * (_BAR_CELLS - filled), "bright_black"))
