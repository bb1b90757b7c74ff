"""The distribution of a book's first-order P&L, calibrated on what today's positions would have made.

One distribution for all drivers cannot suit every book: a butterfly has fatter tails than the yields in it,
and bills are skewed in a hiking cycle. So the tails are fitted to the one series that matters, today's
exposure times each past move. It is filtered historical simulation on that series, steadied by a prior:

1. `standardise` divides each past outcome by the standard deviation that was forecast just before it. What
   is left, the standardised residual, has about the same distribution on calm and on wild days.
2. `calibrate` reads four quantiles on each side from those residuals, and the mean distance beyond the
   outermost. Few residuals lie that far out, so each figure is averaged with a Student t's.
3. Today's forecast scales them back into money, and a `Tail` joins them with straight lines.

What scheduled events add is learned on that series too, since payrolls move a butterfly far less than its
legs. It is taken out before step 1, and the events in the horizon are put back in step 3.

The result is a monotone map from a Student t draw to P&L. It keeps the order of the draws, so it keeps their
strata, and its quantiles and shortfall have closed forms.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from risk.core.arrays import Floats, Mask
from risk.factors.covariance import CURRENT, Forecast, ForecastModel
from risk.factors.covariance.events import added_variance
from risk.factors.covariance.history import Past
from risk.factors.covariance.model import running_mean, running_sum, serial_lag
from risk.factors.default_moves import DefaultMove
from risk.var import student

WARM_UP = 20
"""The first periods of a history, whose forecasts rest on too little to be scored."""

_LEVELS = np.array([0.01, 0.025, 0.05, 0.15])  # on each side
_FAR = 1e4  # a knot so far out that it only sets the slope of the extreme tail
_MOST_IMPUTED = 0.25  # the largest share of variance from stand-in moves in a period that is scored
_RECENT = 250  # periods over which the parts of a book are weighed against each other


@dataclass(frozen=True, eq=False)
class Tail:
    """P&L as an increasing, piecewise linear function of a Student t variable with `degrees` of freedom.

    The last axis of `values` is the P&L at each knot; any other axes are books.
    """

    values: Floats
    degrees: float = CURRENT.degrees

    @classmethod
    def plain(cls, deviation: Floats | float, degrees: float = CURRENT.degrees) -> "Tail":
        """The Student t itself, with this standard deviation."""
        return cls(deviation * _knots(degrees), degrees)

    def skewed(self, below: Floats | float, above: Floats | float) -> "Tail":
        """A copy with its 1st percentile times `below` and its 99th times `above`, fading to the middle."""
        knots = _knots(self.degrees)
        depth = np.interp(np.abs(knots), -knots[[len(_LEVELS), 1]], [0, 1])
        values = self.values * (1 + depth * (np.where(knots < 0, below, above) - 1))
        return Tail(np.maximum.accumulate(values, axis=-1), self.degrees)

    def at(self, draws: Floats) -> Floats:
        """P&L for each draw of the t variable, as book x draw if there are several books."""
        knots = _knots(self.degrees)
        if self.values.ndim == 1:
            return np.interp(draws, knots, self.values)
        return self.values @ np.array([np.interp(draws, knots, unit) for unit in np.eye(len(knots))])

    def var(self, confidence: float) -> Floats:
        """Value at risk in closed form, as a positive loss."""
        return -self.values @ _measures(confidence, self.degrees)[0]

    def es(self, confidence: float) -> Floats:
        """Expected shortfall in closed form, as a positive loss."""
        return -self.values @ _measures(confidence, self.degrees)[1]


def book_tail(forecast: Forecast, exposure: Floats) -> Tail:
    """The distribution of `exposure` (P&L per unit move of each driver) times the drivers' moves."""
    return Tail(book_tails(forecast, exposure[:, None]).values[0], forecast.model.degrees)


def book_tails(forecast: Forecast, exposures: Floats) -> Tail:
    """`book_tail` for several books at once, whose `exposures` are driver x book."""
    model, fit = forecast.model, forecast.defaults
    own, stated = historical_exposure(forecast, exposures)
    values = Tail.plain(np.sqrt(stated)[:, None], model.degrees).values
    if (seen := own.any(axis=0)).any():
        values[seen] = _historical_tails(forecast, own[:, seen], stated[seen])
    if not (on_defaults := forecast.layout.to_inputs(exposures)[len(own) :].T).any():
        return Tail(values, model.degrees)
    # Each default move lends the book its skew, by its share of the book's variance.
    rows = forecast.past_rows
    covariances = (rows @ own).T @ rows @ fit.slopes + on_defaults @ fit.own.T @ fit.own
    shares = np.maximum(on_defaults * covariances, 0)
    whole = np.maximum(np.diag(forecast.between(exposures.T)), shares.sum(axis=1))
    shares /= np.maximum(whole, 1e-300)[:, None]
    sides = np.array([default_sides(move, model.degrees) for move in fit.moves]) - 1
    long = on_defaults > 0
    losses, gains = np.hsplit(1 + (shares * long) @ sides + (shares * ~long) @ sides[:, ::-1], 2)
    return Tail(values, model.degrees).skewed(losses, gains)


