"""A yield curve through time, at fixed maturities."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from risk.config.extrapolation import Extrapolation
from risk.core import theme
from risk.core.errors import InputError, check_choice, listing
from risk.core.limits import DATES, TENORS
from risk.core.provenance import Provenance
from risk.core.result import Result
from risk.dates.daycounts import ACT_360
from risk.dates.days import to_day, to_timestamp
from risk.market.bond_markets import UsualCoupons, usual_coupons
from risk.market.constant_maturity import total_returns
from risk.market.curve import Curve
from risk.market.indices import Index, overnight_index
from risk.market.moves.spacing import drop_filled_days, spacing_of
from risk.market.pillars import tenor_dates
from risk.market.quality.questions import Answer, read_answers
from risk.market.quality.screen import ScreenResult, screened
from risk.market.returns import yield_changes, yield_moves
from risk.market.risk_factors import RATES
from risk.market.tenors import parse_tenor

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

QUOTES = ("par", "zero", "swap")
KINDS = ("nominal", "real", "swap", "inflation")


@dataclass(frozen=True, repr=False, eq=False)
class CurveHistory(Result):
    """Yields by date and tenor, with what they mean. `read_curves` and `fetch_curves` make one.

    Parameters
    ----------
    yields : DataFrame
        Date x tenor ("3M", "10Y"), in percent. A tenor that was not quoted on a date is NaN there.
    quote : {"par", "zero", "swap"}
        Par bond yields, continuous ACT/365F zero rates, or par rates of swaps against `index`, which by
        default is the currency's overnight rate.
    kind : {"nominal", "real", "swap", "inflation"}
        Which positions it prices by default: bonds, linkers, swaps and options, or inflation swaps. The last
        holds zero-coupon inflation swap rates, which compound annually.
    coupons_per_year : int
        Of the bonds behind par yields. By default that of the currency's government bonds.
    currency : str or None
        None if the source does not say; the market's currency then applies.
    source : str
        Where the yields came from, for notes and errors.
    simulated : bool
        Whether they are made up, which every result then says.
    notes : tuple of str
        What the reader inferred or passed over.
    answers : list
        What to do with doubtful quotes, as in `Market`, with each series named by its tenor.
    index : Index or None
        The index that the curve projects. A `Market` sets it from the curve's name.
    extrapolation : Extrapolation, its text, or None
        How the curve goes on past its last tenor. With none, `cashflow` positions take a flat zero rate and
        the others a flat forward rate.
    """

    yields: pd.DataFrame
    _: KW_ONLY
    quote: str = "par"
    kind: str = "nominal"
    coupons_per_year: int = UsualCoupons(2)
    currency: str | None = None
    source: str = "DataFrame"
    simulated: bool = False
    notes: tuple[str, ...] = ()
    answers: tuple[Answer, ...] = ()
    index: Index | None = None
    extrapolation: Extrapolation | None = None

    def __post_init__(self) -> None:
        check_choice("quote", self.quote, QUOTES)
        check_choice("kind of curve", self.kind, KINDS)
        if self.coupons_per_year is None or isinstance(self.coupons_per_year, UsualCoupons):
            object.__setattr__(self, "coupons_per_year", usual_coupons(self.currency, source=self.source))
        if self.coupons_per_year not in (1, 2, 4):
            raise InputError(f"coupons_per_year is {self.coupons_per_year!r}. Give 1, 2 or 4.")
        if self.kind == "inflation":
            object.__setattr__(self, "quote", "zero")
        elif self.quote == "swap":
            object.__setattr__(self, "kind", "swap")
        object.__setattr__(self, "yields", _tidy(self.yields, self.source))
        object.__setattr__(self, "answers", read_answers(self.answers))
        if self.extrapolation is not None:
            object.__setattr__(self, "extrapolation", Extrapolation.of(self.extrapolation))

    @property
    def provenance(self) -> Provenance:  # type: ignore[override]
        """The last date, currency and source."""
        return Provenance(self.dates[-1].date(), self.currency, self.source, self.simulated, "", self.notes)

    @property
    def dates(self) -> pd.DatetimeIndex:
        """The dates with at least one quote, ascending."""
        return self.yields.index

    @property
    def tenors(self) -> list[str]:
        """The tenors, shortest first."""
        return list(self.yields.columns)

    @property
    def is_projection(self) -> bool:
        """Whether it is the curve of a term index, which projects that index and discounts nothing."""
        return self.index is not None and self.index.is_term

    @cached_property
    def spacing(self) -> str:
        """How far apart the dates are: "daily", "weekly", "monthly", "quarterly" or "yearly"."""
        return spacing_of(self.dates)

    def screened(self) -> tuple[pd.DataFrame, ScreenResult]:
        """The yields that analyses use, without filled days or bad quotes, and what the screen found."""
        name, table = self.currency or "curve", drop_filled_days(self.yields, RATES, self.currency)
        found = screened({name: table}, table.index[-1], self.answers)
        return found.mended.get(name, table), found

    def between(self, start: date | str | None = None, end: date | str | None = None) -> "CurveHistory":
        """The history from `start` to `end`, both included.

        Parameters
        ----------
        start, end : date or "YYYY-MM-DD", optional
            By default the first and the last date.

        Returns
        -------
        CurveHistory
            With the same meaning.

        Raises
        ------
        InputError
            If no date lies between them.
        """
        first, last = (None if day is None else to_timestamp(day) for day in (start, end))
        rows = self.yields.loc[first:last]
        if rows.empty:
            raise InputError(
                f"{self.source} has no quotes from {start or 'its start'} to {end or 'its end'}. "
                f"Choose dates from {self.dates[0]:%Y-%m-%d} to {self.dates[-1]:%Y-%m-%d}."
            )
        return self if len(rows) == len(self.yields) else replace(self, yields=rows)

    def changes(
        self,
        tenors: Sequence[str] | None = None,
        frequency: str | None = None,
        *,
        relative: bool = False,
        extrapolate: bool = False,
    ) -> pd.DataFrame:
        """Yield changes in bp, date x tenor. NaN where either quote is missing or a gap lies between.

        Quotes that cannot be right count as missing, and rows that repeat the last close are left out.

        Parameters
        ----------
        tenors : list of str, optional
            Any maturities. One that the history lacks is interpolated between tenors quoted on both dates.
        frequency : {"daily", "weekly", "monthly", "quarterly", "yearly"}, optional
            By default the history's own. A last period that has not ended is left out.
        relative : bool
            Give each change as a fraction of the starting yield; NaN where that is not above zero.
        extrapolate : bool
            Hold the curve flat beyond its ends. Otherwise a maturity beyond them is refused.

        Returns
        -------
        DataFrame
            Date x tenor, each change dated at its end.

        Raises
        ------
        InputError
            If a maturity is beyond the curve, or the history is not as frequent as asked.
        """
        moves = yield_moves(self.screened()[0], tenors, frequency, extrapolate, self.source)
        return self._with_source(yield_changes(moves, relative))

    def returns(
        self,
        tenors: Sequence[str] | None = None,
        frequency: str | None = None,
        *,
        part: str = "total",
        extrapolate: bool = False,
    ) -> pd.DataFrame:
        """Constant-maturity total returns as fractions (0.01 is 1%).

        Each period buys a new par bond, or a zero-coupon bond on a zero curve, and sells it at the end at the
        yield of its shorter maturity. A real curve gives returns before inflation.

        Parameters
        ----------
        tenors : list of str, optional
            As in `changes`.
        frequency : str, optional
            As in `changes`.
        part : {"total", "carry", "roll", "price"}
            The last three add up to the first.
        extrapolate : bool
            As in `changes`.

        Returns
        -------
        DataFrame
            Date x tenor, with NaN as in `changes`.

        Raises
        ------
        InputError
            As in `changes`.
        """
        moves = yield_moves(self.screened()[0], tenors, frequency, extrapolate, self.source)
        if self.quote == "swap":
            index = self.index or overnight_index(self.currency or "USD")
            scale = 365 / 360 if index.fixed_day_count == ACT_360 else 1
            return self._with_source(total_returns(moves, part, index.fixed_frequency, scale))
        return self._with_source(
            total_returns(moves, part, self.coupons_per_year if self.quote == "par" else None)
        )

    def zero_rates(
        self, tenors: Sequence[str], on: date | str | None = None, *, compounding: str = "continuous"
    ) -> pd.Series:
        """Zero rates at any maturities, as pricing bootstraps, interpolates and extrapolates them.

        Parameters
        ----------
        tenors : list of str
            Such as "18M" or "150Y".
        on : date or "YYYY-MM-DD", optional
            The last date up to this one counts. By default the history's last.
        compounding : {"continuous", "annual"}
            Both are ACT/365F.

        Returns
        -------
        Series
            By tenor, in percent. Under Smith-Wilson, `.attrs["alpha"]` is the speed that was used.

        Raises
        ------
        InputError
            If a tenor cannot be read, or no discount factors fit the quotes.
        """
        check_choice("compounding", compounding, ("continuous", "annual"))
        quotes = self.between(None, on).yields.iloc[-1].dropna()
        day, labels = to_day(quotes.name), tuple(str(parse_tenor(tenor)) for tenor in tenors)
        terms = self.quote, self.kind, self.coupons_per_year, self.currency or "USD"
        curve = Curve(self.source, day, tuple(quotes.index), quotes.to_numpy(), *terms, **self.curve_options)
        rates = curve.zero_rates((tenor_dates(day, labels) - day) / 365)
        rates = 100 * np.expm1(rates / 100) if compounding == "annual" else rates
        found = pd.Series(rates, pd.Index(labels, name="tenor"), name="zero rate (%)")
        found.attrs = {"alpha": curve.knots.alpha}
        return found

    @property
    def curve_options(self) -> dict[str, Any]:
        """The keyword arguments that a `Curve` of one day takes from its history."""
        return {"index": self.index, "extrapolation": self.extrapolation}

    def labelled_yields(self) -> pd.DataFrame:
        """The yields under headings such as "EUR zero 10Y (%)", so that a saved copy keeps its meaning."""
        kind, quote = self.kind.replace("nominal", ""), self.quote.replace("swap", "OIS")
        meaning = " ".join(filter(None, [self.currency, kind, quote]))
        return self.yields.rename(columns=lambda tenor: f"{meaning} {tenor} (%)")

    def _with_source(self, table: pd.DataFrame) -> pd.DataFrame:
        table.attrs = {"source": self.source, "simulated": self.simulated, "currency": self.currency}
        return table

    def summary(self) -> pd.DataFrame:
        """By tenor: the span and number of quotes, and the last one."""
        quoted = self.yields.notna()
        return pd.DataFrame(
            {
                "first": quoted.idxmax(),
                "last": quoted[::-1].idxmax(),
                "quotes": quoted.sum(),
                f"last {self.quote} yield (%)": self.yields.ffill().iloc[-1],
            }
        )

    def plot(self) -> "Figure":
        """Each tenor's yield through time."""
        chart = theme.figure("Yields", "", f"{self.quote} yield (%)", self.provenance)
        step = -(-len(self.tenors) // len(theme.PALETTE))
        for tenor in self.tenors[::-step][::-1]:
            chart.add_scatter(x=self.dates, y=self.yields[tenor], name=tenor, line={"width": 1.2})
        return chart


def _tidy(yields: pd.DataFrame, source: str) -> pd.DataFrame:
    """A private copy with dates ascending, tenors in order and in their one spelling, and no empty line."""
    if not isinstance(yields, pd.DataFrame) or not isinstance(yields.index, pd.DatetimeIndex):
        raise InputError(f"{source}: yields are not a table indexed by date. Load them with read_curves.")
    DATES.check(len(yields), source)
    TENORS.check(yields.shape[1], source)
    tenors = [parse_tenor(label) for label in yields.columns]
    order = np.argsort([tenor.years for tenor in tenors], kind="stable")
    values = yields.to_numpy(dtype=float, na_value=np.nan)[:, order]
    quoted = ~np.isnan(values)
    rows, columns = quoted.any(axis=1), quoted.any(axis=0)
    if not rows.any() or np.isinf(values).any():
        raise InputError(f"{source}: there are no yields, or some are infinite. Check the table's values.")
    tidy = pd.DataFrame(
        values[rows][:, columns],
        index=yields.index[rows].tz_localize(None).normalize().as_unit("us").rename("date"),
        columns=pd.Index([str(tenors[i]) for i in order[columns]], name="tenor"),
        copy=False,
    ).sort_index()
    for labels in (tidy.columns, tidy.index):
        if labels.has_duplicates:
            twice = listing(labels[labels.duplicated()].astype(str))
            raise InputError(f"{source}: {twice} is there more than once. Keep one of each.")
    return tidy
