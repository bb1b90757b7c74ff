"""Every option of every analysis refuses odd values with an InputError."""

import importlib
import math
import pkgutil
from contextlib import suppress
from typing import Any, get_args

import numpy as np
import pytest

import risk.config
from risk.config.extrapolation import EXAMPLES, Extrapolation
from risk.core.errors import InputError, check_float
from risk.core.options import Options
from tests.fuzzing import damaged_copies

for module in pkgutil.iter_modules(risk.config.__path__):
    importlib.import_module(f"risk.config.{module.name}")
MODELS = [model for model in Options.__subclasses__() if model.__module__.startswith("risk.config")]
NEVER_VALID = [math.nan, math.inf, -math.inf, 1e300, -1e300, 10**400, 1j, [], {}, np.ones(2)]
SIGNED = {"contributions", "cash", "cash_return", "equity_premium", "target_return", "risk_free"}


def refused_values(option):
    kinds = {option.type, *get_args(option.type)}
    values = list(NEVER_VALID)
    if bool not in kinds:
        values += [True, np.True_]
    if str not in kinds or option.choices:
        values += ["text", "1"]
    if type(None) not in kinds:
        values.append(None)
    if option.name not in (*SIGNED, "edition"):  # the edition is looked up by the analysis
        values.append(-1)
    if float not in kinds:
        values.append(1.5)
    return values


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.__name__)
def test_odd_values_are_refused(model):
    # An option of any type may be a table or a book, and its analysis checks it.
    for option in (each for each in model.options().values() if each.type is not Any):
        for value in refused_values(option):
            with pytest.raises(InputError):
                model(**{option.name: value})


def test_a_whole_number_too_large_for_a_float_is_refused():
    with pytest.raises(InputError, match="finite number"):
        check_float("size", 10**400)


@pytest.mark.parametrize("name", ["ufr", "llp", "alpha", "convergence"])
def test_odd_parameters_of_an_extrapolation_are_refused(name):
    for value in [*NEVER_VALID, True, "text", -10]:
        with pytest.raises(InputError):
            Extrapolation("smith-wilson", **{"ufr": 3.3, name: value})


def test_an_extrapolation_takes_each_parameter_once():
    with pytest.raises(InputError, match="twice"):
        Extrapolation.of("smith-wilson ufr=3.3 ufr=4")


def test_a_damaged_extrapolation_is_refused_or_reads_back():
    for text in damaged_copies(EXAMPLES, 100, seed=0):
        found = None
        with suppress(InputError):
            found = Extrapolation.of(text)
        assert found is None or Extrapolation.of(str(found)) == found
