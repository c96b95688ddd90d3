"""A value and an item as one 64-bit key. Sorting keys upward gives falling values, then rising ids."""

from typing import Any

import numpy as np

from ipss_bench.jit.kernels import helper

ITEM_BITS = np.uint64(32)
ITEM_MASK = np.uint64(0xFFFFFFFF)
PADDING = np.uint64(0xFFFFFFFFFFFFFFFF)


@helper
def _reversed_order(bits: Any) -> Any:
    """Turns a float32's bits into an integer that falls as the float rises, and back again."""
    return bits ^ ((bits >> np.uint32(31)) - np.uint32(1)) & np.uint32(0x7FFFFFFF)


@helper
def falling(value: float) -> Any:
    """The value rounded to float32, as an unsigned integer that is smaller for a greater value."""
    return np.uint64(_reversed_order(np.float32(np.float32(value) + np.float32(0)).view(np.uint32)))


@helper
def item_of(key: Any) -> Any:
    return key & ITEM_MASK


@helper
def value_of(key: Any) -> float:
    return np.float64(np.uint32(_reversed_order(key >> ITEM_BITS)).view(np.float32))


def values_of(keys: np.ndarray) -> np.ndarray:
    return _reversed_order.py_func((keys >> ITEM_BITS).astype(np.uint32)).view(np.float32)


def keys_of(values: np.ndarray, items: np.ndarray) -> np.ndarray:
    return _reversed_order.py_func(values.view(np.uint32)).astype(np.uint64) << ITEM_BITS | items
