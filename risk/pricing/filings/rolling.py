"""Carries a filing's rows from its own date to the market's, as a fund that kept its exposures would."""

from dataclasses import replace

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.dates.calendars import calendar
from risk.dates.days import add_months, split, to_date, to_day
from risk.market.market import Market
from risk.market.price_indices import find_price_index
from risk.pricing.columns import BookCells, numbers_in, with_cells
from risk.pricing.engines.mortgages.pools import Pools
from risk.pricing.engines.mortgages.rates import MortgageRate
from risk.pricing.filing import OTHER_ASSETS
from risk.pricing.filings.cells import VALUE, as_cash, is_type, texts_in, with_many, written_dates
from risk.pricing.filings.missing_curves import dollar_rate
from risk.pricing.futures.codes import current_ticker
from risk.pricing.fx import fx_rates_of
from risk.pricing.mapping import ResolvedBook
from risk.pricing.terms import alike
from risk.pricing.valuation import Valuation

_DISTRESSED_YIELD = 0.2
_DISTRESSED_PRICE = 80
_STILL_OWED = 730  # days


class Roll:
    """Rolls a filing's table forward to the date of `market`.

    `then` is the market on the filing's own date, or `market` itself if the history lacks that date. `mapped`
    is the table's mapping to `then`.
    """

    def __init__(self, frame: pd.DataFrame, mapped: ResolvedBook, then: Market, market: Market) -> None:
        self.frame, self.mapped, self.then, self.market = frame, mapped, then, market
        self.today = to_day(market.as_of)
        cells = BookCells(frame)
        self.maturity, self.expiry = (cells.when(name) for name in ("maturity", "expiry"))
        self._done: list[str] = []

    def run(self) -> tuple[pd.DataFrame, list[str]]:
        """The table on the market's date, and a phrase for each kind of change."""
        ended = self.maturity.given & ~self.maturity.is_tenor & (self.maturity.day <= self.today)
        pools = is_type(self.frame, "mbs", "agency_cmbs")
        forwards = pools & ~np.isnan(numbers_in(self.frame, "trade_price"))
        is_later = self.then.as_of < self.market.as_of
        if is_later:
            self._volatilities()
            self._inflation_swaps(is_type(self.frame, "inflation_swap") & ~ended)
        self._tbas(forwards)
        self._pay_down(pools & ~forwards & ~ended)
        self._futures(is_type(self.frame, "future"))
        self._fx_forwards(ended & is_type(self.frame, "fx_forward"))
        self._exercise(is_type(self.frame, "swaption") & (self.expiry.day <= self.today))
        distressed = self._distress(ended, ended | is_later)
        self._redeem(ended & ~distressed & ~forwards & ~is_type(self.frame, "fx_forward", "cash"))
        return self.frame, self._done

    def _say(self, rows: Mask, text: str) -> None:
        if rows.any():
            self._done.append(f"{text} ({rows.sum():,})")

    def _part(self, rows: Mask) -> ResolvedBook:
        return self.mapped.select(rows[self.mapped.terms.row])

    def _write(self, part: ResolvedBook, **cells: Floats) -> None:
        rows = np.zeros(len(self.frame), dtype=bool)
        rows[part.terms.row] = True
        by_row = {
            name: pd.Series(x, part.terms.row).reindex(range(len(rows))).array for name, x in cells.items()
        }
        self.frame = with_many(self.frame, rows, **by_row)

    def _volatilities(self) -> None:
        """Move each volatility that was implied on the filing's date as the market's has moved since."""
        stated = numbers_in(self.frame, "vol")
        if len(part := self._part(~np.isnan(stated))):
            part = replace(part, terms=part.terms.replace(vol=stated[part.terms.row]))
            self._write(
                part,
                vol=np.maximum(
                    part.with_levels_moved(self.then.snapshot(), self.market.snapshot()).terms.vol, 30
                ),
            )

    def _inflation_swaps(self, rows: Mask) -> None:
        """Restart today each inflation swap whose price index the market has no history of."""
        known = [] if self.market.cpi is None else map(find_price_index, self.market.cpi.columns)
        rows = (
            rows
            & ~texts_in(self.frame, "currency").isin([index.currency for index in known if index]).to_numpy()
        )
        self.frame = with_cells(self.frame, "start", rows, str(self.market.as_of))
        self._say(rows, "inflation swaps with no history of their index start today")

    def _tbas(self, rows: Mask) -> None:
        """Roll each settled TBA to the next month at the same spread. It keeps its cost, and so its gain."""
        part = self._part(rows)
        if not len(part := part.select(part.terms.settlement.day <= self.today)):
            return
        then, now = self.then.snapshot(), self.market.snapshot()
        spread = Valuation(part, then).resolved.spread
        part = replace(part, terms=part.terms.replace(spread=spread)).with_levels_moved(then, now)
        settlement = calendar("USD").advance(_next_after(part.terms.settlement.day, self.today))
        maturity = add_months(settlement, part.terms.term)
        blank = np.full(len(part), np.nan)
        self._write(
            part,
            spread=part.terms.spread,
            price=blank,
            settlement=written_dates(settlement),
            maturity=written_dates(maturity),
        )
        self._say(np.ones(len(part), dtype=bool), "settled TBAs were rolled to the next month")

    def _pay_down(self, rows: Mask) -> None:
        """Pools shrink by their schedules and the model's prepayments. What they repaid is cash."""
        then, faces = self.then.snapshot(), numbers_in(self.frame, "notional")
        months = int(np.diff(split(np.array([then.day, self.today]))[0])[0])
        if not months or not len(part := self._part(rows)):
            return
        left = np.ones(len(self.frame))
        for group in alike(part.terms.curve, part.terms.is_fixed_speed):
            pools = Pools(terms := part.terms[group], then.day, then.day)
            if terms.is_fixed_speed[0]:
                speeds = pools.stated_speeds()
            else:
                speeds = pools.projected_speeds(MortgageRate(then, then.curves[part.labels[terms.curve[0]]]))
            closing = pools.balances(speeds)[1]
            left[terms.row] = closing[:, min(months, closing.shape[1]) - 1]
        repaid = np.nan_to_num(faces) * (1 - left)
        self.frame = with_many(
            self.frame, left < 1, notional=faces * left, **{VALUE: numbers_in(self.frame, VALUE) * left}
        )
        # The cash goes to the balancing row. A book less its benchmark has two such rows, and the first
        # serves.
        balance = (texts_in(self.frame, "name") == OTHER_ASSETS).to_numpy(bool)
        balance = balance & (np.cumsum(balance) == 1)
        self.frame = with_many(
            self.frame, balance, notional=faces + repaid.sum(), **{VALUE: faces + repaid.sum()}
        )
        self._say(left < 1, f"pools paid down USD {np.abs(repaid).sum():,.0f} at the model's speeds")

    def _futures(self, rows: Mask) -> None:
        tickers = texts_in(self.frame, "ticker")
        current = tickers.map({each: current_ticker(each, self.today) for each in tickers[rows].unique()})
        rolled = rows & (current != tickers).to_numpy(bool)
        self.frame = with_many(self.frame, rolled, ticker=current.array, name=current.array)
        self._say(rolled, "futures were rolled to the current contract")

    def _fx_forwards(self, rows: Mask) -> None:
        """Extend settled forwards by whole months. Each keeps its amounts, and so its exposure and gain."""
        if rows.any():
            maturity = _next_after(np.where(rows, self.maturity.day, self.today), self.today)
            self.frame = with_many(self.frame, rows, maturity=written_dates(maturity))
            # The filed value is not a mark of the new contract, so clear it. A forward that cannot be priced
            # keeps it, so that results can say how much is left out.
            priced = np.isin(np.arange(len(rows)), self.mapped.terms.row)
            self.frame = with_cells(self.frame, VALUE, rows & priced, None)
            self._say(rows, "settled FX forwards were rolled by whole months")

    def _exercise(self, rows: Mask) -> None:
        """A swaption is settled in cash at its exercise value, on the day on which it expired."""
        if not len(part := self._part(rows)):
            return
        strikes, amounts = numbers_in(self.frame, "coupon"), np.full(len(self.frame), np.nan)
        part = replace(part, terms=part.terms.replace(coupon=strikes[part.terms.row]))
        for group in alike(part.terms.expiry.day):
            own, day = part.select(group), int(part.terms.expiry.day[group[0]])
            snapshot = self.market.snapshot(max(to_date(day), self.then.as_of))
            if not {own.labels[code] for code in own.terms.curve} <= snapshot.curves.keys():
                snapshot = self.then.snapshot()
            snapshot = replace(snapshot, levels={**self.then.snapshot().levels, **snapshot.levels})
            values = Valuation(own, snapshot.rolled(day)).values
            rates = fx_rates_of(texts_in(self.frame, "currency").iloc[own.terms.row], snapshot)
            amounts[own.terms.row] = values / rates
        settled = ~np.isnan(amounts)
        self.frame = with_cells(as_cash(self.frame, settled, amounts), VALUE, settled, None)
        self._say(settled, "expired swaptions became cash at their exercise value")

    def _distress(self, ended: Mask, aged: Mask) -> Mask:
        """Keep distressed bonds at their filed prices. At a constant spread they would be pulled to par."""
        price, coupon = numbers_in(self.frame, "price"), np.nan_to_num(numbers_in(self.frame, "coupon"))
        years = np.maximum(self.maturity.day - to_day(self.then.as_of), 1) / 365
        rough_yield = coupon / price + np.log(100 / np.where(price > 0, price, np.nan)) / years
        rows = (rough_yield > _DISTRESSED_YIELD) & (price < _DISTRESSED_PRICE) & self.maturity.given
        rows = (rows | (texts_in(self.frame, "rating") == "D").to_numpy(bool)) & is_type(
            self.frame, "bond", "frn"
        )
        rows = rows & aged
        self.frame = with_cells(self.frame, "priced_on", rows, pd.Timestamp(self.market.as_of))
        later = str(to_date(self.today + _STILL_OWED))
        self.frame = with_many(self.frame, rows & ended, type="bond", maturity=later, coupon=0.0, rating="D")
        self._say(rows, "bonds in distress keep their filed prices")
        return rows

    def _redeem(self, rows: Mask) -> None:
        """Debt is repaid at par. A proxy or a derivative that has ended is taken at its filed value."""
        frame, currencies = self.frame, texts_in(self.frame, "currency")
        rows = rows & ~np.isnan(fx_rates_of(currencies, self.market.snapshot()))  # the rest are left out
        filed = (
            numbers_in(frame, VALUE) * dollar_rate(self.then) / fx_rates_of(currencies, self.then.snapshot())
        )
        amounts = np.select(
            [is_type(frame, "proxy"), is_type(frame, "swap", "inflation_swap", "cds", "swaption")],
            [numbers_in(frame, "value"), np.nan_to_num(filed)],
            numbers_in(frame, "notional") * np.nan_to_num(numbers_in(frame, "index_ratio"), nan=1.0),
        )
        self.frame = with_cells(as_cash(frame, rows, amounts), VALUE, rows, None)
        self._say(rows, "what matured became cash")


def _next_after(days: Ints, today: int) -> Ints:
    """The first date after today that is a whole number of months from each day."""
    months = split(np.array(today))[0] - split(days)[0]
    return add_months(days, months + (add_months(days, months) <= today))
