"""A year of random trading, against a ledger that is kept with QuantLib."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import QuantLib as ql

import risk

STEP = "W-WED"  # "B" closes on every weekday, and takes five times as long
DAYS = pd.date_range("2024-12-25", "2025-12-31", freq=STEP)
SOFR, ACT_365 = ql.UnitedStates(ql.UnitedStates.SOFR), ql.Actual365Fixed()
SWAP = {"start": pd.Timestamp("2027-03-17"), "maturity": pd.Timestamp("2032-03-17"), "side": "receive"}


def qdate(day):
    return ql.Date(day.day, day.month, day.year)


def bond(row):
    end = qdate(row["maturity"])
    plain = ql.Unadjusted
    dates = ql.Schedule(
        end - ql.Period(row["maturity"].year - 2023, ql.Years),
        end,
        ql.Period("6M"),
        ql.NullCalendar(),
        plain,
        plain,
        ql.DateGeneration.Backward,
        True,
    )
    return ql.FixedRateBond(
        0, 1.0, dates, [row["coupon"] / 100], ql.ActualActual(ql.ActualActual.ISMA), plain
    )


def pool_flows(row, day):
    """A level-payment pool at a fixed speed, which pays on the 25th of the next month."""
    month, balance, rate = day.to_period("M"), 1.0, row["wac"] / 1200
    for left in range((row["maturity"].to_period("M") - month).n, 0, -1):
        scheduled = balance * rate / ((1 + rate) ** left - 1)
        principal = scheduled + (balance - scheduled) * (1 - (1 - row["cpr"] / 100) ** (1 / 12))
        month += 1
        yield ql.Date(25, month.month, month.year), principal + balance * row["coupon"] / 1200
        balance -= principal


def unit_value(row, day, rate):
    """The value of 1 of notional on a flat curve."""
    today = qdate(day)
    curve = ql.FlatForward(today, rate / 100, ACT_365)
    if row["type"] == "bond":
        return ql.CashFlows.npv(row["bond"].cashflows(), curve, False, today, today)
    if row["type"] == "mbs":
        return sum(amount * curve.discount(date) for date, amount in pool_flows(row, day))
    handle = ql.YieldTermStructureHandle(curve)
    dates = ql.MakeSchedule(qdate(row["start"]), qdate(row["maturity"]), ql.Period("1Y"), calendar=SOFR)
    swap = ql.OvernightIndexedSwap(
        ql.Swap.Receiver,
        1.0,
        dates,
        row["coupon"] / 100,
        ql.Actual360(),
        ql.Sofr(handle),
        0.0,
        2,
        ql.Following,
        SOFR,
        True,
    )
    swap.setPricingEngine(ql.DiscountingSwapEngine(handle))
    if row["type"] == "swap":
        return swap.NPV()
    deviation = row["vol"] / 1e4 * np.sqrt((row["expiry"] - day).days / 365)
    premium = ql.bachelierBlackFormula(ql.Option.Put, row["coupon"] / 100, swap.fairRate(), deviation)
    return premium * swap.fixedLegBPS() * 1e4


def new_bond(rng, day):
    life = rng.integers(20, 200) if rng.random() < 0.5 else rng.integers(400, 4000)
    maturity = (day + pd.Timedelta(days=int(life + 30))).replace(day=15)
    row = {"type": "bond", "coupon": rng.integers(8, 48) / 8, "maturity": maturity}
    return row | {"notional": 1e6 * rng.integers(1, 50), "bond": bond(row)}


def keep_ledger(seed, rates):
    """The books, and each day's value, cash and P&L by line."""
    rng, first = np.random.default_rng(seed), DAYS[0]
    held = {f"bond {n}": new_bond(rng, first) for n in range(4)}
    held["pool"] = {"type": "mbs", "notional": 2e7, "coupon": 6.0, "wac": 6.5, "cpr": 12.0, "spread": 0.0}
    held["pool"] |= {"maturity": pd.Timestamp("2029-06-01"), "agency": "FNMA"}
    for name, expiry, strike in (("used", "2025-04-09", 7.0), ("lapses", "2025-06-11", 1.5)):
        terms = {"expiry": pd.Timestamp(expiry), "coupon": strike, "vol": 90.0}
        held[name] = SWAP | {"type": "swaption", "notional": 5e7} | terms
    books, days = {}, []
    for before, day in zip([first, *DAYS], DAYS, strict=False):
        ql.Settings.instance().evaluationDate = qdate(day)
        entry = dict.fromkeys(["coupons", "principal", "spent", "new trades"], 0.0)
        for name, row in list(held.items()) if day > first else ():
            size = row["notional"]
            row.pop("dealt_price", None)
            if row["type"] == "bond":
                for flow in row["bond"].cashflows():
                    if qdate(before) < flow.date() <= qdate(day):
                        entry["coupons" if ql.as_coupon(flow) else "principal"] += size * flow.amount()
                if row["maturity"] <= day:
                    del held[name]
            elif row["type"] == "mbs" and day.month != before.month:
                row["notional"] = size * rng.uniform(0.9, 0.98)
                entry["coupons"] += size * row["coupon"] / 1200
                entry["principal"] += size - row["notional"]
            elif row.get("expiry") == day:
                del held[name]
                if name == "used":
                    held["delivered"] = SWAP | {"type": "swap", "notional": size, "coupon": row["coupon"]}
        bonds = [name for name, row in held.items() if row["type"] == "bond"]
        if day > first and (luck := rng.random()) < 0.4:
            held[f"bond of {day:%F}"] = row = new_bond(rng, day)
            gain = rng.normal(0, 0.001)
            dirty = unit_value(row, day, rates[day]) - gain
            row["dealt_price"] = 100 * dirty - row["bond"].accruedAmount(qdate(day))
            entry["spent"], entry["new trades"] = row["notional"] * dirty, row["notional"] * gain
        elif day > first and luck < 0.55 and bonds:
            row = held.pop(rng.choice(bonds))
            entry["spent"] = -row["notional"] * unit_value(row, day, rates[day])
        entry["value"] = sum(row["notional"] * unit_value(row, day, rates[day]) for row in held.values())
        rows = pd.DataFrame.from_dict(held, orient="index").drop(columns="bond", errors="ignore")
        books[day] = risk.Book(rows.rename_axis("id"), as_of=day)
        days.append(entry)
    return risk.BookHistory(books), pd.DataFrame(days, DAYS)


