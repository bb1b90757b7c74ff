"""A book's terms as arrays with an entry for each position: what a product's code reads."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Any

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.dates.days import NO_DAY, add_months
from risk.market.risk_factors import Kind

NONE = -1
"""In an array of codes: no such thing. As an index it picks a table's last entry, which is a default."""

_LONG = 250_000  # positions

Changes = dict[str, Any]
"""New values of some terms, by name, for the positions at hand. Dates are day numbers, or a `When`."""


def codes_in_use(codes: Ints) -> list[int]:
    """The distinct codes other than `NONE`, ascending."""
    return np.bincount(codes.ravel() + 1)[1:].nonzero()[0].tolist()


def cases(*columns: Floats) -> tuple[Ints, Ints]:
    """Number the distinct rows of some columns from 0 up. Returns each row's case, and a row of each case.

    The columns are packed into one integer key, as digits of a number whose bases are the columns' ranges.
    The ranges are measured, so keys cannot collide. This is the only place that packs values in that way.
    """
    count = len(columns[0])
    key, size = np.zeros(count, dtype=np.int64), 1
    for column in columns if count else ():
        if column.dtype.kind not in "iub":
            column = pd.factorize(column)[0]
        least, most = int(column[column.argmin()]), int(column[column.argmax()])
        if least < most:
            if size * (most - least + 1) > 2**62:
                key, size = pd.factorize(key)[0], count
            digit = np.subtract(column, least, dtype=np.int64)
            key, size = digit if size == 1 else key * (most - least + 1) + digit, size * (most - least + 1)
    if size == 1:
        return key, key[:1]
    # The key indexes a table of `size` entries, which needs no sort. A sparse key is renumbered first.
    if size > 2 * count + 20_000:
        key, found = pd.factorize(key)
        size = len(found)
    example = np.full(size, NONE)
    example[key] = np.arange(count)
    present = example != NONE
    return key if present.all() else (np.cumsum(present) - 1)[key], example[present]


def alike(*columns: Floats) -> list[Ints]:
    """Group the rows that are equal in all the columns. The groups are in the order of their first rows."""
    case, example = cases(*columns)
    if len(example) == 1:
        return [np.arange(len(case))]
    # NumPy sorts small integer types in linear time.
    order = np.argsort(case.astype(np.min_scalar_type(len(example))), kind="stable")
    ends = np.cumsum(np.bincount(case)).tolist()
    return sorted((order[a:b] for a, b in zip([0, *ends], ends, strict=False)), key=lambda rows: rows[0])


@dataclass(frozen=True)
class When:
    """For each row a date, a tenor, or neither. `months` and `days` are `NONE` and 0 without a tenor."""

    day: Ints
    months: Ints
    days: Ints

    @classmethod
    def dated(cls, day: Ints) -> "When":
        """Dates only."""
        return cls(day, np.broadcast_to(NONE, len(day)), np.broadcast_to(0, len(day)))

    @property
    def is_tenor(self) -> Mask:
        """The rows that give a tenor."""
        return self.months != NONE

    @property
    def given(self) -> Mask:
        """The rows that give a date or a tenor."""
        return self.is_tenor | (self.day != NO_DAY)

    def counted_from(self, origin: Ints | int) -> Ints:
        """Day numbers, with tenors counted from `origin`, and `NO_DAY` where nothing is given."""
        days, rows = self.day.copy(), np.flatnonzero(self.is_tenor)
        if len(rows):
            origins = np.broadcast_to(origin, days.shape)[rows]
            days[rows] = add_months(origins, self.months[rows]) + self.days[rows]
        return days

    def copy(self) -> "When":
        """A copy whose dates may be set."""
        return When(self.day.copy(), self.months.copy(), self.days.copy())

    def __getitem__(self, rows: Any) -> "When":
        return When(self.day[rows], self.months[rows], self.days[rows])

    def __setitem__(self, rows: Any, value: "When | Ints") -> None:
        parts = (value.day, value.months, value.days) if isinstance(value, When) else (value, NONE, 0)
        self.day[rows], self.months[rows], self.days[rows] = parts


