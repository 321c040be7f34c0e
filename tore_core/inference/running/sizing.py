"""How images are resized and padded for a network, and the way back."""

from typing import Any

import numpy as np
from PIL import Image

from tore_core.inference.card import PADDINGS, Card

Size = tuple[int, int]  # height and width


class Sizing:
    """From `size` to `resized`, and then with `padding` to `padded`. `resize` is for a card that does not say."""

    def __init__(self, size: Size, card: Card, resize: str = "none") -> None:
        self.size, self._card, resize = size, card, card.resize or resize
        sides = card.input_shape[-3:-1] if card.channels_last else card.input_shape[-2:]
        wanted = sides if resize != "none" and len(sides) == 2 else (None, None)
        scales = [side / length for side, length in zip(wanted, size, strict=True) if side]
        height, width = (
            max(round(length * min(scales, default=1)), 1) if resize == "fit" else side or length
            for side, length in zip(wanted, size, strict=True)
        )
        self.resized = height, width
        extras = [
            side - length if side else -length % card.size_multiple
            for side, length in zip(wanted, self.resized, strict=True)
        ]
        before = [{"both": each // 2, "both_odd_first": each - each // 2, "end": 0}[card.pad_sides] for each in extras]
        self.padding = [(first, extra - first) for first, extra in zip(before, extras, strict=True)]
        self.padded = height + extras[0], width + extras[1]

    def apply(self, layers: np.ndarray) -> np.ndarray:
        """C×H×W, as the network takes it."""
        if self.resized != self.size:
            layers = _resampled(layers, self.resized, self._card.interpolation)
        if self.padded != self.resized:
            mode: Any = PADDINGS[self._card.padding or ("mirror" if self._card.task == "reconstruct" else "zero")]
            layers = np.pad(layers, [(0, 0), *self.padding], mode)
        return layers

    def undo(self, layers: np.ndarray, interpolation: str = "bilinear") -> np.ndarray:
        """C×H×W from layers that cover the padded input, at any resolution."""
        (top, _), (left, _), (height, width) = *self.padding, self.resized
        if layers.shape[1:] != self.padded:
            layers = _resampled(layers, self.padded, interpolation)
        layers = layers[:, top : top + height, left : left + width]
        return layers if self.resized == self.size else _resampled(layers, self.size, interpolation)

    @property
    def scale(self) -> np.ndarray:
        """Sensor pixels to one of the network's, along x and y."""
        return np.divide(self.size, self.resized)[::-1]

    def points(self, xy: np.ndarray) -> np.ndarray:
        """From the padded input to the sensor, for x and y that count from the top left corner of each."""
        return (xy - [self.padding[1][0], self.padding[0][0]]) * self.scale


def _resampled(layers: np.ndarray, size: Size, interpolation: str) -> np.ndarray:
    method = Image.Resampling[interpolation.upper()]
    return np.array([Image.fromarray(np.asarray(each, np.float32)).resize(size[::-1], method) for each in layers])
