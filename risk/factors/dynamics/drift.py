"""The central path, about which the others scatter: today's market, the forwards, or the user's view."""

from collections.abc import Iterable, Mapping
from functools import partial
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints
from risk.core.errors import InputError, check_choice, check_float
from risk.core.limits import MATURITY, SizeLimit
from risk.dates.days import ONE_DAY, WEEKDAYS_A_YEAR, to_timestamp
from risk.factors.dynamics.evidence import PathEstimates
from risk.factors.dynamics.priors import SHARE_OF_NOMINAL
from risk.market.curve import Curve
from risk.market.market import Market
from risk.market.moves.arithmetic import interpolated
from risk.market.risk_factors import EQUITY, FX, RATES, RiskFactor
from risk.market.tenors import find_tenor, tenor_years

Drift: TypeAlias = str | pd.DataFrame | Mapping[Any, Mapping[str, float]]

VIEW_YIELDS = SizeLimit(100_000, "yields", "Keep fewer dates: a view is interpolated between them.")

_YEAR_OF_A_VIEW = 250  # business days, so that "1Y" is the usual horizon
_FURTHEST_VIEW = 25.0  # points from today's yield, past which a view must be in another unit


def step_dates(market: Market, days: Ints) -> pd.DatetimeIndex:
    """The dates that lie so many weekdays after the market's."""
    return pd.DatetimeIndex(np.busday_offset(np.datetime64(market.as_of), days, roll="backward"), name="date")


def read_view(entries: Iterable[str]) -> dict[str, dict[str, float]]:
    """A view from typed text, such as "2030-12-31: 2Y=3, SOFR:10Y=4" for each date."""
    view: dict[str, dict[str, float]] = {}
    for entry in filter(str.strip, entries):
        when, _, cells = entry.partition(":")
        yields = view.setdefault(when.strip(), {})
        for cell in cells.split(","):
            label, _, text = (part.strip() for part in cell.partition("="))
            try:
                value = check_float(label, float(text.removesuffix("%")))
            except ValueError:
                raise InputError(
                    f"The view {entry!r:.80} cannot be read. Write a date or period, a colon, and yields in "
                    "percent, such as 1Y:2Y=3.25,10Y=4."
                ) from None
            if yields.setdefault(label, value) != value:
                raise _given_twice(label, when.strip())
    return view


def _given_twice(label: object, when: object) -> InputError:
    return InputError(f"The view gives two different yields for {label} at {when}. Keep one.")


def central_moves(market: Market, evidence: PathEstimates, days: Ints, drift: Drift) -> Floats:
    """Step x driver moves along the central path, in the drivers' units."""
    moves = np.zeros((len(days), len(evidence.labels)))
    if not isinstance(drift, str):
        for name, own in _view_moves(market, days, drift).items():
            if name in evidence.columns:
                moves[:, evidence.columns[name]] = own
    elif check_choice("drift", drift, ("none", "forwards")) == "forwards":
        ahead = (step_dates(market, days) - pd.Timestamp(market.as_of)).days.to_numpy()
        for name, curve in evidence.curves.items():
            moves[:, evidence.columns[name]] = [_to_forwards(curve, day) for day in ahead]
        for column, factor in enumerate(map(RiskFactor.parse, evidence.labels)):
            if factor.kind in (EQUITY, FX):
                abroad = _log_growth(market, factor.name, ahead) if factor.kind is FX else 0
                moves[:, column] = 100 * np.expm1(_log_growth(market, market.currency, ahead) - abroad)
    return moves


def _to_forwards(curve: Curve, ahead: int) -> Floats:
    """The move of each quote, in bp, to the curve that today's implies for `ahead` calendar days on."""

    def shift(of: Curve, years: Floats) -> Floats:
        days = np.maximum(years, 1e-6) * 365
        forward = of.log_discount(days + ahead) - of.log_discount(np.array([ahead]))
        return (of.log_discount(days) - forward) * 365e4 / days

    if curve.kind == "inflation":
        return (1e4 + 100 * curve.quotes) * np.expm1(shift(curve, curve.years) / 1e4)
    linked = [curve, *filter(None, [curve.depends_on])]
    return curve.quote_changes({each.name: partial(shift, each) for each in linked})


def _log_growth(market: Market, currency: str, ahead: Ints) -> Floats:
    """The log growth of cash in a currency. One without a curve earns what the reporting currency does."""
    curves = market.snapshot().curves
    for own in (currency, market.currency):
        for name in market.default_curves(own, "swap"):
            if name in curves:
                return -curves[name].log_discount(ahead)
    return np.zeros(len(ahead))


