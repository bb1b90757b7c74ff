"""The section on P&L: the bridge from the last book to today's, and the month and the year to date."""

from datetime import date
from functools import partial
from typing import Any

import pandas as pd

from risk.core.errors import InputError, listing
from risk.exposure import LINE_TITLES, PNL_LINES, PnLExplain, explain_pnl
from risk.exposure.pnl.lines import CASH_LINES, CLOSING, OPENING, in_order
from risk.market.quality.questions import DoubtfulQuotes
from risk.report import charts
from risk.report.books import PastBooks
from risk.report.layout import ReportTable, Section, flat, stacked_by_tag
from risk.report.ledger import UNSPLIT, Ledger
from risk.report.measures import Measures, with_names
from risk.report.sections import own_notes

PERIODS = {"month": "Month to date", "year": "Year to date"}
"""The periods beside the day, with their titles."""

_CENT = 0.005
_REFIXED = "Fixed afresh between runs"
_PERIOD_COLUMNS = ("day", *PERIODS)
_SUMS = (LINE_TITLES[OPENING], "Actual P&L", "Total P&L", LINE_TITLES[CLOSING])
_NO_GAINS = (*(LINE_TITLES[line] for line in (OPENING, *CASH_LINES, CLOSING)), _REFIXED)
_UNDATED = "the book has no date, so today's risk fixes its tenors and prices afresh, while here they age."
_HELD = "today's positions are held from the opening date, and have since paid down or aged."
_ROLLED = (
    "the report keeps proxies and bonds in distress at their filed values and estimates any default "
    "volatility afresh, while here they follow the market's moves from the opening date."
)


def pnl_section(
    measures: Measures, books: PastBooks, ledger: Ledger, since: date, summary: dict[str, Any]
) -> Section:
    """The P&L since a date and to date, by line, by tag and by position. Its headline goes in `summary`."""
    explained, notes = _explained(measures, books, since)
    periods = _periods(ledger, books, measures) if explained.is_actual else {}
    covers = [period["covers"] for period in periods.values() if period["covers"]]
    if len(covers) == 2 and covers[0].removeprefix("Month") == covers[1].removeprefix("Year"):
        covers = ["Month and year" + covers[0].removeprefix("Month")]
    days = {name: period.pop("days") for name, period in periods.items()}
    summary["pnl"] = {
        "since": explained.start,
        "actual": explained.pnl if explained.is_actual else None,
        "hypothetical": explained.hypothetical if explained.is_actual else explained.pnl,
        "lines": explained.by_factor.to_dict(),
        **{name: periods.get(name) for name in PERIODS},
        "notes": [*notes, *covers, *ledger.restated],
    }
    causes = flat(pd.Series({**explained.by_factor, "total": explained.pnl}, name="pnl"), "cause")
    tables = {
        "causes": ReportTable(f"P&L since {explained.start}", causes, 0),
        "bridge": ReportTable(
            f"From opening to closing value. The day is since {explained.start}",
            _bridge(explained, days),
            60,
            signed=_PERIOD_COLUMNS,
            strong=_SUMS,
            unsigned=_NO_GAINS,
        ),
    }
    positions = with_names(flat(_split(explained, "id", days, ledger, books), "id"), measures.pricer.book)
    tables["by_position"] = ReportTable(
        "P&L by position, largest first",
        positions,
        15,
        total=_PERIOD_COLUMNS,
        share=["day"],
        signed=_PERIOD_COLUMNS,
    )
    if by_tag := {tag: _split(explained, tag, days, ledger, books) for tag in measures.tags}:
        stacked = stacked_by_tag({tag: flat(table, "group") for tag, table in by_tag.items()})
        tables["by_tag"] = ReportTable("P&L by group", stacked, 0)
    by_line = explained.lines.rename(columns=lambda line: line.replace(" ", "_"))
    tables["lines"] = ReportTable("Each position's bridge", flat(by_line, "id"), 0)
    drawn = [explained.plot]
    if len(trades := explained.trades):
        trades = trades.sort_values("pnl", key=abs, ascending=False, kind="stable")
        tables["trades"] = ReportTable("Trades, with their P&L up to the close", trades, 10, total=["pnl"])
    if len(year := days.get("year", ())) > 1:
        drawn.append(partial(charts.daily, year, measures.var.provenance))
        listed = year[["since", "hypothetical", "actual"]].iloc[::-1]
        tables["days"] = ReportTable("Each day of the year", flat(listed, "as_of"), 0)
    if abs(gap := explained.end_value - summary["value"]) > 1:
        is_undated = explained.is_actual or measures.book.as_of is None
        why = _ROLLED if measures.book.filing else _UNDATED if is_undated else _HELD
        notes.append(f"The closing value differs from the report's by {gap:+,.0f}: {why}")
    notes += [*covers, *ledger.restated, *ledger.notes, *own_notes(explained, measures)]
    return Section(tables, drawn, notes)


