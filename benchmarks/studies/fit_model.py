"""Fits the constants of the default VaR model on real markets: `python -m benchmarks.studies.fit_model`.

RISK_TEST_DATA names the folder of market data. The fitted constants are printed beside the shipped ones,
which stay as they are.

The loss is the quantile loss of 99% and 95% VaR at one and ten days, on each book long and short. Each of
these is divided by the same loss of RiskMetrics' normal VaR, so that every book counts alike whatever its
units, and the ratios are averaged. Only the tuning markets are seen by the search.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import OptimizeResult, minimize
from scipy.special import expit, logit

from benchmarks.real_data import required_folder
from benchmarks.studies.model_books import Books, markets
from benchmarks.studies.model_forecasts import START, ewma_normal
from benchmarks.studies.models import markdown
from risk.factors.covariance import CURRENT, ForecastModel
from risk.factors.covariance.model import serial_lag
from risk.var import tails

HORIZONS = (1, 10)
CONFIDENCES = (0.99, 0.95)
RECALIBRATION_DAYS = 250

# The search starts from round guesses, and not from the shipped values, so that it can disagree with them.
CONSTANTS = pd.DataFrame.from_dict(
    {
        "fast decay": (CURRENT.decays[0], 0.85, 0.5, 0.93),
        "middle decay": (CURRENT.decays[1], 0.97, 0.93, 0.985),
        "slow decay": (CURRENT.decays[2], 0.99, 0.985, 0.9995),
        "fast share": (CURRENT.shares[0], 1 / 3, 0.01, 0.99),
        "middle share": (CURRENT.shares[1], 1 / 3, 0.01, 0.99),
        "slow share": (CURRENT.shares[2], 1 / 3, 0.01, 0.99),
        "fast persistence": (CURRENT.persistence[0], 0.9, 0.5, 0.999),
        "middle persistence": (CURRENT.persistence[1], 0.99, 0.5, 0.9999),
        "serial decay": (CURRENT.serial_decay, 0.99, 0.95, 0.9999),
        "serial prior, days": (CURRENT.serial_prior, 250, 10, 5000),
        "skew": (CURRENT.skew, 0.5, 0.01, 0.99),
        "skew decay": (CURRENT.skew_decay, 0.97, 0.9, 0.999),
        "tail window, days": (CURRENT.tail_window, 2000, 500, 5000),
        "tail prior, days": (CURRENT.tail_prior, 250, 25, 10_000),
        "degrees of freedom": (CURRENT.degrees, 8, 3, 30),
    },
    orient="index",
    columns=["shipped", "start", "lowest", "highest"],
).rename_axis("constant")
SHARES = ["fast share", "middle share", "slow share"]
IS_FRACTION = (CONSTANTS["highest"] < 1).to_numpy()


@dataclass(frozen=True)
class BookBatch:
    """Books with equally long histories, which are forecast together.

    `pnl` is day x book. By horizon, `losses` is side x day x book: what followed each forecast. `reference`
    is RiskMetrics' quantile loss, confidence x side x book.
    """

    pnl: np.ndarray
    losses: dict[int, np.ndarray]
    reference: dict[int, np.ndarray]


def quantile_loss(var: np.ndarray, losses: np.ndarray) -> np.ndarray:
    """The mean pinball loss of VaR (confidence x side x day x book) over days. The true VaR minimises it."""
    levels = 1 - np.reshape(CONFIDENCES, (-1, 1, 1, 1))
    return ((levels - (losses > var)) * (var - losses)).mean(axis=-2)


def batches(books: Books) -> Iterator[BookBatch]:
    """One market's books, with all that does not depend on the constants."""
    for days in sorted({len(pnl) for pnl in books.values()}):
        pnl = np.column_stack([book for book in books.values() if len(book) == days])
        riskmetrics = np.stack([ewma_normal(book) for book in pnl.T], axis=-1).swapaxes(0, 1)
        losses, reference = {}, {}
        for horizon in HORIZONS:
            outcomes = pd.DataFrame(pnl).rolling(horizon).sum().to_numpy()[START + horizon :]
            losses[horizon] = np.array([-outcomes, outcomes])
            var = riskmetrics[: len(CONFIDENCES), :, :-horizon] * np.sqrt(horizon)
            reference[horizon] = quantile_loss(var, losses[horizon])
        yield BookBatch(pnl, losses, reference)


def model_with(constants: pd.Series) -> ForecastModel:
    """The product's model under other constants."""
    return ForecastModel(
        decays=tuple(constants[["fast decay", "middle decay", "slow decay"]]),
        shares=tuple(constants[SHARES]),
        persistence=(constants["fast persistence"], constants["middle persistence"], 1.0),
        serial_decay=constants["serial decay"],
        serial_prior=constants["serial prior, days"],
        skew=constants["skew"],
        skew_decay=constants["skew decay"],
        tail_window=round(constants["tail window, days"]),
        tail_prior=constants["tail prior, days"],
        degrees=constants["degrees of freedom"],
    )


