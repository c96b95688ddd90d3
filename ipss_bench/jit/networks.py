"""Sorts a few vectors lane by lane, with no branch and without leaving the registers.

The comparisons are those of Batcher's odd-even merge sort. They are written out while compiling,
and LLVM drops those whose result is not used.
"""

from typing import Any

from numba.core import cgutils
from numba.extending import intrinsic


@intrinsic
def greatest_of(typing: Any, kept: Any, new: Any) -> Any:
    """Return the greatest values of each lane in falling order, in a tuple as long as `kept`.

    Both are tuples of vectors of unsigned integers, and `kept` is already in falling order.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kept_vectors, new_vectors = (cgutils.unpack_tuple(builder, each) for each in values)
        merged = _merged(builder, kept_vectors, _sorted(builder, new_vectors))
        return context.make_tuple(builder, kept, merged[: len(kept)])

    return kept(kept, new), emit


def _sorted(builder: Any, vectors: list[Any]) -> list[Any]:
    """Return the vectors in falling order."""
    if len(vectors) == 1:
        return vectors
    half = len(vectors) // 2
    return _merged(builder, _sorted(builder, vectors[:half]), _sorted(builder, vectors[half:]))


def _merged(builder: Any, one: list[Any], other: list[Any]) -> list[Any]:
    """Return two falling lists of vectors as one."""
    if not one or not other:
        return one + other
    if len(one) == len(other) == 1:
        return _in_order(builder, one[0], other[0])
    greatest, *evens = _merged(builder, one[::2], other[::2])
    odds = _merged(builder, one[1::2], other[1::2])
    merged = [greatest]
    for even, odd in zip(evens, odds, strict=False):
        merged += _in_order(builder, even, odd)
    return merged + evens[len(odds) :] + odds[len(evens) :]


def _in_order(builder: Any, one: Any, other: Any) -> list[Any]:
    """Return the greater of the two in each lane, and then the lesser."""
    is_greater = builder.icmp_unsigned(">", one, other)
    return [builder.select(is_greater, one, other), builder.select(is_greater, other, one)]