@dataclass(frozen=True)
class Loadings:
    """How positions load on the risk factors of one kind: a sparse matrix, with its rows padded to one width.

    `factor` holds codes of labels and `weight` the loadings, both position x slot. An empty slot has `NONE`
    and 0. A position's spread or volatility moves by the weighted sum of its factors' moves, and a share's
    log price likewise. Loadings on curves and FX rates only record that its flows name them.
    """

    factor: Ints
    weight: Floats

    @classmethod
    def none(cls, count: int) -> "Loadings":
        """The loadings of positions that load on nothing."""
        return cls(np.zeros((count, 0), dtype=np.int64), np.zeros((count, 0)))

    @property
    def held(self) -> Mask:
        """The positions that load on any factor."""
        return (self.factor != NONE).any(axis=1)

    @property
    def columns(self) -> list[Floats]:
        """Columns for `cases` or `alike`, which together tell apart positions with different loadings."""
        uneven = [weight for weight in self.weight.T if ((weight != 0) & (weight != 1)).any()]
        return [*self.factor.T, *uneven, *(self.weight.T == 0)]

    def total(self, by_code: Floats) -> Floats:
        """Each position's weighted sum of a figure that is given for each code."""
        return (np.append(by_code, 0.0)[self.factor] * self.weight).sum(axis=1)

    def moves(self, shocks: Floats) -> Floats:
        """Each position's weighted sum of `shocks`, from code x scenario to position x scenario."""
        total = np.zeros((len(self.factor), shocks.shape[1]))
        for factor, weight in zip(self.factor.T, self.weight.T, strict=True):
            if weight.any():
                total += weight[:, None] * shocks[factor]
        return total

    def recoded(self, codes: Ints) -> "Loadings":
        """Replace each code by its entry in `codes`, such as a driver's row."""
        return Loadings(np.append(codes, NONE)[self.factor], self.weight)

    def beside(self, other: "Loadings") -> "Loadings":
        """Append the slots of other loadings of the same positions."""
        return Loadings(np.hstack([self.factor, other.factor]), np.hstack([self.weight, other.weight]))

    def plus(self, rows: Ints, factor: Ints, weight: Floats | float) -> "Loadings":
        """With one more loading for each of `rows` whose `factor` is not `NONE`."""
        keep = factor != NONE
        slot = (self.factor[rows[keep]] != NONE).sum(axis=1)
        shape = (len(self.factor), max(slot.max(initial=NONE) + 1 - self.factor.shape[1], 0))
        more = Loadings(
            np.hstack([self.factor, np.full(shape, NONE)]), np.hstack([self.weight, np.zeros(shape)])
        )
        more.factor[rows[keep], slot] = factor[keep]
        more.weight[rows[keep], slot] = np.broadcast_to(weight, rows.shape)[keep]
        return more

    def __getitem__(self, rows: Any) -> "Loadings":
        return Loadings(self.factor[rows], self.weight[rows])


def compact(column: Any) -> Any:
    """Replace a very long column that has a single value by a read-only view, which takes no memory."""
    if isinstance(column, When | Loadings):
        parts = list(vars(column).values())
        return column if len(parts[0]) < _LONG else type(column)(*map(compact, parts))
    if not isinstance(column, np.ndarray) or len(column) < _LONG or column.dtype.kind not in "bif":
        return column
    first = column[:1].copy()
    is_constant = np.isnan(column).all() if np.isnan(first).any() else (column == first).all()
    return np.broadcast_to(first, column.shape) if is_constant else column


