"""A stream's hot pixels, which are learned once and then fixed."""

import numpy as np

from tore_core.filters.denoise.hot_pixels import heat
from tore_core.live.snapshot import Snapshot

LEARNING = 2_000_000  # µs of a stream that it takes


def fixed_heat(snapshot: Snapshot) -> np.ndarray | None:
    """`heat` of the first snapshot that was asked about and was long enough. None for one that is too short."""
    raw: Snapshot = getattr(snapshot, "parent", snapshot)
    if raw.end - raw.origin < LEARNING:
        return None
    return raw.lasting.get("heat", None, lambda: heat(raw))
