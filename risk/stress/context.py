"""What a scenario is applied to: a compiled book, its market, and that market's past moves."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from risk.config.stress import StressConfig
from risk.config.var import LONGEST_STATIC_HORIZON
from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import InputError
from risk.factors.covariance import MoveHistory, Unquoted, is_stock_market
from risk.market.credit import CreditMarket
from risk.market.credit.links import links_of
from risk.market.market import Market
from risk.market.moves.spacing import BUSINESS_DAYS, step_lengths, weekdays_between
from risk.market.risk_factors import BASIS, DISPERSION, EQUITY, ISSUER, SPREAD, RiskFactor
from risk.pricing import Book, pricer_for
from risk.stress.plausibility import MoveModel

_RECENT = 750  # moves
_QUIETEST_SHARE = 0.6  # the least volatility of a share, in percent a day
_LIKE_A_BOND = -0.6  # the correlation of a price's returns with the ten-year yield
_DEEPEST_FALL = -95  # percent; a linear model could otherwise take a price below zero


@dataclass(frozen=True, eq=False)
class Windows:
    """Overlapping windows of the history. Each runs from one of `rows` of `dates` to the matching `stops`.

    `moves` is window x driver, and `length` is the windows' mean length in periods. `lacking` counts the
    windows that were left out because the history says nothing about the book in them.
    """

    dates: pd.DatetimeIndex
    rows: Ints
    stops: Ints
    length: float
    moves: Floats
    lacking: int

    def lowest(self, scores: Floats, count: int) -> list[int]:
        """The windows with the lowest scores, each time passing over those that overlap one already taken."""
        scores, taken = scores.astype(float), list[int]()
        while len(taken) < count and np.isfinite(scores).any():
            taken.append(last := int(scores.argmin()))
            scores[(self.rows < self.stops[last]) & (self.stops > self.rows[last])] = np.inf
        return taken

    def ends(self, window: int) -> tuple[pd.Timestamp, pd.Timestamp]:
        """A window's first and last date."""
        return self.dates[self.rows[window]], self.dates[self.stops[window]]


