"""Turns labels into plain words, and compares them with the word lists in `data/profiles`."""

import re
import unicodedata
from functools import cache, lru_cache

from risk.core.bundled import profile


def words(label: object) -> str:
    """A label in lower-case words without accents or punctuation, for comparing.

    Parameters
    ----------
    label : object
        Anything that has a text form.

    Returns
    -------
    str
        Its words, with single spaces between them.

    Raises
    ------
    Exception
        Only what `str(label)` raises.

    Examples
    --------
    >>> words("  Échéance_Date (%)"), words("ParValue")
    ('echeance date %', 'par value')
    """
    return _words(str(label)[:1000])


@lru_cache(maxsize=65536)
def _words(label: str) -> str:
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", label).replace("%", " % ")
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    return " ".join(re.findall(r"[^\W_]+|%", bare.lower()))


@cache
def patterns(name: str, section: str) -> dict[str, re.Pattern[str]]:
    """Each word list in a section of a profile, as a pattern that matches whole words."""
    lists = profile(name)[section]
    return {key: re.compile(rf"(?<!\w)(?:{'|'.join(forms)})(?!\w)") for key, forms in lists.items()}


@lru_cache(maxsize=65536)
def is_called(label: str, role: str, name: str = "tables") -> bool:
    """Whether the whole label is one that a profile lists for this role, such as "date"."""
    return bool(patterns(name, "labels")[role].fullmatch(words(label)))
