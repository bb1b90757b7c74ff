"""The one scenario type, and the move that it stands for on a book and a market.

A scenario is made of terms such as "10Y": 50 or "twist": "2sd". Their labels go beyond those of risk factors,
since they may name a whole kind or a shape of the curve, and this module alone reads them.
"""

import math
import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from risk.config.stress import FILLS
from risk.config.var import LONGEST_HORIZON, LONGEST_STATIC_HORIZON
from risk.core.arrays import Floats, Ints
from risk.core.errors import InputError, check_choice, check_float, check_int, listing, unknown
from risk.factors.basis import factor_basis
from risk.factors.shapes import SHAPES
from risk.ingest.tenor_labels import tenor_in
from risk.market.driver_groups import drivers_named
from risk.market.risk_factors import KINDS, RATES, SERIES_KINDS, RiskFactor
from risk.market.tenors import find_tenor
from risk.pricing import Pricer
from risk.stress.context import StressContext

Shift = Callable[[Floats], Floats]
"""From times in years to shifts of continuous zero rates in bp."""
UNIT = r"\s*(sds?|σ|sigmas?|bps?|%)"  # noqa: RUF001
_SIZE = re.compile(rf"([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)(?:{UNIT})?", re.IGNORECASE)
_SPELT_OUT = re.compile(r"[\d.]+[ -]?[a-z]+")  # a tenor such as "10 yr", and nothing more
_KIND_OF = {word: kind.name for kind in SERIES_KINDS.values() for word in kind.words}
_KNOTS = np.array([2.0, 5.0, 10.0])  # years
# The move at each knot for +1 bp, and the weights on those knots that measure it.
_PROFILES = {
    "steepener": ([-0.5, -0.125, 0.5], [-1, 0, 1]),
    "flattener": ([0.5, 0.125, -0.5], [1, 0, -1]),
    "butterfly": ([-0.5, 0.5, -0.5], [-0.5, 1, -0.5]),
}
_CURVE_WORDS = ("parallel", *_PROFILES, *SHAPES)
_NO_HISTORY = "it fixes a kind of driver that the market lacks. Load its history."


@dataclass(frozen=True, eq=False)
class Conditions:
    """What a conditional scenario fixed, `measures @ move[places] == targets`, and how far out that lies."""

    places: Ints
    measures: Floats
    targets: Floats
    distance: float


@dataclass(frozen=True, eq=False)
class Move:
    """A scenario as it applies to one book: `shocks` to its drivers over `horizon` business days.

    `zero` has any shifts of zero rates, by curve. `still` names the book's drivers, or whole kinds of them,
    that the scenario leaves unmoved for lack of data. `estimated` names those that take their likeliest move.
    """

    shocks: Floats
    horizon: int
    zero: Mapping[str, Shift] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    still: tuple[str, ...] = ()
    conditions: Conditions | None = None
    estimated: tuple[str, ...] = ()

    def on_zero_rates(self, pricer: Pricer) -> "Move":
        """A copy with each tenor's shock applied to the zero rate, and straight lines between tenors."""
        shocks, zero = self.shocks.copy(), dict[str, Any](self.zero)
        for placed in pricer.curves:
            years = placed.curve.pillar_days / 365
            zero[placed.curve.name] = partial(np.interp, xp=years, fp=self.shocks[placed.rows])
            shocks[placed.rows] = 0
        return replace(self, shocks=shocks, zero=zero)

    def on_quotes(self, pricer: Pricer) -> Floats:
        """The shocks, with any shift of zero rates restated as the move of the quotes that it implies."""
        shocks = self.shocks.copy()
        for placed in pricer.curves if self.zero else ():
            shocks[placed.rows] += placed.curve.quote_changes(self.zero)
        return shocks


class Term(NamedTuple):
    """One shock of a scenario: the drivers at `places` move by `move`.

    A conditional scenario fixes only the weighted sum `measure @ move`. `is_tenor` marks a shock that names
    its drivers one by one, and so is a point through which `fill="interpolate"` draws the curve.
    """

    places: Ints
    move: Floats
    measure: Floats
    is_tenor: bool = False


def parse_size(label: object, size: object) -> tuple[float, str]:
    """A number and its unit: "sd", "bp", "%" or "" for the driver's own.

    >>> parse_size("twist", "-2.5 SD"), parse_size("10Y", 50)
    ((-2.5, 'sd'), (50.0, ''))
    """
    if type(size) is float and math.isfinite(size):  # the usual case, in tables of millions
        return size, ""
    if not isinstance(size, str):
        return check_float(f"The move of {label}", size), ""
    match = _SIZE.fullmatch(size.strip().replace("\N{MINUS SIGN}", "-")) if len(size) < 50 else None
    if not match:
        raise InputError(f'The move of {label} is {size[:50]!r}. Write it like 50, "50bp", "-20%" or "2sd".')
    unit = (match[2] or "").lower().removesuffix("s")
    return check_float(f"The move of {label}", float(match[1])), unit if unit in ("", "bp", "%") else "sd"