class StressContext:
    """A book on a market, and the `horizon` of the scenarios that state none.

    Attributes
    ----------
    labels : array of str
        Every driver that a scenario may name: the market's, and then the book's that have no history.
    held : array of int
        The places of the book's own drivers among `labels`.
    kinds, relative : array by label
        The name of each driver's kind, and whether it moves in percent.
    historyless : array of bool by label
        The drivers whose past moves are not known, either directly or through other drivers.
    modelled : array of bool by label
        The drivers in the model of joint moves. The others only follow those, as a class's dispersion follows
        its spread.
    """

    def __init__(self, book: Book, market: Market, horizon: int = StressConfig.horizon) -> None:
        self.pricer = pricer = pricer_for(book, market)
        self.market, self.horizon = market, StressConfig(horizon=horizon).horizon
        quoted = set(market.drivers)
        self.without_history = tuple(label for label in pricer.drivers if label not in quoted)
        self.labels = np.array([*market.drivers, *self.without_history], dtype=object)
        self.place: dict[str, int] = {label: place for place, label in enumerate(self.labels)}
        self.held = self.places(pricer.drivers)
        kinds = [RiskFactor.parse(label).kind for label in self.labels]
        self.kinds = np.array([kind.name for kind in kinds])
        self.relative: Mask = np.array([kind.relative for kind in kinds])
        self._links = links = links_of(pricer.snapshot, self.without_history)
        seen = quoted | {label for label, legs in links.items() if quoted.issuperset(legs)}
        self._followers = [label for label, legs in links.items() if set(legs) <= set(pricer.drivers)]
        self.modelled: Mask = np.array([label not in self._followers for label in self.labels])
        self.historyless: Mask = np.array([label not in seen for label in self.labels])
        curves = market.snapshot().curves.items()
        self.curves = {name: (curve, self.places(market.curve_drivers(name))) for name, curve in curves}
        self.terms: dict[object, Any] = {}  # a cache of the term that each scenario label stands for

    def places(self, labels: Sequence[str]) -> Ints:
        """Where drivers lie among `labels`."""
        return np.array([self.place[label] for label in labels], dtype=np.int64)

    def names(self, chosen: Mask) -> tuple[str, ...]:
        """Short names for some of the book's drivers: their kind where all of it is chosen, else labels.

        Dispersion goes with its spread, and issuers' own moves have no direction, so neither is named.
        """
        chosen = chosen & ~np.isin(self.kinds[self.held], [DISPERSION.name, ISSUER.name])
        kinds, labels = self.kinds[self.held], self.labels[self.held]
        entire = {kind: chosen[kinds == kind].all() for kind in set(kinds[chosen])}
        pairs = zip(kinds[chosen].tolist(), labels[chosen], strict=True)
        return tuple(dict.fromkeys(kind if entire[kind] else label for kind, label in pairs))

    def with_followers(self, moves: Floats) -> Floats:
        """Moves of the book's drivers (the last axis), with those that follow other drivers filled in."""
        moves, column = moves.copy(), self.pricer.drivers.index
        for label in self._followers:
            legs = self._links[label]
            moves[..., column(label)] = moves[..., list(map(column, legs))] @ list(legs.values())
        return moves

    @cached_property
    def period(self) -> float:
        """Business days from one row of the history to the next."""
        return BUSINESS_DAYS[self.market.spacing]

    def model(self, places: Ints, horizon: int, *, on_paths: bool = True) -> MoveModel:
        """The model of joint moves over `horizon`, for the drivers at `places` that are `modelled`."""
        return self._model_of(tuple(self.labels[places[self.modelled[places]]]), horizon, on_paths=on_paths)

    def _model_of(self, labels: tuple[str, ...], horizon: int, *, on_paths: bool = True) -> MoveModel:
        stated, on_paths = self.pricer.stated, on_paths and horizon > LONGEST_STATIC_HORIZON
        make = partial(MoveModel, self.market, labels, horizon, stated, on_paths=on_paths)
        return self.market.memo(("model of moves", labels, horizon, on_paths, *stated.items()), make)

    @cached_property
    def has_model(self) -> bool:
        """Whether the book has drivers with enough history for a model of their moves."""
        try:
            return bool(
                self.modelled[self.held].any()
                and self.model(self.held, min(self.horizon, LONGEST_STATIC_HORIZON))
            )
        except InputError:
            return False

    def likeliest(self, given: Sequence[tuple[Sequence[str], float]], horizon: int) -> Floats:
        """The likeliest move of the book's drivers, if each list of drivers in `given` has its mean move.

        The book need not hold the given drivers. They may be the market's, or take default moves.
        """
        own = self.labels[self.held[self.modelled[self.held]]]
        labels = pd.Index(dict.fromkeys([*own, *(label for named, _ in given for label in named)]))
        measures = np.array([labels.isin(named) / len(named) for named, _ in given])
        model = self._model_of(tuple(labels), horizon, on_paths=False)
        move = pd.Series(
            model.colour(model.likeliest(measures, np.array([size for _, size in given]))), labels
        )
        shocks = self.with_followers(move.reindex(self.pricer.drivers, fill_value=0.0).to_numpy())
        return np.where(self.relative[self.held], np.maximum(shocks, _DEEPEST_FALL), shocks)

    @cached_property
    def stock_market(self) -> list[str]:
        """The prices whose mean stands for the stock market: any broad indices, or else all the shares.

        A price that is too quiet for a share, or mostly follows yields, is taken for a bond fund's.
        """
        prices = self.labels[self.kinds == EQUITY.name].tolist()
        if indices := [label for label in prices if is_stock_market(RiskFactor.parse(label).name)]:
            return indices
        curve, places = next(iter(self.curves.values()))
        moves = self.market.changes().iloc[-_RECENT:]
        with_yield = moves[prices].corrwith(moves[self.labels[places[np.abs(curve.years - 10).argmin()]]])
        is_fund = (moves[prices].std() < _QUIETEST_SHARE * np.sqrt(self.period)) | (with_yield < _LIKE_A_BOND)
        return is_fund.index[~is_fund].tolist()

    @cached_property
    def credit_classes(self) -> dict[str, str]:
        """The class of each of the book's spreads and bases: by its label, or else by most of its holders."""
        credit, positions, found = CreditMarket.of(self.pricer.snapshot), self.pricer.positions, {}
        for label in self.labels[self.held[np.isin(self.kinds[self.held], [SPREAD.name, BASIS.name])]]:
            if driver := credit.find(label):
                found[label] = driver.credit_class.name
            elif (rows := positions.spread_factor == label).any():
                names = np.where(
                    positions.grade[rows] == "", positions.credit_class[rows], positions.grade[rows]
                )
                found[label] = Counter(names.tolist()).most_common(1)[0][0]
        return found

    def past_windows(self, places: Ints, horizon: int) -> Windows:
        """The moves of the drivers at `places` over each window of about `horizon` business days.

        Each is what a replay of its dates gives. Windows that span a gap in the history are left out.
        """
        dates, length = self.market.dates, max(round(horizon / self.period), 1)
        periods = np.cumsum([0, *np.nan_to_num(step_lengths(dates), nan=1)])
        stops = np.searchsorted(periods, periods + length - 1e-6)
        rows = np.flatnonzero(stops < len(dates))
        weekdays = np.cumsum([0, *weekdays_between(dates)])
        rows = rows[weekdays[stops[rows]] - weekdays[rows] <= 1.25 * length * self.period + 2]
        moves, _ = self.past_moves(self.market, rows, stops[rows], places)
        complete = ~np.isnan(moves).any(axis=1)
        rows = rows[complete]
        mean = float(np.mean(periods[stops[rows]] - periods[rows])) if len(rows) else length
        return Windows(dates, rows, stops[rows], mean, moves[complete], int((~complete).sum()))

    def past_moves(self, market: Market, starts: Ints, ends: Ints, places: Ints) -> tuple[Floats, list[str]]:
        """The moves of the drivers at `places` between rows of `market`, and notes on what stood in.

        A driver that has no history at all stays still. A move that nothing can stand in for is NaN.
        """
        known = ~self.historyless[places]
        drivers = self.labels[places[known]].tolist()
        links = {label: self._links[label] for label in drivers if label in self._links}
        labels = tuple(dict.fromkeys(leg for label in drivers for leg in links.get(label, [label])))
        layout, exposure = Unquoted(drivers, list(labels), links=links), np.zeros(len(self.labels))
        exposure[self.held] = self.pricer.delta()
        history = market.memo(("whole history", labels), lambda: MoveHistory(market, labels))
        quoted, notes = history.between(starts, ends, layout.to_inputs(exposure[places[known]]))
        moves = np.zeros((len(starts), len(places)), order="F")
        moves[:, known] = layout.to_drivers(quoted)
        return moves, notes
