"""What a classifier gets to see."""

import numpy as np
from PIL import Image

from tore_core.inference.card import Card
from tore_core.recording.events import Events
from tore_core.recording.recording import Recording
from tore_core.representations.base import Representation


def model_input(source: Representation, t: int, card: Card) -> np.ndarray:
    """The representation, normalised and stretched to the card's size: C×H×W."""
    return stretched(layers_at(source, t, card), card)


def layers_at(source: Representation, t: int, card: Card) -> np.ndarray:
    """At their own size. The card's options may `crop` them to the events, and lay them out as a `mosaic`."""
    if card.options.get("crop"):
        source = type(source)(_cropped(source.recording, t - source.reach.back, t), **source.values)
    values = source.arrange(source.at(t)).images if card.options.get("mosaic") else source.at(t)
    return (values.reshape(-1, *values.shape[-2:]) - np.float32(card.offset)) * np.float32(card.gain)


def stretched(layers: np.ndarray, card: Card) -> np.ndarray:
    size = card.input_shape[3] or layers.shape[2], card.input_shape[2] or layers.shape[1]
    if size[::-1] == layers.shape[1:]:
        return layers
    return np.array([Image.fromarray(layer).resize(size, Image.Resampling.BILINEAR) for layer in layers])


def _cropped(recording: Recording, start: int, end: int) -> Recording:
    """The events, in the top left of the least square that holds them."""
    events = recording.events(max(start, recording.start), end)
    x, y = (each - each.min(initial=0xFFFF) for each in (events.x, events.y))
    side = int(max(x.max(initial=0), y.max(initial=0))) + 1
    return Recording(Events(events.t, x, y, events.p), side, side)
