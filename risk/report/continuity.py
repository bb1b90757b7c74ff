"""What links a report to the runs before it: the change of VaR, and the trend."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from risk.core.errors import InputError
from risk.market.market import Market
from risk.market.quality.questions import DoubtfulQuotes
from risk.pricing import pricer_for
from risk.report import charts
from risk.report.books import PastBooks
from risk.report.doubts import as_answered
from risk.report.layout import ReportTable, Section, flat
from risk.report.measures import Measures
from risk.report.runs import StoredRun, continues_from, readable_runs, run_folders, skipped_run_note
from risk.var.change import change_up_to

_TREND_RUNS = 250
_MOST_RUNS = 280  # enough for the days of a whole year
_MEANINGS = {
    "time": "The positions are nearer to maturity.",
    "market level": "Their sensitivities changed with yields and prices.",
    "calendar": "Scheduled events came into the horizon, or left it.",
    "volatility": "The forecast of each driver's volatility changed.",
    "correlation": "The forecast of how drivers move together changed.",
    "tail shape": "The weight of large moves changed.",
    "positions": "The book changed.",
    "options aged": "What the options' loss of time value adds to the figure changed.",
    "restated": "The last run's own figure differs on today's data, settings or version.",
}
_TREND = ["as_of", "var", "es", "dv01", "status", "backfilled"]


@dataclass(frozen=True, eq=False)
class EarlierRuns:
    """The stored runs that measured the same book in the same way, one for each date, oldest first.

    `notes` say why a run was not used. `findings` are the notes that the user should act on, such as damage.
    `same_day` are the earlier runs of the report's own date, which this one replaces.
    """

    runs: list[StoredRun] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    same_day: list[StoredRun] = field(default_factory=list)

    @classmethod
    def of(cls, out: Path, summary: dict[str, Any], measures: Measures) -> "EarlierRuns":
        """Find them in the report folder `out`, for the report whose `summary` this is."""
        runs: list[StoredRun] = []
        notes: list[str] = []
        findings: list[str] = []
        same_day: list[StoredRun] = []
        for day, folders in run_folders(out):
            if day == summary["as_of"]:
                with suppress(InputError):
                    same_day += [
                        r
                        for r in readable_runs(folders, [])
                        if continues_from(summary, measures.priced_positions, r)
                    ]
            if day >= summary["as_of"] or len(runs) >= _MOST_RUNS:
                continue
            # A book changes over months, so each run is compared with the next one and not with today's.
            positions = runs[-1].positions if runs else measures.priced_positions
            for run in readable_runs(folders, findings):
                try:
                    if continues_from(summary, positions, run):
                        if not runs:
                            findings += _findings(run, measures)
                        runs.append(replace(run, summary=as_answered(run.summary, measures.market)))
                        break
                except InputError as error:
                    findings.append(skipped_run_note(run.folder, error))
            else:
                if not runs and not notes and not findings:
                    notes.append(f"The run of {day} had another book, title, currency or VaR measure.")
        return cls(runs[::-1], [*notes, *findings], findings, same_day[::-1])

    @property
    def previous(self) -> dict[str, Any] | None:
        """The date, VaR and ES of the last run, if there is one."""
        if not self.runs:
            return None
        return {key: self.runs[-1].summary[key] for key in ("as_of", "var", "es")} | {"published": True}

    @property
    def runs_with_caches(self) -> list[StoredRun]:
        """Every run that may have cached days, oldest first.

        It includes runs that a rerun replaced, since the rerun caches only the days that it worked out.
        """
        return [each for run in self.runs for each in _with_replaced_runs(run)] + self.same_day

    @property
    def outcomes(self) -> list[dict[str, Any]]:
        """The checks of published VaR that these runs made."""
        return [outcome for run in self.runs for outcome in run.summary.get("outcomes", ())]

    def since(self, market: Market) -> date:
        """The date to compare with: that of the last run if the history has it, or else the previous date."""
        if self.runs and pd.Timestamp(self.runs[-1].as_of) in market.dates:
            return self.runs[-1].as_of
        return market.dates[-2:][0].date()


def _with_replaced_runs(run: StoredRun) -> list[StoredRun]:
    """The earlier runs of a run's date, and then the run itself."""
    folders = [run.folder.with_name(str(number)) for number in range(1, int(run.folder.name))]
    return [*readable_runs(folders, []), run]


