"""The quality of market data: a report on a whole history, and warnings about today's risk."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from risk.core import charts, theme
from risk.core.errors import InputError, check_choice, listing
from risk.core.json_values import json_ready
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.dates.days import to_timestamp
from risk.market.credit.units import spreads_in_bp
from risk.market.history import CurveHistory
from risk.market.history_kinds import HISTORY_KINDS
from risk.market.market import Market
from risk.market.quality.findings import (
    Finding,
    date_range_text,
    gap_findings,
    merge_findings,
    quote_findings,
    series_text,
)
from risk.market.quality.questions import Question, read_answers
from risk.market.quality.screen import screened
from risk.market.risk_factors import (
    EQUITY,
    FIXING,
    FX,
    RATES,
    SERIES_KINDS,
    SPREAD,
    VOL,
    Kind,
    RiskFactor,
    kind_of_group,
)
from risk.market.series import checked, fx_rates
from risk.market.tenors import find_tenor
from risk.market.volatility.table import levels_in

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

SEVERITIES = ("error", "warning", "note")
_COLUMNS = ["severity", "problem", "table", "series", "first", "last", "detail"]
_SERIES = {kind.table: kind for kind in (*SERIES_KINDS.values(), FIXING) if kind.table}
_RECENT_ROWS = 260
_SLOW_DECAY = 0.98  # a day's weight in a slow volatility forecast falls by this each day
_MOST_WARNINGS = 5
# Red and orange are kept for the markers.
_LINE_COLOURS = (theme.BLUE, theme.GREEN, theme.SKY, theme.PINK, theme.GREY, theme.YELLOW)
_MARKERS = {
    "error": {"color": theme.RED, "symbol": "x", "size": 10},
    "warning": {"color": theme.ORANGE, "symbol": "circle-open", "size": 10, "line": {"width": 2}},
}


@dataclass(frozen=True, repr=False, eq=False)
class DataQuality(Result):
    """What `check_data` found. The data itself is unchanged.

    Attributes
    ----------
    findings : DataFrame
        A row for each: severity, problem, table, series, first and last date, and detail. An "error" cannot
        be right, a "warning" deserves a look, and a "note" is for the record.
    tables : dict of DataFrame
        What was checked, by name.
    provenance : Provenance
        Its notes say what the readers inferred.
    questions : tuple of Question
        The doubtful quotes that an analysis would ask about.
    """

    findings: pd.DataFrame
    tables: Mapping[str, pd.DataFrame]
    provenance: Provenance
    _originals: Mapping[str, CurveHistory | pd.DataFrame]
    _found: Mapping[str, list[Finding]]
    questions: tuple[Question, ...] = ()

    @property
    def ok(self) -> bool:
        """Whether there is no error."""
        return not (self.findings["severity"] == "error").any()

    def summary(self) -> pd.DataFrame:
        """By table: its span, its size, and its numbers of errors, warnings and notes."""
        spans = {name: (*table.index[[0, -1]], *table.shape) for name, table in self.tables.items()}
        summary = pd.DataFrame(spans.values(), list(spans), ["first", "last", "dates", "series"])
        counts = self.findings.value_counts(["table", "severity"])
        return summary.assign(
            **{f"{each}s": [counts.get((name, each), 0) for name in spans] for each in SEVERITIES}
        )

    def to_dict(self) -> dict[str, Any]:
        """The summary, `ok`, the findings and the questions as strict JSON values."""
        found = {"findings": self.findings.to_dict("records"), "questions": list(map(vars, self.questions))}
        return {"ok": self.ok, **json_ready(found), **super().to_dict()}

    def cleaned(self, table: str | None = None) -> Any:
        """A table, by default the first, with the values that are errors left blank. Nothing else changes.

        A curve comes back as a `CurveHistory`, with a note of how many values were blanked.

        Parameters
        ----------
        table : str, optional
            A name in `tables`.

        Returns
        -------
        CurveHistory or DataFrame
            A copy, of the type that was checked.
        """
        name = self._choose(table)
        frame, original = self.tables[name].copy(), self._originals[name]
        for finding in self._found[name]:
            if finding.severity == "error" and finding.problem != "duplicate date":
                frame.iloc[finding.first : finding.last + 1, list(finding.columns)] = np.nan
        count = int(self.tables[name].count().sum() - frame.count().sum())
        notes = (f"Values left blank as errors in {name}: {count:,}.",) if count else ()
        if isinstance(original, CurveHistory):
            return replace(original, yields=frame, notes=(*original.notes, *notes))
        frame.attrs = {**original.attrs, "notes": (*original.attrs.get("notes", ()), *notes)}
        return frame

    def plot(self, table: str | None = None) -> "Figure":
        """A table's series, by default the first table's, with errors and warnings marked.

        Parameters
        ----------
        table : str, optional
            A name in `tables`.

        Returns
        -------
        Figure
            Up to six series, those with findings first.
        """
        name = self._choose(table)
        frame, found = self.tables[name], [f for f in self._found[name] if f.severity != "note"]
        unit = "yield (%)" if isinstance(self._originals[name], CurveHistory) else "level"
        evenly = np.linspace(0, frame.shape[1] - 1, 3).astype(int).tolist()
        shown = frame.iloc[
            :, sorted(list(dict.fromkeys([*(f.columns[0] for f in sorted(found)), *evenly]))[:6])
        ]
        colours = dict(zip(shown, _LINE_COLOURS, strict=False))
        chart = charts.lines(shown, f"Data quality: {name}", unit, self.provenance, colours=colours)
        filled = frame.ffill().bfill().to_numpy()
        for severity, marker in _MARKERS.items():
            if marked := [f for f in found if f.severity == severity]:
                x, y = frame.index[[f.first for f in marked]], [filled[f.first, f.columns[0]] for f in marked]
                texts = theme.texts(f"{series_text(frame.columns, f)} {f.detail}" for f in marked)
                chart.add_scatter(
                    x=x, y=y, hovertext=texts, name=f"{severity}s", mode="markers", marker=marker
                )
        return chart

    def lines(self, severities: Iterable[str] = SEVERITIES) -> list[str]:
        """The findings of some severities as sentences, worst and latest first.

        Parameters
        ----------
        severities : list of str
            Any of "error", "warning" and "note".

        Returns
        -------
        list of str
            One for each finding.
        """
        rows = self.findings[self.findings["severity"].isin(list(severities))]
        return [
            f"{row.severity}: {row.table}, {date_range_text(row.first, row.last)}: {row.series} {row.detail}."
            for row in rows.itertuples()
        ]

    def __repr__(self) -> str:
        asked = [f"question: {question.text}" for question in self.questions]
        return "\n".join([super().__repr__(), *self.lines(SEVERITIES[:2])[:20], *asked[:20]])

    def _repr_html_(self) -> str:
        return super()._repr_html_() + self.findings.to_html(index=False, max_rows=40)

    def _choose(self, table: str | None) -> str:
        return next(iter(self.tables)) if table is None else check_choice("table", table, self.tables)


def check_data(
    data: Market | CurveHistory | Mapping[str, CurveHistory] | pd.DataFrame | None = None,
    *,
    as_of: date | str | None = None,
    answers: Iterable[Any] | None = None,
    **series: pd.DataFrame | None,
) -> DataQuality:
    """Look for gaps, stale runs, spikes that reverse, jumps of 100 times, false zeros and repeated dates.

    Parameters
    ----------
    data : Market, CurveHistory, dict of them by name, or DataFrame
        A DataFrame by date is taken as yields in percent if its columns are tenors, or else as prices.
    as_of : date or "YYYY-MM-DD", optional
        Later rows are not looked at. By default a market's own date, or else the last.
    answers : list, optional
        As in `Market`. Quotes that have an answer are still findings, but no longer questions.
    **series : DataFrame
        Any of `prices`, `fx`, `spreads`, `vols` and `fixings`, as in `Market`. They may hold values that
        `Market` would refuse. Smiles and `mortgage_rates` are not screened.

    Returns
    -------
    DataQuality
        The findings and the open questions.

    Raises
    ------
    InputError
        If no table is given, or one is not of numbers by date.
    """
    given = _tables_to_check(
        data, {check_choice("table", name, HISTORY_KINDS): table for name, table in series.items()}
    )
    as_of = as_of or (data.as_of if isinstance(data, Market) else None)
    end = None if as_of is None else to_timestamp(as_of, "as_of")
    originals = {name: original for name, (_, original) in given.items()}
    tables, in_units, found, rows = {}, {}, {}, []
    for name, (kind, original) in given.items():
        table, repeats = _prepared(original, name, kind, end)
        tables[name], in_units[name] = table, spreads_in_bp(table) if kind == SPREAD else table
        found[name] = merge_findings([*repeats, *quote_findings(in_units[name], kind), *gap_findings(table)])
        for f in found[name]:
            first, last = table.index[f.first], table.index[f.last]
            rows.append((f.severity, f.problem, name, series_text(table.columns, f), first, last, f.detail))
    rows.sort(key=lambda row: (SEVERITIES.index(row[0]), -row[5].toordinal()))
    facts = [vars(each) if isinstance(each, CurveHistory) else each.attrs for each in originals.values()]
    provenance = Provenance(
        max(table.index[-1] for table in tables.values()).date(),
        source=listing(dict.fromkeys(fact.get("source", "DataFrame") for fact in facts)),
        simulated=any(fact.get("simulated") for fact in facts),
    ).noting(note for fact in facts for note in fact.get("notes", ()))
    if isinstance(data, Market) and not series:
        known = data if end is None or end.date() >= data.as_of else data.at(end)
        screen = (known.answering(answers) if answers else known).screened
    else:
        named = {name if kind == RATES else kind.name: in_units[name] for name, (kind, _) in given.items()}
        if FX.name in named:
            currencies = [each.currency for each in originals.values() if isinstance(each, CurveHistory)]
            named[FX.name] = _fx_drivers(named[FX.name], next(filter(None, currencies), "USD"))
        screen = screened(named, pd.Timestamp(provenance.as_of), read_answers(answers))
    findings = pd.DataFrame(rows, columns=_COLUMNS)
    return DataQuality(findings, tables, provenance, originals, found, screen.questions)


def recent_warnings(market: Market, drivers: Iterable[str] | None = None) -> list[str]:
    """Warnings about those of `drivers` that are stale on `market.as_of`, or that lately jumped.

    The quotes are used as given. A jump is named for as long as it adds a tenth to a slow forecast of
    variance, unless the neighbouring tenors shared it.
    """
    held = frozenset(market.drivers if drivers is None else drivers)
    return list(market.memo(("recent warnings", held), lambda: _recent_warnings(market, held)))


def _recent_warnings(market: Market, held: frozenset[str]) -> list[str]:
    warnings = []
    for group, whole in market.tables.items():
        kind, several = kind_of_group(group), len(market.currencies) > 1
        table = whole.loc[: pd.Timestamp(market.as_of)].iloc[-_RECENT_ROWS:]
        labels = pd.Index([RiskFactor.of_column(group, column, several).label for column in table])
        wanted = labels.isin(held)
        if table.empty or not wanted.any():
            continue
        if kind != RATES:  # a tenor is judged by its neighbours, held or not
            table, labels, wanted = table.loc[:, wanted], labels[wanted], wanted[wanted]
        found = [
            f._replace(columns=tuple(c for c in f.columns if wanted[c])) for f in quote_findings(table, kind)
        ]
        for f in merge_findings(
            [f for f in found if f.columns and _distorts(f, kind, len(table) - 1 - f.last)]
        ):
            when = date_range_text(*table.index[[f.first, f.last]])
            text = f"Suspect data, {when}: {series_text(labels, f)} {f.detail}."
            warnings.append((-table.index[f.last].toordinal(), text))
    texts = [text for _, text in sorted(warnings)]
    if (rest := len(texts) - _MOST_WARNINGS) > 0:
        return [*texts[:_MOST_WARNINGS], f"Suspect data: {rest:,} more findings; check_data lists them."]
    return texts


def _distorts(finding: Finding, kind: Kind, age: int) -> bool:
    if finding.problem == "stale":
        return age == 0
    alone = finding.problem == ("level shift" if kind == RATES else "large move")
    return alone and (1 - _SLOW_DECAY) * _SLOW_DECAY**age * finding.size**2 > 0.1


def _fx_drivers(pairs: pd.DataFrame, currency: str) -> pd.DataFrame:
    """Exchange rates named as a market names them, so that one answer suits both. Unknown pairs are kept."""
    try:
        rates = fx_rates(pairs.where(pairs > 0), currency.upper())
    except InputError:
        return pairs
    return pairs if rates.empty else rates


def _tables_to_check(data: object, series: Mapping[str, Any]) -> dict[str, tuple[Kind, Any]]:
    """Each table's kind and contents, by its name."""
    if isinstance(data, Market):
        data, series = data.curves, {**{name: getattr(data, name) for name in _SERIES}, **series}
    tables: dict[str, tuple[Kind, Any]]
    if isinstance(data, pd.DataFrame | pd.Series):
        frame = pd.DataFrame(data).__finalize__(data)
        tenors = all(find_tenor(str(label)) for label in frame.columns)
        tables = {"curve": (RATES, frame)} if tenors else {"prices": (EQUITY, frame)}
    else:
        curves: Mapping[str, Any] = data if isinstance(data, Mapping) else {} if data is None else {"": data}
        if not all(isinstance(history, CurveHistory) for history in curves.values()):
            raise InputError(
                "check_data takes a Market, curves or a DataFrame. Load files with risk.read_curves."
            )
        tables = {name or history.currency or "curve": (RATES, history) for name, history in curves.items()}
    if isinstance(vols := series.get(VOL.table), pd.DataFrame):
        series = {**series, VOL.table: levels if (levels := levels_in(vols)).size else None}
    tables |= {
        name: (_SERIES[name], table)
        for name, table in series.items()
        if table is not None and name in _SERIES
    }
    if not tables:
        raise InputError("check_data was given no data. Give a Market, curves or a table of prices.")
    return tables