def _view_moves(market: Market, days: Ints, view: Any) -> dict[str, Floats]:
    """By curve, step x tenor moves in bp: straight lines in time between the dates of a view, then flat."""
    curves = market.snapshot().curves
    points: dict[str, dict[float, dict[int, float]]] = {}
    for when, label, value in _cells(view):
        curve, years = _curve_and_years(market, label)
        today = float(interpolated(curve.quotes[None], curve.years, np.array([years]))[0, 0])
        move = check_float(f"The view of {label} at {when}", value) - today
        if abs(move) > _FURTHEST_VIEW:
            raise InputError(
                f"The view of {label} at {when} is {value:g}, and today's yield is {today:.2f}%. "
                "Give yields in percent, such as 4.25."
            )
        by_day = points.setdefault(curve.name, {}).setdefault(years, {})
        if by_day.setdefault(_days_to(market, when), move) != move:
            raise _given_twice(label, when)
    if not points:
        raise InputError("The view holds no yields. Give them by date and tenor, in percent.")
    paths = {}
    for name, by_tenor in points.items():
        maturities = sorted(by_tenor)
        known = [np.array([(0, 0), *sorted(by_tenor[years].items())]).T for years in maturities]
        paths[name] = np.array(maturities), 100 * np.array([np.interp(days, *each) for each in known]).T
    moves = {}
    for name, curve in curves.items():
        # A view of government yields is also one of swap rates, unless those have their own.
        alike = [other for other in paths if _family(curves[other]) == _family(curve)]
        if alike:
            years_viewed, path = paths[name if name in paths else alike[0]]
            moves[name] = interpolated(path, years_viewed, curve.years)
    return moves


def _family(curve: Curve) -> tuple[str, str]:
    """Curves of one family share a view: a currency's nominal and swap curves are one family."""
    return curve.currency, curve.kind if curve.kind in SHARE_OF_NOMINAL else "nominal"


def _cells(view: Any) -> list[tuple[Any, Any, Any]]:
    """The date, label and yield of each cell of a view that is not blank."""
    if isinstance(view, pd.DataFrame):
        rows, size = view.iterrows(), view.size
    elif isinstance(view, Mapping) and all(isinstance(row, Mapping | pd.Series) for row in view.values()):
        rows, size = view.items(), sum(map(len, view.values()))
    else:
        raise InputError(
            f"drift is {view!r:.80}. Give 'none', 'forwards', or yields in percent by date and tenor, "
            "such as {'2030-12-31': {'2Y': 3.0, '10Y': 4.0}}."
        )
    VIEW_YIELDS.check(size, "The view")
    cells = [(when, label, value) for when, row in rows for label, value in row.items()]
    return [cell for cell in cells if pd.isna(cell[2]) is not True]


def _curve_and_years(market: Market, label: object) -> tuple[Curve, float]:
    """The curve and the maturity in years that a label names. A bare tenor is on the first curve."""
    curves, factor = market.snapshot().curves, RiskFactor.find(str(label).strip())
    if factor is None or factor.kind is not RATES:
        raise InputError(f"The view names {label!r}. Give yields by tenor, such as 10Y or SOFR:10Y.")
    name = check_choice("curve", factor.name, curves) if factor.name else next(iter(curves))
    return curves[name], tenor_years([factor.coordinates[0].replace(" ", "")])[0]


def _days_to(market: Market, when: Any) -> int:
    """Business days to a date, to the end of a period such as "6M", or as given."""
    if isinstance(when, Integral) and not isinstance(when, bool):
        days = int(when)
    elif isinstance(when, str) and when.strip().isdigit() and len(when.strip()) < len("YYYYMMDD"):
        # "2520" could be a year or a number of business days.
        raise InputError(f"The view is dated {when}. Write a period such as 10Y, or a date as 2030-12-31.")
    elif isinstance(when, str) and find_tenor(when) and when.strip()[-1].isalpha():
        days = round(tenor_years([when])[0] * _YEAR_OF_A_VIEW)
    else:
        first, last = np.datetime64(market.as_of), np.datetime64(to_timestamp(when, "A view's date"), "D")
        days = int(np.busday_count(first + ONE_DAY, last + ONE_DAY))
    if days <= 0:
        raise InputError(f"The view is dated {when}. Give dates after the market's, {market.as_of}.")
    if days > MATURITY.most * WEEKDAYS_A_YEAR:
        raise InputError(f"The view is dated {when}. Give dates within {MATURITY.most} years.")
    return days
