"""What each row of a bank's export is, and which side of the balance sheet it is on."""

import re
from functools import cached_property

import numpy as np
import pandas as pd

from risk.core.arrays import Floats, Ints, Mask
from risk.core.bundled import either
from risk.core.errors import listing
from risk.ingest.bank.export import DEPOSIT_SIDES, RULES, Export, Words, whole_cell
from risk.tables import words
from risk.tables.cells import Cells

_PRODUCTS = RULES["product"]
_PATTERNS = [rf"\b({either(each['words'])})\b" for each in _PRODUCTS]
_FUNDING = ("deposit", "account", "borrowing")
_NO_INTEREST = ("other", "capital")
_ASSET, _LIABILITY, _CAPITAL = range(3)
_SIDES = [whole_cell(name) for name in ("asset", "liability", "capital")]


def _most_general(kind: str) -> int:
    """The position of a kind's most general product, which the profile lists last."""
    return max(place for place, each in enumerate(_PRODUCTS) if each["kind"] == kind)


def _patterns(without: tuple[str, ...]) -> list[str]:
    """Each product's pattern. Those of the kinds in `without` match nothing, but keep their positions."""
    return [
        r"\b\B" if each["kind"] in without else own for each, own in zip(_PRODUCTS, _PATTERNS, strict=True)
    ]


def side_column(export: Export) -> int | None:
    """The place of a column that says asset or liability on most rows."""
    for at in export.candidates.get("side", []):
        if (export.words(at).which(_SIDES) >= 0).mean() > 0.5:
            return at
    return None


