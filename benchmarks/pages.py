"""How long the app takes to redraw after a control changes, with 10,000 mixed positions.

The curve has 36 years of history.
The time is the server's: the page's calls, charts and tables, and their encoding. It leaves out the browser.
"""

import logging
import time

import pandas as pd

import risk
from benchmarks import inputs
from benchmarks.callable_inputs import callables
from benchmarks.credit import corporates
from benchmarks.pool_inputs import pools
from risk.workbench.dataset import Loaded
from tests.app.helpers import Visitor

CONFIDENCE = ("Confidence", 0.975, 0.95)
DATE = ("As of", *(day.date() for day in pd.bdate_range(end=inputs.AS_OF, periods=3)[:2]))
AT_REST = {"Confidence": 0.99, "Horizon (days)": 1, "Desk": []}  # these hold on every page
CHANGES = [
    ("overview", None, *CONFIDENCE),
    ("overview", None, *DATE),
    ("overview", None, "By", "type", "sector"),
    ("overview", None, "Desk", ["Rates"], ["Macro"]),
    ("positions", None, "Search", "company 0001", "swap"),
    ("positions", None, *CONFIDENCE),
    ("credit", "Spread risk", "By", "rating", "sector"),
    ("curve", "Board", "Change over", "1W", "1M"),
    ("term_structure", "Term premium", "Tenor", "5Y", "2Y"),
    ("paths", None, "Steps", 24, 36),
    ("data", "Book", "More columns", ["price"], ["spread"]),
    ("data", "Quality", *DATE),
    ("curve", "History", "Tenors", ["1Y"], ["1Y", "2Y", "5Y", "10Y", "30Y"]),
    ("curve", "Surface", "History", 10, 0),
    ("factors", "Loadings", "History", 10, 0),
    ("factors", "Stability", "Window (dates)", 300, 500),
    ("factors", "Move the curve", "Twist (bp of score)", 20, 40),
    ("factors", "PCA variants", "Variant", "reweighted", "ica"),
    ("exposures", "Sensitivities", "Horizon (days)", 5, 1),
    ("pnl", "Bridge", *DATE),
    ("var", "Distribution", "Confidence", 0.995, 0.999),
    ("var", "Contributions", "By", "type", "position"),
    ("var", "Incremental", *CONFIDENCE),
    ("var", "Methods compared", *CONFIDENCE),
    ("var", "What if", *CONFIDENCE),
    ("var", "Why it changed", *CONFIDENCE),
    ("var", "Stressed VaR", *CONFIDENCE),
    ("stress", "Library", "Over (business days)", 5, 20),
    ("stress", "Builder", "Steepener (bp)", 20, 40),
    ("stress", "Grid", "Over (business days)", 5, 10),
    ("stress", "Reverse", "Within (sd)", 2.0, 4.0),
    ("stress", "Basel", "Shock sizes", 2016, 2026),
    ("hedge", "Tickets", "Method", "key-rate", "factor-neutral"),
    ("hedge", "Before and after", "Method", "dv01", "min-variance"),
    ("hedge", "Cost frontier", *CONFIDENCE),
    ("relative_value", "Rich and cheap", "Window (dates)", 300, 500),
    ("relative_value", "Curve trades", "Held for (days)", 10, 42),
    ("portfolios", "Portfolios", "History", 10, 0),
    ("portfolios", "Allocation", "Method", "min-variance", "max-sharpe"),
    ("portfolios", "Structure", "History", 10, 0),
    ("portfolios", "Absorption", "History", 10, 0),
    ("report", "Report and limits", "Confidence", 0.995, 0.99),
]
CHANGES_WITH_OPTIONS = [
    ("positions", None, "Search", "company 0001", "swap"),
    ("exposures", "Sensitivities", "Horizon (days)", 5, 1),
    ("var", "Distribution", *CONFIDENCE),
]


def mixed_positions(seed, count, with_options):
    """Government bonds, corporates, swaps and shares; or with 14% in pools, callables and options."""
    each = count // 100
    shares = {
        "type": "equity",
        "ticker": [f"S{n:04}" for n in range(each)],
        "quantity": 1000,
        "desk": "Macro",
    }
    parts = [
        inputs.bonds(seed, (40 if with_options else 54) * each),
        corporates(seed + 1, 30 * each, 6 * each),
        inputs.swaps(seed + 2, 15 * each),
        pd.DataFrame(shares),
    ]
    if with_options:
        parts += [pools(seed + 3, 5 * each), callables(seed + 4, 4 * each).assign(desk="Credit")]
        parts += [inputs.swaptions(seed + 5, 3 * each), inputs.caps(seed + 6, 2 * each)]
    return pd.concat(parts, ignore_index=True)


def visitor_with(seed, count, days, with_options=False):
    """A session on a mixed book, with four limits."""
    logging.getLogger("streamlit.runtime.scriptrunner_utils.script_run_context").disabled = True
    tables = {"curves": inputs.history(seed, days), "prices": inputs.prices(seed, 100, days)}
    visitor = Visitor()
    limits = visitor.visit.config.limits
    for key, table in {**tables, "book": risk.Book(mixed_positions(seed, count, with_options))}.items():
        visitor.visit.use_tables({key: Loaded(table)}, f"Loaded {key}")
    visitor.visit.configure(limits=limits)
    return visitor


def redraw(visitor, page, view, control, first, second):
    """The seconds, and the CPU seconds, of a change of one control."""
    visitor.open(page, view).set(control, first)
    visitor.visit.clear_cache()  # so that the timed value is never one that was worked out before
    visitor.draw()
    start, used = time.perf_counter(), time.process_time()
    visitor.set(control, second)
    seconds, used = time.perf_counter() - start, time.process_time() - used
    assert not visitor.errors, visitor.errors
    if control in AT_REST:
        visitor.set(control, AT_REST[control])
    return seconds, used


def run(bench):
    count, days = (500, 11 * 261) if bench.quick else (10_000, 36 * 261)
    for with_options, changes in ((False, CHANGES), (True, CHANGES_WITH_OPTIONS)):
        visitor = visitor_with(bench.seed, count, days, with_options)
        held = f"{count:,} mixed positions{', with options' if with_options else ''}"
        for page, view, control, *values in changes:
            seconds, used = redraw(visitor, page, view, control, *values)
            job = f"Redraw {page}{f', {view}' if view else ''}: {control} ({held})"
            bench.record(job, seconds, cpu_seconds=used)
