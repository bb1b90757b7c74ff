"""Curves, prices, FX rates, spreads and volatilities through time, and the date of the analysis."""

import copy
import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from datetime import date
from functools import partial
from itertools import compress
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from risk.config.extrapolation import Extrapolation
from risk.core.arrays import Floats
from risk.core.errors import InputError, check_choice, listing, unknown
from risk.core.provenance import Provenance
from risk.core.read_only import ReadOnlyDict
from risk.dates.days import EARLIEST, LATEST, to_day, to_days, to_timestamp
from risk.market.as_of import last_whole_row, row_on, unquoted_notes
from risk.market.credit.funds import with_implied_spreads
from risk.market.credit.units import spreads_in_bp
from risk.market.curve import Curve
from risk.market.events import checked_events
from risk.market.fixings import Fixings, curveless_columns, fixing_columns
from risk.market.history import CurveHistory
from risk.market.history_kinds import HISTORY_KINDS
from risk.market.indices import Index, overnight_index
from risk.market.issues import checked_issues
from risk.market.moves.joint import JointTable, joint_calendar
from risk.market.moves.spacing import PERIODS_PER_YEAR, drop_filled_days, spacing_of, step_lengths
from risk.market.naming import CurveSet
from risk.market.price_indices import ReferenceIndex, reference_indices
from risk.market.quality.questions import Answer, read_answers
from risk.market.quality.screen import screened
from risk.market.risk_factors import (
    EQUITY,
    FIXING,
    FX,
    RATES,
    SERIES_KINDS,
    VOL,
    RiskFactor,
    column_in,
    kind_of_group,
)
from risk.market.series import checked, fx_rates
from risk.market.snapshot import Snapshot
from risk.market.tenors import find_tenor
from risk.market.volatility.quotes import find_quote
from risk.market.volatility.realised import RealisedVolatility
from risk.market.volatility.sources import Volatilities
from risk.market.volatility.table import VolatilityTable

Kept = TypeVar("Kept")


class ReadOnlyMarket(InputError, AttributeError):
    """Something was assigned to a market."""