def test_a_year_of_trading_matches_a_ledger():

    dates = pd.date_range(end=DAYS[-1], periods=400, freq=STEP)
    rates = pd.Series(4 + np.random.default_rng(3).normal(0, 0.04, len(dates)).cumsum(), dates)
    curves = risk.CurveHistory(pd.DataFrame(dict.fromkeys(["1Y", "5Y", "30Y"], rates)), quote="zero")
    history, ledger = keep_ledger(20, rates)
    found = risk.daily_pnl(history, risk.Market(curves), executor=ThreadPoolExecutor(1)).days
    ledger["pnl"] = ledger["value"].diff() + ledger["coupons"] + ledger["principal"] - ledger["spent"]
    ledger = ledger.iloc[1:]

    def to_the_cent(ours, theirs):
        assert ours.to_numpy() == pytest.approx(np.asarray(theirs), abs=0.01)

    to_the_cent(found["closing value"], ledger["value"])
    to_the_cent(found["actual"], ledger["pnl"])
    to_the_cent(found["coupons"], -ledger["coupons"])
    to_the_cent(found["principal"], -ledger["principal"])
    to_the_cent(found["purchases"] + found["sales"], ledger["spent"])
    to_the_cent(found["new trades"], ledger["new trades"])
    to_the_cent(found["opening value"].iloc[1:], ledger["value"].iloc[:-1])
    assert not found["unexplained"].any()
    assert (ledger["principal"] > 0).sum() > 12
    assert "issuer" not in found
    assert "bond residual" not in found


def test_a_held_pool_pays_its_whole_coupon_on_each_months_opening_face():
    market = risk.sample()[1].at("2026-08-10")
    terms = {"type": "mbs", "notional": 1e7, "coupon": 5.0, "wac": 5.6, "cpr": 20.0, "spread": 40.0}
    book = risk.Book(pd.DataFrame([terms | {"maturity": pd.Timestamp("2053-06-01"), "agency": "UMBS"}]))
    days = risk.daily_pnl(book, market, "2026-06-26").days
    paid = -days.loc[days["coupons"] != 0, ["coupons", "principal"]]
    faces = 1e7 - paid["principal"].cumsum().shift(fill_value=0)
    assert paid["coupons"].tolist() == pytest.approx((faces * 0.05 / 12).tolist(), abs=0.01)
    assert len(paid) == 2
    assert days["actual"].tolist() == pytest.approx(days["hypothetical"].tolist(), abs=0.01)
    assert risk.explain_pnl(book, market, "2026-06-26").pnl == pytest.approx(days["actual"].sum(), abs=0.01)
