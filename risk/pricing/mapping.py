"""Maps a book to a market: the curves, currencies and risk factors that each position uses."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import InputError, Remedy, listing
from risk.dates.days import to_day
from risk.market.market import Market
from risk.market.risk_factors import FX, KINDS, RATES, VOL, Kind, RiskFactor
from risk.market.snapshot import Snapshot
from risk.pricing.book import SKIP, Book
from risk.pricing.class_drivers import dispersion_moves, graded, with_credit
from risk.pricing.columns import BookCells
from risk.pricing.conventions import with_conventions
from risk.pricing.issuers import Issuers, bond_currencies, check_identifiers, identify
from risk.pricing.market_values import with_prices_from_values
from risk.pricing.problems import Problems, RowNames
from risk.pricing.product import without_labels
from risk.pricing.swap_spreads import with_swap_spreads
from risk.pricing.terms import NONE, Loadings, Terms, alike, codes_in_use

_MOST_STATED = 32


@dataclass(frozen=True)
class ResolvedBook:
    """A book that is mapped to a market's curves and risk factors. A `Pricer` values it on any day.

    Outside pricing, use only its methods and its length.

    Attributes
    ----------
    terms : Terms
        The positions' terms. Their codes are places in `labels`.
    labels : tuple of str
        The names of curves and currencies, and the labels of risk factors.
    stated : dict
        The daily volatility in bp of factors that have no history, where positions state one.
    left_out : array of int
        The book's rows that were skipped.
    names : RowNames
        How messages name the rows.
    issuers : Issuers
        With an entry for each row of the book.
    issuer_names, issuer_titles : Index
        For each code in `terms.named_issuer`: a key that is the same in other books, and a name for tables.
    notes : tuple of str
        What was assumed of the whole book.
    assumed : dict
        For each assumption that a product made, the rows of the book that it touches.
    lacking : Problems
        Why each of `left_out` was skipped.
    """

    terms: Terms
    labels: tuple[str, ...]
    stated: dict[str, float]
    left_out: Ints
    names: RowNames
    issuers: Issuers
    issuer_names: pd.Index
    issuer_titles: pd.Index
    notes: tuple[str, ...]
    assumed: dict[str, Ints]
    lacking: Problems

    def __len__(self) -> int:
        return len(self.terms)

    def in_use(self) -> set[str]:
        """The names of the curves, and the labels of the other factors, that the positions load on."""
        codes = np.concatenate([self.terms.loadings(kind).factor.ravel() for kind in KINDS.values()])
        return {self.labels[code] for code in codes_in_use(codes)}

    def select(self, rows: Mask | Ints) -> "ResolvedBook":
        """Pick some of the positions.

        Parameters
        ----------
        rows : array of bool or int
            A mask, or places in ascending order.

        Returns
        -------
        ResolvedBook
            Those positions.
        """
        return replace(self, terms=self.terms[np.asarray(rows)])

    def shifted(self, days: int) -> "ResolvedBook":
        """Move every date, so that the book has the same remaining lives on another day.

        Parameters
        ----------
        days : int
            Later if positive.

        Returns
        -------
        ResolvedBook
            The book for that day.
        """
        return replace(self, terms=self.terms.shifted(days))

    def with_levels_moved(self, start: Snapshot, end: Snapshot) -> "ResolvedBook":
        """Move stated spreads and normal volatilities as their histories moved between two days.

        Parameters
        ----------
        start, end : Snapshot
            The day of the stated levels, and the day for which they are wanted.

        Returns
        -------
        ResolvedBook
            With the levels of `end`. A level whose factor has no history is unchanged.
        """
        moves = self._levels(end) - self._levels(start)
        for code in codes_in_use(self.terms.loadings(VOL).factor):
            # A surface on each of the two days gives the move, even with no history.
            label = self.labels[code]
            if np.isnan(moves[code]) and all(day.volatilities.is_quoted(label) for day in (start, end)):
                moves[code] = end.volatilities.level(label) - start.volatilities.level(label)
        terms = self.terms.after("follow", np.nan_to_num(moves))
        further = dispersion_moves(self.terms, self.labels, start, end)
        return replace(self, terms=terms.replace(spread=terms.spread + further))

    def graded(self, spreads: Floats, snapshot: Snapshot) -> "ResolvedBook":
        """Grade the unrated bonds, once the spreads that their prices imply are known.

        Parameters
        ----------
        spreads : array
            Of each position, in bp. One that is NaN leaves its grade open.
        snapshot : Snapshot
            The market on the day of those spreads.

        Returns
        -------
        ResolvedBook
            With each of those bonds on the driver of its grade.
        """
        return replace(self, terms=graded(self.terms, self.labels, spreads, snapshot))

    @property
    def is_graded(self) -> bool:
        """Whether every position's grade is settled."""
        return not (self.terms.high_yield_driver != NONE).any()

    def fx_rates(self, snapshot: Snapshot) -> Floats:
        """Give the value of one unit of each position's currency.

        Parameters
        ----------
        snapshot : Snapshot
            A market on which the book can be valued.

        Returns
        -------
        array
            By position, in the reporting currency.
        """
        rates = np.ones(len(self.labels))
        for code in codes_in_use(self.terms.currency):
            rates[code] = snapshot.levels.get(RiskFactor(FX, self.labels[code]).label, 1.0)
        return rates[self.terms.currency]

    def _levels(self, snapshot: Snapshot) -> Floats:
        return np.array([snapshot.levels.get(label, np.nan) for label in self.labels])