def _term_of(context: StressContext, label: object, size: object, horizon: int) -> Term:
    """The move that a label and a size stand for. An unknown label is refused."""
    amount, unit = parse_size(label, size)
    if (known_term := context.terms.get(label)) is None:
        known_term = context.terms[label] = _unit_term(context, str(label).strip())
    term, deviation = known_term
    if unit != "sd" or not len(term.places):
        own = KINDS[context.kinds[term.places[0]]].unit if len(term.places) else unit
        if unit not in ("", own):
            raise InputError(f"The move of {label} is {size!r}. Give it in {own}, or in sd.")
    elif deviation is not None and horizon <= LONGEST_STATIC_HORIZON:
        return term._replace(move=amount * np.sqrt(horizon / context.period) * deviation)
    else:
        known = context.modelled[term.places]
        if not known.any():
            raise InputError(
                f"{label} follows other drivers, so it has no standard deviation. Give its move."
            )
        weights = term.measure[known] * (term.measure @ term.move) / (term.measure @ (term.move * known) or 1)
        amount *= float(np.linalg.norm(context.model(term.places, horizon).gradient(weights)))
    return term._replace(move=amount * term.move)


def _unit_term(context: StressContext, label: str) -> tuple[Term, Floats | None]:
    """The term for a shock of size one to a label.

    For a factor, the second result is its move of one standard deviation over one period, and otherwise None.
    """
    if label in context.place:
        return _evenly(np.array([context.place[label]]), is_tenor=True), None
    pricer = context.pricer
    group = drivers_named(label, context.labels.tolist(), pricer.snapshot, pricer.positions.class_drivers)
    if group is not None:
        return _evenly(context.places(group)), None
    if kind := _KIND_OF.get(label.lower()):
        return _evenly(np.flatnonzero(context.kinds == kind)), None
    prefix, _, word = (part.strip() for part in label.lower().rpartition(":"))
    named = {name.lower(): name for name in context.curves}
    if not prefix and word in (RATES.name, *named):
        prefix, word = word, "parallel"
    everywhere = prefix in ("", RATES.name) and prefix not in named
    # A move of all rates leaves inflation where it is, as it does between real and nominal curves.
    rates = {name: own for name, own in context.curves.items() if own[0].kind != "inflation"}
    if word in _CURVE_WORDS and prefix not in SERIES_KINDS:
        if not everywhere and prefix not in named:
            raise unknown("curve", label.rpartition(":")[0], context.curves)
        return _curve_term(context, list(rates) if everywhere else [named[prefix]], word)
    tenor = find_tenor(word)
    if not tenor and prefix not in SERIES_KINDS and _SPELT_OUT.fullmatch(word) and (tenor := tenor_in(word)):
        label = "".join([*label.rpartition(":")[:2], str(tenor)])
    if tenor and prefix == RATES.name and everywhere:
        tenors = np.concatenate([curve.tenors for curve, _ in rates.values()])
        places = np.concatenate([places for _, places in rates.values()])
        return _evenly(places[tenors == check_choice("tenor", str(tenor), tenors)], is_tenor=True), None
    try:
        return _unit_term(context, context.market.driver(label, context.without_history))
    except InputError:
        if tenor or prefix in SERIES_KINDS:
            raise
        raise unknown(
            "driver, factor or shape", label, [*_CURVE_WORDS, *SERIES_KINDS, *context.labels]
        ) from None


def _evenly(places: Ints, is_tenor: bool = False) -> Term:
    ones = np.ones(len(places))
    return Term(places, ones, ones / max(len(places), 1), is_tenor)


def _curve_term(context: StressContext, names: list[str], word: str) -> tuple[Term, Floats | None]:
    """`_unit_term` for a shape or a factor, such as "steepener" or "twist", of the named curves."""
    parts = []
    for name in names:
        curve, places = context.curves[name]
        if word == "parallel":
            parts.append((*_evenly(places)[:3], 0 * places))
        elif word in _PROFILES:
            move, measure = _PROFILES[word]
            weights = (
                np.array([np.interp(_KNOTS, curve.years, tenor) for tenor in np.eye(len(places))]) @ measure
            )
            parts.append((places, np.interp(curve.years, _KNOTS, move), weights, 0 * places))
        else:
            basis = factor_basis(context.market, context.market.curve_drivers(name))
            for at in (at for at, factor in enumerate(basis.factors) if factor.endswith(word)):
                loadings, weights = basis.loadings.to_numpy()[:, at], basis.projection.to_numpy()[at]
                parts.append((places, loadings, weights, loadings * basis.volatility.iloc[at]))
    if not parts:
        raise InputError(
            f"The history of {', '.join(names)} shows no {word} factor. Load more dates or tenors, "
            "or use parallel, steepener or butterfly."
        )
    places, moves, measures, deviation = map(np.concatenate, zip(*parts, strict=True))
    return Term(places, moves, measures / len(parts)), deviation if word in SHAPES else None


