"""What a product declares, the register of products, and the parsing of a table's cells into terms."""

from collections.abc import Collection, Mapping
from functools import cache
from typing import Any, ClassVar, TypeVar

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import listing
from risk.dates.days import NO_DAY
from risk.market.risk_factors import Kind
from risk.pricing import columns as c
from risk.pricing.columns import BookCells, Column
from risk.pricing.flows import PricedBatch, PricingContext
from risk.pricing.problems import Problems
from risk.pricing.terms import NONE, Changes, Terms, When, codes_in_use


class Product:
    """A kind of position. Subclass it, set what differs, and decorate the class with `register`.

    A product is never instantiated. Its steps are static methods on arrays. If several products have the same
    function for a step, their positions go through it in one call. A subclass that keeps its parent's `name`
    is a variant: it takes the rows of that type that its `claims` picks.

    Attributes
    ----------
    name : str
        The word in the `type` column.
    synonyms : str
        A regular expression for other words for it in files, in lower case.
    implied_by : str
        In a file without types, the column that marks a row as this product. It may also be one of the
        reader's roles, such as "payment".
    columns, required : tuple of Column
        The columns that it reads besides id, type, currency, curve, price and its size, and those of them
        that must be filled.
    size_from : str
        A column that gives its size where `notional` is empty.
    defaults : dict
        Values for empty cells, by column.
    derived : dict
        The further terms that its steps set. Each maps to the value that other positions have, or to `When`
        if it is a date.
    identity : tuple of str
        The terms which, with the dates and the risk factors, make two positions the same instrument.
    prices : tuple of str
        The terms of `data/profiles/book_terms.toml` that it prices. Screening accepts them where a name or
        one of the product's own columns shows them.
    screened_as : str
        For a type that the rules in that file do not mention, the type whose rules are applied to its names.
        All the rules are applied to its columns.
    curve_kind : {"nominal", "swap", "real", ""}
        The curve that suits it, if it needs one. Its currency's FX rate comes with the curve.
    currency : str
        The currency of a position that states none, if the product implies one.
    factors : tuple of Kind
        Whether it loads on a spread or a volatility, as the columns of `factor_columns` choose.
    credit_class, default_credit_class : str
        For a product that loads on a spread: the class that it has whatever its row says, and the class that
        it has if its row says nothing.
    batch_by : tuple of str
        The terms that positions must share, beside curve and currency, to be valued together.
    is_security : bool
        It has an issuer, whose market gives its conventions, and a price that implies its spread.
    is_fixed_coupon : bool
        A security with known payments, and so with a yield.
    is_bill : bool
        Its yield is a bill's bond-equivalent yield.
    is_sovereign : bool
        It is a government's unless its row says otherwise.
    has_quantity : bool
        Its size is a `quantity`, and not a `notional`.
    has_fixed_flows : bool
        `value` gives only known amounts and overnight coupons, which are the same on every day. They are
        then aged by discounting them again. A subclass with a `value` of its own has to say so again.
    is_margined : bool
        It is settled daily, so it is worth nothing, and a price implies its spread over the curve.
    has_side : bool
        Its direction is written as a `side`: a positive size receives fixed.
    is_option : bool
        It loses time value.
    is_cash : bool
        It is itself an amount of currency.
    has_issuer : bool
        A borrower owes it. A security without an issuer, such as a liability, takes no class's spread.
    spread_is_margin : bool
        A bare `spread` is a fixed margin over the curve. Only a price, a series, a rating or an issuer shows
        that it has credit risk.
    is_derivative : bool
        It has an issuer's credit risk, as a CDS does, but its notional is not lent and its value is near 0.
    is_proxy : bool
        It stands in for a position that has no model, so no term makes it unsupported.
    is_banking : bool
        A loan or a deposit, whose balances are a monthly `Schedule`.
    runs_cohorts : bool
        Its positions share runs of a model, so they are valued in larger blocks.
    """

    name: ClassVar[str]
    synonyms: ClassVar[str] = ""
    implied_by: ClassVar[str] = ""
    columns: ClassVar[tuple[Column, ...]] = ()
    required: ClassVar[tuple[Column, ...]] = (c.MATURITY,)
    size_from: ClassVar[str] = ""
    defaults: ClassVar[Mapping[str, Any]] = {}
    derived: ClassVar[Mapping[str, Any]] = {}
    identity: ClassVar[tuple[str, ...]] = ("coupon", "spread", "margin", "frequency")
    prices: ClassVar[tuple[str, ...]] = ()
    screened_as: ClassVar[str] = "cash"
    curve_kind: ClassVar[str] = "nominal"
    currency: ClassVar[str] = ""
    factors: ClassVar[tuple[Kind, ...]] = ()
    credit_class: ClassVar[str] = ""
    default_credit_class: ClassVar[str] = ""
    batch_by: ClassVar[tuple[str, ...]] = ()
    is_security = is_fixed_coupon = is_bill = is_sovereign = False
    has_issuer = True
    has_fixed_flows = spread_is_margin = is_banking = False
    has_quantity = is_margined = has_side = is_option = is_cash = False
    is_derivative = is_proxy = runs_cohorts = False

    def __init_subclass__(cls) -> None:
        if "value" in vars(cls) and "has_fixed_flows" not in vars(cls):
            cls.has_fixed_flows = False

    @classmethod
    @cache
    def declares(cls, column: str) -> bool:
        """Say whether the product reads a column.

        Parameters
        ----------
        column : str
            Its name.

        Returns
        -------
        bool
            True if it is among `columns`.
        """
        return any(own.name == column for own in cls.columns)

    @staticmethod
    def claims(cells: BookCells) -> Mask | bool:
        """Pick the rows of its type that the product prices. A row that none claims is unsupported.

        Parameters
        ----------
        cells : BookCells
            The whole table. A reader asks before it has read the numbers, so go by text and dates.

        Returns
        -------
        array of bool, or bool
            By row of the table.
        """
        return True

    @staticmethod
    def lacks(term: str, column: str, cells: BookCells) -> Mask | bool:
        """Pick the rows that do not give what it needs to price one of `prices`. They stay unsupported.

        Parameters
        ----------
        term : str
            One of `prices`.
        column : str
            The product's column that shows the term, or "" if a name shows it.
        cells : BookCells
            The whole table, as for `claims`.

        Returns
        -------
        array of bool, or bool
            By row of the table.
        """
        return False

    @staticmethod
    def tidy(frame: pd.DataFrame, rows: Mask) -> tuple[pd.DataFrame, list[str]]:
        """Rewrite its rows in the book's own columns and units. A second call must change nothing.

        Parameters
        ----------
        frame : DataFrame
            The whole table, by id.
        rows : array of bool
            The product's rows.

        Returns
        -------
        tuple of (DataFrame, list of str)
            The table, and a note on each cell that was reinterpreted.
        """
        return frame, []

    @staticmethod
    def parse(terms: Terms, cells: BookCells) -> Changes:
        """Check its positions, and derive what needs no market.

        Parameters
        ----------
        terms : Terms
            Its positions, with their columns read.
        cells : BookCells
            The whole table. Faults go to `cells.problems`.

        Returns
        -------
        dict
            New values of terms.
        """
        return {}

    @staticmethod
    def takes_over(terms: Terms, day: int) -> Mask | bool:
        """Pick positions of other types that are this product on a valuation date, as dated cash is.

        Parameters
        ----------
        terms : Terms
            The whole book.
        day : int
            The date, as a day number.

        Returns
        -------
        array of bool, or bool
            By position.
        """
        return False

    @staticmethod
    def find_curve(terms: Terms, mapper: Any) -> Changes:
        """Choose each position's own curve, which gives it its currency.

        Parameters
        ----------
        terms : Terms
            Its positions.
        mapper : Mapper
            The market.

        Returns
        -------
        dict
            Codes of labels under "curve", and any other terms that come with the choice.
        """
        return {"curve": mapper.usual_curves(terms)}

    @staticmethod
    def resolve(terms: Terms, mapper: Any) -> Changes:
        """Find what else its positions need in the market, and check them against it.

        Parameters
        ----------
        terms : Terms
            Its positions, with their curves, currencies and conventions.
        mapper : Mapper
            Takes further loadings, faults and assumptions.

        Returns
        -------
        dict
            New values of terms.
        """
        return {}

    @staticmethod
    def value(terms: Terms, context: PricingContext) -> PricedBatch:
        """Turn positions into flows, and into payoffs on sums of flows.

        Parameters
        ----------
        terms : Terms
            Positions that share a curve, a currency and the terms in `batch_by`.
        context : PricingContext
            The date and the curve.

        Returns
        -------
        PricedBatch
            All that revaluation needs.
        """
        raise NotImplementedError

    @staticmethod
    def measures(terms: Terms, context: PricingContext) -> Changes:
        """Give `price` the yields and lives of positions whose payments are not known.

        Parameters
        ----------
        terms : Terms
            A batch as for `value`, once it is valued. They also have `clean_price`, `accrued` and `settle`.
        context : PricingContext
            The date and the curve.

        Returns
        -------
        dict
            Arrays by the name of their column, such as "ytw" and "average_life".
        """
        return {}

    @staticmethod
    def follow(terms: Terms, moves: Floats) -> Changes:
        """Carry stated levels, such as a spread, to another day.

        Parameters
        ----------
        terms : Terms
            Its positions.
        moves : array
            By code of a label: how far the factor's level moved, in bp.

        Returns
        -------
        dict
            New values of terms.
        """
        return {}

    @staticmethod
    def shift_dates(terms: Terms, days: int) -> Changes:
        """Move any dates that are not date columns, for a backtest that keeps remaining lives.

        Parameters
        ----------
        terms : Terms
            Its positions.
        days : int
            Later if positive.

        Returns
        -------
        dict
            New values of terms.
        """
        return {}


