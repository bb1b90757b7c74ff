"""Columns of market values: the currency that a header names, and the values of positions left out."""

import pandas as pd
import pytest

import risk
from risk.pricing import Close, pricer_for

_, MARKET = risk.sample("mixed")
EURO = MARKET.snapshot().levels["fx:EUR"]


@pytest.mark.parametrize("header", ["Market Value EUR", "Market Value (€)"])
def test_a_header_names_its_currency_by_code_or_by_symbol(header):
    proxy = risk.Book(pd.DataFrame([{"type": "proxy", "duration": 3, header: 800_000}]))
    assert risk.price(proxy, MARKET)["value"].iloc[0] == pytest.approx(800_000 * EURO)

    swap = {"type": "swap", "notional": 1e7, "coupon": 4, "maturity": "2031-06-30", "currency": "USD"}
    marked = Close.of(risk.Book(pd.DataFrame([swap | {header: 50_000}])), MARKET, MARKET.dates[-1])
    assert marked.values[0] == pytest.approx(50_000 * EURO)


@pytest.mark.parametrize(
    ("notional", "factor", "side"), [(1e6, 2, "long"), (1e6, -2, "short"), (-1e6, -2, "long")]
)
def test_what_is_left_out_scales_with_the_book(notional, factor, side):
    rows = [
        {"type": "bond", "notional": 1e6, "coupon": 4, "maturity": "2031-01-15", "market_value": 1e6},
        {"type": "barrier option", "notional": notional, "market_value": 500_000},
    ]
    book = risk.Book(pd.DataFrame(rows), skip_unsupported=True)
    provenance = pricer_for(book * factor, MARKET).provenance
    assert provenance.coverage.not_priced == 1_000_000
    assert f"market value 1,000,000 {side}" in provenance.left_out