class Products:
    """Each row's product: its `place` in the profile's list, or -1, and the `name` that shows it.

    `sections` are the headings that the rows lie under, if the file has any.
    """

    def __init__(self, export: Export, sections: pd.Series | None = None) -> None:
        self.export, self.side_at, table = export, side_column(export), export.table
        places = [at for at in export.candidates.get("product", []) if at != self.side_at]
        self._columns = [export.words(at) for at in places]
        self._sections = None if sections is None else Words(Cells.of_series(sections))
        self.place: Ints = np.full(len(table), -1)
        self.name = table.blank()
        general = [_most_general("loan"), _most_general("deposit")]
        has_rate = np.abs(export.figures("coupon")[0]) > 0
        for column in (*self._columns, *filter(None, [self._sections])):
            # "Deposit" under one header is a savings account if another says so.
            if (vague := np.isin(self.place, [-1, *general])).any():
                # A row that has a rate bears interest, though its name be "Student loans, deferred".
                found = np.where(has_rate, column.which(_patterns(_NO_INTEREST)), column.which(_PATTERNS))
                funding = np.isin(_product_field(found, "kind", ""), _FUNDING)
                better = np.where(
                    self.place == general[0], _product_field(found, "kind", "") == "loan", funding
                )
                taken = vague & (found >= 0) & ((self.place < 0) | better)
                self.place[taken] = found[taken]
                written = pd.Series(pd.array(column.written, dtype="str").take(column.codes, allow_fill=True))
                self.name = written.where(taken | self.name.isna(), self.name)
        shown = words(" ".join([table.name.rsplit(".", 1)[0], table.sheet, table.title, *table.header]))
        kinds = [kind for kind in ("loan", "deposit") if re.search(RULES["columns"][f"{kind}s"], shown)]
        if len(kinds) == 1:
            self.place[self.place < 0] = _most_general(kinds[0])

    def field(self, name: str, otherwise: object) -> Floats:
        """A field of each row's product in the profile, such as its "kind", or `otherwise` if it has none."""
        return _product_field(self.place, name, otherwise)

    def named(self, name: str) -> Mask:
        """The rows in which any product column matches this pattern of the profile's `cells`."""
        found = [column.matching(RULES["cells"][name]) for column in self._columns]
        return np.any([np.zeros(len(self.place), dtype=bool), *found], axis=0)

    @cached_property
    def side(self) -> Ints:
        """Whether the file calls each row an asset, a liability or capital, or -1 if it does not say."""
        if self.side_at is not None:
            return self.export.words(self.side_at).which(_SIDES)
        return np.full(len(self.place), -1) if self._sections is None else self._sections.which(_SIDES)

    def kinds(self, dated: Mask) -> Floats:
        """Each row's kind, given which rows have a maturity. It is "" where that is unclear.

        A deposit with no maturity is an "account", and an account that is the bank's asset is "cash".
        """
        kind, side = self.field("kind", ""), self.side
        # "Checking with overdraft" and "Borrowing base line" have the words of both sides.
        funding, lending = self._place_among(*_FUNDING), self._place_among("loan")
        as_loan = (kind == "loan") & (funding >= 0) & ~self.named("credit")
        as_borrowing = (kind == "borrowing") & (lending >= 0) & ~self.named("lender")
        for rows, other in (
            (as_loan & (side == _LIABILITY), funding),
            (as_borrowing & (side == _ASSET), lending),
        ):
            self.place[rows] = other[rows]
        kind = self.field("kind", "")
        kind[(as_loan | as_borrowing) & (side < 0)] = ""
        kind[side == _CAPITAL] = "capital"
        kind[(self.place == _most_general("deposit")) & ~dated] = "account"
        kind[(kind == "account") & (self.side == _ASSET)] = "cash"
        return kind

    def _place_among(self, *kinds: str) -> Ints:
        """The first product of some kinds whose words each row's `name` holds, or -1."""
        others = tuple({each["kind"] for each in _PRODUCTS} - {*kinds})
        return Words(Cells.of_series(self.name)).which(_patterns(others))

    def refuse_unknown(self, rows: Mask) -> None:
        """Refuse some rows whose product is unknown, by name."""
        names = listing(self.name[rows].fillna("(blank)").str[:40].unique(), 6)
        self.export.refuse(
            rows,
            f"it is unclear whether these products are loans or deposits: {names}. Add a column called type, "
            "with loan, deposit or another type of the book on those rows.",
        )

    def signed(self, balance: Floats, kind: Floats) -> Floats:
        """The balances, with liabilities negative."""
        export, side = self.export, self.side
        if self.side_at is not None and (odd := (side < 0) & (export.words(self.side_at).codes >= 0)).any():
            found = (
                f"{export.table.header[self.side_at]} is {export.table.text(self.side_at)[odd.argmax()]!r}"
            )
            export.refuse(odd & (kind != "security"), f"{found}. Write asset or liability.")
        funding = np.isin(kind, _FUNDING)
        owed = (side == _LIABILITY) | (funding & (side < 0))
        if (answer := DEPOSIT_SIDES.get(export.mapped_as("notional") or "")) == 1:
            owed &= side == _LIABILITY
        # A few negative balances among positive ones are overdrawn accounts.
        if 2 * (balance[owed] < 0).sum() >= (balance[owed] != 0).sum() and not answer:
            return balance
        if (unstated := owed & (side < 0)).any() and not answer:
            # A positive "deposit" is an asset in the book's own columns. Only a bank's names, such as
            # Savings, or a CD beside loans, show that these are owed.
            named = (self.place != _most_general("deposit")) & (
                np.isin(kind, ("account", "borrowing")) | (kind == "loan").any()
            )
            if not (named & unstated).any():
                ask_whose(export, unstated)
            export.note("deposits and borrowings were read as liabilities.")
        return np.where(owed, -balance, balance)


def ask_whose(export: Export, rows: Mask) -> None:
    """Refuse positive deposits, if nothing says whether the bank owes them or placed them."""
    cause = (
        "the deposits are positive, so they could be owed to customers or placed with a bank. Make those "
        "that are owed negative, or add a column of asset and liability."
    )
    export.refuse(
        rows, cause, *({export.label("notional"): role} for role in DEPOSIT_SIDES), purpose="Or, to say which"
    )


def _product_field(places: Ints, name: str, otherwise: object) -> Floats:
    """A field of the products at some places in the profile's list. Place -1 gives `otherwise`."""
    return np.array([*(each.get(name, otherwise) for each in _PRODUCTS), otherwise])[places]
