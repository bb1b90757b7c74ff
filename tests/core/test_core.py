import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info

import risk
from risk.core import theme
from risk.core.errors import check_int, unknown
from risk.core.parallel import run_tasks
from risk.core.provenance import Provenance
from risk.core.result import format_figure
from risk.core.series import FACTORIALS, terms_needed
from risk.core.waterfall import waterfall


def test_tasks_come_back_in_order_with_progress_and_blas_is_restored():
    before, seen = [pool["num_threads"] for pool in threadpool_info()], []
    assert list(run_tasks(abs, range(0, -600, -1), progress=lambda *step: seen.append(step))) == list(
        range(600)
    )
    assert seen[-1] == (600, 600)
    assert [pool["num_threads"] for pool in threadpool_info()] == before


def test_a_given_executor_does_the_work():
    with ThreadPoolExecutor(1, thread_name_prefix="theirs") as executor:
        assert next(run_tasks(lambda _: threading.current_thread().name, [1], executor)).startswith("theirs")


@pytest.mark.parametrize("reach", [1e-9, 0.01, 0.5, 3, 20])
def test_the_series_is_long_enough(reach):
    count = terms_needed(reach)
    assert (float(reach) ** np.arange(count) / FACTORIALS[:count]).sum() == pytest.approx(
        np.exp(reach), rel=4e-15
    )


def test_errors_suggest_and_survive_pickling():
    assert "Did you mean 'twist'" in str(unknown("factor", "twsit", ["shift", "twist"]))
    assert pickle.loads(pickle.dumps(risk.InputError("doubt", "unit", ["percent"]))).choices == ("percent",)
    for bad in (1.5, "2", True, 0, float("nan")):
        with pytest.raises(risk.InputError):
            check_int("paths", bad)


def test_a_waterfall_writes_nothing_beside_a_step_without_a_figure():
    chart = waterfall(pd.Series({"a": 2.0, "b": np.nan, "c": -0.1, "Total": 1.9}), "", Provenance())
    assert chart.data[0].text == ("+2", "", "0", "+2")


def test_figures_and_labels_are_safe_to_show():
    assert [format_figure(v) for v in (1234567.8, 0.123456, -1e-12, np.nan)] == [
        "1,234,568",
        "0.1235",
        "0",
        "-",
    ]
    assert theme.text("<b>x</b>") == "&lt;b&gt;x&lt;/b&gt;"
