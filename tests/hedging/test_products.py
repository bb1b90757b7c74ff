"""Products that hedging knows only by their traits, as holdings and as instruments."""

import io

import numpy as np
import pandas as pd
import pytest

import risk
from benchmarks import inputs
from risk.config.hedge import METHODS
from risk.pricing import product
from risk.pricing.columns import Column
from risk.pricing.flows import PricedBatch
from tests.hedging.helpers import MARKET, key_rates, par_book

LIABILITIES = pd.DataFrame({"type": "cashflow", "maturity": ["3Y", "8Y", "14Y", "25Y"], "notional": -2e7})


def assert_tickets_reload(result, market):
    """The saved tickets, priced afresh with the book, leave the exposure that the hedge reports."""
    delta = risk.sensitivities(result.book + risk.read_book(io.StringIO(result.to_csv())), market).delta
    after = result.delta["after"]
    assert list(delta.reindex(after.index, fill_value=0)) == pytest.approx(list(after), abs=1e-3)


class Warrant(product.Product):
    """A made-up product: each pays `payout` on its maturity."""

    name = "payment_warrant"
    columns = (Column("payout", "number"),)
    identity = ("payout",)
    has_quantity = True

    @staticmethod
    def value(terms, context):
        maturity = terms.maturity.counted_from(context.day)
        flows = context.payments(np.arange(len(terms)), maturity).times(terms.size * terms.payout)
        return PricedBatch([flows], {"maturity": maturity}, maturity <= context.day)


def test_a_product_that_hedging_has_never_heard_of(monkeypatch):
    monkeypatch.setattr(product, "_REGISTER", [*product.registered_products(), Warrant])
    terms = {"type": Warrant.name, "maturity": "10Y"}
    book = risk.Book(pd.DataFrame([{**terms, "payout": 1e5, "quantity": 300}]))
    assert risk.hedge(book, MARKET).after.var < 0.2 * risk.value_at_risk(book, MARKET).var
    menu = risk.Book(pd.DataFrame({**terms, "payout": [1e5, 7e4], "quantity": 1, "id": ["held", "other"]}))
    assert risk.hedge(book, MARKET, menu, long_only=True).sizes.to_dict() == {"held": -300, "other": 0}
    other = risk.hedge(book, MARKET, menu.select(["other"]), "dv01")
    assert other.sizes["other"] == -round(300 * 1e5 / 7e4)
    assert list(other.tickets["action"]) == ["sell"]


@pytest.mark.parametrize("method", METHODS)
def test_dated_payments_are_hedged(method):
    result = risk.hedge(risk.Book(LIABILITIES), MARKET, method=method)
    assert result.after.var < (0.5 if method == "dv01" else 0.2) * result.before.var
    assert_tickets_reload(result, MARKET)


def test_dated_payments_match_liabilities_one_for_one():
    owed = risk.Book(LIABILITIES.assign(notional=[1e7, 2e7, 3e7, 4e7]))
    result = risk.hedge(par_book(y5=0), MARKET, LIABILITIES.drop(columns="notional"), target=owed)
    assert list(result.sizes) == [1e7, 2e7, 3e7, 4e7]
    assert list(key_rates(result.trades)) == pytest.approx(list(key_rates(owed)))
    assert_tickets_reload(result, MARKET)


@pytest.fixture(scope="module")
def euro():
    """SOFR, ESTR, and Euribor at a wandering basis of 20 bp, with the euro at 1.10 dollars."""
    rng, tenors = np.random.default_rng(0), ["6M", "1Y", "2Y", "3Y", "5Y", "7Y", "10Y", "20Y", "30Y"]
    estr = inputs.history(1, 400, tenors, 2.5, currency="EUR", quote="swap")
    basis = 0.2 + rng.normal(0, 0.004, (400, 1)).cumsum(axis=0)
    curves = {
        "SOFR": inputs.history(2, 400, tenors, quote="swap"),
        "ESTR": estr,
        "EURIBOR 6M": risk.CurveHistory(estr.yields + basis, currency="EUR", quote="swap"),
    }
    logs = rng.normal(0, 0.005, 400).cumsum()
    fx = pd.DataFrame({"EURUSD": 1.1 * np.exp(logs - logs[-1])}, estr.dates)
    return risk.Market(curves, fx=fx, currency="EUR")


def euribor_swap(maturity, **terms):
    row = {"type": "swap", "index": "EURIBOR 6M", "side": "pay", "notional": 1e8, "maturity": maturity}
    return risk.Book(pd.DataFrame([row | terms]))


