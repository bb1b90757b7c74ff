"""Reads sectors, in the words of the usual schemes."""

import numpy as np
import pandas as pd

from risk.core.arrays import Ints, Mask
from risk.core.bundled import either, profile
from risk.pricing.credit.vocabulary import SECTORS
from risk.pricing.terms import NONE
from risk.pricing.text_search import TextSearch


def _first_match(frame: pd.DataFrame, role: str, rows: Mask, table: str) -> Ints:
    words = profile("credit_words")[table]
    found = TextSearch(frame, role, rows, words.values()).which([either(each) for each in words.values()])
    return np.array([*map(SECTORS.index, words), NONE])[found]


def read_sectors(frame: pd.DataFrame, rows: Mask) -> Ints:
    """The place in `SECTORS` that the columns of some rows give, or `NONE`."""
    return _first_match(frame, "sectors", rows, "sectors")


def read_sector(text: str) -> int:
    """The place in `SECTORS` that one text gives, or `NONE`."""
    return int(read_sectors(pd.DataFrame({"sector": [text]}), np.ones(1, dtype=bool))[0])


def sectors_of_names(names: pd.Index) -> Ints:
    """The sector that a plain word in each issuer's name gives, such as "Bank", or `NONE`."""
    return _first_match(
        pd.DataFrame(index=names), "names", np.ones(len(names), dtype=bool), "sectors_in_names"
    )
