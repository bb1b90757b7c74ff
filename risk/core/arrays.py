"""Names for the array types in signatures, and the blocks that long arrays are worked through in."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Floats: TypeAlias = NDArray[Any]
Ints: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[Any]


def blocks(count: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` items that together cover `count` items."""
    size = max(size, 1)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
