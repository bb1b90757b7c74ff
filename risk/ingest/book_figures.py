"""Reads the numbers of a holdings file into the book's units, and checks them against each other."""

import re
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.core.errors import InputError
from risk.ingest.book_columns import CURRENCIES, WORDS, FileColumn, Roles, header_says
from risk.ingest.book_words import filled, frequencies, named
from risk.ingest.units import ambiguous_unit
from risk.pricing import VALUE_WEIGHT, book_columns, registered_products
from risk.tables import Table, words

_AMOUNTS = ("notional", "size", "quantity", "payment", "inflation", "market_value")
_SCALE_IN_TITLE = re.compile(
    rf"(?i)(\bin (\S+ )?|\b({CURRENCIES}) ?|[$€£(] ?)(thousands|millions|billions|['\u2019]?000)\b|\b000'?s\b"
)


def numeric_roles() -> list[str]:
    """The roles whose cells are numbers."""
    return list(dict.fromkeys([*_AMOUNTS, *book_columns("number")]))


def _is_amount(role: str) -> bool:
    return role in _AMOUNTS or book_columns()[role].unit == "amount"


@dataclass
class Figures:
    """The reader of a table's numeric columns.

    `products` has each row's product, as in `Screened.codes`, because that decides what a figure means.
    `unit` and `scale` are the user's. While it reads, `used` gathers the positions of the columns that gave a
    value, and `unread` the cells that are no numbers.
    """

    table: Table
    roles: Roles
    products: Ints
    unit: str | None
    scale: float | None
    used: set[int] = field(default_factory=set)
    unread: dict[str, pd.Series] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.debt, self._counted, self._cash = map(
            self._rows_that, ("is_security", "has_quantity", "is_cash")
        )
        self.protection = self._rows_that("is_derivative")
        self.debt &= ~self.protection & ~self._rows_that("is_proxy")
        self._supported = self.products >= 0
        small = ["coupon", "index_ratio", "shift", *([] if self._counted.any() else ["price"])]
        numeric, rates = ([c.at for c in self.roles.best(*names)] for names in (numeric_roles(), small))
        self._decimal = self.table.decimal_mark(list(dict.fromkeys(numeric)), rates)
        self.market_values = self._best("market_value")

    def columns(self, directions: pd.Series) -> dict[str, Floats | pd.Series]:
        """The book's numeric columns. A cell that is no number stays text, so that the book can refuse it."""
        found = self._sizes(directions)
        readers = {"coupon": self._coupons, "price": self._prices, "vol": self._vols}
        by_unit = {"bp": self._in_bp, "amount": self._amounts, "": lambda role: self._read(role)[0]}
        for name, column in book_columns("number").items():
            if name in self.roles and name not in _AMOUNTS:
                found[name] = readers.get(name, by_unit[column.unit])(name)
        self._spreads(found)
        self._index_ratios(found)
        self._check_against_market_value(found)
        self._scale_market_values(found)
        return found | {
            name: text.astype(object).fillna(pd.Series(found[name])) for name, text in self.unread.items()
        }

    def of_tag(self, at: int) -> Floats | pd.Series:
        """The numbers of a column that has no role. A cell that is no number stays text."""
        values, _, bad = (part[:, 0] for part in self.table.parse([at], self._decimal, "", strict=False))
        return self.table.text(at).astype(object).where(bad, values) if bad.any() else values

    def _rows_that(self, trait: str) -> Mask:
        """The rows whose product has a flag, such as `is_cash`."""
        return np.array([*(getattr(each, trait) for each in registered_products()), False])[self.products]

    def _of_type(self, *types: str) -> Mask:
        return np.array([*(each.name in types for each in registered_products()), False])[self.products]

    def _amounts(self, role: str) -> Floats:
        return self._read(role)[0] * (self.scale or 1)

    def _parse(self, role: str, column: FileColumn) -> tuple[Floats, Mask, Mask]:
        """One column's values, which of them state their unit, and which cells are no numbers."""
        style = "amount" if _is_amount(role) else "price" if role == "price" else ""
        parsed = self.table.parse([column.at], self._decimal, style, strict=False)
        values, percent, bad = (part[:, 0] for part in parsed)
        if role == "price" and (futures := self._rows_that("is_margined")).any():
            ticks = self.table.parse([column.at], self._decimal, "futures", strict=False)
            values[futures], bad[futures] = ticks.values[futures, 0], ticks.bad[futures, 0]
        if _is_amount(role):
            values *= column.scale
            values[percent] = np.nan
            bad = bad | percent
        if role == "frequency" and bad.any():
            values = np.where(bad, frequencies(self.table.text(column.at)), values)
            bad = bad & np.isnan(values)
        if role == "coupon" and bad.any():
            texts = self.table.text(column.at).str.lower()
            values[(texts == WORDS["zero_coupon"]).to_numpy()] = 0
            bad = bad & ~texts.isin([*WORDS["par_coupon"], WORDS["zero_coupon"]]).to_numpy()
        return values, percent, bad

    def _best(self, role: str) -> Floats:
        """The values in a role's best column, for checks: all NaN if it has none."""
        if role not in self.roles:
            return np.full(len(self.table), np.nan)
        return self._parse(role, self.roles[role][0])[0]

    def _read(self, role: str, rows: Mask | bool = True, name: str = "") -> tuple[Floats, Mask]:
        """A role's values in some rows, and which of them state their unit.

        The role's other columns fill the gaps in its best one for notionals, for prices, and for a coupon
        that may be under Strike or Fixed Rate. `name` is the book column that they fill, if it is not the
        role.
        """
        values, percent = np.full(len(self.table), np.nan), np.zeros(len(self.table), dtype=bool)
        wanted = np.ones(len(values), dtype=bool) & rows
        for rank, column in enumerate(self.roles.get(role, [])):
            alike = role == "price" or (role == "coupon" and re.search("strike|fixed", words(column.label)))
            fallback = role == "notional" or (alike and (role == "coupon" or self.roles[role][0].rank))
            if not wanted.any() or (rank and (not fallback or re.search(CURRENCIES, column.units))):
                continue
            own, marked, bad = self._parse(role, column)
            if (unread := wanted & bad & self._supported).any():
                text = self.table.text(column.at).where(unread)
                self.unread[name or role] = self.unread.get(name or role, text).fillna(text)
            taken = wanted & ~np.isnan(own)
            np.copyto(values, own, where=taken)
            percent |= marked & taken
            wanted &= ~taken & ~bad
            if taken.any() and role != "market_value":
                self.used.add(column.at)
        return values, percent

    def _refuse(
        self, rows: Mask, message: str, option: str | None = None, *choices: object, purpose: str = ""
    ) -> None:
        if rows.any():
            raise InputError(
                f"{self.table.where(int(np.argmax(rows)))}: {message}", option, choices, purpose=purpose
            )

    def _sizes(self, directions: pd.Series) -> dict[str, Floats]:
        """The columns `notional` and `quantity`, with shorts negative."""
        counted = self._counted
        quantity = self._read("quantity", counted)[0]
        if "size" in self.roles:
            quantity = np.fmax(quantity, self._read("size", counted & np.isnan(quantity), "quantity")[0])
        notional = self._notionals(counted, ~counted | np.isnan(quantity))
        directions = directions.mask(self.protection)
        if directions.notna().any():
            sign = self._signs(directions, np.where(counted, quantity, notional) < 0)
            notional, quantity = notional * sign, quantity * sign
            self.market_values = np.where(
                np.isnan(notional) & ~counted & (sign < 0), -np.abs(self.market_values), self.market_values
            )
        sizes = {"notional": notional, "quantity": quantity}
        return {name: size for name, size in sizes.items() if name in self.unread or not np.isnan(size).all()}

    def _notionals(self, counted: Mask, rows: Mask) -> Floats:
        """Face amounts: from a notional column, or else a quantity, or for cash its market value."""
        notional, scaled = self._read("notional", rows)[0], np.ones(len(rows), dtype=bool)
        self._clear_market_notional(notional)
        if {"notional", "quantity"} <= set(self.roles):
            self._compare_with_quantity(notional)
        in_title = _SCALE_IN_TITLE.search(f"{self.table.title}\n{self.table.footer}")
        balances = self._cash & (~filled(self.table, self.roles, "maturity") | self.on_demand)
        sources = {"payment": ~counted, "size": ~counted, "quantity": ~counted, "market_value": balances}
        for role, rows in sources.items():
            if role in self.roles and (open_rows := rows & np.isnan(notional)).any():
                found = self._read(role, open_rows, "notional")[0]
                found = self._as_received(found) if role == "payment" else found
                debt = self.debt & (np.abs(found) > 0)
                if (
                    debt.any()
                    and role != "payment"
                    and not header_says("face_amount", self.roles[role][0].label)
                ):
                    self._ask_if_count(found, debt, self.roles[role][0])
                    scaled = scaled if in_title else debt | ~self._supported
                notional = np.fmax(notional, found)
        if self.scale is None and in_title and not self._scaled_in_header:
            raise InputError(
                f"{self.table.place}: the file says {in_title[0]!r}.",
                "scale",
                (1, 1_000, 1_000_000, 1_000_000_000),
                purpose="To say what the notionals are multiples of",
            )
        return np.where(scaled, notional * self.scale, notional) if self.scale else notional

    def _as_received(self, payments: Floats) -> Floats:
        """Payments with outflows negative. Those under a header such as Liabilities are turned round."""
        column = self.roles["payment"][0]
        if not column.rank or not header_says("outgoing", column.label) or not (payments > 0).any():
            return payments
        self._refuse(
            payments < 0,
            f"{column.label} has both signs, so it is unclear which amounts are paid out.",
            "columns",
            {column.label: "payment"},
            purpose="If the negative ones are",
        )
        self.table.notes.append(f"{self.table.name}: {column.label} was read as amounts that are paid out.")
        return -payments

    @property
    def _scaled_in_header(self) -> bool:
        return any(c.scale != 1 for c in self.roles.every("notional", "size"))

    def _signs(self, directions: pd.Series, negative: Mask) -> Floats:
        """-1 where only the side shows a short, and else 1. A file may both sign and label every short."""
        short, long = (directions == "short").to_numpy(), (directions == "long").to_numpy()
        swaps = self._rows_that("has_side")
        self._refuse((short | long) & swaps, "a swap is not long or short. Write pay or receive.")
        signed = negative[short].all() and all(column.rank for column in self.roles["side"])
        self._refuse(
            negative & (long | (short & (not signed))),
            "the side and a negative size both give the direction. Make the size positive or clear the side.",
        )
        return np.where(short & ~negative, -1, 1)

    @cached_property
    def on_demand(self) -> Mask:
        """The cash rows that are named as balances and valued at face. Their maturity is only a filler."""
        if not (cash := self._cash & filled(self.table, self.roles, "maturity")).any():
            return cash
        amount = np.fmax.reduce([self._best(role) for role in ("notional", "size", "quantity")])
        at_face = np.isclose(self.market_values, amount, rtol=0.005) | np.isin(self._best("price"), (1, 100))
        return cash & (at_face | np.isnan(amount)) & named(self.table, self.roles, "on_demand")

    def _ask_if_count(self, sizes: Floats, debt: Mask, column: FileColumn) -> None:
        """Ask for `scale` if a bond's quantity may be a number of bonds and not a face amount."""
        ratios = np.abs(self.market_values[debt] / sizes[debt])
        ratios = ratios[ratios > 0]
        is_face = 0.2 < np.median(ratios) < 2 if len(ratios) else np.median(np.abs(sizes[debt])) >= 10_000
        if self.scale is None and VALUE_WEIGHT not in self.table.header:  # weights have placeholder sizes
            self._refuse(
                debt & ~np.bool_(is_face),
                f"{column.label} could be the face amount or a number of bonds.",
                "scale",
                *(1, 100, 1000),
                purpose="To give the face amount that each stands for",
            )
            self.table.notes.append(f"{self.table.name}: {column.label} was read as bonds' face amount.")

    def _clear_market_notional(self, notional: Floats) -> None:
        """Blank a "Notional Value" that only repeats the market value, so that the quantity is used."""
        if "notional" in self.roles and words(self.roles["notional"][0].label) == "notional value":
            debt = self.debt
            notional[debt & (notional == self.market_values)[debt].all()] = np.nan

    def _compare_with_quantity(self, notional: Floats) -> None:
        """Check a notional against the quantity. It may be the position's value, or one bond's face."""
        quantity = self._best("quantity")
        rows = self.debt & ~np.isnan(notional) & (np.abs(quantity) > 1)
        rows &= np.abs(quantity) != np.abs(notional)
        if np.isclose(notional, quantity * self._best("price") / 100, rtol=1e-4)[rows].all():
            notional[rows] = np.nan
        self._refuse(
            rows & np.isin(notional[rows], (100, 1000)).all(),
            f"{self.roles['notional'][0].label} may be that of one bond.",
            "columns",
            {self.roles["notional"][0].label: "tag"},
            purpose="If so, give it as the scale and, to leave the column out",
        )

    def _coupons(self, role: str) -> Floats:
        """Coupons in percent. If they look like decimals, the user is asked for `unit`."""
        coupons, marked = self._read(role)
        in_bp = self.protection & (coupons >= 1)  # such a CDS coupon is no decimal, even if bonds' are
        bare = np.abs(coupons[~marked & (np.abs(coupons) > 0) & self._supported & ~in_bp])
        column = self.roles["coupon"][0]
        labelled = column.in_percent and self.table.separator
        stated = labelled and not 0.01 < bare.max(initial=0) < 0.1
        if "bp" in column.units:
            return np.where(marked, coupons, coupons / 100)
        if self.unit is None and not stated and len(bare) and bare.max() < 0.2 and np.median(bare) < 0.1:
            raise ambiguous_unit(self.table.place, "coupons", bare[0])
        # Coupons of 0.01% and 0.125% exist, but 0.0425 is far likelier to be 4.25%.
        odd = ~marked & (coupons > 0.01) & (coupons < 0.1) & self._of_type("bond")
        odd[odd] = np.abs(coupons[odd] * 1000 - np.rint(coupons[odd] * 1000)) > 1e-6
        if self.unit is None and odd.any():
            raise ambiguous_unit(self.table.where(int(np.argmax(odd))), "coupons", coupons[odd][0])
        if self.unit == "decimal":
            return np.where(marked | in_bp, coupons, np.round(coupons * 100, 12))
        return coupons

    def _prices(self, role: str) -> Floats:
        """Prices per 100 of face. If bonds' prices look like fractions of 1, the user is asked for `unit`."""
        prices, _ = self._read(role)
        debt = self.debt & (prices > 0)
        self._refuse(debt & (prices > 600), "a bond's price is above 600. Give it per 100 of face amount.")
        if debt.any() and prices[debt].max() < 2 and self.unit != "percent":
            if self.unit is None:
                raise ambiguous_unit(self.table.place, "prices", prices[debt][0])
            return np.where(debt, np.round(prices * 100, 12), prices)
        return prices

    def _in_bp(self, role: str) -> Floats:
        """A spread or a margin in bp, from a column in bp, percent or decimals."""
        values, marked = self._read(role)
        in_percent = self.roles[role][0].in_percent
        bare = np.abs(values[~marked & (np.abs(values) > 0)])
        if not in_percent and "bp" not in self.roles[role][0].units and len(bare) and bare.max() < 0.1:
            if self.unit != "decimal":
                self._refuse(
                    ~marked & (np.abs(values) > 0), f"{role} is {bare[0]:g}. Give it in bp: 125 for 1.25%."
                )
            in_percent = True
        factor = (10_000 if self.unit == "decimal" else 100) if in_percent else 1
        return np.round(values * np.where(marked, 100, factor), 10)

    def _vols(self, role: str) -> Floats:
        """Normal volatilities in bp, and Black volatilities in percent."""
        vols, marked = self._read(role)
        marked |= self.roles["vol"][0].in_percent
        if "model" in self.roles:
            models = self.table.text(self.roles["model"][0].at)
            marked &= ~models.str.contains("black|lognormal", case=False).to_numpy(bool)
        self._refuse(marked & (vols > 5), "vol is in percent, like a Black volatility. Set model to black.")
        return np.where(marked, np.round(vols * 100, 10), vols)

    def _spreads(self, found: dict[str, Floats]) -> None:
        """Take a floater's Spread as its margin. The book's own header `spread`, and an OAS, stay spreads."""
        if "spread" not in found or self.roles["spread"][0].label == "spread":
            return
        spreads, column = found["spread"], self.roles["spread"][0]
        floating = self._of_type("frn", "swap") & ~np.isnan(spreads)
        if column.rank == 0 and "margin" not in found and floating.any():
            found["margin"] = np.where(floating, spreads, np.nan)
            found["spread"] = np.where(floating, np.nan, spreads)
            self.table.notes.append(f"{self.table.name}: {column.label} of a floater was read as its margin.")

    def _index_ratios(self, found: dict[str, Floats]) -> None:
        """Fill a linker's index ratio as 1 + inflation compensation / face amount."""
        if "inflation" in self.roles and "notional" in found:
            linkers = self._of_type("linker")
            accretion = self._read("inflation", linkers, "index_ratio")[0] * (self.scale or 1)
            face = np.where(found["notional"] != 0, np.abs(found["notional"]), np.nan)
            ratios = 1 + np.where(found["notional"] < 0, np.abs(accretion), accretion) / face
            stated = found.get("index_ratio", ratios)
            found["index_ratio"] = np.where(np.isnan(stated), ratios, stated)

    def _check_against_market_value(self, found: dict[str, Floats]) -> None:
        """Refuse sizes that the market values contradict, such as unsigned shorts or sizes in thousands."""
        if "market_value" not in self.roles:
            return
        label, counted = self.roles["market_value"][0].label, self._of_type("equity")
        sizes = np.where(counted, found.get("quantity", np.nan), found.get("notional", np.nan))
        self._refuse(
            (self.market_values < 0) & (sizes > 0) & (counted | self.debt),
            f"{label} is negative but the position is positive. Make a short position's size negative.",
        )
        self._refuse(
            self.protection & (np.abs(self.market_values - sizes) < 0.1 * np.abs(sizes)),
            f"{label} is about the notional, which no credit default swap's is. If it is a certificate of "
            "deposit, make its type bond.",
        )
        ratios = self.market_values / np.where(self.debt & (sizes != 0), sizes, np.nan)
        if "price" in found:
            self._check_prices(found["price"], ratios, label)
        usual = np.median(known) if (known := ratios[ratios > 0]).size else 1
        if self.scale is None and (usual > 500 or (usual < 0.002 and self._scaled_in_header)):
            size = 1000 ** round(np.log10(usual) / 3)
            self._refuse(
                ratios > 0,
                f"{label} is about {size:,} times the notional.",
                "scale",
                *(size, 1),
                purpose="To say whether notionals are in such units",
            )

    def _scale_market_values(self, found: dict[str, Floats]) -> None:
        """Apply `scale` to the market values too, unless their size shows that they are in units."""
        if self.scale and "market_value" in self.roles:
            sizes = np.abs(found.get("notional", np.nan)) / self.scale
            ratios = np.abs(self.market_values) / np.where(sizes > 0, sizes, np.nan)
            if not (ratios > 0).any() or np.median(ratios[ratios > 0]) < np.sqrt(self.scale):
                self.market_values = self.market_values * self.scale

    def _check_prices(self, prices: Floats, ratios: Floats, label: str) -> None:
        """Refuse a size that is really a value, and a price that was converted to another currency.

        `ratios` are market values over face amounts.
        """
        off_par = (np.abs(prices - 100) > 1) & (ratios > 0)
        self._refuse(
            off_par & (ratios[off_par] == 1).all(),
            f"the size equals {label} though the price is not 100, so it is no face amount. Add a column "
            "of face amounts, called notional.",
        )
        if len(currencies := self.roles.every("currency")) > 1 and "local" not in label.lower():
            own, reported = (self.table.text(column.at) for column in currencies[:2])
            foreign = (own != reported).to_numpy() & (ratios > 0) & (prices > 0)
            if foreign.any() and 0.995 < np.median(100 * ratios[foreign] / prices[foreign]) < 1.03:
                price = self.roles["price"][0].label
                self._refuse(
                    foreign & ("local" not in price.lower()),
                    f"{price} seems to be converted to the reporting currency, like {label}. Give prices in "
                    "each bond's own currency.",
                    "columns",
                    {price: "tag"},
                    purpose="To do without them",
                )