class NotInMarket(InputError):
    """The market has nothing to price a position with, so `skip_unsupported` may leave it out."""


class Mapper:
    """Resolves every position of a book against a market on its date. Products call it from their steps.

    Faults go to `problems`, and always stop the run. What the market lacks goes to `lacking`, and stops the
    run unless the book has `skip_unsupported`.
    """

    def __init__(self, book: Book, market: Market) -> None:
        self.book, self.market, self.snapshot = book, market, market.snapshot()
        self.problems, self.lacking = Problems(book.row_names), Problems(book.row_names)
        # The book has already reported its faulty cells.
        self.cells = BookCells(without_labels(book.positions, book.labels))
        self.issuers = identify(
            self.cells.frame, book.terms.trait("is_security"), book.terms.trait("is_sovereign")
        )
        self.labels: list[str] = []
        self.notes: list[str] = []
        self._codes: dict[str, int] = {}
        self._stated: dict[str, float] = {}
        self._assumed: dict[str, Ints] = {}
        self._remedies: list[Remedy] = []
        self._loadings = dict.fromkeys(KINDS.values(), Loadings.none(len(book)))
        self._spellings = cache(lambda: {label.lower(): label for label in self.snapshot.levels})

    def resolved(self) -> ResolvedBook:
        """The mapped book. Positions that cannot be mapped are refused, or skipped if the book allows."""
        terms = self.book.terms
        # A position's product may depend on the date: cash that is due later is a cashflow.
        for take in dict.fromkeys(product.takes_over for product in terms.products):
            if np.any(rows := take(terms, self.snapshot.day)):
                owner = [product.takes_over for product in terms.products].index(take)
                terms = terms.updated([(rows, {"product": owner})])
        terms = terms.after("find_curve", self)
        terms = terms.replace(currency=self.use_curves(terms, terms.curve))
        curves = {
            code: (self.market.currencies[name], name, self.market.curves[name].source)
            for code in codes_in_use(terms.curve)
            for name in [self.labels[code]]
        }
        check_identifiers(self.issuers, terms.currency, self.labels, self.problems)
        terms, own_curve = with_conventions(terms, self.issuers, terms.curve, curves)
        terms, credit = with_credit(with_prices_from_values(terms, self), self, own_curve, curves)
        terms = with_swap_spreads(terms, self)
        terms = terms.after("resolve", self).with_loadings(self._loadings)
        self._refuse()
        left_out = self.lacking.rows
        return ResolvedBook(
            terms[~np.isin(terms.row, left_out)] if len(left_out) else terms,
            tuple(self.labels),
            self._stated,
            left_out,
            self.book.row_names,
            self.issuers,
            credit.keys,
            credit.titles,
            tuple(dict.fromkeys(self.notes)),
            self._assumed,
            self.lacking,
        )

    def _refuse(self) -> None:
        remedies = list({remedy.option: remedy for remedy in self._remedies}.values())
        if self.lacking.found and not self.book.skip_unsupported:
            self.problems.found += self.lacking.found
            cause = f"{self.problems.describe()}\nWhere the market lacks something, add it."
            raise InputError(cause, SKIP.option, SKIP.choices, purpose=SKIP.purpose, also=remedies)
        self.problems.refuse(remedies)

    def code(self, label: str) -> int:
        """The code of a curve's name, a currency or a factor's label."""
        if label not in self._codes:
            self._codes[label] = len(self.labels)
            self.labels.append(label)
        return self._codes[label]

    def each(
        self, terms: Terms, find: Callable[..., str | None], *keys: str | Floats, where: Mask | None = None
    ) -> Ints:
        """Find a label for each position, and return its code. None, or a row outside `where`, gives `NONE`.

        `find` takes one argument for each of `keys`. A key is either the name of a column, which passes the
        cell's text, or an array by position. `find` is called once for each distinct set of arguments. If it
        raises an `InputError`, the positions with those arguments are refused.
        """
        found = np.full(len(terms), NONE)
        rows = np.arange(len(terms)) if where is None else np.flatnonzero(where)
        if not len(rows):
            return found
        texts = [self.cells.distinct(key) if isinstance(key, str) else (key, None) for key in keys]
        columns = [codes[rows] if values is None else codes[terms.row[rows]] for codes, values in texts]
        for group in alike(*columns):
            first = [column[group[0]] for column in columns]
            try:
                label = find(
                    *(x if values is None else values[x] for x, (_, values) in zip(first, texts, strict=True))
                )
            except InputError as error:
                faults = self.lacking if isinstance(error, NotInMarket) else self.problems
                faults.add(terms.row[rows[group]], error.cause)
                self._remedies += error.remedies
            else:
                found[rows[group]] = NONE if label is None else self.code(label)
        return found

    def derive(self, terms: Terms, find: Callable[[str], str | None], codes: Ints) -> Ints:
        """Like `each`, where `find` takes the label behind each position's entry in `codes`."""
        return self.each(terms, lambda code: find(self.labels[code]), codes, where=codes != NONE)

    def load(self, terms: Terms, kind: Kind, codes: Ints, weights: Floats | float = 1.0) -> None:
        """Add a loading to each position, on the factor or curve whose code it has in `codes`."""
        if (codes != NONE).any():
            self._loadings[kind] = self._loadings[kind].plus(terms.row, codes, weights)

    def loadings(self, kind: Kind) -> Loadings:
        """The whole book's loadings of a kind so far."""
        return self._loadings[kind]

    def state(self, label: str, daily_size: float) -> None:
        """Give a factor without a history its standard deviation, in bp a day."""
        self._stated[label] = daily_size

    def use_curves(self, terms: Terms, curves: Ints) -> Ints:
        """Load positions on curves and on their currencies' FX rates. Returns the codes of the currencies."""
        self.load(terms, RATES, curves)
        return self.use_currencies(terms, self.derive(terms, self.market.currencies.get, curves))

    def use_currencies(self, terms: Terms, currencies: Ints) -> Ints:
        """Load positions on the FX rates of currencies, and return the same codes."""
        self.load(terms, FX, self.derive(terms, self._fx, currencies))
        return currencies

    def assume(self, terms: Terms, rows: Mask, text: str) -> None:
        """Record an assumption about some positions. Results show the text, followed by their ids."""
        if rows.any():
            self._assumed[text] = np.append(terms.row[rows], self._assumed.get(text, terms.row[:0]))

    def refuse_for_want_of(self, terms: Terms, rows: Mask, cause: str, remedy: Remedy) -> None:
        """Record positions for which the market lacks something, and how to give it."""
        if rows.any():
            self.lacking.flag(terms, rows, cause)
            self._remedies.append(remedy)

    @property
    def book_day(self) -> int:
        """The date of the book's sizes and ratios: its own, or else the market's."""
        return to_day(self.book.as_of) if self.book.as_of else self.snapshot.day

    def default_currency(self) -> str:
        """The first curve's currency. The reporting currency must not decide what a position is."""
        first, *others = dict.fromkeys(self.market.currencies.values())
        if others:
            self.notes.append(f"Positions that state no currency or curve are taken to be in {first}.")
        return first

    def history(self, kind: Kind, name: str) -> str | None:
        """The label of the market's factor of that name in any letter case, if it has a level today."""
        label = RiskFactor(kind, name).label
        return label if label in self.snapshot.levels else self._spellings().get(label.lower())

    def usual_curves(self, terms: Terms) -> Ints:
        """The curve that each row names, or else the one that suits its product in its currency."""
        usual = next(iter(self.market.currencies.values()))
        codes, currencies = bond_currencies(self.cells, self.issuers, usual)

        def find(named: str, currency: int, code: int) -> str:
            product = terms.products[code]
            # Protection on a government is seldom written in that government's own currency.
            implied = currency >= len(self.cells.distinct("currency")[1])
            stated = "" if product.is_derivative and implied else currencies[currency]
            return self.curve(named, stated or product.currency, product.curve_kind)

        needed = terms.by_product(lambda product: bool(product.curve_kind))
        return self.each(terms, find, "curve", codes[terms.row], terms.product, where=needed)

    def curve(self, named: str, currency: str, kind: str, column: str = "curve") -> str:
        """The name of the curve that is `named` in a column, or else of the currency's one of this kind."""
        currency = currency.upper()
        name = self._named_curve(named, currency, kind) if named else self._only_curve(currency, kind, column)
        if name not in self.snapshot.curves:
            raise InputError(
                f"curve {name} has no quotes on {self.market.as_of}. Update it, or choose another as_of."
            )
        return name

    def _named_curve(self, named: str, currency: str, kind: str) -> str:
        histories, currencies = self.market.curves, self.market.currencies
        name = next((name for name in histories if name.lower() == named.lower()), None)
        if name is None:
            raise NotInMarket(f"the market has no curve {named!r}. It has {listing(histories)}.")
        if currency not in ("", currencies[name]):
            raise InputError(f"it is in {currency}, but curve {named} is in {currencies[name]}. Change one.")
        if (kind == "inflation") != (histories[name].kind == "inflation"):
            raise InputError(f"curve {named} is of inflation swaps, and prices only those. Name another.")
        if (kind == "real") != (histories[name].kind == "real"):
            raise InputError(
                f"curve {named} is {histories[name].kind}, but linkers, and only they, "
                "need a curve of real yields.",
                "kind",
                ["real"] if kind == "real" else ["nominal"],
                purpose=f"If curve {named} was read as the wrong kind",
                table=f"curves:{name}",
            )
        return name

    def _only_curve(self, currency: str, kind: str, column: str) -> str:
        market, currency = self.market, currency or self.default_currency()
        names = market.default_curves(currency, kind)
        if not names and market.assumed and currency not in market.currencies.values():
            source = market.curves[min(market.assumed)].source
            cause = f"it is in {currency}, and {source} does not say its currency."
            raise InputError(cause, "currency", purpose="To give the curve's currency")
        if not names:
            held = listing(f"{n} ({market.currencies[n]}, {h.kind})" for n, h in market.curves.items())
            wanted = "real-yield curve" if kind == "real" else "curve"
            raise NotInMarket(f"the market has no {currency} {wanted}. It has {held}.")
        if len(names) > 1:
            raise InputError(f"it could be priced on {listing(names)}. Name one in the {column} column.")
        return names[0]

    def _fx(self, currency: str) -> str | None:
        own = self.market.currency
        if currency == own:
            return None
        if label := self.history(FX, currency):
            return label
        cause = f"the market has no FX rate {currency}{own} or {own}{currency} on {self.market.as_of}."
        raise NotInMarket(cause, "fx", purpose="To give the FX rates")

    def few_levels(self, column: Floats, name: str) -> Floats:
        """Stated volatilities, with 0 for blanks. Each value is a factor, so many are rounded up to a few."""
        stated = np.nan_to_num(column)
        given = stated[stated > 0]
        if len(np.unique(given)) > _MOST_STATED:
            grid = np.geomspace(given.min(), given.max(), _MOST_STATED)
            stated[stated > 0] = grid[np.searchsorted(grid[:-1], given)]
            self.notes.append(
                f"{name} has many values, so each is rounded up to one of {_MOST_STATED} levels."
            )
        return stated

    def series(self, kind: Kind, series: str, stated: float, default: str) -> str:
        """The label of a spread or volatility factor.

        It is the history named `series` if the market has that. Otherwise it is a new factor with the
        `stated` daily volatility, or, if neither is given, the factor named `default`.
        """
        if series and (label := self.history(kind, series)):
            return label
        if stated:
            label = RiskFactor(kind, f"{series or 'stated'} {stated:.6g}bp").label
            self._stated[label] = stated
            return label
        if series:
            held = [each.name for each in map(RiskFactor.parse, self.snapshot.levels) if each.kind == kind]
            raise InputError(
                f"the market has no {kind.name} history {series!r} on {self.market.as_of} (it has "
                f"{listing(held) or 'none'}). Add it, or state {kind.name}_vol in bp a day."
            )
        return RiskFactor(kind, default).label