def _explained(measures: Measures, books: PastBooks, since: date) -> tuple[PnLExplain, list[str]]:
    """The actual P&L, or failing that the P&L of today's book, with the reason."""
    market, start = measures.market, pd.Timestamp(since)
    if books.history is not None:
        start = market.dates[-2:][0]
    why = "A filing shows no trades." if measures.book.filing else "There is no earlier book."
    if books.first <= start < books.as_of:
        try:
            return explain_pnl(books.between(start, books.as_of), market, start), _missing_book_notes(
                books, start
            )
        except DoubtfulQuotes:
            raise
        except InputError as error:
            why = f"The book of {start:%Y-%m-%d} cannot be bridged to today's. {error.cause}"
    held = "Today's positions are held over the whole period, with no trades or marks."
    return explain_pnl(measures.book, market, since), [f"{why} {held}"]


def _missing_book_notes(books: PastBooks, start: pd.Timestamp) -> list[str]:
    if books.has_book(start):
        return []
    last = books.dates[books.dates < start][-1]
    return [f"There is no book for {start:%Y-%m-%d}, so trades and marks since {last:%Y-%m-%d} count today."]


def _periods(ledger: Ledger, books: PastBooks, measures: Measures) -> dict[str, dict[str, Any]]:
    """For the month and the year to date: the days, their P&L, and a sentence if some are missing."""
    dates, today, found = measures.market.dates, books.as_of, {}
    for name, first in (("month", today.replace(day=1)), ("year", today.replace(month=1, day=1))):
        days = ledger.days[ledger.days.index >= first] if len(ledger.days) else ledger.days
        if days.empty:
            continue
        start, before, parts = days["since"].iloc[0], dates[dates < first], []
        if before.empty or start != before[-1]:
            reason = ", the first date with a book" if start <= dates[dates >= books.first][0] else ""
            parts.append(f"runs from {start:%Y-%m-%d}{reason}")
        ends = zip([start, *days.index], [*days["since"], today], strict=True)
        if gaps := [f"{end:%Y-%m-%d} to {again:%Y-%m-%d}" for end, again in ends if end != again]:
            parts.append(f"leaves out {listing(gaps, 3)}, which cannot be valued")
        if absent := [f"{day:%Y-%m-%d}" for day in dates[dates >= start] if not books.has_book(day)]:
            parts.append(
                f"has no book for {listing(absent, 3)}, whose trades and marks count on the next one's date"
            )
        found[name] = {
            "days": days,
            "since": start.date(),
            **{series: float(days[series].sum()) for series in ("actual", "hypothetical")},
            "covers": f"{PERIODS[name]} {', and '.join(parts)}." if parts else None,
        }
    return found


def _bridge(explained: PnLExplain, periods: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """The bridge as line x period. The opening value plus all lines but the totals is the closing value."""
    columns = {"day": pd.Series({**explained.bridge, "hypothetical": explained.hypothetical})}
    for name, days in periods.items():
        ends = {OPENING: days[OPENING].iloc[0], CLOSING: days[CLOSING].iloc[-1]}
        columns[name] = pd.Series({**days.drop(columns="since").sum(), **ends})
    amounts = pd.DataFrame(columns).fillna(0.0)
    lines = in_order(amounts.index)
    causes = [line for line in lines if line in PNL_LINES]
    cash = [line for line in lines[1:-1] if line not in PNL_LINES]
    rows = {LINE_TITLES[line]: amounts.loc[line] for line in (OPENING, *causes)}
    rows["Actual P&L" if explained.is_actual else "Total P&L"] = amounts.loc[causes].sum()
    rows |= {LINE_TITLES[line]: amounts.loc[line] for line in cash}
    # An undated book's "10Y" restarts at each run, so a closing value can differ from the next opening one.
    if ((rest := amounts.loc[CLOSING] - amounts.loc[lines[:-1]].sum()).abs() > _CENT).any():
        rows[_REFIXED] = rest
    rows[LINE_TITLES[CLOSING]] = amounts.loc[CLOSING]
    if explained.is_actual:
        rows["Hypothetical P&L, for comparison"] = amounts.loc["hypothetical"]
    return flat(pd.DataFrame(rows).T, "line")


def _split(
    explained: PnLExplain, tag: str, periods: dict[str, pd.DataFrame], ledger: Ledger, books: PastBooks
) -> pd.DataFrame:
    """Group x period, largest first. Each column adds up to its period's P&L."""
    columns = {"day": explained.by(tag).sum(axis=1)}
    for name, days in periods.items():
        rows = ledger.groups[(ledger.groups["tag"] == tag) & ledger.groups["date"].isin(days.index)]
        amounts = rows.groupby("group")["pnl"].sum()
        if tag == "id" and not books.has_stable_ids:
            amounts = amounts.iloc[:0]
        if abs(rest := days["actual"].sum() - amounts.sum()) > _CENT:
            amounts[UNSPLIT] = rest
        columns[name] = amounts
    table = pd.DataFrame(columns).fillna(0.0)
    if tag == "id" and not books.has_stable_ids:
        table.loc[table.index != UNSPLIT, list(periods)] = float("nan")
    return table.sort_values("day", key=abs, ascending=False, kind="stable")
