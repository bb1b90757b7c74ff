"""The options of the portfolio analyses."""

from dataclasses import dataclass

from risk.core.options import Options, option

METHODS = ("risk-parity", "principal-risk-parity", "min-variance", "max-sharpe", "equal-weight")
CLEANINGS = ("shrinkage", "clip", "factor", "sample")
BASES = ("covariance", "correlation")


@dataclass(frozen=True)
class PortfolioConfig(Options):
    """The arguments of `allocate` that take a word or one number. The other analyses share some."""

    method: str = option("risk-parity", "How the weights are chosen.", choices=METHODS)
    space: str = option("assets", "What the portfolio is a mixture of.", choices=("assets", "principal"))
    basis: str = option("covariance", "Whose eigenvectors are the principal portfolios.", choices=BASES)
    cleaning: str = option(
        "shrinkage",
        "How the covariance is cleaned. Principal portfolios use the sample's.",
        choices=CLEANINGS,
    )
    target_return: float | None = option(
        None, "The least expected return for min-variance: 0.08 is 8% a year."
    )
    risk_free: float = option(0.0, "The return on cash, for the Sharpe ratio: 0.04 is 4% a year.")
