"""The base of the models in `risk.config`, which declare an analysis's options once.

A model is a frozen dataclass, and pydantic checks its values when one is made. It is not a pydantic
`BaseModel`, because defining one takes 0.09 s, which `risk --help` (0.15 s) would pay on every start.
"""

import functools
import inspect
import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, fields, replace
from numbers import Real
from typing import Annotated, Any, Self, TypeVar, get_args

from risk.core.errors import InputError, check_choice

Function = TypeVar("Function", bound=Callable[..., Any])

_LARGEST = 1e40  # of any number: it admits a seed of 128 bits, and its square is far from overflow


@dataclass(frozen=True, eq=False)
class Option:
    """What every interface needs to know about one option.

    Attributes
    ----------
    default : object
        The value when none is given.
    help : str
        A sentence or two that read well in a docstring, under a flag and beside a widget.
    ge, gt, le, lt : float, optional
        Bounds on a number: at least, above, at most, below.
    choices : collection of str, optional
        The words allowed. A mapping also gives each word's title.
    noun : str, optional
        What an error calls an unknown choice, such as "VaR method". By default the option's name.
    advice : str, optional
        What an error tells the user to give. By default it is made from the type and the bounds.
    metavar : str, optional
        What stands for the value in a command's help, such as "YYYY-MM-DD".
    flag_type : type, optional
        Its type on the command line, where Python takes more, such as a table for a number.
    name, type
        The field's name and annotation, which `Options.options` fills in.
    """

    default: Any
    help: str
    ge: float | None = None
    gt: float | None = None
    le: float | None = None
    lt: float | None = None
    choices: Collection[str] = ()
    noun: str | None = None
    advice: str | None = None
    metavar: str | None = None
    flag_type: Any = None
    name: str = ""
    type: Any = Any

    @property
    def description(self) -> str:
        """The help, followed by any choices."""
        return f"{self.help} One of: {', '.join(self.choices)}." if self.choices else self.help

    def check(self, value: Any) -> Any:
        """Return `value` as the option's type, or raise an `InputError` that says what to give."""
        from pydantic import ValidationError

        if type(value).__module__ == "numpy" and getattr(value, "ndim", None) == 0:
            value = value.item()  # pydantic would take NumPy's True for the number 1
        if isinstance(value, int | float) and _LARGEST < abs(value) < math.inf:
            raise InputError(f"{self.name} is larger than {_LARGEST:g}. Give a smaller number.")
        if self.choices and not (value is None and self.default is None):
            return check_choice(self.noun or self.name, value, self.choices)
        # 10.0 may stand for a whole number and a list for a tuple, but "10" and True for neither.
        convertible = isinstance(value, Real | list) and not isinstance(value, bool)
        try:
            return self._adapter().validate_python(value, strict=not convertible)
        except ValidationError as error:
            advice = self._advice() or error.errors()[0]["msg"].replace("Input should", "It should") + "."
            raise InputError(f"{self.name} is {value!r:.80}. {advice}") from None

    @functools.cache  # noqa: B019 (options live as long as their classes)
    def _adapter(self) -> Any:
        from pydantic import ConfigDict, Field, TypeAdapter

        bounded = Annotated[self.type, Field(ge=self.ge, gt=self.gt, le=self.le, lt=self.lt)]  # type: ignore[name-defined]
        return TypeAdapter(bounded, config=ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True))

    def _advice(self) -> str | None:
        kinds = {self.type, *get_args(self.type)}
        if self.advice or not kinds & {int, float}:
            return self.advice
        number = "a finite number" if float in kinds else "a whole number"
        if self.ge is not None and self.le is not None:
            return f"Give {number} from {self.ge:,} to {self.le:,}."
        bounds = {
            "of {:,} or more": self.ge,
            "above {:,}": self.gt,
            "up to {:,}": self.le,
            "below {:,}": self.lt,
        }
        span = " and ".join(words.format(bound) for words, bound in bounds.items() if bound is not None)
        return f"Give {number} {span}".rstrip() + "."


def option(default: Any, help: str, **details: Any) -> Any:
    """Declare a field of an `Options` model. The arguments are the attributes of `Option`."""
    return field(default=default, metadata={"option": Option(default, help, **details)})


@dataclass(frozen=True)
class Options:
    """An analysis's options, checked when they are made. `Model.name` is an option's default.

    A subclass is a frozen dataclass whose fields come from `option`. For rules that join several fields it
    extends `__post_init__`. A plain field is left unchecked, and no interface offers it.
    """

    def __post_init__(self) -> None:
        for name, declared in self.options().items():
            if (value := getattr(self, name)) is not declared.default:
                object.__setattr__(self, name, declared.check(value))

    @classmethod
    @functools.cache
    def options(cls) -> dict[str, Option]:
        """Each option by name, in the order declared."""
        declared = (each for each in fields(cls) if "option" in each.metadata)
        return {
            each.name: replace(each.metadata["option"], name=each.name, type=each.type) for each in declared
        }

    @classmethod
    def shared(cls, name: str, **changes: Any) -> Any:
        """Reuse this model's option `name` as a field of another model, with any attributes changed."""
        declared = replace(cls.options()[name], **changes)
        return field(default=declared.default, metadata={"option": declared})

    @classmethod
    def from_keywords(cls, given: Mapping[str, Any]) -> Self:
        """Make the model from keywords. An unknown one is refused with the nearest known one."""
        for name in given:
            check_choice("option", name, [each.name for each in fields(cls)])
        return cls(**given)

    def keywords(self) -> dict[str, Any]:
        """Every field by name, to pass on to the analysis."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @classmethod
    def document(cls, function: Function) -> Function:
        """Fill a function's docstring: a line such as "{horizon}" becomes that option's numpydoc entry."""
        text = inspect.cleandoc(function.__doc__ or "")
        for name, each in cls.options().items():
            kind = inspect.formatannotation(each.type)
            text = text.replace(
                f"{{{name}}}", f"{name} : {kind}, default {each.default!r}\n    {each.description}"
            )
        function.__doc__ = text
        return function
