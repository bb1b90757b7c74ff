"""Drivers with no history of their own: those linked to other drivers, and those that take default moves.

A default move is regressed on drivers that do have a history: rates, shares and other drivers of its kind.
The slopes are those that the measured correlations imply. So in every past scenario it moves with those
drivers, and only the residual has to be drawn. If a driver of its kind is more or less volatile than its own
default, the default move is scaled likewise.
"""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from risk.core.arrays import Floats, Ints
from risk.core.bundled import either, profile
from risk.core.errors import listing
from risk.factors.covariance.factored import matrix_root
from risk.factors.credit_defaults import issuer_move, spread_move
from risk.factors.default_moves import (
    DefaultMove,
    Loadings,
    correlations,
    mixed,
    rate_loadings,
    share_loadings,
)
from risk.factors.volatility_defaults import peers, volatility_move, with_stated_sizes
from risk.market.credit import CreditMarket
from risk.market.credit.links import Links, inputs_of, links_of
from risk.market.credit.names import class_name, read_name
from risk.market.risk_factors import BASIS, DISPERSION, EQUITY, ISSUER, SPREAD, VOL, RiskFactor
from risk.market.snapshot import Snapshot

DEFAULTS: dict[str, Callable[[str, Snapshot, float], DefaultMove | None]] = {
    SPREAD.name: spread_move,
    BASIS.name: spread_move,
    ISSUER.name: issuer_move,
    VOL.name: volatility_move,
}
"""By kind, the function from a label, a snapshot and a horizon in business days to the default move.

It is also called for drivers of the kind that have a history, since the others are regressed on them.
"""

