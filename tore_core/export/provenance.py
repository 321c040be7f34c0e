"""What a tensor file says of how it was made. It names files, and never their folders."""

from pathlib import Path
from typing import Any

import msgspec

from tore_core.filters.denoise.methods import METHOD
from tore_core.pipeline.specs import Spec


def about(spec: Spec) -> dict[str, Any]:
    """Of the first recording that the spec reads. `denoising` repeats the last such filter."""
    events, _ = next(spec.reads())
    filters = [{"name": each.name, **each.values, **_names(each.files)} for each in events.filters]
    last = next((each for each in reversed(filters) if each["name"] in METHOD.choices), None)
    denoising = last and {"method": last["name"], "threshold": last.get("threshold"), "model": last.get("model")}
    return {"reading": events.source.options, "denoising": denoising, "filters": filters}


def described(spec: Spec) -> dict[str, Any]:
    """The whole spec, as JSON can hold it."""
    return _without_folders(msgspec.to_builtins(spec))


def _without_folders(plain: Any) -> Any:
    if isinstance(plain, list | tuple):
        return [_without_folders(each) for each in plain]
    if not isinstance(plain, dict):
        return plain
    if plain.get("kind") == "source":
        return {"kind": "source", "location": Path(plain["location"]).name, "options": plain.get("options", {})}
    return {key: _names(value) if key == "files" else _without_folders(value) for key, value in plain.items()}


def _names(files: dict[str, str]) -> dict[str, str]:
    return {key: Path(path).name for key, path in files.items()}
