"""A whole book on paths. It splits the positions into parts by how they age, and adds up the parts."""

from collections.abc import Iterator, Sequence

import numpy as np

from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import InputError
from risk.core.parallel import serial_blas
from risk.dates.days import NO_DAY
from risk.market.risk_factors import BASIS
from risk.pricing.ageing.exercises import Exercisable, decision_days
from risk.pricing.ageing.parts import Part, PathPayoffs, Revalued
from risk.pricing.ageing.prepayments import Prepayments
from risk.pricing.ageing.repricing import Repricing
from risk.pricing.ageing.resets import Resets
from risk.pricing.ageing.timeline import Timeline
from risk.pricing.credit.distress import DISTRESSED_SPREAD
from risk.pricing.credit_loadings import OWN_MOVES, OwnRisk
from risk.pricing.engines.mortgages.model import PoolModel
from risk.pricing.pricer import Pricer
from risk.pricing.products.account import Account
from risk.pricing.terms import NONE, Loadings, alike, codes_in_use
from risk.pricing.valuation import Valuation

# The share of a corporate spread that defaults took, from 1866 to 2008: Giesecke, Longstaff, Schaefer and
# Strebulaev, "Corporate bond default risk: a 150-year perspective", 2011.
_LOST_TO_DEFAULTS = 0.5
_MONTH, _FEWEST_STEPS, _MOST_STEPS = 21, 4, 24
# Steps for expiries and calls. Each costs a bootstrap on every path, so the rest wait for the next step.
_MOST_EVENTS = 12


class AgedBook:
    """A book held unchanged along paths of the market, with what it is paid on the way.

    Coupons, repayments and settlements are held as cash in their own currency, at no interest. Floating
    coupons, the rates of loans and deposits, caplets, rate futures and price indices fix along the path.
    Swaptions and bond futures settle on the path's curves at their expiry, calls and puts are exercised on
    it, and pools prepay at its mortgage rates. No issuer defaults, so a position in distress is not aged: it
    neither earns its yield nor is repaid.

    Paths are arrays, path x step x driver, of moves since today in bp or percent.

    Parameters
    ----------
    pricer : Pricer
        The book today.
    horizon : int
        In business days.
    offsets : sequence of int, optional
        The business day of each step, ascending up to `horizon`. By default about monthly, and on up to
        twelve days on which options expire or may be exercised.
    drivers : sequence of str, optional
        The drivers of the paths. By default they are the pricer's, followed by the tenors of any nominal
        curve that is needed only to imply a linker's inflation. A given list must include all of those.

    Attributes
    ----------
    offsets : array of int
        The business day of each step.
    days : array of int
        Their day numbers.
    drivers : list of str
        The labels of the paths' last axis.
    carry : array
        By position, in the reporting currency: what it gains by the end if no quote moves.
    expected_defaults : array
        By position: the part of `carry` that defaults take on average. It is half of the spread that a
        company or a high-yield borrower pays over the horizon. No path has a default, so callers subtract
        this.
    in_distress : array of bool
        The positions that are not aged.

    Raises
    ------
    InputError
        If the steps do not ascend to the horizon, or a driver is lacking.
    """

    def __init__(
        self,
        pricer: Pricer,
        horizon: int,
        offsets: Sequence[int] | None = None,
        drivers: Sequence[str] | None = None,
    ) -> None:
        held, needed = pricer.positions, _drivers(pricer)
        self.drivers = needed if drivers is None else list(drivers)
        if lacking := set(needed).difference(self.drivers):
            raise InputError(f"The paths have no {min(lacking)}, which the book needs. Add it to drivers.")
        self.in_distress: Mask = held.is_security & (held.spread >= DISTRESSED_SPREAD)
        self.offsets: Ints = (
            _offsets(pricer, horizon) if offsets is None else np.array(offsets, dtype=np.int64)
        )
        if list(self.offsets[-1:]) != [horizon] or (np.diff(self.offsets, prepend=0) <= 0).any():
            raise InputError(f"offsets must ascend from 1 or more to the horizon of {horizon} business days.")
        today = np.datetime64(pricer.snapshot.day, "D")
        self.days: Ints = np.busday_offset(today, self.offsets, roll="backward").astype(np.int64)
        with serial_blas():
            self._parts = list(
                _parts(pricer, Timeline(pricer.snapshot, self.days, self.drivers), self.in_distress)
            )
            valued = (part.pricer for part in self._parts if not isinstance(part, Repricing))
            _share_issuers(list(dict.fromkeys(valued)))
        self.carry: Floats = 0 - pricer.values
        for part in self._parts:
            self.carry[part.rows] += part.values
        self.expected_defaults: Floats = _expected_defaults(pricer, int(self.days[-1])) * ~self.in_distress
        # Run one path now to fill the lazy tables, so that parallel tasks do not each build their own.
        self.simulate(np.zeros((1, len(self.days), len(self.drivers))))

    def simulate(self, paths: Floats) -> tuple[Floats, int]:
        """Value the book at the end of each path.

        Parameters
        ----------
        paths : array, path x step x driver
            Moves since today, in bp or percent.

        Returns
        -------
        tuple of (array, int)
            The P&L of each path in excess of `carry`, and the number of paths that had to be scaled back
            before a par curve fitted them.
        """
        found = [part.total(self._checked(paths)) for part in self._parts]
        return sum((pnl for pnl, _ in found), np.zeros(len(paths))), max((n for _, n in found), default=0)

    def mean_pnl_by_position(self, paths: Floats, weights: Floats) -> Floats:
        """Average each position's P&L in excess of its `carry`. Identity weights give each path's P&L.

        Parameters
        ----------
        paths : array, path x step x driver
            Moves since today, in bp or percent.
        weights : array, set x path
            Of each path in each mean.

        Returns
        -------
        array
            Set x position.
        """
        means = np.zeros((len(self.carry), len(weights)))
        for part in self._parts:
            means[part.rows] += part.means(self._checked(paths), weights)
        return means.T

    def _checked(self, paths: Floats) -> Floats:
        if np.shape(paths)[1:] != (shape := (len(self.days), len(self.drivers))):
            raise InputError(
                f"Paths have shape {np.shape(paths)}. Give path x {shape[0]} steps x {shape[1]} drivers."
            )
        return np.asarray(paths, dtype=float)