def historical_exposure(forecast: Forecast, exposures: Floats) -> tuple[Floats, Floats]:
    """The exposure to the drivers with a history, and the variance that those drivers do not explain.

    The exposure includes what default moves take from those drivers. The last axis of each is the book.
    """
    fit = forecast.defaults
    own, on_defaults = np.split(forecast.layout.to_inputs(exposures), [len(forecast.past.drivers)])
    left = ((forecast.stated_rows @ exposures) ** 2).sum(axis=0) + ((fit.own @ on_defaults) ** 2).sum(axis=0)
    return own + fit.slopes @ on_defaults if on_defaults.any() else own, left


def default_sides(move: DefaultMove, degrees: float = CURRENT.degrees) -> tuple[float, float]:
    """A default move's 1st and 99th percentiles, as multiples of the Student t's."""
    usual = float(-_knots(degrees)[1])
    return (move.down or usual) / usual, (move.up or usual) / usual


def _historical_tails(forecast: Forecast, own: Floats, stated: Floats) -> Floats:
    """Book x knot: the tail of exposures `own` to the drivers with a history, plus the variance `stated`."""
    past, model = forecast.past, forecast.model
    pnl, ahead = _past_pnl(past, own), np.ones(len(stated))  # `ahead` is events' multiple of the variance
    if events := book_events(forecast, own):
        then = np.ones(pnl.shape, order="F")
        for clock, counted, added in events:
            then += counted * (added.T @ past.events.marks[clock].T).T
            ahead += past.events.per_day_ahead(clock, forecast.horizon) @ added
        pnl /= np.sqrt(then, out=then)
    unobserved = (
        past.missing @ (own[past.gapped] ** 2 * past.unexplained[:, None]) if len(past.gapped) else 0.0
    )
    scales, std_residuals = standardise(pnl, model, forecast.periods, unobserved, np.s_[-1:])
    variances = ahead * scales[:, -1] ** 2 + forecast.floor_variance @ own**2 * forecast.periods
    if past.borrowed:  # a move from another day is no new evidence about the tails
        std_residuals[_mostly_borrowed(past, own)] = np.nan
    # Residuals describe only the variance that has a history. `variances` has two sides, hence the 2.
    share = variances.sum(axis=0) / (variances.sum(axis=0) + 2 * stated)
    recent, scales = std_residuals[-model.tail_window :].T, np.sqrt(variances + stated)
    known, values = ~np.isnan(recent), np.empty((len(stated), len(_knots(model.degrees))))
    counts = known.sum(axis=1)
    for books in (counts == count for count in np.unique(counts)):
        residuals = recent[books][known[books]].reshape(books.sum(), -1)
        values[books] = calibrate(
            scales[:, books], residuals, forecast.periods, share[books, None], model
        ).values
    return values


def book_events(forecast: Forecast, own: Floats) -> list[tuple[str, Mask, Floats]]:
    """For each clock: its name, the periods whose events count, and what each kind adds to the variance.

    A clock is the closing time of a group of markets. One event can fall in today's move on one clock and in
    tomorrow's on another. So the part of a book on each clock is fitted by itself, and counts by its share of
    the parts' variances. `own` is the exposure to the drivers with a history, and every array's last axis is
    the book.
    """
    past, events, fits, total = forecast.past, forecast.past.events, [], np.zeros(own.shape[1])
    for clock, marks in events.marks.items() if forecast.model.events else ():
        part = np.zeros(own.shape)
        part[events.columns[clock]] = own[events.columns[clock]]
        pnl = _past_pnl(past, part)
        if (variance := (pnl[-_RECENT:] ** 2).sum(axis=0)).any():
            counted = ~_mostly_borrowed(past, part)
            # Books can be fitted together only if the same periods count for each.
            sets = np.hsplit(np.arange(len(total)), len(total)) if past.borrowed else [np.s_[:]]
            added = [added_variance(pnl[:, each], marks * counted[:, each], forecast.model) for each in sets]
            fits.append((clock, counted, variance * np.hstack(added)))
            total += variance
    return [(clock, counted, added / np.maximum(total, 1e-300)) for clock, counted, added in fits]


def _past_pnl(past: Past, own: Floats) -> Floats:
    """Period x book, with each book's periods together in memory, as the running means read them."""
    return (own.T @ past.moves.T).T


def _mostly_borrowed(past: Past, own: Floats) -> Mask:
    """Period x book: where much of the variance is from another day's move. One cell serves if none is."""
    if not past.borrowed:
        return np.zeros((1, 1), dtype=bool)
    return np.column_stack([past.share_in(past.borrowed, each) ** 2 > _MOST_IMPUTED for each in own.T])


