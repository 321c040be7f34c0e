"""Float32 tensors in fewer bytes."""

import numpy as np
from numba import njit

from tore_core.errors import ParameterError
from tore_core.representations.base import Representation

_FLOAT16_LIMIT = float(np.finfo(np.float16).max)


def to_float16(block: np.ndarray) -> np.ndarray:
    if max(block.max(), -block.min()) > _FLOAT16_LIMIT:
        raise ParameterError(f"Values pass {_FLOAT16_LIMIT:,.0f}, the most that float16 holds: choose float32.")
    halves = np.empty(block.shape, np.float16)
    _halve(block.reshape(-1), halves.reshape(-1).view(np.uint16))
    return halves


def to_uint8(block: np.ndarray, representation: Representation, scales: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Codes for a block of tensors, each with its entry of `scales` and `offsets`: value = offset + scale × code."""
    codes = np.empty(block.shape, np.uint8)
    for index, tensor in enumerate(block):
        scales[index], offsets[index] = _steps(tensor, representation)
        _quantise(tensor.reshape(-1), scales[index], offsets[index], codes[index].reshape(-1))
    return codes


def _steps(tensor: np.ndarray, representation: Representation) -> tuple[float, float]:
    """Nothing is clipped, 0 stays exact, and so do whole numbers while they fit."""
    if representation.value_range:
        low, high = representation.value_range
        return (high - low) / 255, low
    low, high = min(float(tensor.min()), 0.0), max(float(tensor.max()), 0.0)
    signed = representation.signed or low < 0
    scale = max(high, -low) / 127 if signed else high / 255
    scale = float(np.float32(max(scale, 1.0) if representation.whole else scale or 1.0))
    return scale, -128 * scale * signed


@njit(nogil=True, cache=True)
def _quantise(values: np.ndarray, scale: float, offset: float, codes: np.ndarray) -> None:
    factor = 1 / np.float64(scale)
    for i in range(len(values)):
        codes[i] = np.int32(min(max((values[i] - offset) * factor + 0.5, 0.0), 255.0))


@njit(nogil=True, cache=True)
def _halve(values: np.ndarray, halves: np.ndarray) -> None:
    """The bits of `astype(float16)` for values that fit, in operations that vectorise, which NumPy's do not."""
    for i in range(len(values)):
        size = np.float32(abs(values[i]))
        bits = size.view(np.int32)
        normal = np.int32(bits - np.int32(0x38000000 - 0xFFF) + (bits >> np.int32(13) & np.int32(1))) >> np.int32(13)
        tiny = np.int32(np.float32(size + np.float32(0.5)).view(np.int32) - np.int32(0x3F000000))  # the sum rounds it
        sign = np.float32(values[i]).view(np.int32) >> np.int32(16) & np.int32(0x8000)
        halves[i] = (tiny if bits < 0x38800000 else normal) | sign