def _drivers(pricer: Pricer) -> list[str]:
    book, snapshot = pricer.resolved, pricer.snapshot
    nominals = [book.labels[code] for code in codes_in_use(book.terms.nominal_curve)]
    further = [label for name in nominals for label in snapshot.curve_drivers(name)]
    return list(dict.fromkeys([*pricer.drivers, *further]))


def _expected_defaults(pricer: Pricer, end: int) -> Floats:
    held, terms, today = pricer.positions, pricer.resolved.terms, pricer.snapshot
    risky = held.is_security & ((held.credit_class == "corporate") | (held.grade == "HY"))
    fx = pricer.resolved.fx_rates(today)
    exposure = np.where(terms.trait("is_derivative"), terms.size * fx, pricer.values)
    years = (np.where(held.maturity == NO_DAY, end, np.clip(held.maturity, today.day, end)) - today.day) / 365
    return np.where(risky, exposure * _LOST_TO_DEFAULTS * np.fmax(held.spread, 0) / 1e4 * years, 0.0)


def _expiries(pricer: Pricer) -> Ints:
    """The day on which each swaption and bond future settles. Others, and Bermudans, have `NO_DAY`."""
    terms = pricer.resolved.terms
    settles = (terms.trait("is_option") | terms.declares("basket")) & ~terms.last_exercise.given
    return np.where(settles & ~pricer.positions.matured, terms.expiry.day, NO_DAY)


