"""Daily forecasts for a linear book, by the default model and by its usual rivals.

Each takes P&L by day and gives a `Forecasts` for the long and the short book. Row t uses rows up to t.
"""

import hashlib
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy import signal, stats

from risk.dates.days import to_days
from risk.factors.covariance import CURRENT, ForecastModel
from risk.factors.covariance.events import added_variance
from risk.factors.covariance.model import running_mean, serial_lag
from risk.market.events import EventCalendar
from risk.market.moves.imputation import MEMORY
from risk.var.tails import WARM_UP, Tail, calibrate, standardise

START = 500
"""The first row that has a forecast."""

RELEARNED = 20
"""Days from one fit of the events' effects to the next."""

MEASURES = (("var", 0.99), ("var", 0.95), ("var", 0.975), ("es", 0.975))
Forecasts = np.ndarray  # side (long, short) x measure x row from START


def default(
    pnl: np.ndarray, horizon: int = 1, model: ForecastModel = CURRENT, marks: np.ndarray | None = None
) -> Forecasts:
    """The product's own calibration. For a linear book its closed form is the Monte Carlo figure.

    `marks` is day x kind of event. What events add is learned again every `RELEARNED` days, where the
    product does so daily.
    """
    if marks is None:
        long = _tails(pnl, START, horizon, model, np.ones(len(pnl)))
    else:
        padded = np.vstack([marks[1:], np.zeros((horizon, marks.shape[1]))])
        ahead, parts = sliding_window_view(padded, horizon, axis=0).mean(axis=-1), []
        for row in range(START, len(pnl), RELEARNED):
            added = added_variance(pnl[: row + 1, None], marks[: row + 1], model)[:, 0]
            days = slice(max(row + 1 - MEMORY, 0), row + RELEARNED)
            ordinary = pnl[days] / np.sqrt(1 + marks[days] @ added)
            parts.append(_tails(ordinary, row - days.start, horizon, model, 1 + ahead[days] @ added))
        long = np.concatenate(parts)
    return np.array(
        [[getattr(Tail(v, model.degrees), m)(c) for m, c in MEASURES] for v in (long, -long[:, ::-1])]
    )


def event_marks(pnl: pd.Series, clock: str) -> np.ndarray:
    """Day x kind: the shipped events in each day's P&L."""
    days = to_days(pnl.index)
    return EventCalendar.of(None).marks(clock, np.append(days[0] - 1, days))


def _tails(pnl: np.ndarray, start: int, horizon: int, model: ForecastModel, growth: np.ndarray) -> np.ndarray:
    """The long book's tail on each row from `start`, where events multiply variance by `growth`."""
    scales, std_residuals = standardise(pnl, model, horizon)
    scales *= np.sqrt(growth)
    first, values = WARM_UP + serial_lag(horizon), []
    full = max(min(first + model.tail_window - 1, len(pnl)), start)
    for row in range(start, full):
        values.append(
            calibrate(scales[:, row], std_residuals[first : row + 1], horizon, model=model).values[None]
        )
    for row in range(full, len(pnl), 256):
        windows = sliding_window_view(
            std_residuals[row + 1 - model.tail_window : row + 256], model.tail_window
        )
        values.append(calibrate(scales[:, row : row + 256], windows, horizon, model=model).values)
    return np.concatenate(values)


def historical(pnl: np.ndarray) -> Forecasts:
    """The latest 500 days, equally weighted."""
    ordered = np.sort(sliding_window_view(pnl[1:], START))
    sides = []
    for losses in (-ordered, ordered[:, ::-1]):
        ranks = [(m, (1 - c) * START - 0.5) for m, c in MEASURES]
        sides.append(
            [
                (losses[:, int(r + 1e-9)] + losses[:, int(r + 0.9)]) / 2
                if m == "var"
                else losses[:, :13].mean(1)
                for m, r in ranks
            ]
        )
    return np.array(sides)


def ewma_normal(pnl: np.ndarray) -> Forecasts:
    """RiskMetrics: a decay of 0.94 and normal tails."""
    multiples = [
        stats.norm.ppf(c) if m == "var" else stats.norm.pdf(stats.norm.ppf(c)) / (1 - c) for m, c in MEASURES
    ]
    return np.array([np.outer(multiples, np.sqrt(running_mean(pnl**2, 0.94))[START:])] * 2)


def garch_t(pnl: np.ndarray) -> Forecasts:
    """`arch`'s GARCH(1,1) with a mean and Student t errors, refitted each year on up to ten years."""
    forecasts = np.empty((2, len(MEASURES), len(pnl)))
    for row, (scale, mean, omega, alpha, beta, degrees) in zip(
        range(START, len(pnl), 250), _fits(pnl), strict=True
    ):
        variance = signal.lfilter([1], [1, -beta], omega + alpha * (pnl / scale - mean) ** 2)[row : row + 250]
        levels = [(m, c, stats.t.ppf(c, degrees)) for m, c in MEASURES]
        multiples = [
            t if m == "var" else stats.t.pdf(t, degrees) * (degrees + t * t) / ((degrees - 1) * (1 - c))
            for m, c, t in levels
        ]
        quantiles = np.outer(multiples, np.sqrt(variance * (degrees - 2) / degrees))
        forecasts[:, :, row : row + 250] = scale * np.array([quantiles - mean, quantiles + mean])
    return forecasts[:, :, START:]


def _fits(pnl: np.ndarray) -> np.ndarray:
    """The yearly fits, kept in the temporary folder because they take most of the run."""
    from arch import arch_model

    kept = Path(tempfile.gettempdir()) / "eigenrisk-garch" / f"{hashlib.sha256(pnl.round(8)).hexdigest()}.npy"
    if not kept.exists():
        fits = []
        for row in range(START, len(pnl), 250):
            known = pnl[max(row - 2500, 0) : row + 1]
            with warnings.catch_warnings(action="ignore"):
                fit = arch_model(known / known.std(), dist="t", rescale=False).fit(
                    disp="off", show_warning=False
                )
            fits.append([known.std(), *fit.params])
        kept.parent.mkdir(exist_ok=True)
        np.save(kept, fits)
    return np.load(kept)
