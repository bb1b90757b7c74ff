"""The backtest of a user's own P&L and forecasts."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from risk.config.var import VaRConfig
from risk.core.bundled import profile
from risk.core.errors import InputError, listing
from risk.core.provenance import Provenance
from risk.exposure.replay import LeftOut
from risk.market.moves.spacing import weekdays_between
from risk.tables import words
from risk.var.backtesting.pairing import paired
from risk.var.backtesting.result import BacktestResult, backtest_result

_NAMES = {  # what a column may be called, in letters alone
    "pnl": "pnl pl pandl profitandloss hpl hypothetical hypotheticalpnl hypotheticalpl",
    "var": "var valueatrisk",
    "es": "es cvar expectedshortfall",
    "theoretical": "theoretical rtpl risktheoretical theoreticalpnl theoreticalpl",
}
_CONFIDENCE = re.compile(r"(?<![\d.,])(?:(9\d(?:[._,]\d+)?)|0[.,](9\d*))(?!\d)")  # 97.5 or 0.975
_ONE_DAY = re.compile(r"\b(1 ?d(ay)?|daily)\b")
_CURRENCY = re.compile(rf"\b({profile('book_columns')['currencies']})\b")


def backtest_series(
    pnl: Any,
    var: Any = None,
    es: Any = None,
    *,
    theoretical: Any = None,
    confidence: float = VaRConfig.confidence,
    horizon: int | None = None,
    currency: str | None = None,
) -> BacktestResult:
    """Run every test on your own figures. Each row holds a P&L and the forecast that was made for it.

    Parameters
    ----------
    pnl : Series, sequence, DataFrame or path
        P&L with losses negative, or a dated table with columns pnl, var, and optionally es and theoretical.
        A heading that states a confidence, such as "VaR 95%", is used only at that `confidence`.
    var, es : Series or sequence
        Positive losses at `confidence`. Without `es`, its tests are left out.
    theoretical : Series or sequence, optional
        Risk-theoretical P&L, for the P&L attribution test.
    confidence : float
        Of `var` and `es`, as a fraction.
    horizon : int, optional
        The business days that each P&L covers; by default the step between the dates. If it is longer,
        rows overlap, and the tests use only rows that do not.
    currency : str, optional
        Names the unit of the figures in the result.

    Returns
    -------
    BacktestResult
        The breaches and the tests.

    Raises
    ------
    InputError
        If the series are not numbers, cannot be lined up, share no day, or are of another confidence.

    Examples
    --------
    >>> result = backtest_series([-1.0] * 245 + [-3.0] * 5, [2.0] * 250)
    >>> result.traffic_light.zone, result.traffic_light.multiplier
    ('amber', 3.4)
    """
    given = {"pnl": pnl, "var": var, "es": es, "theoretical": theoretical}
    provenance = Provenance(currency=currency, source="your own series")
    if var is None:
        from risk.ingest import read_series

        if pd.api.types.is_list_like(pnl) and not isinstance(pnl, pd.DataFrame) and not hasattr(pnl, "read"):
            raise InputError("var is missing. Give it beside pnl, or give one table with both columns.")
        frame = pnl if isinstance(pnl, pd.DataFrame) and not _has_date_column(pnl) else read_series(pnl)
        source = frame.attrs.get("source", provenance.source)
        columns, notes = _columns(frame, source, VaRConfig(confidence, method="parametric").confidence)
        provenance = Provenance(None, currency, source, notes=(*frame.attrs.get("notes", ()), *notes))
        given = columns | {k: v for k, v in given.items() if k != "pnl" and v is not None}
    table, left_out = paired({name: values for name, values in given.items() if values is not None})
    _check_signs(table)
    step = 1
    if isinstance(table.index, pd.DatetimeIndex):
        provenance = replace(provenance, as_of=table.index[-1].date())
        steps = weekdays_between(table.index.union(left_out.index))
        step = int(np.median(steps)) if len(steps) and np.median(steps) > 2 else 1
    settings = VaRConfig(confidence, step if horizon is None else horizon, "parametric")
    table = table.assign(tested=pd.RangeIndex(len(table)) % max(round(settings.horizon / step), 1) == 0)
    return backtest_result(table, LeftOut(left_out.map(InputError)), provenance, settings)


def _has_date_column(frame: pd.DataFrame) -> bool:
    numeric = all(map(pd.api.types.is_numeric_dtype, frame.dtypes))
    return not numeric and not isinstance(frame.index, pd.DatetimeIndex)


def _columns(frame: pd.DataFrame, source: str, confidence: float) -> tuple[dict[str, pd.Series], list[str]]:
    """The table's series by name, and a note if its ES is of another confidence and so cannot be tested."""
    bare = [_CURRENCY.sub("", _ONE_DAY.sub("", words(label))) for label in frame.columns]
    letters = ["".join(filter(str.isalpha, text)) for text in bare]
    stated = np.array([_stated_confidence(str(label)) for label in frame.columns])
    differs = np.abs(stated - confidence) > 1e-9
    found, notes = {}, []
    for name, spellings in _NAMES.items():
        named = np.isin(letters, spellings.split())
        places = np.flatnonzero(named & ~differs if name in ("var", "es") else named)
        if len(places) == 1:
            found[name] = frame.iloc[:, places[0]]
        elif named.any() and not len(places):
            cause = f"{source} has {listing(frame.columns[named])}, but the test is at {100 * confidence:g}%."
            if name == "var":
                raise InputError(cause, "confidence", stated[named].tolist(), purpose="To test that VaR")
            notes.append(f"{cause} ES is tested only with the VaR of its own confidence.")
        elif len(places) or name in ("pnl", "var"):
            raise InputError(
                f"{source} has {len(places) or 'no'} columns for {name}; its columns are "
                f"{listing(frame.columns)}. Name one each pnl and var, and optionally es and theoretical."
            )
    currencies = {code for series in found.values() for code in _CURRENCY.findall(words(series.name))}
    if len(currencies) > 1:
        headings = listing(series.name for series in found.values())
        raise InputError(f"{source} has {headings}, in different currencies. Convert them to one.")
    return found, notes


def _stated_confidence(heading: str) -> float:
    """The confidence in a heading such as "VaR 97.5%", as a fraction, or NaN if it has none."""
    if not (match := _CONFIDENCE.search(heading)):
        return np.nan
    return float("0." + re.sub(r"\D", "", match[1] or match[2]))


def _check_signs(table: pd.DataFrame) -> None:
    for name in table.columns.intersection(["var", "es"]):
        if (table[name] < 0).mean() > 0.5:
            raise InputError(f"{name} is mostly negative. Give it as a positive loss: change its sign.")
    if "es" in table and (low := table["es"] < table["var"] - 1e-9 * table["var"].abs()).any():
        raise InputError(
            f"es is below var on {low.sum():,} days, first on {table.index[low].astype('str')[0]}. "
            "Give both at the same confidence: a 97.5% ES is tested with the 97.5% VaR."
        )
