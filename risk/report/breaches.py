"""The use of each limit over a report folder's runs, and its breaches."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from risk.core import theme
from risk.core.errors import InputError, listing
from risk.core.json_values import json_ready
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.dates.days import to_timestamp
from risk.report.layout import ReportTable, Section
from risk.report.limits import STATUSES, LimitUse
from risk.report.runs import LIMITS, StoredRun, readable_runs, run_folders, same_series, skipped_run_note

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_KEYS = ["name", "scope"]
_FIGURES = ["value", "limit", "use"]
_BREACH_COLUMNS = ["first", "last", "days", "peak", "peak_on", "open"]
_MOST_DRAWN, _MOST_SHOWN = 8, 60


@dataclass(frozen=True, repr=False, eq=False)
class LimitHistory(Result):
    """How much of each limit was used on each date that has a run, against the limit as it then stood.

    Attributes
    ----------
    table : DataFrame
        A row for each date and check: date, name, scope, value and limit (in currency), use (a fraction of
        the limit) and status.
    dates : DatetimeIndex
        The dates of the runs.
    provenance : Provenance
        The last date, the currency and notes.
    """

    table: pd.DataFrame
    dates: pd.DatetimeIndex
    provenance: Provenance

    @cached_property
    def use(self) -> pd.DataFrame:
        """Date x (name, scope), as a fraction of the limit. NaN where a run did not check or list it."""
        return self.table.pivot(index="date", columns=_KEYS, values="use").reindex(self.dates)

    @cached_property
    def breaches(self) -> pd.DataFrame:
        """A row for each spell in breach, latest first.

        It has the name and scope, the `first` and `last` date, the `days` on which a run found the breach,
        the `peak` use and its date `peak_on`, and whether it is still `open`. A run that could not check the
        limit does not end a spell.
        """
        spells = []
        ever = self.table.groupby(_KEYS)["status"].transform(lambda status: status.eq("breach").any())
        for key, rows in self.table[ever.astype(bool)].groupby(_KEYS):
            days = rows.set_index("date").reindex(self.dates)
            days = days[days["status"] != "unchecked"]
            over = days["status"] == "breach"
            for _, use in days.loc[over, "use"].groupby((~over).cumsum()[over]):
                first, last = use.index[[0, -1]]
                spells.append((*key, first, last, len(use), use.max(), use.idxmax(), last == days.index[-1]))
        table = pd.DataFrame(spells, columns=[*_KEYS, *_BREACH_COLUMNS])
        return table.sort_values(["last", "peak"], ascending=False, kind="stable", ignore_index=True)

    def summary(self) -> pd.DataFrame:
        """By name and scope: the latest status and use, the peak, and the days in breach with the first."""
        table, rows = self.table, self.table.groupby(_KEYS)
        latest = table[table["date"] == self.dates[-1]].set_index(_KEYS)
        peaks = (
            table.sort_values("use", ascending=False, kind="stable").drop_duplicates(_KEYS).set_index(_KEYS)
        )
        over = table[table["status"] == "breach"].groupby(_KEYS)["date"]
        found = rows["use"].mean().to_frame("mean_use")
        found = found.assign(
            status=latest["status"].reindex(found.index, fill_value="not listed"),
            use=latest["use"],
            peak=peaks["use"],
            peak_on=peaks["date"].where(peaks["use"].notna()),
            days_in_breach=over.size().reindex(found.index, fill_value=0),
            first_breach=over.min().reindex(found.index),
        )
        columns = ["status", "use", "mean_use", "peak", "peak_on", "days_in_breach", "first_breach"]
        return found[columns].sort_values(["days_in_breach", "peak"], ascending=False, kind="stable")

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON values, with `table` and `breaches` as lists of rows."""
        rows = {"table": self.table.to_dict("records"), "breaches": self.breaches.to_dict("records")}
        return super().to_dict() | json_ready(rows)

    def lines(self) -> list[str]:
        """A sentence for each of the worst breaches that are still open and did not start on the last day."""
        lasting = [spell for spell in self.breaches.to_dict("records") if spell["open"] and spell["days"] > 1]
        return [
            f"{spell['name']}, {spell['scope']} has been in breach since {spell['first']:%Y-%m-%d}: "
            f"{spell['days']:,} days, with a peak of {spell['peak']:.1%} on {spell['peak_on']:%Y-%m-%d}."
            for spell in lasting[:_MOST_DRAWN]
        ]

    def plot(self) -> "Figure":
        """The use of the eight limits that were breached most or came nearest to it."""
        chart = theme.figure("Limit use over time", "", "Share of the limit", self.provenance)
        days = self.dates.strftime("%Y-%m-%d")
        for place, key in enumerate(self.summary().index[:_MOST_DRAWN]):
            use = self.use[key]
            chart.add_scatter(
                x=days,
                y=use,
                name=theme.text(", ".join(key)),
                mode="lines+markers",
                line_color=theme.PALETTE[place % len(theme.PALETTE)],
                marker={"size": [9 if share > 1 else 4 for share in use]},
            )
        chart.add_hline(1, line={"color": theme.RED, "dash": "dash", "width": 1})
        chart.update_xaxes(type="category", nticks=6, tickangle=0).update_layout(showlegend=True)
        return chart.update_yaxes(tickformat=".0%", rangemode="tozero")


