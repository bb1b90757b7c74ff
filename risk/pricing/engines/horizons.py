"""Flows whose spread applies over a different time from their discounting. CDS and proxies use them."""

from dataclasses import replace

from risk.core.arrays import Ints
from risk.pricing.flows import Flows

SPREAD_HORIZON = "spread horizon"
"""The `index` of such flows. They only represent a position's risk, so lists of payments leave them out."""


def with_spread_horizon(flows: Flows, horizon: Ints) -> Flows:
    """Known amounts that move with the curve as before, but with their spread up to the days `horizon`.

    A floating flow moves like D(start) / D(end) * D(pay), and its spread acts up to `pay`. With `end` and
    `pay` both at the horizon, the curve acts through `start` alone. So revaluation needs no further kind of
    flow.
    """
    return replace(
        flows, start=flows.pay, end=horizon, pay=horizon, projection=flows.curve, index=SPREAD_HORIZON
    )
