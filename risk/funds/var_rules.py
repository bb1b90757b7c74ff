"""The limits on a fund's VaR that regulators set."""

import math
from dataclasses import dataclass
from statistics import NormalDist

from risk.core.errors import InputError

CONFIDENCE, HORIZON = 0.99, 20
"""The measure for which every rule states its limit. The horizon is in business days."""

_LEAST_CONFIDENCE = 0.95


@dataclass(frozen=True)
class VaRRule:
    """A regulator's limit on VaR.

    `most` is a share of net assets or, if `is_relative`, a multiple of a reference portfolio's VaR. The model
    must use `years` of history. A rule that `rescales` allows a lower confidence or a shorter horizon, with a
    lower limit to match.
    """

    title: str
    most: float
    is_relative: bool
    years: int
    rescales: bool

    def check(self, confidence: float, horizon: int) -> None:
        """Refuse a measure that the rule does not allow."""
        if not self.rescales and (confidence, horizon) != (CONFIDENCE, HORIZON):
            raise InputError(f"{self.title} is at 99% over 20 days. Remove confidence and horizon.")
        if confidence < _LEAST_CONFIDENCE or horizon > HORIZON:
            raise InputError(f"{self.title} needs a confidence of at least 0.95 and a horizon of at most 20.")

    def scale(self, confidence: float, horizon: int) -> float:
        """What the limit is multiplied by for another measure: normal quantiles, and the square root of time.

        A relative limit stays as it is, since both VaRs are then on the other measure.

        >>> round(0.2 * RULES["ucits_absolute"].scale(0.95, 20), 3)
        0.141
        """
        if self.is_relative:
            return 1.0
        quantile = NormalDist().inv_cdf
        return quantile(confidence) / quantile(CONFIDENCE) * math.sqrt(horizon / HORIZON)


RULES = {
    # CESR/10-788, the guidelines on the global exposure of UCITS.
    "ucits_absolute": VaRRule("UCITS absolute VaR", 0.2, False, 1, True),
    "ucits_relative": VaRRule("UCITS relative VaR", 2.0, True, 1, True),
    # 17 CFR 270.18f-4. The higher limits are for a closed-end fund that has preferred stock outstanding.
    "18f4_absolute": VaRRule("SEC 18f-4 absolute VaR", 0.2, False, 3, False),
    "18f4_relative": VaRRule("SEC 18f-4 relative VaR", 2.0, True, 3, False),
    "18f4_closed_end_absolute": VaRRule("SEC 18f-4 closed-end absolute VaR", 0.25, False, 3, False),
    "18f4_closed_end_relative": VaRRule("SEC 18f-4 closed-end relative VaR", 2.5, True, 3, False),
}
"""The rules, by the name that a report's limit gives as its measure."""