class Terms:
    """Positions' terms, as attributes that are named after the book's columns. Units are the book's.

    A number that was not given is NaN, a code is `NONE`, and dates are a `When`. Beside the columns and what
    products derive from them there are `row` (in the book), `size` (notional or quantity), and `product` (a
    place in `products`). Once the book is mapped to a market, `curve` and `currency` are codes of labels.

    A selection or a changed copy fetches each term from its `parent` on first use, so that a product pays
    only for the terms that it reads.
    """

    def __init__(
        self, products: tuple[Any, ...], own: Changes, parent: "Terms | None" = None, rows: Ints | None = None
    ) -> None:
        self.products, self._parent, self._rows = products, parent, rows
        self._types: dict[str, type] = parent._types if parent is not None else {}
        if not own.keys() <= self._types.keys():
            self._types = self._types | {name: type(column) for name, column in own.items()}
        vars(self).update({name: compact(column) for name, column in own.items()})

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or self._parent is None:
            raise AttributeError(name)
        column = getattr(self._parent, name)
        return vars(self).setdefault(name, column if self._rows is None else compact(column[self._rows]))

    def __reduce__(self) -> tuple[Any, ...]:
        return Terms, (self.products, {name: getattr(self, name) for name in self._types})

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, rows: Mask | Ints) -> "Terms":
        return Terms(self.products, {}, self, np.flatnonzero(rows) if rows.dtype == bool else rows.copy())

    def part(self, rows: Ints) -> "Terms":
        """The terms of some distinct rows in ascending order, at no cost if that is all of them."""
        return self if len(rows) == len(self) else self[rows]

    def replace(self, **columns: Any) -> "Terms":
        """A copy with other columns, or further ones."""
        return Terms(self.products, columns, self)

    def updated(self, changes: list[tuple[Ints, Changes]]) -> "Terms":
        """A copy in which some rows have new values."""
        names = {name for _, values in changes for name in values}
        columns = {name: getattr(self, name).copy() for name in names}
        for rows, values in changes:
            for name, value in values.items():
                columns[name][rows] = value
        return self.replace(**columns) if columns else self

    def by_product(self, ask: Callable[[Any], Any]) -> Floats:
        """Apply a function to each position's product class."""
        return np.array([ask(product) for product in self.products]).take(self.product)

    def trait(self, name: str) -> Floats:
        """An attribute of each position's product, such as "is_option"."""
        return self.by_product(lambda product: getattr(product, name))

    @property
    def is_debt(self) -> Mask:
        """The securities whose size is a face amount that will be repaid: not a CDS, and not a proxy."""
        return self.by_product(lambda each: each.is_security and not (each.is_derivative or each.is_proxy))

    def declares(self, column: str) -> Mask:
        """The positions whose product has a column."""
        return self.by_product(lambda product: product.declares(column))

    def loadings(self, kind: Kind) -> Loadings:
        """The positions' loadings on the risk factors of a kind."""
        return getattr(self, f"{kind.name}_loadings")

    def with_loadings(self, loadings: Mapping[Kind, Loadings]) -> "Terms":
        """A copy that has these loadings."""
        return self.replace(**{f"{kind.name}_loadings": each for kind, each in loadings.items()})

    def by_step(self, step: str) -> Iterator[tuple[Callable[..., Any], Ints]]:
        """Each distinct function that the products have for a step, with the rows that use it."""
        sharing: dict[Callable[..., Any], list[int]] = {}
        for code in codes_in_use(self.product):
            sharing.setdefault(getattr(self.products[code], step), []).append(code)
        for function, codes in sharing.items():
            yield function, reduce(or_, (self.product == code for code in codes)).nonzero()[0]

    def after(self, step: str, *arguments: Any) -> "Terms":
        """Run a step of each product on its own positions, and return the terms with the changes applied."""
        return self.updated([(rows, take(self.part(rows), *arguments)) for take, rows in self.by_step(step)])

    def dates_except(self, names: Collection[str]) -> list[str]:
        """The names of the terms that are dates, apart from `names`."""
        return [name for name, kind in self._types.items() if kind is When and name not in names]

    def shifted(self, days: int) -> "Terms":
        """Move every date `days` later, so that remaining lives stay the same. Tenors need no shift."""
        dates = {name: getattr(self, name) for name, kind in self._types.items() if kind is When}
        for name, when in dates.items():
            dates[name] = When(np.where(when.day == NO_DAY, NO_DAY, when.day + days), when.months, when.days)
        return self.replace(**dates).after("shift_dates", days)
