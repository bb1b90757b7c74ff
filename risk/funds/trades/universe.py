"""The universe: the holdings of a book and its benchmark, the candidates, and their risk."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Mask
from risk.core.errors import InputError, listing
from risk.core.gram import Gram
from risk.factors.covariance import Forecast
from risk.factors.covariance.factored import matrix_root
from risk.funds.tracking import annual_forecast
from risk.hedging.settings import setting_columns
from risk.hedging.tickets import book_like
from risk.market.risk_factors import ISSUER, RATES
from risk.pricing import ActivePricer, Book, BookPricer, pricer_for, security_numbers
from risk.var.sampler import bounded

_BP = 1e4
_MONTHS, _PAIRS = 12, 512
_LEAST_VALUE = 1e-6  # of the face: what is worth less cannot be traded by weight


@dataclass(frozen=True, eq=False)
class Universe:
    """A row for each instrument. Sizes are face amounts, contracts or shares.

    Attributes
    ----------
    pricer : BookPricer
        Prices the rows. Its own sizes are arbitrary, and `per_unit` divides them out.
    held, benchmark : array
        The book's sizes, and those of the benchmark scaled to its net assets.
    listed : array of bool
        The candidates.
    settings : DataFrame
        By row: any lots and limits that the table of candidates gives.
    names : Series
        By id here, a candidate's id in the user's list, where the two differ.
    net_assets : float
        In the reporting currency.
    """

    pricer: BookPricer
    held: Floats
    benchmark: Floats
    listed: Mask
    settings: pd.DataFrame
    names: pd.Series
    net_assets: float

    @classmethod
    def of(cls, active: ActivePricer, candidates: Book | None) -> "Universe":
        """Without `candidates`, they are the benchmark's securities."""
        holdings, market, assets = active.holdings, active.market, active.provenance.net_assets
        assert assets
        both, held, in_benchmark = pricer_for(holdings.book, market), holdings.portfolio, holdings.benchmark
        if candidates is None:
            listed, none = (in_benchmark > 0) & _is_security(both), pd.Series(dtype="str")
            return cls(both, held, in_benchmark, listed, pd.DataFrame(index=both.ids), none, assets)
        given = pricer_for(candidates, market)
        if (matured := given.positions.matured).any():
            raise InputError(
                f"{candidates.source}: {listing(given.ids[matured])} matured or expired by {market.as_of}. "
                "Take them out of the candidates."
            )
        ours, theirs = security_numbers(both, given)
        once = ~pd.Index(theirs).duplicated()
        # Find each candidate's row. If the book holds a security in several rows, use the largest.
        order = np.argsort(-np.abs(held), kind="stable")
        place = (
            pd.Series(order).groupby(ours[order]).first().reindex(theirs, fill_value=-1).to_numpy(copy=True)
        )
        new = once & (place < 0)
        place[new] = len(held) + np.arange(new.sum())
        headers = setting_columns(given.book.positions)
        if new.any():
            added = given.book.positions.iloc[given.rows[new]].drop(columns=headers)
            if added.index.isin(both.ids).any():
                added = added.rename(index=lambda name: f"{name} (candidate)" if name in both.ids else name)
            both = pricer_for(holdings.book + book_like(added, given.book), market)
        held, in_benchmark = (np.pad(sizes, (0, new.sum())) for sizes in (held, in_benchmark))
        table = given.book.positions.iloc[given.rows[once]][headers]
        ids = both.ids[place[once]]
        names, settings = pd.Series(table.index, ids), table.set_axis(ids).reindex(both.ids)
        return cls(
            both, held, in_benchmark, both.ids.isin(ids), settings, names[names != names.index], assets
        )

    def per_unit(self, amounts: Floats) -> Floats:
        """Amounts of the pricer's rows, for a size of 1."""
        size = self.pricer.positions.size
        return (amounts.T / np.where(size == 0, np.inf, size)).T

    @cached_property
    def is_security(self) -> Mask:
        """The rows that are bought for their value: bonds, pools and shares, but no derivative or cash."""
        return _is_security(self.pricer)

    @cached_property
    def is_spare_cash(self) -> Mask:
        """The book's balances in the reporting currency that are not tied up in a deposit."""
        terms = self.pricer.positions
        return terms.is_cash & (terms.fx == "") & (terms.curve == "") & (self.held != 0)

    @cached_property
    def value(self) -> Floats:
        """The value of a size of 1 of each row."""
        return self.per_unit(self.pricer.values)

    @cached_property
    def weight(self) -> Floats:
        """The share of net assets that a size of 1 counts for: its value, or a derivative's notional."""
        terms, levels = self.pricer.positions, self.pricer.snapshot.levels
        rates = pd.Series(terms.fx).map(levels).astype(float).fillna(1.0).to_numpy()
        face = np.where(terms.contract_face > 0, terms.contract_face, 1.0) * rates
        return np.where(self.is_security | terms.is_cash, self.value, face) / self.net_assets

    def loadings(self, memory: str) -> Gram:
        """The covariance of a year's returns on a size of 1 of each row, in bp of net assets."""
        from scipy.sparse import csr_array

        pricer, own = self.pricer, self.pricer.unit_shock(ISSUER.name) > 0
        forecast, gap = annual_forecast(pricer, memory), self.held - self.benchmark
        delta = pricer.delta_by_position() * ~own
        fitted = forecast.for_book(np.abs(gap) @ np.abs(self.per_unit(delta)))
        root = matrix_root(fitted.matrix * np.outer(~own, ~own))
        shared = (
            delta @ root.T if pricer.linear else np.hstack([delta @ root.T, _convexity(pricer, fitted, root)])
        )
        sparse = csr_array((len(gap), 0))
        if own.any():
            sparse = pricer.own_moves.matrix * fitted.volatility[own][0]
        unit = self.per_unit(np.full(len(gap), _BP / self.net_assets))
        return Gram(shared, sparse, np.zeros(len(gap))).scaled(unit)


def _is_security(pricer: BookPricer) -> Mask:
    terms, held = pricer.resolved.terms, pricer.positions
    shares = held.has_quantity & (terms.trait("curve_kind") == "")
    forward = terms.declares("trade_price") & ~np.isnan(terms.trade_price)
    paid_for = (held.is_security | shares) & ~terms.trait("is_derivative") & ~forward & ~held.matured
    return paid_for & (pricer.values * np.sign(held.size) > _LEAST_VALUE * np.abs(held.size))


def _convexity(pricer: BookPricer, forecast: Forecast, root: Floats) -> Floats:
    """Position x factor: loadings on the squares and products of the three main moves of rates.

    Tracking error includes the variance that calls, prepayments and options add over a month. Most of it lies
    on these six terms, so with them the optimiser can match the benchmark's convexity. They are made
    orthonormal over the simulated moves, so that each is one more independent factor.
    """
    draws = np.random.default_rng(0).standard_normal((_PAIRS, len(root)))
    moves = np.vstack([draws, -draws]) @ root / np.sqrt(_MONTHS)
    scores = np.linalg.svd(moves * pricer.unit_shock(RATES.name), full_matrices=False)[0][:, :3]
    first, second = np.triu_indices(scores.shape[1])
    squares = scores[:, first] * scores[:, second]
    features = np.linalg.qr(squares - squares.mean(axis=0))[0].T * np.sqrt(_MONTHS / len(moves))
    return pricer.mean_pnl_by_position(bounded(moves, forecast.one_percent(forecast.drivers)), features).T
