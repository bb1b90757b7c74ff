"""A dict that cannot be changed."""

from typing import Any, NoReturn, TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


class ReadOnlyDict(dict[Key, Value]):
    """A read-only dict. Unlike `types.MappingProxyType` it pickles, so a market can be sent to a worker."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("This dict belongs to a market, which does not change. Change a copy: dict(...).")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)