def standardise(
    pnl: Floats,
    model: ForecastModel,
    periods: float,
    unobserved: Floats | float = 0.0,
    rows: slice = np.s_[:],
) -> tuple[Floats, Floats]:
    """Forecasts and their outcomes, for P&L by period (x book), each from its own and earlier rows.

    `unobserved` is the variance in each period that `pnl` lacks because moves were missing. `rows` are the
    periods whose scales are wanted.

    Returns
    -------
    scales : array, 2 x period (x book)
        The standard deviation forecast for the next `periods`, on the loss side and on the gain side.
    std_residuals : array, period (x book)
        The P&L of the horizon that ends with each period, over its forecast. NaN where there is none.
    """
    lag, squares = serial_lag(periods), pnl**2
    variance = model.variances(squares + unobserved, periods)
    scored = (unobserved <= _MOST_IMPUTED * variance) & (variance > 0)
    if lag > 1:
        variance = variance * model.variance_ratios(pnl, variance, lag)
    # The share of recent variance that came from losses, less that from gains: from -1 to 1.
    total = running_mean(squares + unobserved, model.skew_decay)
    skew = running_mean(-pnl * np.abs(pnl), model.skew_decay) / np.where(total > 0, total, 1)
    skew *= model.skew * np.abs(skew)  # squared, so that only a marked skew counts
    outcomes = running_sum(pnl, lag)[lag:]
    std_residuals = np.full_like(pnl, np.nan)
    expected = np.sqrt(lag * variance[:-lag] * (1 + np.where(outcomes < 0, skew[:-lag], -skew[:-lag])))
    np.divide(outcomes, expected, out=std_residuals[lag:], where=scored[lag:] & (expected > 0))
    std_residuals[: WARM_UP + lag] = np.nan
    variance, skew = periods * variance[rows], skew[rows]
    return np.sqrt([variance * (1 + skew), variance * (1 - skew)]), std_residuals


def calibrate(
    scales: Floats,
    std_residuals: Floats,
    periods: float,
    share: Floats | float = 1.0,
    model: ForecastModel = CURRENT,
) -> Tail:
    """Blend the quantiles of past `std_residuals` ((book x) period) with the Student t's, and apply `scales`.

    The residuals count for more the more independent ones there are, and the greater the `share` of the
    book's variance that they describe.
    """
    # Outcomes over several periods overlap, so each counts for less than an independent one.
    overlap, count = np.sqrt(serial_lag(periods)), std_residuals.shape[-1]
    prior = _knots(model.degrees)[1 : len(_LEVELS) + 1]
    prior_excess = student.mean_shortfall(prior[0], model.degrees) / _LEVELS[0]  # mean distance past prior[0]
    credibility = share * count / (count + model.tail_prior * overlap)
    ordered = np.sort(std_residuals) if count > 1 else np.zeros((*std_residuals.shape[:-1], 2))
    # At these ranks a fresh residual falls below the estimate as often as each level says.
    rank = np.maximum(_LEVELS * (count + 1) - overlap, 0)
    low = rank.astype(int)
    sides = []
    for worst, scale in zip((ordered, -ordered[..., ::-1]), scales, strict=True):
        observed = worst[..., low] + (rank - low) * (worst[..., low + 1] - worst[..., low])
        excess = observed[..., :1] - worst[..., : low[0] + 1].mean(axis=-1, keepdims=True)
        knots = credibility * np.minimum(observed, 0) + (1 - credibility) * prior
        # Past the outermost quantile the map is one line, whose slope scales the t's mean excess.
        slope = np.clip(credibility * excess / prior_excess + 1 - credibility, 0.5, 3)
        far = knots[..., :1] - slope * (_FAR + prior[0])
        sides.append(np.concatenate([far, knots], axis=-1) * np.asarray(scale)[..., None])
    return Tail(np.concatenate([sides[0], -sides[1][..., ::-1]], axis=-1), model.degrees)


@lru_cache(maxsize=4)
def _knots(degrees: float) -> Floats:
    losses = np.array([-_FAR, *student.quantile(_LEVELS, degrees)])
    return np.concatenate([losses, -losses[::-1]])


@lru_cache(maxsize=32)
def _measures(confidence: float, degrees: float) -> tuple[Floats, Floats]:
    """The weights on a tail's values that give its quantile and its mean below that."""
    knots, level = _knots(degrees), student.quantile(1 - confidence, degrees)
    rises = np.diff(np.eye(len(knots)), axis=0) / np.diff(knots)[:, None]
    reached = np.minimum(knots, level)
    at_level = np.eye(len(knots))[0] + np.diff(reached) @ rises
    # By parts, the mean below a quantile falls short of it by the integral of slope times probability.
    shortfall = np.diff(student.mean_shortfall(reached, degrees)) @ rises / (1 - confidence)
    return at_level, at_level - shortfall