def _findings(run: StoredRun, measures: Measures) -> list[str]:
    """Warnings about the last run's book that today's does not have, such as a term now refused.

    Raises an `InputError` if the stored positions are damaged.
    """
    run.positions()
    try:
        book = run.book()
        if pd.Timestamp(run.as_of) in measures.market.dates:
            with suppress(DoubtfulQuotes):
                pricer_for(book, measures.market.at(run.as_of))  # some faults show only on a date
        return [note for note in book.notes if note not in measures.book.notes]
    except InputError as refusal:
        return [f"The positions of the run of {run.as_of} can no longer be priced. {refusal.cause}"]


def change_section(
    measures: Measures, earlier: EarlierRuns, books: PastBooks, summary: dict[str, Any]
) -> Section:
    """Why VaR and ES changed since the last run. Without one, the previous date's figures go in `summary`."""
    last, previous = earlier.runs[-1] if earlier.runs else None, earlier.previous
    start = pd.Timestamp(last.as_of) if last else measures.market.dates[-2:][0]
    held = None
    if last:
        held = last.book()
    elif books.first <= start < books.as_of:
        held = books.at(start)
    options, since = measures.analysis.var_options, last.as_of if last else None
    change = change_up_to(
        measures.var, measures.book, measures.market, since, held, measures.executor, None, options
    )
    before, causes, notes = change.before, change.causes.copy(), list(change.calendar_notes)
    headline = np.array([before.headline_var, before.headline_es])
    if previous is None:
        previous = {"as_of": str(before.as_of), "var": headline[0], "es": headline[1], "published": False}
        summary["previous"] = previous
        other = "itself on" if held is None else "the book of"
        notes.append(f"There is no earlier run, so today's book is compared with {other} {before.as_of}.")
    added_today = np.array([summary["var"] - measures.var.var, summary["es"] - measures.var.es])
    if (ageing := added_today - (headline - [before.var, before.es])).any():
        causes.loc["options aged"] = ageing
    restated = headline - [previous["var"], previous["es"]]
    if max(map(abs, restated)) > 1e-9 * abs(before.es):
        causes.loc["restated"] = restated
    rows = flat(causes, "cause", meaning=causes.index.map(_MEANINGS))
    table = ReportTable(
        f"Change since {previous['as_of']}, by cause",
        rows,
        total=causes.columns.tolist(),
        losses=("var", "es"),
    )
    chart = partial(charts.var_change, causes["var"], previous["var"], measures.var.provenance)
    return Section({"causes": table}, [chart], notes)


def trend_section(measures: Measures, earlier: EarlierRuns, summary: dict[str, Any]) -> Section:
    """The figures of each run, with the P&L that followed them."""
    if not earlier.runs:
        return Section({}, notes=earlier.notes, missing="There is no earlier run to set beside this one.")
    runs = pd.DataFrame([*(run.summary for run in earlier.runs[-_TREND_RUNS:]), summary], columns=_TREND)
    known = [*earlier.outcomes, *summary["outcomes"]]
    latest = {outcome["as_of"]: outcome for outcome in known}
    checks = pd.DataFrame(
        [latest.get(day, {}) for day in runs["as_of"]],
        columns=["pnl", "exceeded", "actual", "actual_exceeded"],
    )
    runs = runs.assign(as_of=pd.to_datetime(runs["as_of"]), **checks[["pnl", "actual"]].astype(float))

    def record(series: str, exceeded: str) -> str:
        count, beyond = int(runs[series].count()), int(checks[exceeded].eq(True).sum())
        return f"{beyond:,} in {count:,}, against {count * (1 - summary['confidence']):,.2f} expected"

    notes = [
        f"Losses beyond VaR: {record('pnl', 'exceeded')}. This P&L is hypothetical: that of each run's own "
        "positions under the move that followed, with the date held.",
        f"On actual P&L, with trades, marks and carry: {record('actual', 'actual_exceeded')}.",
        *earlier.notes,
    ]
    chart = partial(charts.trend, runs, measures.var.provenance)
    return Section({"runs": ReportTable("Runs, latest first", runs.iloc[::-1], 8)}, [chart], notes)
