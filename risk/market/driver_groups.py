"""Labels that stand for several drivers, so that one scenario can be applied to any book in any market."""

from collections.abc import Collection, Sequence

from risk.market.credit import CLASSES, CreditMarket
from risk.market.risk_factors import SPREAD, VOL, RiskFactor
from risk.market.snapshot import Snapshot

_CLASS_NAMES = {name.lower(): name for name in CLASSES}


def drivers_named(
    label: str, drivers: Sequence[str], snapshot: Snapshot, unnamed: Collection[str]
) -> list[str] | None:
    """Those of `drivers` that a label stands for, which may be none. None if it is no group's label.

    A label that is one driver's own means that driver alone, so callers look for that first.

    - `vol:USD` is each of a currency's volatilities, and `vol:USD:1Y` those of one expiry.
    - `spread:IG` or `spread:EUR HY` is a class, whether its moves come from ratings' histories, a fund's
      prices or defaults.
    - `spread:other` is those of `unnamed`: the drivers of the positions that name no series or volatility.
    """
    wanted = RiskFactor.find(label.strip())
    if wanted is None or wanted.kind not in (SPREAD, VOL):
        return None
    text = wanted.label.lower()
    alike = [factor for factor in map(RiskFactor.parse, drivers) if factor.kind is wanted.kind]
    if wanted.kind is VOL:
        nodes = [each.label for each in alike if f"{each.label.lower()}:".startswith(f"{text}:")]
        is_currency = wanted.name.upper() in {curve.currency for curve in snapshot.curves.values()}
        return nodes if nodes or (is_currency and text == f"{VOL.name}:{wanted.name.lower()}") else None
    credit = CreditMarket.of(snapshot)
    served = {each.label: credit.find(each.label) for each in alike}
    if wanted.name.lower() == "other":
        return [own for own in served if own in unnamed]
    currency, _, name = wanted.name.rpartition(" ")
    if name.lower() not in _CLASS_NAMES or len(currency) not in (0, 3):
        return None
    described = _CLASS_NAMES[name.lower()], currency.upper() or "USD"
    return [
        own
        for own, driver in served.items()
        if own.lower() == text or (driver and (driver.credit_class.name, driver.currency) == described)
    ]