_REGISTER: list[type[Product]] = []
_Registered = TypeVar("_Registered", bound=type[Product])


def register(product: _Registered) -> _Registered:
    """Make a product known to books, readers and the app. Use it as a class decorator.

    Parameters
    ----------
    product : type
        A subclass of `Product`.

    Returns
    -------
    type
        The same class.

    Raises
    ------
    ValueError
        If it gives another meaning to the name of a known column.
    """
    known = book_columns()
    if clashes := [own.name for own in product.columns if known.get(own.name, own) != own]:
        raise ValueError(f"{product.__name__} declares {listing(clashes)} again. Import that Column.")
    _REGISTER.append(product)
    return product


def registered_products() -> tuple[type[Product], ...]:
    """List the products.

    Returns
    -------
    tuple of type
        Subclasses of `Product`, each variant after its parent.
    """
    return tuple(_REGISTER)


def book_types() -> list[str]:
    """List the words that the `type` column takes.

    Returns
    -------
    list of str
        In alphabetical order.
    """
    return sorted({product.name for product in _REGISTER})


def book_columns(kind: str | None = None) -> dict[str, Column]:
    """List the columns of a book. Any other column is a tag.

    Parameters
    ----------
    kind : {"text", "number", "date"}, optional
        To list only those.

    Returns
    -------
    dict
        Each `Column` by its name.
    """
    common = (c.ID, c.TYPE, c.NOTIONAL, c.QUANTITY, c.MATURITY, c.COUPON, c.CURRENCY, c.CURVE, c.PRICE)
    every = (
        *common,
        *(column for product in _REGISTER for column in product.columns),
        c.FIXED_ON,
        c.PRICED_ON,
    )
    return {column.name: column for column in every if kind in (None, column.kind)}


