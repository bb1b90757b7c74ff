"""Products that are registered from outside the library, and what the engine offers them."""

import io
import math
from dataclasses import replace
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest

import risk
from risk import InputError
from risk.market.risk_factors import RATES, SPREAD, VOL
from risk.pricing import Column, Pricer, Product, pricer_for, product, register
from risk.pricing.columns import MATURITY
from risk.pricing.flows import PricedBatch, projected
from risk.pricing.products.bond import Bond
from risk.pricing.products.options import Swaption

DATES = [pd.Timestamp("2025-06-30")]
TENORS = ["1M", "6M", "1Y", "2Y", "5Y", "10Y", "30Y"]


@pytest.fixture(autouse=True)
def own_register(monkeypatch):
    monkeypatch.setattr(product, "_REGISTER", list(product._REGISTER))


def zero_curve(rates, tenors=TENORS):
    return risk.CurveHistory(pd.DataFrame(dict(zip(tenors, rates, strict=True)), DATES), quote="zero")


@pytest.fixture(scope="module")
def market():
    return risk.Market(
        {"UST": zero_curve([4.0] * 7)},
        spreads=pd.DataFrame({"IG": 100.0, "ACME": 40.0}, DATES),
        vols=pd.DataFrame({"A": 80.0, "B": 100.0, "C": 120.0}, DATES),
    )


def read(text, **options):
    return risk.read_book(io.StringIO(text), **options)


def moved_by(placed, shock):
    return replace(placed.curve, quotes=placed.curve.quotes + shock[placed.rows] / 100)


def bumped(pricer, shock):
    """The change of each position's value on curves and levels that are moved and built afresh."""
    snapshot = pricer.snapshot
    curves = {each.curve.name: moved_by(each, shock) for each in pricer.curves}
    moves = dict(zip(pricer.drivers, shock, strict=True))
    levels = {label: level + moves.get(label, 0) for label, level in snapshot.levels.items()}
    moved = replace(snapshot, curves={**snapshot.curves, **curves}, levels=levels)
    return Pricer(pricer.resolved.with_levels_moved(snapshot, moved), moved).values - pricer.values


def check_against_bumps(pricer, size):
    shocks = np.random.default_rng(1).normal(0, 15, (4, len(pricer.drivers)))
    expected = np.array([bumped(pricer, shock) for shock in shocks])
    assert pricer.pnl_by_position(shocks) == pytest.approx(expected, abs=1e-11 * size)
    assert pricer.pnl(shocks) == pytest.approx(expected.sum(axis=1), abs=1e-10 * size)
    weights = np.array([0.1, 0.2, 0.3, 0.4])
    assert pricer.mean_pnl_by_position(shocks, weights) == pytest.approx(weights @ expected, abs=1e-11 * size)
    steps = np.eye(len(pricer.drivers)) / 100
    slopes = np.array([(bumped(pricer, step) - bumped(pricer, -step)) * 50 for step in steps]).T
    assert pricer.delta_by_position() == pytest.approx(slopes, abs=1e-10 * size)
    assert pricer.delta() == pytest.approx(slopes.sum(axis=0), abs=1e-9 * size)


def test_a_new_product_is_read_checked_and_priced(market):
    @register
    class Annuity(Product):
        name = "annuity"
        synonyms = "pensions?"
        columns = (
            MATURITY,
            Column("growth", "number", synonyms=("escalation",), valid=(0, 9, "too fast: {}")),
        )

        @staticmethod
        def value(terms, context):
            maturity = terms.maturity.counted_from(context.day)
            years = (maturity - context.day) // 365
            owner = np.repeat(np.arange(len(terms)), years)
            year = np.concatenate([np.arange(1, count + 1) for count in years])
            amounts = terms.size[owner] * (1 + terms.growth[owner] / 100) ** year
            flows = context.payments(owner, context.day + 365 * year).times(amounts)
            return PricedBatch([flows], {"maturity": maturity}, years == 0)

    text = "Type,Amount,Maturity,Escalation\nPension,100,3Y,2\nBond,100,5Y,\n"
    priced = risk.price(read(text), market).iloc[0]
    terms = [100 * 1.02**year * math.exp(-0.04 * year) for year in (1, 2, 3)]
    assert priced["type"] == "annuity"
    assert priced["value"] == pytest.approx(sum(terms))
    assert priced["dv01"] == pytest.approx(np.dot(terms, [1, 2, 3]) / 1e4)
    assert "annuity" in risk.pricing.book_types()
    with pytest.raises(InputError, match="too fast: 20"):
        read(text.replace(",2\n", ",20\n"))
    with pytest.raises(InputError, match="growth is only for the types annuity"):
        read(text.replace("5Y,", "5Y,2"))


def test_the_guard_lets_a_term_through_only_for_the_product_that_prices_it(market):
    text = (
        "type,notional,maturity,coupon,Name,Extendible To\nbond,100,2035-06-30,4,ACME extendible,2030-06-30\n"
    )
    with pytest.raises(InputError, match="a call or put"):
        read(text)

    @register
    class Extendible(Bond):
        columns = (*Bond.columns, Column("extendible_to", "date", elsewhere="screened"))
        prices = ("a call or put",)

        @staticmethod
        def claims(cells):
            return cells.filled("extendible_to")

        @staticmethod
        def parse(terms, cells):
            return Bond.parse(terms, cells) | {"maturity": terms.extendible_to}

    book = read(text)
    assert risk.price(book * 2, market)["maturity"].tolist() == [pd.Timestamp("2030-06-30")]
    for other in (
        text.replace("bond,", "frn,"),
        text.replace("Name", "Callable"),
        text.replace("extendible", "PIK"),
    ):
        with pytest.raises(InputError, match="which shows"):
            read(other)