def _prepared(
    given: Any, name: str, kind: Kind, end: pd.Timestamp | None
) -> tuple[pd.DataFrame, list[Finding]]:
    """The table in order up to `end`, with the last row of each repeated date, and those repeats."""
    repeated: dict[pd.Timestamp, bool] = {}
    if isinstance(given, CurveHistory):
        table = given.yields.loc[:end].dropna(axis=1, how="all")
    else:
        if isinstance(given, pd.DataFrame) and isinstance(given.index, pd.DatetimeIndex):
            days = given.index.tz_localize(None).normalize()
            twice = days.duplicated(keep=False)
            repeated = (given[twice].groupby(days[twice]).nunique() > 1).any(axis=1).to_dict()
            given = given[~days.duplicated(keep="last")]
        table = checked(given, name)
        if kind == RATES:
            table = CurveHistory(table).yields
    table = table.loc[:end]
    if table.empty:
        raise InputError(f"{name} has no rows up to {end:%Y-%m-%d}. Choose a later date.")
    every, repeats = tuple(range(table.shape[1])), []
    for row in np.flatnonzero(table.index.isin(list(repeated))).tolist():
        differ = repeated[table.index[row]]
        detail = f"has this date more than once, with {'different' if differ else 'the same'} values"
        repeats.append(Finding("error" if differ else "warning", "duplicate date", every, row, row, detail))
    return table, repeats