def _conditional_move(
    context: StressContext, terms: Sequence[Term], horizon: int, on_paths: bool
) -> tuple[Floats, Conditions | None]:
    """The likeliest move that honours each term, along `context.labels`, and what the terms fixed.

    Drivers outside the model move only as stated.
    """
    move = np.zeros(len(context.labels))
    for term in terms:
        if not len(term.places):
            raise InputError(_NO_HISTORY)
        move[term.places] += term.move
    fixed = [term for term in terms if context.modelled[term.places].any()]
    if not fixed:
        return move, None
    places = np.unique(np.concatenate([context.held, *(term.places for term in fixed)]))
    places = places[context.modelled[places]]
    measures, targets = np.zeros((len(fixed), len(places))), np.zeros(len(fixed))
    for row, term in enumerate(fixed):
        known = context.modelled[term.places]
        measures[row, np.searchsorted(places, term.places[known])] = term.measure[known]
        targets[row] = term.measure[known] @ term.move[known]
    model = context.model(places, horizon, on_paths=on_paths)
    point, prices = model.likeliest(measures, targets), places[context.relative[places]]
    lowest = np.minimum(move[prices], -100)  # a stated fall of more than 100% stays, to be refused
    move[places] = model.colour(point)
    move[prices] = np.maximum(move[prices], lowest)
    return move, Conditions(places, measures, targets, float(np.linalg.norm(point)))


def _completed_move(context: StressContext, terms: list[Term], horizon: int) -> Floats:
    """The terms' sum on each driver that one of them names, and the likeliest move of the rest given that."""
    move, named = _summed(context, terms, interpolate=False), np.zeros(len(context.labels), dtype=bool)
    for term in terms:
        if not len(term.places):
            raise InputError(_NO_HISTORY)
        named[term.places] = True
    places = np.union1d(context.held, np.flatnonzero(named))
    places = places[context.modelled[places]]
    if named[places].any() and not named[places].all():
        move[places] = context.model(places, horizon).completed(move[places], named[places])
        move = np.where(context.relative & ~named, np.maximum(move, -100), move)
    shocks = move[context.held]
    return np.where(named[context.held] | (shocks != 0), shocks, context.with_followers(shocks))


