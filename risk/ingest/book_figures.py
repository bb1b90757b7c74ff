"""The numbers of a holdings file in the book's units: sizes with their sign, percent, bp and prices."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Mask
from risk.core.errors import InputError
from risk.ingest.book_columns import Column, Roles
from risk.ingest.book_words import frequencies
from risk.ingest.units import doubt
from risk.pricing.columns import NUMBER_COLUMNS, TYPES
from risk.tables import Table, words

_AMOUNTS = ("notional", "size", "quantity", "inflation", "market_value")
_SMALL = ("coupon", "price", "index_ratio", "shift")
_SCALE_IN_TITLE = re.compile(r"\b(in (?:\w+ )?(thousands|millions|billions)|000s|000 s)\b")


@dataclass
class Figures:
    """Reads the numeric columns of a table whose rows have these `types`."""

    table: Table
    roles: Roles
    types: pd.Series
    unit: str | None
    scale: float | None
    used: set[int] = field(default_factory=set)
    unread: dict[str, pd.Series] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._codes = pd.Index(TYPES).get_indexer(self.types)
        numeric = [c.at for name in (*_AMOUNTS, *NUMBER_COLUMNS) for c in self.roles.get(name, [])[:1]]
        priced_per_100 = not self._is("equity", "future").any()
        small = [
            c.at for name in _SMALL if name != "price" or priced_per_100 for c in self.roles.get(name, [])[:1]
        ]
        self._decimal = self.table.decimal_mark(list(dict.fromkeys(numeric)), small)

    def columns(self, directions: pd.Series) -> dict[str, Floats | pd.Series]:
        """The book's numeric columns. A cell that is no number stays text, for the book to list."""
        found = self._sizes(directions)
        found |= {
            name: self._read(name)[0] for name in ("frequency", "shift", "index_ratio") if name in self.roles
        }
        found |= {
            name: self._in_bp(name)
            for name in ("spread", "margin", "spread_vol", "vol_vol")
            if name in self.roles
        }
        for name, read in (("coupon", self._coupons), ("price", self._prices), ("vol", self._vols)):
            if name in self.roles:
                found[name] = read()
        self._spreads(found)
        self._index_ratios(found)
        self._check_against_market_value(found)
        return {
            name: self.unread[name].astype(object).fillna(pd.Series(values))
            if name in self.unread
            else values
            for name, values in found.items()
        }

    def _is(self, *types: str) -> Mask:
        return np.isin(self._codes, [TYPES.index(name) for name in types])

    def _parse(self, role: str, column: Column) -> tuple[Floats, Mask, Mask]:
        style = "amount" if role in _AMOUNTS else "price" if role == "price" else ""
        values, percent, bad = (
            a[:, 0] for a in self.table.parse([column.at], self._decimal, style, strict=False)
        )
        if role in _AMOUNTS:
            return np.where(percent, np.nan, values * column.scale), percent, bad | percent
        if role == "frequency" and bad.any():
            values = np.where(bad, frequencies(self.table.text(column.at)), values)
            bad = bad & np.isnan(values)
        if role == "coupon" and bad.any():
            bad = bad & ~self.table.text(column.at).str.lower().isin(["par", "atm", "at par"]).to_numpy()
        return values, percent, bad

    def _read(self, role: str, rows: Mask | bool = True, name: str = "") -> tuple[Floats, Mask]:
        """A role's values, and which state their unit. Notionals and coupons may be spread over columns."""
        values, percent = np.full(len(self.table), np.nan), np.zeros(len(self.table), dtype=bool)
        wanted = np.ones(len(values), dtype=bool) & rows
        for rank, column in enumerate(self.roles.get(role, [])):
            fallback = role == "notional" or (
                role == "coupon" and re.search("strike|fixed", words(column.label))
            )
            if not wanted.any() or (rank and not fallback):
                continue
            own, marked, bad = self._parse(role, column)
            if (unread := wanted & bad & (self._codes >= 0)).any():
                text = self.table.text(column.at).where(unread)
                self.unread[name or role] = self.unread.get(name or role, text).fillna(text)
            taken = wanted & ~np.isnan(own)
            values[taken], percent[taken] = own[taken], marked[taken]
            wanted &= ~taken & ~bad
            if taken.any() and role != "market_value":
                self.used.add(column.at)
        return values, percent

    def _refuse(self, rows: Mask, message: str, option: str | None = None, *choices: object) -> None:
        if rows.any():
            raise InputError(f"{self.table.where(int(np.argmax(rows)))}: {message}", option, choices)

    def _sizes(self, directions: pd.Series) -> dict[str, Floats]:
        counted = self._is("equity", "future")
        quantity = self._read("quantity", counted)[0]
        quantity = np.fmax(quantity, self._read("size", counted & np.isnan(quantity), "quantity")[0])
        notional = self._read("notional", ~counted | np.isnan(quantity))[0]
        self._refuse_market_notional(notional)
        for role, rows in (("size", ~counted), ("quantity", ~counted), ("market_value", self._is("cash"))):
            if role in self.roles and (open_rows := rows & np.isnan(notional)).any():
                found = self._read(role, open_rows, "notional")[0]
                if role != "market_value" and self.scale is None:
                    self._doubt_count(found, self.roles[role][0])
                notional = np.fmax(notional, found)
        scaled = any(
            column.scale != 1 for role in ("notional", "size") for column in self.roles.get(role, [])
        )
        if self.scale is None and not scaled and (said := _SCALE_IN_TITLE.search(words(self.table.title))):
            message = (
                f"the title says {said[0]!r}. Give scale=1000, or whatever the notionals are multiples of."
            )
            raise InputError(f"{self.table.place}: {message}", "scale", (1, 1_000, 1_000_000, 1_000_000_000))
        notional *= self.scale or 1
        short, long = (directions == "short").to_numpy(), (directions == "long").to_numpy()
        negative = np.where(counted, quantity, notional) < 0
        self._refuse(
            (short | long) & self._is("swap"), "a swap is neither long nor short. Write pay or receive."
        )
        signed = negative[short].all() and not any(column.rank == 0 for column in self.roles.get("side", []))
        self._refuse(
            negative & (long | (short & ~signed)),
            "the side and a negative size both give the direction. Make the size positive, or clear the side.",
        )
        sign = np.where(short & ~negative, -1, 1)
        sizes = {"notional": notional * sign, "quantity": quantity * sign}
        return {name: size for name, size in sizes.items() if name in self.unread or not np.isnan(size).all()}

    def _doubt_count(self, sizes: Floats, column: Column) -> None:
        """A small quantity of a bond may count bonds, of a face value that the file does not give."""
        debt = self._is("bond", "bill", "frn", "linker") & (np.abs(sizes) > 0)
        if not debt.any() or re.search("par|face|nominal|principal|amount", words(column.label)):
            return
        worth = (
            np.abs(self._parse("market_value", self.roles["market_value"][0])[0])
            if "market_value" in self.roles
            else sizes * np.nan
        )
        ratios = (worth / np.where(debt, np.abs(sizes), np.nan))[debt & (worth > 0)]
        if not (0.2 < np.median(ratios) < 2 if len(ratios) else np.median(np.abs(sizes[debt])) >= 10_000):
            self._refuse(
                debt,
                f"{column.label} could be the face amount or a number of bonds. Give scale=1 if it is the face "
                "amount, or else the face value of one bond, such as scale=1000.",
                *("scale", 1, 100, 1000),
            )
        self.table.notes.append(f"{self.table.name}: {column.label} was read as the face amount of bonds.")

    def _refuse_market_notional(self, notional: Floats) -> None:
        """Some funds' "Notional Value" is the market value again; the face amount is then the quantity."""
        if "market_value" in self.roles and "notional" in self.roles and self.roles["notional"][0].rank:
            worth = self._parse("market_value", self.roles["market_value"][0])[0]
            debt = self._is("bond", "bill", "frn", "linker")
            if (
                words(self.roles["notional"][0].label).startswith("notional")
                and (notional == worth)[debt].all()
            ):
                notional[debt] = np.nan

    def _coupons(self) -> Floats:
        coupons, marked = self._read("coupon")
        bare = np.abs(coupons[~marked & (np.abs(coupons) > 0) & (self._codes >= 0)])
        column = self.roles["coupon"][0]
        stated = re.search("%|pct|percent", column.units) and self.table.separator
        if "bp" in column.units:
            return np.where(marked, coupons, coupons / 100)
        if self.unit is None and not stated and len(bare) and bare.max() < 0.2 and np.median(bare) < 0.1:
            raise doubt(self.table.place, "coupons", bare[0])
        return np.where(marked, coupons, np.round(coupons * 100, 12)) if self.unit == "decimal" else coupons

    def _prices(self) -> Floats:
        prices, _ = self._read("price")
        debt = self._is("bond", "bill", "frn", "linker") & (prices > 0)
        if debt.any() and prices[debt].max() < 2 and self.unit != "percent":
            if self.unit is None:
                raise doubt(self.table.place, "prices", prices[debt][0])
            return np.where(debt, np.round(prices * 100, 12), prices)
        return prices

    def _in_bp(self, role: str) -> Floats:
        values, marked = self._read(role)
        in_percent = bool(re.search("%|pct|percent", self.roles[role][0].units))
        bare = np.abs(values[~marked & (np.abs(values) > 0)])
        if not in_percent and "bp" not in self.roles[role][0].units and len(bare) and bare.max() < 0.1:
            if self.unit != "decimal":
                self._refuse(
                    ~marked & (np.abs(values) > 0), f"{role} is {bare[0]:g}. Give it in bp: 125 for 1.25%."
                )
            in_percent = True
        factor = (10_000 if self.unit == "decimal" else 100) if in_percent else 1
        return np.round(values * np.where(marked, 100, factor), 10)

    def _vols(self) -> Floats:
        vols, marked = self._read("vol")
        marked |= bool(re.search("%|pct|percent", self.roles["vol"][0].units))
        if "model" in self.roles:
            models = self.table.text(self.roles["model"][0].at)
            marked &= ~models.str.contains("black|lognormal", case=False).to_numpy(bool)
        self._refuse(marked & (vols > 5), "vol is in percent, like a Black volatility. Set model to black.")
        return np.where(marked, np.round(vols * 100, 10), vols)

    def _spreads(self, found: dict[str, Floats]) -> None:
        """Outside our own column names, a floater's "spread" is its margin; an OAS is not."""
        if "spread" not in found or self.roles["spread"][0].label == "spread":
            return
        spreads, column = found["spread"], self.roles["spread"][0]
        floating = self._is("frn", "swap") & ~np.isnan(spreads)
        if column.rank == 0 and "margin" not in found and floating.any():
            found["margin"], spreads = (
                np.where(floating, spreads, np.nan),
                np.where(floating, np.nan, spreads),
            )
            self.table.notes.append(f"{self.table.name}: {column.label} of a floater was read as its margin.")
        found["spread"] = spreads

    def _index_ratios(self, found: dict[str, Floats]) -> None:
        if "inflation" in self.roles and "notional" in found:
            linkers = self._is("linker")
            accretion = self._read("inflation", linkers, "index_ratio")[0] * (self.scale or 1)
            face = np.where(found["notional"] != 0, np.abs(found["notional"]), np.nan)
            ratios = 1 + np.where(found["notional"] < 0, np.abs(accretion), accretion) / face
            stated = found.get("index_ratio", ratios)
            found["index_ratio"] = np.where(np.isnan(stated), ratios, stated)

    def _check_against_market_value(self, found: dict[str, Floats]) -> None:
        """The file's own market values catch shorts that only they show, and notionals in thousands."""
        if "market_value" not in self.roles or "notional" not in found:
            return
        column = self.roles["market_value"][0]
        debt = self._is("bond", "bill", "frn", "linker") & (np.abs(found["notional"]) > 0)
        ratios = self._parse("market_value", column)[0] / np.where(debt, found["notional"], np.nan)
        self._refuse(
            (ratios < 0) & (found["notional"] > 0),
            f"{column.label} is negative but the notional is positive. Make a short position's notional negative.",
        )
        if self.scale is None and (known := ratios[ratios > 0]).size and np.median(known) > 500:
            size = 1000 ** round(np.log10(np.median(known)) / 3)
            message = f"{column.label} is about {size:,} times the notional. Give scale={size} if notionals are in such units, or scale=1."
            self._refuse(ratios > 0, message, "scale", size, 1)
