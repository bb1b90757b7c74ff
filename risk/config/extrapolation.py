"""The choice of how a curve goes on past its last tenor."""

import re
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from risk.core.errors import InputError, check_choice, check_float, listing

METHODS = ("flat-forward", "flat-zero", "smith-wilson")
EXAMPLES = ("flat-zero", "flat-forward", "smith-wilson ufr=3.3 llp=20")

_RANGES = {
    "ufr": (-5, 20, "the ultimate forward rate in percent, such as 3.3"),
    "llp": (1, 150, "the last liquid point in years, from 1 to 150"),
    "alpha": (0.01, 1, "a speed of convergence from 0.01 to 1, or leave it out"),
    "convergence": (2, 300, "the maturity in years at which the forward rate is within 1 bp of the UFR"),
}
_SETTING = re.compile(r"\b(\w+)\s*=\s*([^\s,;)]+(?:,\d+)?)")


@dataclass(frozen=True)
class Extrapolation:
    """How discount factors go on past a curve's last tenor.

    Wherever one is asked for, its text will do: "flat-zero", or "smith-wilson ufr=3.3 llp=20".

    Parameters
    ----------
    method : {"flat-forward", "flat-zero", "smith-wilson"}
        Keep the last segment's forward rate, keep the last zero rate, or converge to an ultimate forward
        rate. The other parameters are for the last.
    ufr : float
        The ultimate forward rate, in percent and compounded annually.
    llp : float, optional
        The last liquid point in years. Longer quotes are not used. By default the curve's last tenor.
    alpha : float, optional
        The speed of convergence. By default it follows EIOPA's rule, in every scenario too: the least from
        0.05 up that brings the forward rate within 1 bp of the UFR at `convergence`.
    convergence : float, optional
        That maturity, in years. By default the later of 60 years and 40 past the last liquid point.

    Raises
    ------
    InputError
        If a parameter is missing, out of range, or not one of the method's.

    Examples
    --------
    >>> print(Extrapolation.of("Smith-Wilson, UFR = 3.3%, LLP = 20Y"))
    smith-wilson ufr=3.3 llp=20
    """

    method: str
    _: KW_ONLY
    ufr: float | None = None
    llp: float | None = None
    alpha: float | None = None
    convergence: float | None = None

    def __post_init__(self) -> None:
        check_choice("extrapolation", self.method, METHODS)
        if not self.is_smith_wilson and self._given:
            raise InputError(f"Extrapolation {self.method} takes no {listing(self._given)}. Leave it out.")
        if self.is_smith_wilson and self.ufr is None:
            raise InputError(f"Smith-Wilson needs an ultimate forward rate. Write, say, {EXAMPLES[-1]!r}.")
        for name, value in self._given.items():
            least, most, wanted = _RANGES[name]
            # No supervisor's UFR is a few bp, so such a figure is a decimal.
            if not least <= check_float(name, value) <= most or (name == "ufr" and 0 < value < 0.1):
                raise InputError(f"Extrapolation: {name} is {value:g}. Give {wanted}.")
        if self.alpha is not None and self.convergence is not None:
            raise InputError("Extrapolation: convergence only serves to find alpha. Give one of the two.")

    @classmethod
    def of(cls, given: Any) -> "Extrapolation":
        """Read one from its text, or from a table of its parameters.

        Parameters
        ----------
        given : str, dict or Extrapolation
            In any letter case.

        Returns
        -------
        Extrapolation
            Checked.

        Raises
        ------
        InputError
            If it cannot be read.
        """
        if isinstance(given, cls):
            return given
        if isinstance(given, str):
            text = given.lower()
            method = "-".join(re.findall(r"[^\W_]+", _SETTING.sub(" ", text)))
            settings = _SETTING.findall(text)
            if len(dict(settings)) < len(settings):
                raise InputError(f"Extrapolation: {given!r:.80} gives a parameter twice. Give each once.")
            given = {"method": method, **{name: _number(name, value) for name, value in settings}}
        if not isinstance(given, Mapping) or "method" not in given:
            raise InputError(f"extrapolation is {given!r}.", "extrapolation", EXAMPLES)
        for name in given:
            check_choice("parameter of an extrapolation", name, ["method", *_RANGES])
        return cls(**given)

    @property
    def is_smith_wilson(self) -> bool:
        """Whether it converges to an ultimate forward rate."""
        return self.method == "smith-wilson"

    def for_kind(self, kind: str) -> "Extrapolation":
        """Adapt a choice that was made for several curves to one of them.

        Parameters
        ----------
        kind : str
            The curve's, as in `CurveHistory`.

        Returns
        -------
        Extrapolation
            A UFR is a nominal rate, so real and inflation curves take a flat zero rate in its place.
        """
        return FLAT_ZERO if self.is_smith_wilson and kind in ("real", "inflation") else self

    @property
    def _given(self) -> dict[str, float]:
        return {name: value for name in _RANGES if (value := getattr(self, name)) is not None}

    def __str__(self) -> str:
        return " ".join([self.method, *(f"{name}={value:.12g}" for name, value in self._given.items())])


def _number(name: str, text: str) -> float:
    try:
        return float(text.replace(",", ".").rstrip("%y"))
    except ValueError:
        raise InputError(f"Extrapolation: {name} is {text!r}. Give a number.") from None


FLAT_FORWARD, FLAT_ZERO = Extrapolation("flat-forward"), Extrapolation("flat-zero")