def term_columns() -> set[str]:
    """The names of the columns that are never tags."""
    return {name for name, column in book_columns().items() if column.elsewhere != "screened"}


def without_labels(frame: pd.DataFrame, labels: Collection[str]) -> pd.DataFrame:
    """The table without the screened columns that the user says are mere labels."""
    hidden = [name for name in labels if name in frame and name not in term_columns()]
    return frame.drop(columns=hidden) if hidden else frame


def parse_terms(frame: pd.DataFrame, codes: Ints, problems: Problems) -> Terms:
    """Parse and check rows whose products are known. Defaults that depend on the market are left open."""
    products = registered_products()
    terms = Terms(products, {"row": np.arange(len(codes)), "product": codes.astype(np.int64)})
    cells = BookCells(frame, problems, terms.declares)
    read = {name: term for name, column in book_columns().items() if (term := cells.term(column)) is not None}
    derived = {name: value for product in products for name, value in product.derived.items()}
    for name, value in (derived | {"curve": NONE}).items():
        read[name] = When.dated(cells.constant(NO_DAY)) if value is When else cells.constant(value)
    counted = terms.trait("has_quantity")
    terms = terms.replace(**read, size=np.where(counted, read["quantity"], read["notional"]))

    for code in codes_in_use(codes):
        product, own = products[code], codes == code
        sizes = [c.QUANTITY if product.has_quantity else c.NOTIONAL]
        if product.size_from:
            sizes, unsized = [], own & np.isnan(terms.size)
            terms = terms.replace(size=np.where(unsized, read[product.size_from], terms.size))
        for column in (*sizes, *product.required):
            empty = own & _is_empty(read.get(column.name), cells, column.name)
            problems.add(empty, f"{column.name} is empty. {column.if_empty}")
        blanks = {name: own & _is_empty(read[name], cells, name) for name in product.defaults}
        terms = terms.updated([(rows, {name: product.defaults[name]}) for name, rows in blanks.items()])
    for column in book_columns().values():
        if column.elsewhere == "refused" and column.name in frame:
            stray = ~terms.declares(column.name) & _is_stated(read.get(column.name), cells, column.name)
            owners = listing(sorted({each.name for each in products if each.declares(column.name)}))
            problems.add(stray, f"{column.name} is only for the types {owners}. {column.if_elsewhere}")
    problems.add(np.abs(terms.size) > 1e18, "the size is above 1e18. Check the amount.")
    maturity = terms.maturity.day
    problems.add(
        ~counted & (maturity != NO_DAY) & (maturity <= np.maximum(terms.start.day, terms.expiry.day)),
        "maturity is not after the start or expiry. Check the dates.",
    )
    return terms.after("parse", cells)


def _is_empty(term: Any, cells: BookCells, name: str) -> Mask:
    if isinstance(term, When):
        return ~term.given
    if term is None or term.dtype == object:
        return ~cells.filled(name)
    return np.isnan(term) if term.dtype.kind == "f" else term == NONE


def _is_stated(term: Any, cells: BookCells, name: str) -> Mask:
    """The cells that state a term. A zero, such as a margin of 0 or the code of a bullet, states none."""
    filled = ~_is_empty(term, cells, name)
    return filled & (term != 0) if isinstance(term, np.ndarray) and term.dtype != object else filled