class Market:
    """Market history, and the date `as_of` on which books are valued. No analysis uses later data.

    Values that cannot be right, the errors of `check_data`, are treated as missing and named in the notes.
    A market never changes: `at` gives one on another date, and the tables that it hands out are copies.

    Parameters
    ----------
    curves : CurveHistory, or dict of them by name
        The first curve's dates are the calendar, and before it starts those of longer curves or prices.
        Other series keep their last value over their holidays. A curve named after an index, such as
        "ESTR" or "EURIBOR 6M", projects it.
    prices : DataFrame, optional
        Adjusted equity prices, date x ticker.
    currency : str, optional
        The reporting currency. By default the first curve's.
    as_of : date or "YYYY-MM-DD", optional
        By default the last date that every curve reaches.
    answers : list, optional
        What to do with each doubtful quote that an analysis asked about.
    extrapolation : Extrapolation or str, optional
        For each curve that states none, such as "flat-zero" or "smith-wilson ufr=3.3 llp=20". Under
        Smith-Wilson, real and inflation curves take a flat zero rate.
    **histories : DataFrame, optional
        Further tables by date, each under its name in `HISTORY_KINDS`:

        - `fx`: by pair. `EURUSD` is dollars per euro.
        - `spreads`: by name, in bp.
        - `vols`: swaption and cap surfaces as `read_vols` gives them, and single series by name. Normal
          volatilities are in bp a year.
        - `fixings`: in percent. An overnight rate goes by its index, curve or currency, and a term index by
          its own name.
        - `mortgage_rates`: the 30-year US mortgage rate in percent. It may be weekly or monthly.
        - `cpi`: levels of price indices, as `read_cpi` gives them. A figure counts once it was published.
        - `issues`: government bonds as `read_issues` gives them, from which futures' baskets are built.
        - `events`: scheduled events to add to the calendar, past and future, as `read_events` gives them.

    Raises
    ------
    InputError
        If a table is not a history, the curves' names or currencies are unclear, or `as_of` has no curve.
    """

    # A copy of each history as given, or None. The properties are made from `HISTORY_KINDS`, below.
    prices: pd.DataFrame | None
    fx: pd.DataFrame | None
    spreads: pd.DataFrame | None
    vols: pd.DataFrame | None
    fixings: pd.DataFrame | None
    mortgage_rates: pd.DataFrame | None
    issues: pd.DataFrame | None
    events: pd.DataFrame | None
    cpi: pd.DataFrame | None

    def __init__(
        self,
        curves: CurveHistory | Mapping[str, CurveHistory],
        prices: pd.DataFrame | None = None,
        *,
        currency: str | None = None,
        as_of: date | str | None = None,
        answers: Iterable[Any] | None = None,
        extrapolation: Extrapolation | str | None = None,
        **histories: pd.DataFrame | pd.Series | None,
    ) -> None:
        if currency is not None and not re.fullmatch("[A-Za-z]{3}", str(currency)):
            raise InputError(f"Market: currency is {currency!r}. Give a three-letter code such as USD.")
        for name in histories:
            check_choice(
                "argument of Market", name, [*HISTORY_KINDS, "currency", "as_of", "answers", "extrapolation"]
            )
        self._curve_set = CurveSet(curves, currency, has_fx=histories.get("fx") is not None)
        self._curves = {name: _copy_of(c, c.answers) for name, c in self._curve_set.histories.items()}
        if extrapolation is not None:
            for history in self._curves.values():
                chosen = history.extrapolation or Extrapolation.of(extrapolation).for_kind(history.kind)
                vars(history).update(extrapolation=chosen)
        self.currencies, self.assumed = ReadOnlyDict(self._curve_set.currencies), self._curve_set.assumed
        own = [
            replace(answer, series=RiskFactor.of_column(name, answer.series, len(self._curves) > 1).label)
            for name, history in self._curves.items()
            for answer in history.answers
        ]
        self.answers = read_answers([*own, *map(self._with_node_label, read_answers(answers))])
        self._notes = [*self._curve_set.notes, *_extrapolation_notes(self._curves)]
        self.currency: str = (currency or next(iter(self.currencies.values()))).upper()
        histories["prices"] = prices
        self._series = {
            name: checked(histories[name], name, positive=kind.positive)
            for name, kind in HISTORY_KINDS.items()
            if histories.get(name) is not None and name != VOL.table and kind.is_series
        }
        if histories.get("issues") is not None:
            self._series["issues"] = checked_issues(histories["issues"])
        if histories.get("events") is not None:
            self._series["events"] = checked_events(histories["events"])
        self._vols = VolatilityTable.of(histories.get(VOL.table), list(self.currencies.values()))
        self._notes += self._vols.notes
        if "spreads" in self._series:
            self._series["spreads"] = spreads_in_bp(self._series["spreads"])
        self._first = next(iter(self._curves.values()))
        first, last = to_days(self._first.dates[[0, -1]])
        if first < EARLIEST or last > LATEST:
            raise InputError(
                f"{self._first.source}: dates must lie from 1900 to 2250. Check the date column."
            )
        self._unscreened_tables = self._driver_tables()
        self._calendar = joint_calendar(
            [self._unscreened_tables[n] for n in self._curves], self._unscreened_tables.get(EQUITY.name)
        )
        self._days = self._calendar.to_numpy("datetime64[D]")
        self._unscreened_joint = self._join(self._unscreened_tables)
        self._tenors = {name: history.tenors for name, history in self._curves.items()}
        self._indices = {n: c.index or overnight_index(self.currencies[n]) for n, c in self._curves.items()}
        fixings = self._series.get(FIXING.table, pd.DataFrame())
        self._fixing_of = fixing_columns(fixings, self._indices)
        self._curveless = curveless_columns(fixings, self._indices)
        used = {*self._fixing_of.values(), *self._curveless.values()}
        if unused := [column.upper() for column in fixings if column not in used]:
            self._notes.append(
                f"Fixings {listing(unused)} match no curve's name or currency and are not used."
            )
        self._cpi: dict[str, ReferenceIndex] = {}
        if "cpi" in self._series:
            indexed = {self.currencies[n] for n, c in self._curves.items() if c.kind in ("real", "inflation")}
            self._cpi, notes = reference_indices(self._series["cpi"], indexed or {*self.currencies.values()})
            self._notes += notes
        self.is_padded = False
        self._set_date(as_of)
        self._sealed = True

    def __setattr__(self, name: str, value: object) -> None:
        self._refuse_if_sealed(name)
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        self._refuse_if_sealed(name)
        super().__delattr__(name)

    def at(self, as_of: date | str | None) -> "Market":
        """The same history, with another date for the analysis.

        Parameters
        ----------
        as_of : date or "YYYY-MM-DD" or None
            A weekend or a holiday stands for the day before. None is the last date that every curve reaches.

        Returns
        -------
        Market
            This one is left as it is.

        Raises
        ------
        InputError
            If a date is outside the history, or in a gap.
        """
        return self._copy_with(as_of)

    def answering(self, answers: Iterable[Any]) -> "Market":
        """The same market, with further answers about doubtful quotes.

        Parameters
        ----------
        answers : list
            As in `Market`.

        Returns
        -------
        Market
            With its own answers, and then these.

        Raises
        ------
        InputError
            If one cannot be read.
        """
        further = map(self._with_node_label, read_answers(answers))
        return self._copy_with(self._requested_date, answers=read_answers([*self.answers, *further]))

    def padded(self) -> "Market":
        """The same market with its gaps filled, so that today's book can be valued on any of its dates.

        A series takes its first level before it starts, and its last level in a gap. It has no moves there,
        and is in no forecast until it has a history. Backtests and walk-forward tests use this.
        """
        return self._copy_with(self._requested_date, is_padded=True)

    @property
    def curves(self) -> dict[str, CurveHistory]:
        """The curve histories as given, by name, each with the answers about its own quotes."""
        return ReadOnlyDict({name: _copy_of(c, self._answers_on(name)) for name, c in self._curves.items()})

    def default_curves(self, currency: str, kind: str) -> list[str]:
        """The curves that suit a position which names none.

        A term index's curve is chosen only if the currency has no other.

        Parameters
        ----------
        currency : str
            The position's.
        kind : {"nominal", "swap", "real"}
            The kind of curve that it prefers.

        Returns
        -------
        list of str
            Their names: none, one, or several that are equally suited.
        """
        return self._curve_set.defaults(currency, kind)

    def index_curves(self, index: Index) -> tuple[str, str]:
        """The curves that price a position on a term index.

        Parameters
        ----------
        index : Index
            A term index.

        Returns
        -------
        projection, discount : str
            The names of the index's own curve and of its currency's overnight one.

        Raises
        ------
        InputError
            If the market lacks either.
        """
        return self._curve_set.of_index(index)

    @property
    def tables(self) -> Mapping[str, pd.DataFrame]:
        """The screened histories on their own trading days, by curve name or by "equity", "fx" and so on."""
        return ReadOnlyDict({name: table.copy(deep=False) for name, table in self._tables.items()})

    @property
    def joint(self) -> JointTable:
        """All screened levels on the joint calendar, as arrays. It runs past `as_of`."""
        return self._table

    def memo(self, key: Hashable, compute: Callable[[], Kept]) -> Kept:
        """`compute()`, kept for as long as this market lives. Only the latest 64 keys are held.

        Parameters
        ----------
        key : hashable
            What the value is known by.
        compute : callable
            Makes the value if it is not held.

        Returns
        -------
        object
            The value, which callers share and must not change.
        """
        memo = self._memo
        if (kept := memo.get(key)) is None:
            kept = memo[key] = compute()
            for old in list(memo)[:-64]:
                memo.pop(old, None)
        return kept

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_memo": {}}

    @property
    def spacing(self) -> str:
        """How far apart the dates up to `as_of` are: "daily", "weekly", "monthly" and so on."""
        return spacing_of(self.dates)

    @property
    def dates(self) -> pd.DatetimeIndex:
        """The joint calendar, up to `as_of`."""
        return self._calendar[: self._row + 1]

    @property
    def provenance(self) -> Provenance:
        """The date, reporting currency and sources."""
        vols = [] if self._vols.whole is None else [self._vols.whole.attrs]
        attrs = [*map(vars, self._curves.values()), *(table.attrs for table in self._series.values()), *vols]
        read = [note for history in self._curves.values() for note in history.notes]
        if self._vols.quotes:
            read += vols[0].get("notes", ())
        source = listing(dict.fromkeys(each["source"] for each in attrs if each.get("source")))
        simulated = any(each.get("simulated") for each in attrs)
        return Provenance(self.as_of, self.currency, source, simulated).noting(
            [*self._notes, *self._date_notes, *self.memo("steps", self._step_notes), *read]
        )

    @property
    def drivers(self) -> list[str]:
        """The label of each risk driver that has a level on `as_of`."""
        return self.snapshot().drivers

    def curve_drivers(self, name: str) -> list[str]:
        """The labels of the tenors that a curve quotes on `as_of`.

        Parameters
        ----------
        name : str
            The curve's.

        Returns
        -------
        list of str
            Shortest first. Empty if the curve has no quotes on that date.

        Raises
        ------
        InputError
            If there is no such curve.
        """
        if name not in self._curves:
            raise unknown("curve", name, self._curves)
        return self.snapshot().curve_drivers(name) if name in self.snapshot().curves else []

    def driver(self, label: object, extra: tuple[str, ...] = ()) -> str:
        """A driver's own label, from any case or spelling of its tenor.

        Parameters
        ----------
        label : object
            As a user typed it, such as "sofr:120m".
        extra : tuple of str
            Further labels to accept.

        Returns
        -------
        str
            Such as "SOFR:10Y".

        Raises
        ------
        InputError
            If no such driver has a level on `as_of`.
        """
        known = self.memo(("labels", extra), lambda: _spellings([*self.drivers, *extra]))
        factor = RiskFactor.find(str(label).strip())
        if factor and factor.kind == RATES:
            lone = len(self._curves) == 1 and factor.name.lower() in ("", next(iter(self._curves)).lower())
            tenor = find_tenor(factor.coordinates[0].replace(" ", ""))
            label = RiskFactor.of_column(factor.name, str(tenor), not lone).label
        found = known.get(str(label).strip()) or known.get(str(label).strip().lower())
        if found is None and factor and factor.kind == VOL:
            found = self._find_node(factor.label.partition(":")[2], known)
        if found is None:
            raise unknown(f"risk driver on {self.as_of}", label, dict.fromkeys(known.values()))
        return found

    def levels(self) -> pd.DataFrame:
        """Date x driver up to `as_of`: yields in percent, prices, FX rates, and bp. NaN where unknown."""
        return pd.DataFrame(self._table.levels[: self._row + 1], self.dates, self._table.labels, copy=True)

    def changes(self) -> pd.DataFrame:
        """One-period moves up to `as_of`, date x driver: percent for equity and FX, otherwise bp.

        NaN where either quote is unknown or a gap lies between. Tenors no longer quoted are included. Where
        rows are missing, a move over k periods is divided by the square root of k.
        """
        return self.memo("changes", lambda: self._table.changes(self._row + 1)).copy(deep=False)

    def move(self, start: date | str, end: date | str) -> pd.Series:
        """The move of each of today's drivers between two dates.

        A tenor that is not quoted on both takes the move interpolated from those that are.

        Parameters
        ----------
        start, end : date or "YYYY-MM-DD"
            Dates of the history.

        Returns
        -------
        Series by driver
            In percent for equity and FX, otherwise in bp. NaN if unknown.

        Raises
        ------
        InputError
            If a date is outside the history, or in a gap.
        """
        first, last = np.array([[self.row_of(start)], [self.row_of(end)]])
        return pd.Series(self._table.between(first, last, self.drivers)[0], self.drivers)

    def snapshot(self, day: date | str | None = None) -> Snapshot:
        """The market on `as_of`, or on another date of the history.

        Parameters
        ----------
        day : date or "YYYY-MM-DD", optional
            By default `as_of`.

        Returns
        -------
        Snapshot
            That day's curves and levels.

        Raises
        ------
        InputError
            If a date is outside the history, or in a gap.
        """
        if day is None:
            return self.memo("snapshot", lambda: self._snapshot(self._row))
        return self._snapshot(self.row_of(day))

    def __repr__(self) -> str:
        return "\n".join(
            [f"Market of {listing(self._curves)}: {len(self.drivers):,} drivers", *self.provenance.lines()]
        )

    def _find_node(self, name: str, known: dict[str, str]) -> str | None:
        """The label of a volatility that may have no history, from a name such as "USD" or "1Yx10Y"."""
        nodes = self.memo("nodes", lambda: _spellings(self.snapshot().volatilities.labels()))
        label = self._node_label(name).lower()
        return known.get(label) or nodes.get(label)

    def _node_label(self, name: str) -> str:
        if quote := find_quote(name):
            name = quote._replace(currency=quote.currency or next(iter(self.currencies.values()))).label
        return RiskFactor(VOL, name).label

    def _with_node_label(self, answer: Answer) -> Answer:
        """The answer, with a volatility's name such as vol:1Yx10Y turned into its driver's label."""
        name = column_in(VOL.name, answer.series)
        return replace(answer, series=self._node_label(name)) if find_quote(name) else answer

    def _refuse_if_sealed(self, name: str) -> None:
        if "_sealed" in vars(self):
            advice = "Use market.at(date)" if name == "as_of" else "Make a new risk.Market"
            raise ReadOnlyMarket(f"A market does not change, so its {name} cannot be set. {advice} instead.")

    def _copy_with(self, as_of: date | str | None, **changes: object) -> "Market":
        other = copy.copy(self)
        del vars(other)["_sealed"]
        vars(other).update(changes)
        other._set_date(as_of)
        other._sealed = True
        return other

    def _history(self, name: str) -> pd.DataFrame | None:
        if name == VOL.table and (vols := self._vols.dated(self._undated_as_of)) is not None:
            return vols.copy(deep=False)
        if name not in self._series:
            return None
        table = self._series[name].copy(deep=False)  # pandas copies on write, so this protects the values
        if name == EQUITY.table and (own := [a for a, factor in self._answered() if factor.kind == EQUITY]):
            table.attrs["answers"] = own
        return table

    def _answered(self) -> list[tuple[Answer, RiskFactor]]:
        return [(answer, factor) for answer in self.answers if (factor := RiskFactor.find(answer.series))]

    def _answers_on(self, name: str) -> tuple[Answer, ...]:
        """The answers about one curve, named by tenor alone."""
        names = (name.lower(), "") if len(self._curves) == 1 else (name.lower(),)
        return tuple(
            replace(answer, series=factor.coordinates[0])
            for answer, factor in self._answered()
            if factor.kind == RATES and factor.name.lower() in names
        )

    def _driver_tables(self) -> dict[str, pd.DataFrame]:
        """Each history that moves in scenarios, on its own trading days, by curve name or kind."""
        given = {name: history.yields for name, history in self._curves.items()}
        given |= {k.name: self._series[k.table] for k in SERIES_KINDS.values() if k.table in self._series}
        usual = {
            own: self._curves[n] for own in self.currencies.values() for n in self.default_curves(own, "swap")
        }
        if (vols := self._vols.drivers(usual, self._first.spacing)) is not None:
            given[VOL.name] = vols
        if FX.name in given:
            given[FX.name] = fx_rates(given[FX.name], self.currency)
        tables = {}
        for name, table in given.items():
            if PERIODS_PER_YEAR[spacing := spacing_of(table.index)] < PERIODS_PER_YEAR[self._first.spacing]:
                raise InputError(
                    f"Market: the {name} history is {spacing}, but {self._first.source} is "
                    f"{self._first.spacing}. Give histories of the same frequency."
                )
            tables[name] = drop_filled_days(table, kind_of_group(name), self.currencies.get(name))
        if filled := [name for name in self._curves if len(tables[name]) < len(given[name])]:
            self._notes.append(f"Weekends and holidays on which {listing(filled)} only repeats are left out.")
        return tables

    def _join(self, tables: Mapping[str, pd.DataFrame]) -> JointTable:
        curves_of = partial(self._curve_set.defaults, kind="nominal")
        return JointTable.of(with_implied_spreads(tables, curves_of), self._calendar)

    def _step_notes(self) -> list[str]:
        lengths = step_lengths(self.dates)
        if not (count := int((np.abs(lengths - 1) > 0).sum())):
            return []
        return [
            f"{count:,} of {len(lengths):,} steps in the history are not {self.spacing}. Their moves are "
            "scaled to one period by the square root of time."
        ]

    def row_of(self, when: date | str) -> int:
        """The calendar's last row on or before a date, which may be a weekend or a holiday but not a gap.

        Parameters
        ----------
        when : date or "YYYY-MM-DD"
            The date.

        Returns
        -------
        int
            A row of `joint`.

        Raises
        ------
        InputError
            If a date is outside the history, or in a gap.
        """
        return row_on(self._days, to_timestamp(when).date(), self._first.source)

    def _set_date(self, as_of: date | str | None) -> None:
        """Set `as_of` and all that depends on it. With no date, take the curves' last complete one."""
        self._memo: dict[Hashable, Any] = {}
        self._requested_date, self.date_was_chosen = as_of, as_of is not None
        self._date_notes: list[str] = []
        self._screen(self._last_row() if as_of is None else self.row_of(as_of))
        if as_of is not None and np.isnan(self._levels[self._row, : self._table.others.start]).all():
            start = min(history.dates[0] for history in self._curves.values())
            if self._calendar[self._row] < start:
                raise InputError(
                    f"There is no curve on {self.as_of}: the nearest date to use is {start:%Y-%m-%d}."
                )
        answered = any(answer.date == self.as_of for answer in self.answers)
        if as_of is None and not answered and (row := last_whole_row(self._table, self._row)) != self._row:
            later = [*self._date_notes, *(q.text for q in self.screened.questions if q.date == self.as_of)]
            self._screen(row)
            self._date_notes += [*later, f"The curves after {self.as_of} lack their longest tenor."]
        ends = {name: history.dates[-1] for name, history in self._curves.items()}
        if as_of is None and len(set(ends.values())) > 1:
            self._date_notes.append(
                f"Other curves run later, but {min(ends, key=ends.__getitem__)} ends here."
            )
        if as_of is not None and (asked := to_timestamp(as_of).date()) != self.as_of:
            self._date_notes.append(f"There is no curve on {asked}; the figures are as of {self.as_of}.")
        self._date_notes += unquoted_notes(self._table, self._row)

    def _screen(self, row: int) -> None:
        """Make this row's date `as_of`, and screen the histories with the quotes known by then."""
        self._row = row
        self.as_of: date = self._calendar[row].date()
        fixings = {FIXING.name: self._series["fixings"]} if "fixings" in self._series else {}
        self.screened = screened(self._unscreened_tables | fixings, self._calendar[row], self.answers)
        mended, self._date_notes = dict(self.screened.mended), list(self.screened.notes)
        rates = mended.pop(FIXING.name, fixings.get(FIXING.name))
        self._tables = self._unscreened_tables | mended
        self._table = self._join(self._tables) if mended else self._unscreened_joint
        self._fixings: dict[str, Fixings] = {}
        others = {
            index: (rates[column].dropna(), self.screened.open_on(RiskFactor(FIXING, column).label))
            for index, column in self._curveless.items()
        }
        for name, history in self._curves.items():
            found = Fixings(self._indices[name], self._tables[name], history.quote, others=others)
            if column := self._fixing_of.get(name):
                doubts = self.screened.open_on(RiskFactor(FIXING, column).label)
                found = replace(found, published=rates[column].dropna(), open_questions=doubts)
            self._fixings[name] = found
        self._realised = {name: RealisedVolatility(self._tables[name]) for name in self._curves}
        # A backtest moves a padded market to earlier dates, on which today's undated quotes were not known.
        if not self.is_padded:
            self._undated_as_of = self._calendar[row]
        self._quotes = {
            key: each.dated(to_day(self._undated_as_of)) for key, each in self._vols.quotes.items()
        }
        if VOL.name in mended:
            self._quotes = {key: each.mended(mended[VOL.name]) for key, each in self._quotes.items()}
        if self._vols.has_undated:
            self._date_notes.append(
                f"Volatility quotes that state no date are taken as of {self._undated_as_of.date()}."
            )

    @property
    def _levels(self) -> Floats:
        return self._table.padded if self.is_padded else self._table.levels

    def _last_row(self) -> int:
        last = min(history.dates[-1] for history in self._curves.values())
        return max(int(self._calendar.searchsorted(last, side="right")) - 1, 0)

    def _snapshot(self, row: int) -> Snapshot:
        table, day = self._table, int(self._days[row].astype(np.int64))
        levels = self._levels[row]
        live = ~np.isnan(levels)
        curves: dict[str, Curve] = {}
        for name, history in self._curves.items():
            quoted = live[table.columns[name]]
            if quoted.any():
                tenors = tuple(compress(self._tenors[name], quoted.tolist()))
                terms = history.quote, history.kind, history.coupons_per_year, self.currencies[name]
                quotes = levels[table.columns[name]][quoted]
                quotes.flags.writeable = False
                curves[name] = Curve(name, day, tenors, quotes, *terms, **history.curve_options)
        for name, curve in curves.items():
            if curve.is_projection:
                curves[name] = replace(
                    curve, discount_curve=curves.get(self._curve_set.discounting(name) or "")
                )
        held = live[table.others]
        others = dict(zip(table.labels[table.others][held], levels[table.others][held].tolist(), strict=True))
        volatilities = Volatilities(day, curves, others, self._realised, self._quotes, self._vols.fits_sabr)
        past = ReadOnlyDict(self._fixings), volatilities, self._series.get("mortgage_rates")
        return Snapshot(day, day, self.currency, curves, ReadOnlyDict(others), *past, ReadOnlyDict(self._cpi))


for _name in HISTORY_KINDS:
    setattr(Market, _name, property(partial(Market._history, name=_name), doc=HISTORY_KINDS[_name].title))


def _copy_of(history: CurveHistory, answers: tuple[Answer, ...]) -> CurveHistory:
    """A copy whose yields can be edited without touching the original's."""
    other = copy.copy(history)
    vars(other).update(yields=history.yields.copy(deep=False), answers=answers)
    return other


def _extrapolation_notes(curves: Mapping[str, CurveHistory]) -> list[str]:
    names: dict[Extrapolation, list[str]] = {}
    for name, history in curves.items():
        if history.extrapolation:
            names.setdefault(history.extrapolation, []).append(name)
    return [f"Extrapolation of {listing(each)}: {choice}." for choice, each in names.items()]


def _spellings(labels: list[str]) -> dict[str, str]:
    return {label.lower(): label for label in labels} | {label: label for label in labels}