def limit_history(
    out: str | os.PathLike[str],
    start: date | str | None = None,
    end: date | str | None = None,
    *,
    title: str | None = None,
) -> LimitHistory:
    """The use and the breaches of each limit, from the last stored run of each date.

    Parameters
    ----------
    out : path
        The report folder, such as a workspace's `reports`.
    start, end : date or "YYYY-MM-DD", optional
        Both included. By default all the runs.
    title : str, optional
        Which report to follow, in a folder that has several. By default the one that ran last.

    Returns
    -------
    LimitHistory
        With `summary`, `breaches` and `plot`.

    Raises
    ------
    InputError
        If no such run checked a limit.
    """
    first = "" if start is None else str(to_timestamp(start, "start").date())
    last = "9" if end is None else str(to_timestamp(end, "end").date())
    runs: list[StoredRun] = []
    notes: list[str] = []
    others: set[str] = set()
    for day, folders in run_folders(Path(out).expanduser()):
        for run in readable_runs(folders if first <= day <= last else [], notes):
            if same_series(runs[0].summary, run.summary) if runs else title in (None, run.summary["title"]):
                runs.append(run)
                break
            others.add(f"{run.summary['title']!r} on {run.summary.get('book') or 'its book'}")
    if others:
        notes.append(f"The runs of other reports are left out: {listing(sorted(others), 4)}.")
    checks = stored_checks(runs, notes.append)
    if not any(len(table) for table in checks.values()):
        advice = notes[-1] if others and not runs else "Set some in a report's config, and run it."
        raise InputError(f"{out} has no run{' of those dates' if start or end else ''} with limits. {advice}")
    head = runs[0].summary
    provenance = Provenance(
        as_of=runs[0].as_of, currency=head["currency"], source=str(out), simulated=head["simulated"]
    )
    return history_of(checks, provenance.noting(notes))


def limit_section(limits: LimitUse, runs: list[StoredRun], summary: dict[str, Any]) -> Section:
    """Today's use of each limit, and its history. Sentences on lasting breaches go in `summary`."""
    tables = {"checks": ReportTable("Use of each limit, worst first", limits.table, _MOST_SHOWN, bars="use")}
    notes, kept, summary["lasting_breaches"] = list(limits.gaps), {LIMITS: limits.table}, []
    if limits.unlisted:
        notes.append(f"{limits.unlisted:,} more groups are within their limits, and are not listed.")
    if not runs or limits.table.empty:
        return Section(tables, notes=notes, cached=kept)
    checks = stored_checks(runs, notes.append) | {date.fromisoformat(summary["as_of"]): limits.table}
    history = history_of(checks, replace(limits.provenance, notes=()))
    summary["lasting_breaches"] = history.lines()
    tables["history"] = ReportTable("Use over the stored runs", history.summary().reset_index(), 15)
    if len(history.breaches):
        tables["breaches"] = ReportTable("Breaches, latest first", history.breaches, 10)
    return Section(tables, [history.plot], [*notes, *history.provenance.notes], cached=kept)


def stored_checks(runs: list[StoredRun], skipped: Callable[[str], None]) -> dict[date, pd.DataFrame]:
    """Each run's table of limit use by date. `skipped` is called with a note on each unreadable one."""
    checks = {}
    for run in runs:
        try:
            checks[run.as_of] = run.limits()
        except InputError as error:
            skipped(skipped_run_note(run.folder, error))
    return checks


def history_of(checks: Mapping[date, pd.DataFrame], provenance: Provenance) -> LimitHistory:
    """Join the tables of limit use of several dates into a history. At least one must have a row."""
    dates = pd.DatetimeIndex(sorted(checks), name="date")
    tables = {day: checks[day.date()] for day in dates if len(checks[day.date()])}
    table = pd.concat(tables, names=["date"]).reset_index("date").astype(dict.fromkeys(_FIGURES, float))
    # Of two limits with one name and scope, the one that is used more stands for both.
    table = table.sort_values("use", ascending=False, kind="stable")
    table = table.sort_values("status", key=lambda status: status.map(STATUSES.index), kind="stable")
    table = table.drop_duplicates(["date", *_KEYS]).sort_values("date", kind="stable", ignore_index=True)
    note = f"{len(dates):,} runs from {dates[0]:%Y-%m-%d} to {dates[-1]:%Y-%m-%d}. Days are those with a run."
    return LimitHistory(table[["date", *_KEYS, *_FIGURES, "status"]], dates, provenance.noting([note]))
