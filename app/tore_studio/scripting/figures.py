"""`ts.figure`: panels drawn with no window."""

from __future__ import annotations  # so that help() is readable

import warnings
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from tore_core.atomic import atomic_output
from tore_core.pipeline.evaluator import Evaluator
from tore_studio.document.workspace import Workspace
from tore_studio.drawing.drawer import Drawer
from tore_studio.panels import editing
from tore_studio.panels.context import Sources
from tore_studio.scripting import arguments, host
from tore_studio.scripting.arguments import File, Source
from tore_studio.scripting.environment import environment_kept
from tore_studio.viewer.figures.figure import FigureExport, in_pixels
from tore_studio.viewer.figures.files import STILLS, check_suffix, input_files, png, rgba
from tore_studio.viewer.opening.opener import input_for
from tore_studio.viewer.views import OUTSIDE, at_times, leading, on_recordings, read


class _SharedDrawer(Drawer):
    """One for all figures: with no display an OpenGL context cannot be freed, and a script may draw thousands."""

    def close(self) -> None:
        pass


@cache
def _drawer() -> Drawer:
    drawer = _SharedDrawer()
    host.at_exit(lambda: Drawer.close(drawer))
    return drawer


class Figure:
    """An exact picture of some panels. It shows itself in a notebook."""

    def __init__(self, workspace: Workspace, sources: Sources, evaluator: Evaluator) -> None:
        self.time = leading(workspace, sources).t
        self._inputs = input_files(sources)
        with environment_kept():
            self._figure = FigureExport(workspace, sources, _drawer()).figure(evaluator)
            self._image = self._figure.image()
        self.size = self._figure.size  # width and height, in millimetres
        for note in self._figure.notes:
            hint = " Times are on its own clock: add rec.start to an offset." * (note == OUTSIDE)
            warnings.warn(note + hint, stacklevel=3)

    def __repr__(self) -> str:
        return f"<Figure: {self._image.width()}×{self._image.height()} pixels, at {self.time}>"

    @property
    def array(self) -> np.ndarray:
        """H×W×4 uint8: red, green, blue and opacity."""
        return rgba(self._image)

    def save(self, path: File, *, force: bool = False) -> None:
        """As PDF, SVG or PNG. A file that exists is replaced only with `force`."""
        suffix = check_suffix(path := arguments.path_of(path), STILLS)
        with atomic_output(path, force, self._inputs) as partial:
            partial.write_bytes(self._png if suffix == ".png" else self._figure.file(suffix))

    def _repr_png_(self) -> bytes:
        return self._png

    @cached_property
    def _png(self) -> bytes:
        return png(self._image)


def figure(
    recording: Source | Iterable[Source],
    views: str | Iterable[str] | None = None,
    at: int | Iterable[int] | None = None,
    *,
    resolution: int | tuple[int, int] | None = None,
    label_size: float = 1.0,
    **choices: Any,
) -> Figure:
    """Draw a file, a recording, arrays as `view` takes them, a list of up to four, or a workspace. It needs no display.

    `views` are as `tore render --view` takes them, such as "tore:k=8". `at` is on the first recording's clock, and by
    default a busy moment; with several times, the views are repeated for each. The `choices` are a figure's settings
    (width, font_size, captions, layers, insets, vary and the rest), preset, across, filters, denoise,
    denoise_threshold, models, cameras and channels, the options of `tore_core.open`, and any panel's parameters.
    """
    pixels, reading = arguments.pixels_of(resolution, choices), arguments.take_reading(choices)
    style = arguments.take_figure(choices)
    locations, layout = (
        arguments.locations_of(recording, reading),
        replace(arguments.layout_of(views, **choices), **style),
    )
    if saved := arguments.workspace_file(locations):
        workspace, opened = editing.loaded(saved), []
    else:
        opened = [input_for(each, reading) for each in locations]
        workspace = on_recordings(Workspace(), [input for input, _ in opened])
        layout = layout if layout.views or layout.preset else replace(layout, views=["tore"])
    workspace, sources = read(layout.applied(workspace), (source for _, given in opened for source in given))
    if at is not None or not saved:
        workspace = at_times(workspace, sources, arguments.listed(at), layout.vary is not None)
    workspace = replace(workspace, figure=in_pixels(workspace.figure, *pixels, label_size))
    host.start_for_figures()
    return Figure(workspace, sources, Evaluator())
