"""Questions about quotes that may be errors, and the user's answers.

Importing this module is quick, since configs and commands read answers before any data loads.
"""

import datetime
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from risk.core.errors import InputError, check_choice, check_float
from risk.core.limits import SizeLimit

ANSWERS = SizeLimit(10_000, "answers", "Correct the data instead.")
ACTIONS = {
    "accept": "take it as given",
    "drop": "treat it as missing",
    "adjust": "put the earlier quotes on its basis, as after a split",
    "convert": "put it and the later quotes back in the earlier unit",
}
"""What each answer does with a doubtful quote."""

_FIELDS = ("series", "date", "action", "value")
_MOST_LISTED = 20


@dataclass(frozen=True)
class Answer:
    """What to do with one doubtful quote.

    An answer lapses, with a note, once the quote has been corrected.

    Parameters
    ----------
    series : str
        The driver, as the question names it: "10Y", "UST:10Y", "equity:AAPL", "fx:EUR".
    date : date or "YYYY-MM-DD"
        The date that the question names.
    action : {"accept", "drop", "adjust", "convert"}
        Take the quote as given; treat it as missing; put the earlier quotes on its basis, as after a
        split; or put it and the later quotes back in the earlier unit.
    value : float, optional
        The quote that was asked about, in its table's unit. The answer then covers no other value.

    Raises
    ------
    InputError
        If the date, the action or the value cannot be read.
    """

    series: str
    date: datetime.date
    action: str
    value: float | None = None

    def __post_init__(self) -> None:
        try:
            day = datetime.datetime.fromisoformat(str(self.date)).date()
        except ValueError:
            raise InputError(
                f"The answer about {self.series} has the date {self.date!r}. Write it like 2024-03-28."
            ) from None
        object.__setattr__(self, "date", day)
        object.__setattr__(self, "series", str(self.series).strip())
        check_choice("answer", self.action, ACTIONS)
        if self.value is not None:
            value = check_float(f"The value in the answer on {self.series}", self.value)
            object.__setattr__(self, "value", value)

    def to_dict(self) -> dict[str, Any]:
        """Plain values for TOML or JSON, which `answers=` takes back."""
        plain = {**vars(self), "date": self.date.isoformat()}
        return {key: value for key, value in plain.items() if value is not None}


@dataclass(frozen=True)
class Question:
    """A quote that the data alone cannot confirm.

    Attributes
    ----------
    series : str
        The driver's label.
    date : date
        The date of the quote.
    value : float
        The quote, in its table's unit.
    text : str
        A sentence that names the quote and says what is doubtful about it.
    actions : tuple of str
        The answers that fit. The first takes the quote as given, and the second corrects the error that
        it most looks like.
    """

    series: str
    date: datetime.date
    value: float
    text: str
    actions: tuple[str, ...] = ("accept", "drop")

    def answer(self, action: str) -> Answer:
        """The answer that settles this question.

        Parameters
        ----------
        action : str
            One of its `actions`.

        Returns
        -------
        Answer
            About this series, date and value.

        Raises
        ------
        InputError
            If the action does not fit.
        """
        action = check_choice(f"answer about {self.series} on {self.date}", action, self.actions)
        return Answer(self.series, self.date, action, self.value)


class DoubtfulQuotes(InputError):
    """A figure rests on quotes that the user has to accept or drop first.

    Parameters
    ----------
    questions : sequence of Question
        One for each quote, kept as the attribute `questions`. `cause` lists them.
    """

    def __init__(self, questions: Sequence[Question]) -> None:
        self.questions = tuple(questions)
        listed = self.questions[:_MOST_LISTED]
        lines = [question.text for question in listed]
        if rest := len(self.questions) - len(listed):
            lines.append(f"{rest:,} more quotes are in doubt.")
        slips = [(question.series, str(question.date), question.actions[1]) for question in listed]
        actions = dict.fromkeys(action for question in listed for action in question.actions)
        meanings = "; ".join(f"{action!r} to {ACTIONS[action]}" for action in actions)
        advice = (
            f"Correct the data, or answer for each quote: {meanings}. For example, "
            f"give Market answers={slips}, or pass that list to market.answering."
        )
        super().__init__("\n".join(lines), "answers", advice=advice)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.questions,)


def read_answers(given: Iterable[Any] | None) -> tuple[Answer, ...]:
    """Answers from `Answer`s, dicts or tuples of their fields. Of two about one quote, the later stands."""
    if given is None:
        return ()
    if isinstance(given, Answer | Mapping | str) or not isinstance(given, Iterable):
        given = [given]
    items = list(given)
    ANSWERS.check(len(items), "answers")
    if len(items) > 1 and isinstance(items[0], str):  # one tuple, without a list around it
        items = [items]
    return tuple({(answer.series, answer.date): answer for answer in map(_answer, items)}.values())


def _answer(given: Any) -> Answer:
    if isinstance(given, Answer):
        return given
    if isinstance(given, Mapping) and set(_FIELDS[:3]) <= set(given) <= set(_FIELDS):
        return Answer(**given)
    if isinstance(given, list | tuple) and len(given) in (3, 4):
        return Answer(*given)
    raise InputError(
        f"answers has {given!r}. Give each answer a series, a date and an action, such as "
        '["10Y", "2024-03-28", "drop"].'
    )