@dataclass(frozen=True)
class Scenario:
    """A named move of the market. It holds no market, so one scenario serves any book and date.

    Parameters
    ----------
    name : hashable
        What results call it.
    shocks : dict of label to size
        A label is a driver ("10Y", "SOFR:10Y", "equity:AAPL"); a tenor of every curve ("rates:10Y"); a whole
        kind ("equity", "fx", "spread", "vol"); a shape ("parallel", "steepener", "flattener", "butterfly")
        or a factor ("shift", "twist", "curvature"), of every curve or of one ("SOFR:twist").
        A size is in bp, or percent for equity and FX, or else text such as "2sd". Terms add up.
    horizon : int, optional
        Business days over which it happens, for standard deviations and plausibility.
    fill : {"none", "interpolate", "likeliest", "model"}
        What the drivers that are not named do. With "none" they stay still. With "interpolate", tenors follow
        straight lines between the named ones. With "likeliest" they take their likeliest move. In all three,
        a named driver moves exactly as stated. With "model" each term is only a condition, as in
        `conditional`: a shape or a kind fixes an average, and not each driver.
    on : {"quotes", "zero", "either"}
        Whether curves' quotes or their zero rates move. "either" takes zero rates only if no par curve fits.

    Raises
    ------
    InputError
        If a size or a setting is malformed. An unknown label is refused when the scenario is run.

    Examples
    --------
    >>> Scenario("Bear steepener", {"parallel": 75, "steepener": 50, "stocks": "-10%"}).describe()
    'parallel +75, steepener +50, stocks -10%'
    """

    name: Hashable
    shocks: Mapping[str, float | str] = field(default_factory=dict)
    _: KW_ONLY
    horizon: int | None = None
    fill: str = "none"
    on: str = "quotes"
    is_past: ClassVar[bool] = False
    # Without a distance to report, a fill needs only correlations, and so no simulated paths.
    has_distance: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if not isinstance(self.name, Hashable) or not isinstance(self.shocks, Mapping | pd.Series):
            raise InputError('A scenario is a name and its shocks. Write Scenario("Rise", {"10Y": 50}).')
        try:
            shocks = dict(self.shocks.items())
            if len(shocks) < len(self.shocks):
                raise InputError("a label is there twice. Give each once.")
            for label, size in shocks.items():
                parse_size(label, size)
            object.__setattr__(self, "shocks", shocks)
            if self.horizon is not None:
                object.__setattr__(self, "horizon", check_int("horizon", self.horizon, most=LONGEST_HORIZON))
            check_choice("fill", self.fill, FILLS)
            check_choice("value of on", self.on, ("quotes", "zero", "either"))
        except InputError as error:
            raise error.within(self.where) from None

    def describe(self) -> str:
        """The shocks in a line of text."""
        sizes = ((label, *parse_size(label, size)) for label, size in self.shocks.items())
        return listing((f"{label} {amount:+g}{unit}" for label, amount, unit in sizes), 6)

    def named(self, name: Hashable) -> "Scenario":
        """Give the scenario another name.

        Parameters
        ----------
        name : hashable
            The new name.

        Returns
        -------
        Scenario
            A copy.
        """
        return replace(self, name=name)

    @property
    def where(self) -> str:
        """How an error says which scenario it is about."""
        return f"Scenario {str(self.name)[:200]!r}"

    def move(self, context: StressContext) -> Move:
        """Turn the scenario into shocks to one book's drivers.

        Parameters
        ----------
        context : StressContext
            The book and the market.

        Returns
        -------
        Move
            The shock to each of the book's drivers, in bp or percent.

        Raises
        ------
        InputError
            If a label is unknown there, or the terms contradict one another.
        """
        horizon = self.horizon or context.horizon
        sizes = list(self.shocks.values())
        # Plain numbers for drivers need no parsing, which matters for a table of many scenarios.
        if self.fill == "none" and self.shocks.keys() <= context.place.keys() and str not in map(type, sizes):
            move = np.zeros(len(context.labels))
            move[context.places(list(self.shocks))] = sizes
            return Move(move[context.held], horizon)
        terms = [_term_of(context, label, size, horizon) for label, size in self.shocks.items()]
        single = [term.places[0] for term in terms if term.is_tenor and len(term.places) == 1]
        if len(set(single)) < len(single):
            raise InputError("it names one driver twice, in different spellings. Give each once.")
        if self.fill == "likeliest":
            return Move(_completed_move(context, terms, horizon), horizon)
        if self.fill != "model":
            return Move(_summed(context, terms, self.fill == "interpolate")[context.held], horizon)
        move, conditions = _conditional_move(context, terms, horizon, self.has_distance)
        shocks = move[context.held]
        return Move(
            np.where(shocks == 0, context.with_followers(shocks), shocks), horizon, conditions=conditions
        )


def titles(names: Iterable[str]) -> str:
    """Kinds and drivers, as `Move.still` has them, in a reader's words."""
    return listing([KINDS[n].plural.lower() if n in KINDS else RiskFactor.parse(n).title for n in names], 6)


def scenario_of(shocks: Any, **settings: Any) -> Scenario:
    """A scenario whose name is a description of its shocks."""
    scenario = Scenario("unnamed", shocks, **settings)
    return scenario.named(scenario.describe() or "No move")


def conditional(
    shocks: Mapping[str, float | str], name: str | None = None, *, horizon: int | None = None
) -> Scenario:
    """Fix some moves, such as {"10Y": 50} or {"stocks": -20}, and let the model fill in the rest.

    A kind or a shape fixes an average: "stocks" is the mean move of all the market's stocks.

    Parameters
    ----------
    shocks : dict of label to size
        The moves to fix, as for `Scenario`.
    name : str, optional
        By default "Given" and the shocks.
    horizon : int, optional
        Business days over which it happens. By default the stress test's.

    Returns
    -------
    Scenario
        In which every other driver takes its conditional mean.

    Raises
    ------
    InputError
        If a size or the horizon is malformed.
    """
    scenario = scenario_of(shocks, horizon=horizon, fill="model")
    return scenario.named(name or f"Given {scenario.name}")


def _summed(context: StressContext, terms: list[Term], interpolate: bool) -> Floats:
    """The terms' total move of every driver. With `interpolate`, tenors between named ones move too."""
    broad, points = np.zeros((2, len(context.labels)))
    named = np.zeros(len(context.labels), dtype=bool)
    for term in terms:
        (points if term.is_tenor else broad)[term.places] += term.move
        named[term.places] |= term.is_tenor
    for curve, places in context.curves.values() if interpolate else ():
        if (known := named[places]).any():
            points[places] = np.interp(curve.years, curve.years[known], points[places][known])
    return broad + points