def test_a_column_cannot_be_declared_twice():
    with pytest.raises(ValueError, match="declares coupon again"):
        register(type("Clash", (Product,), {"name": "clash", "columns": (Column("coupon", "text"),)}))


def test_a_bond_loads_on_several_spreads(market):
    @register
    class Corporate(Bond):
        columns = (*Bond.columns, Column("loading", "number"))
        factors = ()

        @staticmethod
        def resolve(terms, mapper):
            mapper.load(terms, SPREAD, np.full(len(terms), mapper.code("spread:IG")), terms.loading)
            mapper.load(terms, SPREAD, np.where(terms.loading > 1, mapper.code("spread:ACME"), -1), 0.5)
            return {}

    rows = {
        "notional": 1e6,
        "maturity": ["2Y", "7Y", "7Y", "25Y"],
        "coupon": [0, 5, 5, 3],
        "loading": [1.5, 0.7, 1, 2],
    }
    pricer = pricer_for(risk.Book(pd.DataFrame(rows)), market)
    assert pricer.positions.spread.tolist() == [170, 70, 100, 220]
    assert pricer.values[0] == pytest.approx(1e6 * math.exp(-2 * 0.057))
    cs01 = pricer.delta_by_position()[0, [pricer.drivers.index(f"spread:{name}") for name in ("IG", "ACME")]]
    assert cs01 == pytest.approx(-2e-4 * pricer.values[0] * np.array([1.5, 0.5]))
    check_against_bumps(pricer, 1e6)


def test_an_option_loads_on_several_volatilities(market):
    market = risk.Market({"SOFR": zero_curve([4.0] * 7)}, vols=market.vols)

    @register
    class OnSurface(Swaption):
        factors = ()

        @staticmethod
        def resolve(terms, mapper):
            near = 12 / terms.expiry.months
            for name, weight in (("A", 0.25 * near), ("B", 0.75 * near), ("C", 1 - near)):
                mapper.load(terms, VOL, np.full(len(terms), mapper.code(f"vol:{name}")), weight)
            return {}

    rows = pd.DataFrame(
        {"type": "swaption", "notional": 1e6, "maturity": "5Y", "side": "pay", "expiry": ["1Y", "2Y", "4Y"]}
    )
    pricer = pricer_for(risk.Book(rows), market)
    stated = pricer_for(risk.Book(rows.assign(vol=[95, 107.5, 113.75])), market)
    assert pricer.values == pytest.approx(stated.values)
    check_against_bumps(pricer, 1e6)


def test_flows_on_two_curves_move_as_their_formula_does():
    @register
    class Coupon(Product):
        name = "coupon"
        columns = (MATURITY, Column("length", "number"), Column("lag", "number"), Column("on", "text"))
        derived: ClassVar = {"projection": -1}
        batch_by = ("projection",)

        @staticmethod
        def resolve(terms, mapper):
            mapper.load(terms, RATES, codes := mapper.each(terms, str, "on"))
            mapper.load(terms, SPREAD, np.where(terms.size > 0, mapper.code("spread:IG"), -1))
            return {"projection": codes}

        @staticmethod
        def value(terms, context):
            start = terms.maturity.day
            end = start + terms.length.astype(int)
            paid = context.payments(np.arange(len(terms)), end + terms.lag.astype(int)).times(terms.size)
            flows = projected(paid, start, end, context.on(terms.projection[0]).curve, "TEST")
            return PricedBatch([flows], {}, start < 0)

    curves = {
        "D": zero_curve(np.linspace(3, 4, 7)),
        "P": zero_curve([3, 5, 4, 4.5], ["3M", "18M", "7Y", "20Y"]),
    }
    market = risk.Market(curves, spreads=pd.DataFrame({"IG": 0.0}, DATES))
    rng, count = np.random.default_rng(2), 6000
    ahead = np.append(rng.integers(1, 900, count // 2), rng.integers(1, 13_000, count // 2))
    length, lag = rng.choice([91, 182, 183], count), rng.choice([-3, 0, 2], count)
    rows = {"type": "coupon", "notional": rng.normal(size=count), "length": length, "lag": lag, "curve": "D"}
    rows |= {"maturity": DATES[0] + pd.to_timedelta(ahead, "D"), "on": rng.choice(["D", "P"], count)}
    pricer = pricer_for(risk.Book(pd.DataFrame(rows)), market)
    shocks, pay = rng.normal(0, 40, (3, len(pricer.drivers))), ahead + length + lag
    for shock, ours, total in zip(shocks, pricer.pnl_by_position(shocks), pricer.pnl(shocks), strict=True):
        logs = {each.curve.name: moved_by(each, shock).log_discount for each in pricer.curves}
        growth = np.where(rows["on"] == "P", *(logs[n](ahead) - logs[n](ahead + length) for n in "PD"))
        credit = np.where(rows["notional"] > 0, shock[-1] * pay / 365e4, 0)
        expected = rows["notional"] * np.exp(growth + logs["D"](pay) - credit) - pricer.values
        assert ours == pytest.approx(expected, abs=1e-13)
        assert total == pytest.approx(expected.sum(), abs=1e-10)
    assert pricer._nodes.count < count / 8
