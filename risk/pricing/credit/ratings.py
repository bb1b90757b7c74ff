"""Reads credit ratings as people write them, and combines several ratings into one."""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from risk.core.arrays import Ints, Mask
from risk.core.bundled import profile
from risk.pricing.credit.vocabulary import HIGH_YIELD, INVESTMENT_GRADE, RATINGS
from risk.pricing.terms import NONE, cases
from risk.pricing.text_search import bare, headers_of

_WORDS = profile("credit_words")["ratings"]
_NOTCH = {word: notch for notch, words in enumerate(_WORDS["notches"]) for word in words.split()}
_LETTERS = [words.split()[0].rstrip("+-") for words in _WORDS["notches"]]
_RATING_OF = [RATINGS.index(letters if letters in RATINGS else "CCC") for letters in _LETTERS]
# A rating is a whole word, apart from suffixes such as "u" (unsolicited) and "sf" (structured finance). A
# sign after a space or a star is a watch mark, and not a notch.
_RATING = re.compile(r"(?<![\w.'&])([A-D]{1,3}[123]?|[SR]D|DEFAULT(?:ED)?)([+-]?)(?:U|E|P|SF|PI)?(?![\w'&])")


@dataclass(frozen=True)
class Ratings:
    """Each row's place in `RATINGS` and in `GRADES`, or `NONE`, and the rows whose rating cannot be read."""

    rating: Ints
    grade: Ints
    unread: Mask


@lru_cache(maxsize=4096)
def _read(text: str) -> tuple[tuple[int, ...], int]:
    """The notches in a cell, where 0 is AAA, and any grade that it gives in words.

    Only the first 100 characters are read. Short-term ratings count only if there is no long-term one.
    """
    text = re.sub("[\u2010-\u2015\u2212]", "-", text[:100]).upper().strip()
    for grade, name in ((HIGH_YIELD, "high_yield"), (INVESTMENT_GRADE, "investment_grade")):
        if re.search(rf"(?i)(?<!\w)(?:{_WORDS[name]})\b", text):
            return (), grade
    text = re.sub(r"\bN[/.]A\b", " ", text)
    text = re.sub(r" ?\(L(OW)?\)", "-", re.sub(r" ?\(H(IGH)?\)", "+", text))
    text = re.sub(r"(?<=[A-C]) ([+-])$", r"\1", text)
    short_term = []
    for long_term, pattern in _WORDS["short_term"].items():
        text, count = re.subn(rf"\b(?:{pattern})(?!\w)", " ", text)
        short_term += [_NOTCH[long_term]] * count
    found = (_NOTCH.get(letters + sign, _NOTCH.get(letters)) for letters, sign in _RATING.findall(text))
    return tuple(notch for notch in found if notch is not None) or tuple(short_term), NONE


def _one_of(texts: list[str]) -> tuple[int, int]:
    """The rating and grade of some cells: the middle of three ratings, and the lower of two."""
    read = [_read(text) for text in texts]
    if notches := sorted(notch for own, _ in read for notch in own):
        rating = _RATING_OF[notches[len(notches) // 2]]
        return rating, INVESTMENT_GRADE if rating <= RATINGS.index("BBB") else HIGH_YIELD
    return NONE, max((grade for _, grade in read), default=NONE)


def read_rating(text: str) -> tuple[int, int]:
    """Read a rating as any agency writes it.

    Parameters
    ----------
    text : str
        Such as "BB+", "Ba1" or "high yield".

    Returns
    -------
    (int, int)
        Its place in `RATINGS` and in `GRADES`. Either is -1 if the text does not give it.

    Raises
    ------
    TypeError
        If it is not text.
    """
    return _one_of([text])


def read_ratings(frame: pd.DataFrame) -> Ratings:
    """The rating of each row. The holder's own or a composite is preferred to the agencies' columns."""
    names = headers_of(frame, "ratings")
    if not names:
        none = np.full(len(frame), NONE)
        return Ratings(none, none, none != NONE)
    by_agency = [bool(re.search(profile("issuers")["columns"]["agencies"], bare(name))) for name in names]
    columns = [_readings(frame[name]) for name in names]
    case, example = cases(*(codes for codes, _ in columns))
    found = []
    for row in example:
        texts = [values[codes[row]] for codes, values in columns]
        own = _one_of([text for text, agency in zip(texts, by_agency, strict=True) if not agency])
        agencies = _one_of([text for text, agency in zip(texts, by_agency, strict=True) if agency])
        rating, grade = own if own[0] != NONE or agencies[1] == NONE else agencies
        found.append((rating, grade, grade == NONE and any(texts)))
    rating, grade, unread = np.array(found, dtype=np.int64).reshape(-1, 3)[case].T
    return Ratings(rating, grade, unread > 0)


def _readings(column: pd.Series) -> tuple[Ints, list[str]]:
    """Code a column so that cells which read alike share a code. Also returns a text for each code."""
    codes, values = pd.factorize(column)
    texts = ["" if re.match(_WORDS["unrated"], str(value), re.IGNORECASE) else str(value) for value in values]
    first: dict[object, tuple[int, str]] = {}
    places = [first.setdefault(text and _read(text), (len(first), text))[0] for text in (*texts, "")]
    return np.array(places)[codes], [text for _, text in first.values()]