def forecast_var(pnl: np.ndarray, model: ForecastModel, horizon: int) -> np.ndarray:
    """VaR by confidence x side x day (from START) x book, each from the P&L up to its day.

    Volatility is updated daily. The shape of the tails, which changes slowly and costs a sort, is updated
    only every RECALIBRATION_DAYS.
    """
    scales, std_residuals = tails.standardise(pnl, model, horizon)
    first, var = tails.WARM_UP + serial_lag(horizon), []
    for day, end in pairwise([*range(START, len(pnl), RECALIBRATION_DAYS), len(pnl)]):
        known = std_residuals[first : day + 1][-model.tail_window :]
        # The tails are proportional to each side's scale, so they are found once, for a scale of one.
        long = tails.calibrate(np.ones((2, pnl.shape[1])), known.T, horizon, model=model)
        short = tails.Tail(-long.values[:, ::-1], model.degrees)
        multiples = np.array([[side.var(level) for side in (long, short)] for level in CONFIDENCES])
        var.append(multiples[:, :, None] * scales[:, day:end])
    return np.concatenate(var, axis=2)


def score(constants: pd.Series, books: list[BookBatch]) -> dict[str, float]:
    """The loss, and the percent of days on which one-day 99% VaR was passed, as means over the books."""
    ratios, breaches = [], []
    model = model_with(constants)
    for batch in books:
        for horizon, losses in batch.losses.items():
            var = forecast_var(batch.pnl, model, horizon)[:, :, :-horizon]
            ratios.append((quantile_loss(var, losses) / batch.reference[horizon]).ravel())
            if horizon == 1:
                breaches.append((losses > var[0]).mean(axis=1).ravel())
    return {"loss": np.concatenate(ratios).mean(), "99%": 100 * np.concatenate(breaches).mean()}


def to_search_scale(constants: pd.Series) -> np.ndarray:
    """Log odds of fractions and logs of the rest, on which a step means about as much for each constant."""
    return np.where(IS_FRACTION, logit(constants.clip(upper=1)), np.log(constants))


def from_search_scale(point: np.ndarray) -> pd.Series:
    """The constants at a point of the search, with shares that sum to one."""
    constants = pd.Series(np.where(IS_FRACTION, expit(point), np.exp(point)), CONSTANTS.index)
    constants[SHARES] /= constants[SHARES].sum()
    return constants


def fit(books: list[BookBatch], iterations: int) -> OptimizeResult:
    """Minimise the loss by L-BFGS-B. `x` is on the search scale."""
    lowest, highest = to_search_scale(CONSTANTS["lowest"]), to_search_scale(CONSTANTS["highest"])
    return minimize(
        # In percent, the gradient is large enough for the first step to be of a useful length.
        lambda point: 100 * score(from_search_scale(point), books)["loss"],
        to_search_scale(CONSTANTS["start"]),
        method="L-BFGS-B",
        bounds=list(zip(lowest, highest, strict=True)),
        # The loss has a kink at every breach and the window is a whole number, so differences are wide.
        options={"eps": 0.01, "ftol": 1e-5, "maxiter": iterations, "maxfun": 600},
    )


def load(folder: Path, seed: int, *, quick: bool) -> dict[str, list[BookBatch]]:
    """The tuning and the held-out books. `quick` takes three short books of one market of each kind."""
    groups: dict[str, list[BookBatch]] = {"tuning": [], "held out": []}
    for _, held_out, books in markets(folder, seed):
        group = groups["held out" if held_out else "tuning"]
        if not quick:
            group.extend(batches(books))
        elif not group:
            group.extend(batches({key: pnl[:1500] for key, pnl in islice(books.items(), 2, 5)}))
        if quick and all(groups.values()):
            break
    return groups


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a few steps on a few books, to try the script")
    parser.add_argument("--seed", type=int, default=2027, help="picks the random books")
    options = parser.parse_args(arguments)
    groups = load(required_folder(), options.seed, quick=options.quick)
    search = fit(groups["tuning"], iterations=3 if options.quick else 30)
    constants = CONSTANTS[["shipped", "start"]].assign(fitted=from_search_scale(search.x))
    scores = pd.DataFrame(
        {"markets": group, "constants": name} | score(constants[name], books)
        for group, books in groups.items()
        for name in constants
    )
    print(f"{search.nit} iterations, {search.nfev} evaluations: {search.message}\n")
    print(markdown(constants.map("{:.4g}".format)), end="\n\n")
    print(markdown(scores.assign(loss=scores["loss"].map("{:.4f}".format)).set_index("markets")))


if __name__ == "__main__":
    main()
