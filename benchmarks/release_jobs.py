"""The jobs that `released.py` times, in calls that every release has. It prints seconds and figures as JSON.

Run it as a file, in a folder of inputs, so that PYTHONPATH decides which release is imported.
"""

import json
import sys
import time

import pandas as pd

import risk


def _var(book, market):
    result = risk.value_at_risk(book, market)
    return {"figure": result.by_position.sum(), "std_error": result.std_error}


def _incremental(book, market):
    return {"figure": risk.var.incremental_var(book, market).standalone.sum()}


def _backtest(days):
    return lambda book, market: {
        "figure": risk.backtest(book, market, market.dates[-days]).days["var"].mean()
    }


def _report(book, market):
    report = risk.report.build_report(book, market)
    report.to_html(), report.to_xlsx()
    return {"figure": json.loads(report.to_json())["var"]}


JOBS = {"var": _var, "incremental": _incremental, "report": _report}

if __name__ == "__main__":
    name, *days = sys.argv[1:]
    job = _backtest(int(days[0])) if days else JOBS[name]
    curves, fixings, rows = pd.read_pickle("inputs.pickle")

    def market():
        return risk.Market(risk.CurveHistory(**curves), fixings=fixings)

    _var(risk.Book(rows[-3:]), market())  # imports are timed by the cold start, and not here
    book, start = risk.Book(rows), time.perf_counter()
    found = job(book, market())
    print(json.dumps({"seconds": time.perf_counter() - start, **found}))
