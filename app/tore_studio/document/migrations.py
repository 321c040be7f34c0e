"""Brings a stored workspace of any released version up to the present one, as plain JSON values."""

from collections.abc import Callable
from typing import Any

import msgspec

from tore_studio.document.workspace import OWN_MODEL


class _Version1(msgspec.Struct):
    """Only what version 2 keeps elsewhere."""

    inputs: list[dict[str, Any]] = []
    panels: list[dict[str, Any]] = []
    region: Any = None
    masks: Any = ()
    channels: list[Any] = []
    denoising: dict[str, Any] = {}
    models: dict[str, str] = {}


def _from_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Masks and the region were every recording's, and a user's denoising model ran in place of both shipped ones."""
    old = msgspec.convert(stored, _Version1)

    def method(name: Any) -> Any:
        return OWN_MODEL if "denoise" in old.models and name in ("fast", "cnn") else name

    shared, cameras = {"region": old.region, "masks": old.masks}, dict(enumerate(old.channels))
    return stored | {
        "inputs": [input | shared | {"id": n, "camera": cameras.get(n)} for n, input in enumerate(old.inputs)],
        "panels": [panel | {"denoiser": method(panel.get("denoiser", ""))} for panel in old.panels],
        "denoising": old.denoising | {"method": method(old.denoising.get("method", "fast"))},
    }


_STEPS: tuple[Callable[[dict[str, Any]], dict[str, Any]], ...] = (_from_1,)
VERSION = len(_STEPS) + 1


def migrated(stored: dict[str, Any]) -> dict[str, Any]:
    for step in _STEPS[stored["version"] - 1 :]:
        stored = step(stored)
    return stored