_LONG_YIELD = 10  # years
_BETWEEN_STOCKS = 0.5  # the usual correlation of two stocks
_STOCK_MARKET = re.compile(either(profile("credit")["stock_market"]), re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class DefaultFit:
    """Default moves as `slopes` (quoted x default driver) times the quoted drivers' moves, plus a residual.

    `own.T @ own` is the residuals' covariance, and `deviations` are the standard deviations of the whole
    moves.
    """

    moves: list[DefaultMove]
    slopes: Floats
    own: Floats
    deviations: Floats


@dataclass(frozen=True, eq=False)
class Unquoted:
    """How `drivers` move, given the moves of those that are `quoted` and of those that take `defaults`.

    The quoted drivers, followed by the default ones, are the *inputs*. A driver in `links` is a weighted sum
    of inputs, which are its *legs*. The inputs may include drivers that are not in `drivers`: such legs, and
    the histories that default moves are regressed on. A driver that is neither an input nor linked does not
    move.
    """

    drivers: Sequence[str]
    quoted: Sequence[str]
    defaults: Sequence[str] = ()
    links: Links = field(default_factory=dict)
    snapshot: Snapshot | None = None

    @classmethod
    def of(
        cls,
        snapshot: Snapshot,
        drivers: Sequence[str],
        live: Collection[str],
        stated: Mapping[str, float] | None = None,
    ) -> "Unquoted":
        """Sort drivers by the source of their moves. `live` are the market's that have enough history."""
        snapshot, stated = with_stated_sizes(snapshot, stated or {})
        links = links_of(snapshot, [label for label in drivers if label not in live and label not in stated])
        inputs = inputs_of(drivers, links)
        lacking = [label for label in inputs if label not in live and label not in stated]
        defaults = [label for label in lacking if _default(label, snapshot, 1)]
        if any(RiskFactor.parse(label).kind is SPREAD for label in defaults):
            credit = CreditMarket.of(snapshot)
            classes = dict.fromkeys((d.credit_class.name, d.currency) for d in credit.histories.values())
            inputs += [credit.driver(*each).label for each in classes]
        inputs += peers(snapshot, defaults, live)
        quoted = [label for label in dict.fromkeys(inputs) if label in live]
        known = {*quoted, *defaults}
        complete = {label: legs for label, legs in links.items() if known.issuperset(legs)}
        return cls(drivers, quoted, defaults, complete, snapshot)

    @classmethod
    def observed(cls, snapshot: Snapshot, drivers: Sequence[str], seen: Sequence[str]) -> "Unquoted":
        """The layout without default moves: only the drivers that were `seen`, and those linked to them."""
        links = {label: legs for label, legs in links_of(snapshot, drivers).items() if set(legs) <= set(seen)}
        return cls(drivers, list(seen), (), links, snapshot)

    @cached_property
    def inputs(self) -> list[str]:
        """The quoted drivers, and then those with default moves."""
        return [*self.quoted, *self.defaults]

    @property
    def evidence(self) -> set[str]:
        """The market's series behind the moves: the quoted drivers, and any funds that imply a spread."""
        histories = CreditMarket.of(self.snapshot).histories if self.snapshot else {}
        return {*self.quoted, *(d.fund for label, d in histories.items() if d.fund and label in self.quoted)}

    @cached_property
    def legs(self) -> Ints:
        """The places among `inputs` of the drivers that others are linked to."""
        return np.flatnonzero(self._weights.any(axis=1))

    def placed(self, table: Floats) -> Floats:
        """Rearrange columns of inputs, or of the quoted ones alone, as `drivers`, with zeros elsewhere."""
        if self.quoted == self.drivers:
            return table
        among_inputs, columns = self._places
        given = among_inputs < table.shape[-1]
        wide = np.zeros((*table.shape[:-1], len(self.drivers)))
        wide[..., columns[given]] = (
            table if given.sum() == table.shape[-1] else table[..., among_inputs[given]]
        )
        return wide

    def to_drivers(self, moves: Floats) -> Floats:
        """The moves of `drivers`, from those of all the inputs."""
        wide = self.placed(moves)
        if self.links:
            wide[..., self._linked] = moves[..., self.legs] @ self._weights[self.legs]
        return wide

    def to_inputs(self, exposure: Floats) -> Floats:
        """An exposure to `drivers` as one to the inputs: the transpose of `to_drivers`."""
        among_inputs, columns = self._places
        narrow = self._weights @ exposure[self._linked]
        narrow[among_inputs] += exposure[columns]
        return narrow

    def fitted(self, rows: Floats, days: float) -> DefaultFit:
        """Regress default moves over `days` on the quoted drivers, whose covariance is `rows.T @ rows`."""
        if not self.defaults or self.snapshot is None:
            return DefaultFit([], np.zeros((len(self.quoted), 0)), np.zeros((0, 0)), np.zeros(0))
        moves = [move for label in self.defaults if (move := _default(label, self.snapshot, days))]
        weights, vectors, usual = self._regressors(self.snapshot, rows, days)
        scores = rows @ weights
        sizes = np.linalg.norm(scores, axis=0)
        moving = sizes > 0
        vectors = [vector for vector, kept in zip(vectors, moving, strict=True) if kept]
        weights, scores = weights[:, moving] / sizes[moving], scores[:, moving] / sizes[moving]
        volatility_ratios = np.nan_to_num(sizes / usual, nan=0)[moving]

        count, joint = len(vectors), correlations([*vectors, *(move.loadings for move in moves)])
        across = joint[:count, count:]
        slopes = np.linalg.pinv(joint[:count, :count], 1e-3, hermitian=True) @ across
        residual = joint[count:, count:] - across.T @ slopes
        deviations = np.array([move.deviation for move in moves])
        if volatility_ratios.any():
            # Scale each default by its most correlated peer's ratio, raised to the power of that correlation.
            nearness = np.abs(across) * (volatility_ratios > 0)[:, None]
            deviations *= np.where(volatility_ratios > 0, volatility_ratios, 1)[
                nearness.argmax(axis=0)
            ] ** nearness.max(axis=0)
        # The regressors' correlations with each other are today's, not the long-run ones behind the slopes.
        # So each move is rescaled to have the intended standard deviation.
        scale = deviations / np.sqrt(
            ((scores @ slopes) ** 2).sum(axis=0) + np.maximum(residual.diagonal(), 0)
        )
        np.fill_diagonal(residual, np.maximum(residual.diagonal(), 1e-12))
        return DefaultFit(moves, weights @ slopes * scale, matrix_root(residual) * scale, deviations)

    @cached_property
    def sources(self) -> dict[str, str]:
        """Where each credit, basis and default driver's moves come from, by label."""
        if self.snapshot is None:
            return {}
        credit, found = CreditMarket.of(self.snapshot), {}
        for label in self.drivers:
            if label in self.defaults:
                found[label] = "defaults"
            elif RiskFactor.parse(label).kind in (SPREAD, BASIS) and label in (*self.links, *self.quoted):
                found[label] = driver.source if (driver := credit.find(label)) else "history"
        return found

    def notes(self) -> list[str]:
        """Which source served each of those drivers, in words."""
        regressed_on = [each for each in map(RiskFactor.parse, self.quoted) if each.kind is SPREAD]
        is_tied = regressed_on and any(RiskFactor.parse(label).kind is SPREAD for label in self.defaults)
        beside = f", tied to {listing((each.name for each in regressed_on), 4)}" if is_tied else ""
        starts = {
            "history": "From spread histories",
            "ETF": "Implied from bond funds' prices",
            "curves": "From the swap and government curves",
            "defaults": f"From default moves, for want of a history{beside}",
        }
        notes = []
        for source, start in starts.items():
            if served := titles(label for label, its in self.sources.items() if its == source):
                notes.append(f"{start}: {listing(served, 8)}.")
        return notes

    @cached_property
    def _places(self) -> tuple[Ints, Ints]:
        """The inputs that are among `drivers`, and where they lie there."""
        place = {label: column for column, label in enumerate(self.drivers)}
        columns = np.array([place.get(label, -1) for label in self.inputs], dtype=int)
        return np.flatnonzero(columns >= 0), columns[columns >= 0]

    @cached_property
    def _linked(self) -> Ints:
        return np.array([list(self.drivers).index(label) for label in self.links], dtype=int)

    @cached_property
    def _weights(self) -> Floats:
        """Input x linked driver."""
        weights = np.zeros((len(self.inputs), len(self.links)))
        for column, legs in enumerate(self.links.values()):
            weights[[self.inputs.index(leg) for leg in legs], column] = list(legs.values())
        return weights

    def _regressors(
        self, snapshot: Snapshot, rows: Floats, days: float
    ) -> tuple[Floats, list[Loadings], Floats]:
        """What default moves are regressed on: each currency's 10-year yield, the stock market, and peers.

        Returns each regressor's weights on `quoted`, its loadings on the sources of risk, and for a peer the
        standard deviation of its own default move, which is NaN for the others.
        """
        place = {label: column for column, label in enumerate(self.quoted)}
        regressors: list[tuple[dict[int, float], Loadings, float]] = [
            ({place[label]: 1.0}, rate_loadings(currency), np.nan)
            for currency, label in _long_yields(snapshot, place).items()
        ]
        factors = [RiskFactor.parse(label) for label in self.quoted]
        if stocks := [column for column, factor in enumerate(factors) if factor.kind is EQUITY]:
            indices = [column for column in stocks if is_stock_market(factors[column].name)]
            sizes = np.linalg.norm(rows[:, indices or stocks], axis=0)
            # The mean of n stocks with correlation r is the market plus noise. The market's share of its
            # variance is n r / (1 + (n - 1) r).
            count = len(stocks)
            market = 1.0 if indices else count * _BETWEEN_STOCKS / (1 + (count - 1) * _BETWEEN_STOCKS)
            stock_loadings = mixed(
                [(np.sqrt(market), share_loadings()), (np.sqrt(1 - market), {"stocks": 1.0})]
            )
            inverse_volatilities = dict(
                zip(indices or stocks, 1 / np.where(sizes > 0, sizes, np.inf), strict=True)
            )
            regressors.append((inverse_volatilities, stock_loadings, np.nan))
        kinds = {RiskFactor.parse(label).kind.name for label in self.defaults}
        for column, factor in enumerate(factors):
            if factor.kind.name in kinds and (peer := _default(factor.label, snapshot, days)):
                regressors.append(({column: 1.0}, peer.loadings, peer.deviation))
        weights = np.zeros((len(self.quoted), len(regressors)))
        for column, (own, _, _) in enumerate(regressors):
            weights[list(own), column] = list(own.values())
        return (
            weights,
            [regressor[1] for regressor in regressors],
            np.array([regressor[2] for regressor in regressors]),
        )


def is_stock_market(ticker: str) -> bool:
    """Whether a ticker or a name is that of the stock market as a whole."""
    return bool(_STOCK_MARKET.fullmatch(ticker))


def _default(label: str, snapshot: Snapshot, days: float) -> DefaultMove | None:
    find = DEFAULTS.get(RiskFactor.parse(label).kind.name)
    return find(label, snapshot, days) if find else None


def _long_yields(snapshot: Snapshot, quoted: Collection[str]) -> dict[str, str]:
    """For each currency, the quoted rate nearest to ten years: a government's nominal one if possible."""
    found: dict[str, str] = {}
    for curve in sorted(
        snapshot.curves.values(), key=lambda c: (c.kind in ("real", "inflation"), c.kind == "swap")
    ):
        labels = snapshot.curve_drivers(curve.name)
        nearest = (labels[place] for place in np.argsort(np.abs(np.log(curve.years / _LONG_YIELD))))
        if label := next((label for label in nearest if label in quoted), None):
            found.setdefault(curve.currency, label)
    return found


def titles(labels: Iterable[str]) -> list[str]:
    """Drivers' names for a reader. A surface is named once, and a dispersion takes its spread's name."""
    factors = map(RiskFactor.parse, labels)
    named = (RiskFactor(SPREAD if each.kind is DISPERSION else each.kind, each.name) for each in factors)
    return list(dict.fromkeys(map(_title, named)))


def _title(factor: RiskFactor) -> str:
    if factor.kind is ISSUER:
        return "issuers' own moves"
    if factor.kind is SPREAD and (name := read_name(factor.name)) and name.fund:
        return f"{RiskFactor(SPREAD, class_name(name.credit_class, name.currency)).title} ({name.fund})"
    return factor.title