def forwards(*rates):
    """Each buys 50 million dollars for euros in three months."""
    terms = {"type": "fx_forward", "notional": 5e7, "currency": "USD", "other_currency": "EUR"}
    return pd.DataFrame({**terms, "maturity": "3M", "other_notional": -5e7 / np.array(rates)})


@pytest.mark.parametrize("method", METHODS)
def test_a_par_euribor_swap_is_closed_with_its_like(euro, method):
    result = risk.hedge(euribor_swap("10Y"), euro, method=method)
    assert all(name.startswith("EURIBOR 6M:") for name in result.sizes.index)
    assert result.tickets[["action", "size", "index"]].to_numpy().tolist() == [["receive", 1e8, "EURIBOR 6M"]]
    assert_tickets_reload(result, euro)


def test_an_off_market_euribor_swap_has_its_discounting_hedged_too(euro):
    result = risk.hedge(euribor_swap("8Y", coupon=6.0), euro, method="dv01", lot=0)
    assert list(result.sizes.index) == ["ESTR:10Y", "EURIBOR 6M:10Y"]
    left = risk.sensitivities(result.hedged, euro).delta
    assert [left.filter(like=curve).sum() for curve in ("ESTR", "EURIBOR")] == pytest.approx([0, 0], abs=1e-3)
    assert_tickets_reload(result, euro)


def test_euribor_swaps_alone_can_be_neutral_for_their_discount_curve(euro):
    book, menu = euribor_swap("8Y", coupon=6.0), euribor_swap("9Y", coupon=3.0)
    result = risk.hedge(book, euro, menu, "dv01", lot=0)
    assert risk.sensitivities(result.hedged, euro).dv01 == pytest.approx(0, abs=1e-3)


def test_the_advice_for_too_few_euribor_swaps_works(euro):
    book = euribor_swap("8Y", coupon=6.0)
    with pytest.raises(risk.InputError, match="takes 3 instruments") as refusal:
        risk.hedge(book, euro, "EURIBOR 6M:2Y,EURIBOR 6M:3Y", "factor-neutral")
    better = str(refusal.value).partition("Hedge with ")[2].partition(" instead")[0]
    assert len(risk.hedge(book, euro, better, "factor-neutral").trades) <= 7


def test_a_butterfly_of_euribor_swaps_is_neutral_on_their_own_curve(euro):
    tickets = risk.hedging.curve_trades(euro, "EURIBOR 6M", kind="butterfly").tickets(lot=0)
    exposure = risk.sensitivities(tickets, euro).factor.sum()
    assert list(exposure[["EURIBOR 6M:shift", "EURIBOR 6M:twist"]]) == pytest.approx([0, 0], abs=1e-4)


def test_a_forward_hedges_a_currency_and_keeps_its_rate(euro):
    book = risk.Book(pd.DataFrame([{"type": "bill", "notional": 2e7, "maturity": "3M", "currency": "USD"}]))
    result = risk.hedge(book, euro, forwards(1.104))
    ticket = result.trades.positions.iloc[0]
    assert ticket["notional"] == pytest.approx(-2e7, rel=5e-3)
    assert ticket["notional"] / ticket["other_notional"] == pytest.approx(-1.104)
    assert_tickets_reload(result, euro)


def test_a_forward_is_hedged_with_cash_and_swaps_in_both_currencies(euro):
    book = risk.Book(forwards(1.12).assign(maturity="2Y"))
    result = risk.hedge(book, euro, ["fx:USD", "1Y", "2Y"])
    assert set(result.sizes.index) == {"fx:USD", "SOFR:1Y", "SOFR:2Y", "ESTR:1Y", "ESTR:2Y"}
    assert result.after.var < 0.01 * result.before.var
    assert_tickets_reload(result, euro)


def test_forwards_at_two_rates_are_not_levered_against_each_other(euro):
    book = risk.Book(forwards(1.1)) + euribor_swap("1Y", id="swap")
    assert risk.hedge(book, euro, forwards(1.105, 1.11)).sizes.abs().sum() < 1e8


def test_a_forward_between_two_foreign_currencies_costs_a_share_of_its_price(euro):
    market = risk.Market(euro.curves, fx=euro.fx.assign(GBPUSD=1.25), currency="GBP")
    book = risk.Book(forwards(1.104))
    result = risk.hedge(book, market, book, cost=1.0)
    assert result.cost == pytest.approx(1e-4 * 5e7 / 1.25, rel=0.03)


def test_a_lone_euribor_curve_is_hedged_with_bonds(euro):
    market = risk.Market({"EURIBOR 6M": euro.curves["EURIBOR 6M"]})
    result = risk.hedge(par_book(y7=1e7), market)
    assert set(result.tickets["type"]) == {"bond"}
    assert result.after.var < 0.2 * result.before.var
    assert_tickets_reload(result, market)