def _offsets(pricer: Pricer, horizon: int) -> Ints:
    """The default steps: about monthly, and on the days when options expire or may be exercised."""
    today, count = pricer.snapshot.day, min(max(horizon // _MONTH, _FEWEST_STEPS), _MOST_STEPS)
    days = np.concatenate([_expiries(pricer), decision_days(pricer._valuation)[1]])
    after = np.unique(days[days != NO_DAY]).astype("datetime64[D]")
    events = np.unique(np.maximum(np.busday_count(np.datetime64(today + 1, "D"), after) + 1, 1))
    if len(events := events[events < horizon]) > _MOST_EVENTS:
        # A delay matters most for an early date, so the steps are spaced evenly in the square root of time.
        wanted = np.linspace(np.sqrt(events[0]), np.sqrt(events[-1]), _MOST_EVENTS) ** 2
        events = events[np.minimum(events.searchsorted(wanted - 1e-6), len(events) - 1)]
    return np.union1d(-(-horizon * np.arange(1, count + 1) // count), events)


def _parts(pricer: Pricer, timeline: Timeline, in_distress: Mask) -> Iterator[Part]:
    """Split a book into parts. Each position goes to the first case below that takes it.

    Pools and floating accounts have two parts: their revaluation, and what the path adds to it.
    """
    book, today, valuation, held = pricer.resolved, pricer.snapshot, pricer._valuation, pricer.positions
    left = np.ones(len(book), dtype=bool)

    def take(wanted: Mask | Ints) -> Ints:
        """Claim those of the `wanted` positions that no part has yet."""
        rows = np.unique(np.arange(len(left))[wanted])
        rows = rows[left[rows]]
        left[rows] = False
        return rows

    def aged(rows: Ints, step: int = -1) -> Pricer:
        return Pricer(book.select(rows), timeline.unmoved(step), today.day)

    if len(rows := take(in_distress)):
        yield Revalued(rows, Pricer(book.select(rows), today), timeline)

    # Swaptions and bond futures that expire on the way are valued on the step of their expiry.
    expiry = _expiries(pricer)
    steps = np.where(expiry == NO_DAY, len(timeline.days), timeline.step_of(expiry))
    for step in np.unique(steps[steps < len(timeline.days)]).tolist():
        rows = take(steps == step)
        yield Revalued(rows, aged(rows, step), timeline, step)

    position, day = decision_days(valuation)
    for kind in (held.is_security, ~held.is_security):
        soon = (day <= timeline.end) & kind[position] & left[position]
        if len(rows := take(position[soon])):
            yield Exercisable(
                rows,
                book.select(rows),
                timeline,
                rows.searchsorted(position[soon]),
                timeline.step_of(day[soon]),
            )

    pools = _joined([each.position for each in valuation.models if isinstance(each.model, PoolModel)])
    if len(pools := take(pools)):
        for rows in (pools[same] for same in alike(book.terms.curve[pools])):
            then = aged(rows)
            yield Revalued(rows, then, timeline)
            yield Prepayments(rows, then, timeline)

    if len(accounts := take(held.is_banking & book.terms.floats)):
        yield Revalued(accounts, aged(accounts), timeline)
        own = book.terms[accounts]
        keys = (getattr(own, name) for name in ("curve", *Account.batch_by))
        for same in alike(*keys, *own.loadings(BASIS).columns):
            yield Repricing(accounts[same], aged(accounts[same]), timeline)

    formulas = np.zeros(len(book), dtype=bool)
    formulas[_joined([each.position for each in valuation.payoffs])] = True
    for kind in (held.is_security, ~held.is_security):
        if len(rows := take(formulas & kind & (expiry == NO_DAY))):
            then, now = aged(rows), Valuation(book.select(rows), today)
            sums = then._valuation.sums
            yield PathPayoffs(
                rows, then, timeline, Resets(now, timeline, np.arange(len(sums)), len(sums), aged_sums=sums)
            )

    if len(rows := take(left.copy())):
        place = np.full(len(valuation.sums), NONE)
        place[rows] = np.arange(len(rows))
        yield Revalued(rows, aged(rows), timeline, resets=Resets(valuation, timeline, place, len(rows)))


def _joined(parts: list[Ints]) -> Ints:
    return np.concatenate([np.zeros(0, dtype=np.int64), *parts])


def _share_issuers(pricers: list[Pricer]) -> None:
    """Weight issuers' own moves over all the parts, so that they diversify and offset as in one book."""
    owning = [pricer for pricer in pricers if OWN_MOVES in pricer.drivers]
    if len(owning) < 2:
        return
    each = [pricer.own_moves for pricer in owning]
    moves = Loadings(
        *(np.vstack([getattr(own.moves, name) for own in each]) for name in ("factor", "weight"))
    )
    cs01, pooled = (np.concatenate([getattr(own, name) for own in each]) for name in ("cs01", "pooled"))
    weights = OwnRisk(moves, cs01, each[0].issuers, pooled).weights()
    edges = np.cumsum([len(own.cs01) for own in each])[:-1]
    for pricer, own in zip(owning, np.split(weights, edges), strict=True):
        pricer._relative_loadings.weight[:, 1] = own
