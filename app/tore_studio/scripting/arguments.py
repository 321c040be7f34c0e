"""Checks what scripts give `view` and `figure`, and turns it into the viewer's terms."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from tore_core.errors import ParameterError
from tore_core.formats.options import OPTIONS, check_options, microseconds_in
from tore_core.formats.tables.conventions.columns import by_name, named_unit
from tore_core.pipeline.chains import as_chain
from tore_core.recording.arrays import from_arrays
from tore_core.recording.recording import Recording
from tore_studio.document import storage
from tore_studio.document.figure import ACROSS, STYLE
from tore_studio.document.workspace import MAX_INPUTS
from tore_studio.viewer.views import Layout

File = str | os.PathLike
Source = Recording | File | Mapping[str, Any] | np.ndarray
Filter = str | tuple[str, Mapping[str, Any]]

_FOR_ARRAYS = "time_unit", "size"


def listed(given: Any) -> list[Any]:
    """One thing, several, or None."""
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping) else [given]


def path_of(given: Any) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise ParameterError(f"A file is named by a string or a Path, not by {type(given).__name__}.")
    return Path(given)


def locations_of(given: Source | Iterable[Source], reading: dict[str, Any]) -> list[str | Recording]:
    """Arrays become recordings. If all are arrays, their options are taken out of `reading`."""
    locations: list[Any] = listed(given) if isinstance(given, list | tuple) or hasattr(given, "__next__") else [given]
    if not 0 < len(locations) <= MAX_INPUTS:
        raise ParameterError(f"Give 1 to {MAX_INPUTS} recordings, not {len(locations)}.")
    only_arrays = not any(isinstance(each, Recording | str | os.PathLike) for each in locations)
    own = {name: reading.pop(name) for name in _FOR_ARRAYS if only_arrays and name in reading}
    locations = [
        each if isinstance(each, Recording | str | os.PathLike) else _of_arrays(each, own) for each in locations
    ]
    for each in locations:
        if reading and (isinstance(each, Recording) or workspace_file([os.fspath(each)])):
            raise ParameterError(f"{next(iter(reading))} is for reading a recording's file: give it to tore_core.open.")
    check_options(reading)
    return [each if isinstance(each, Recording) else os.fspath(each) for each in locations]


def _of_arrays(table: Any, reading: Mapping[str, Any]) -> Recording:
    """From anything with named columns: a dict, a structured array or a data frame."""
    names = [*(table.keys() if hasattr(table, "keys") else getattr(getattr(table, "dtype", None), "names", None) or ())]
    if not (roles := by_name(list(map(str, names)))):
        raise ParameterError(
            f"Give a path, a recording, or events by name as in dict(t=t, x=x, y=y, p=p), not {type(table).__name__}"
            + f" with {', '.join(map(str, names))}" * bool(names)
            + ". To lay a picture over events, use the window's add_image."
        )
    check_options(reading)
    given = {each.name: each.check(reading[each.name]) for each in OPTIONS if reading.get(each.name) is not None}
    columns = {role: table[names[roles[role]]] for role in "txyp"}
    unit = given.get("time_unit") or named_unit(str(names[roles["t"]]))
    with suppress(ValueError):  # from_arrays says what is wrong with a ragged list
        if (t := np.asarray(columns["t"])).dtype.kind in "uif" and unit:
            columns["t"] = np.rint(t.astype(np.longdouble) * microseconds_in(unit))
    return from_arrays(**columns, **dict(zip(("width", "height"), given.get("size", ()), strict=False)))


def workspace_file(locations: list[str | Recording]) -> Path | None:
    match locations:
        case [str(name)] if name.lower().endswith(storage.SUFFIX):
            return Path(name)
    return None


def layout_of(
    views: str | Iterable[str] | None = None,
    *,
    preset: str | None = None,
    across: int | None = None,
    filters: Filter | Iterable[Filter] | None = None,
    models: File | Iterable[File] | None = None,
    denoise: str | None = None,
    denoise_threshold: float | None = None,
    cameras: File | None = None,
    channels: Iterable[int] | None = None,
    **parameters: Any,
) -> Layout:
    views = listed(views)
    if not all(isinstance(each, str) for each in views):
        raise ParameterError('A view is a text such as "tore" or "tore:k=8".')
    return Layout(
        views,
        preset,
        across,
        parameters,
        as_chain(filters),
        list(map(path_of, listed(models))),
        denoise,
        denoise_threshold=denoise_threshold,
        cameras=None if cameras is None else path_of(cameras),
        channels=listed(channels),
    )


def take_reading(choices: dict[str, Any]) -> dict[str, Any]:
    """Remove the options of `tc.open` from the keywords, and return them."""
    return {each.name: choices.pop(each.name) for each in OPTIONS if each.name in choices}


def pixels_of(resolution: int | tuple[int, int] | None, choices: Mapping[str, Any]) -> tuple[Any, Any]:
    """The width and the height, each None if it is not given."""
    if resolution is not None and choices.get("dpi") is not None:
        raise ParameterError("Give a resolution or dots per inch, not both.")
    if resolution is not None and len(listed(resolution)) not in (1, 2):
        raise ParameterError(f"The resolution is a width, or a width and a height, not {resolution!r}.")
    width, height, *_ = *listed(resolution), None, None
    return width, height


def take_figure(choices: dict[str, Any]) -> dict[str, Any]:
    """Remove a figure's settings from the keywords, and return them as a layout's fields."""
    style = {each.name: choices.pop(each.name) for each in STYLE if each.name in choices and each is not ACROSS}
    if "headings" in choices:
        style["headings"] = listed(choices.pop("headings"))
    vary = choices.pop("vary", None)
    if isinstance(vary, Mapping) and len(vary) == 1:
        [(name, values)] = vary.items()
        return {"style": style, "vary": (str(name), listed(values))}
    if not isinstance(vary, str | None):
        raise ParameterError(f'vary is "recording", or one parameter as in {{"k": [1, 2, 4]}}, not {vary!r}.')
    return {"style": style, "vary": vary}
