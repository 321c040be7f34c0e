"""Brings a stored workspace of any released version up to the present one, as plain JSON values."""

from collections.abc import Callable
from typing import Any

import msgspec

_USUAL = {"name": "fast", "values": {"threshold": 0.5}, "files": {}}


class _Denoising(msgspec.Struct):
    method: str = "fast"
    values: dict[str, Any] = {}
    threshold: float = 0.5


class _Panel(msgspec.Struct):
    input: int = 0
    values: dict[str, Any] = {}
    denoised: bool = False
    denoiser: str = ""


class _Version1(msgspec.Struct):
    """Only what version 2 keeps elsewhere."""

    inputs: list[dict[str, Any]] = []
    panels: list[dict[str, Any]] = []
    region: Any = None
    masks: Any = ()
    channels: list[Any] = []
    denoising: _Denoising = msgspec.field(default_factory=_Denoising)
    models: dict[str, str] = {}


def _from_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Masks, the region and denoising were every recording's. A user's network ran in place of both shipped ones."""
    old = msgspec.convert(stored, _Version1)
    panels = msgspec.convert(old.panels, list[_Panel])
    network, usual = old.models.pop("denoise", None), old.denoising.method.lower()

    def denoising(method: str) -> dict[str, Any]:
        # Version 1 did not store its default window.
        values: dict[str, Any] = {"window": 20_000} if method in ("baf", "stcf") else {}
        values = values | (old.denoising.values if method == usual else {}) | {"threshold": old.denoising.threshold}
        files = {"model": network} if network and method in ("fast", "cnn") else {}
        return {"name": method, "values": values, "files": files}

    def denoised(id: int) -> bool:
        return any(each.denoised and each.input == id and each.denoiser in ("", usual) for each in panels)

    def chain(id: int) -> list[dict[str, Any]]:
        chosen = denoised(id) or denoising(usual) != _USUAL
        # A network that nothing runs is kept, switched off, unless colouring by noise would take it up.
        coloured = any(each.values.get("colour_by") == "noise" for each in panels)
        unused = bool(network) and usual not in ("fast", "cnn") and (denoised(id) or not coloured)
        return [denoising("fast") | {"enabled": False}] * unused + [
            denoising(usual) | {"enabled": denoised(id)}
        ] * chosen

    def filters(panel: _Panel) -> dict[str, Any]:
        if panel.denoiser not in ("", usual):
            return {"filters": [denoising(panel.denoiser) | {"enabled": panel.denoised}]}
        return {"before_denoising": denoised(panel.input) and not panel.denoised}

    def source(fields: dict[str, Any], panel: _Panel) -> dict[str, Any]:
        reconstructs = fields.get("kind") in ("reconstruction", "model_input")
        if fields.get("kind") == "iets":
            return {"values": {"channels": "rgb"} | panel.values}
        return {"values": {"using": "past"} | panel.values} if reconstructs else {}

    shared, cameras = {"region": old.region, "masks": old.masks}, dict(enumerate(old.channels))
    return stored | {
        "inputs": [
            {"filters": chain(n)} | input | shared | {"id": n, "camera": cameras.get(n)}
            for n, input in enumerate(old.inputs)
        ],
        "panels": [
            fields | filters(panel) | source(fields, panel) for fields, panel in zip(old.panels, panels, strict=True)
        ],
        "models": old.models,
    }


_STEPS: tuple[Callable[[dict[str, Any]], dict[str, Any]], ...] = (_from_1,)
VERSION = len(_STEPS) + 1


def migrated(stored: dict[str, Any]) -> dict[str, Any]:
    for step in _STEPS[stored["version"] - 1 :]:
        stored = step(stored)
    return stored
