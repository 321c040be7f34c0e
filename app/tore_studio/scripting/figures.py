"""`ts.figure`: panels drawn with no window."""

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
from tore_studio.viewer.figure import POINTS_ACROSS, Sheet
from tore_studio.viewer.figure_files import STILLS, FigureExport, check_suffix, input_files, png, rgba
from tore_studio.viewer.opening.opener import input_for
from tore_studio.viewer.views import at_time, leading, on_recordings, read, time_notes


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

    def __init__(self, workspace: Workspace, sources: Sources, sheet: Sheet, evaluator: Evaluator) -> None:
        self.time = leading(workspace, sources).t
        self._parts, self._evaluator = (workspace, sources, sheet), evaluator
        with environment_kept():
            self._image = FigureExport(*self._parts, drawer=_drawer()).image(evaluator)

    def __repr__(self) -> str:
        return f"<Figure: {self._image.width()}×{self._image.height()} pixels, at {self.time}>"

    @property
    def array(self) -> np.ndarray:
        """H×W×4 uint8: red, green, blue and opacity."""
        return rgba(self._image)

    def save(self, path: File, *, force: bool = False) -> None:
        """As PNG or PDF. A file that exists is replaced only with `force`."""
        path = arguments.path_of(path)
        if check_suffix(path, STILLS) == ".pdf":
            FigureExport(*self._parts, drawer=_drawer()).run(self._evaluator, path, force)
            return
        with atomic_output(path, force, input_files(self._parts[1])) as partial:
            partial.write_bytes(self._png)

    def _repr_png_(self) -> bytes:
        return self._png

    @cached_property
    def _png(self) -> bytes:
        return png(self._image)


def figure(
    recording: Source | Iterable[Source],
    views: str | Iterable[str] | None = None,
    at: int | None = None,
    *,
    resolution: int | tuple[int, int] = 2 * POINTS_ACROSS,
    label_size: float = 1.0,
    background: str = "white",
    timestamp: bool = False,
    **choices: Any,
) -> Figure:
    """Draw a recording, a file, a list of up to four of those, or a saved workspace. It needs no display.

    `views` are as `tore render --view` takes them, such as "tore:k=8". `at` is on the first recording's clock, and by
    default a busy moment. The `choices` are preset, across, filters, denoise, denoise_threshold, models, cameras and
    channels, the options of `tc.open`, and any panel's parameters, such as k and tau.
    """
    sheet, reading = arguments.sheet_of(resolution, label_size, background, timestamp), arguments.take_reading(choices)
    locations, layout = arguments.locations_of(recording, reading), arguments.layout_of(views, **choices)
    if saved := arguments.workspace_file(locations):
        workspace, opened = editing.loaded(saved), []
    else:
        opened = [input_for(each, reading) for each in locations]
        workspace = on_recordings(Workspace(), [input for input, _ in opened])
        layout = layout if layout.views or layout.preset else replace(layout, views=["tore"])
    workspace, sources = read(layout.applied(workspace), (source for _, given in opened for source in given))
    if at is not None or not saved:
        workspace = at_time(workspace, sources, at)
    for note in time_notes(workspace, sources):
        warnings.warn(f"{note} Times are on its own clock: add rec.start to an offset.", stacklevel=2)
    host.start_for_figures()
    return Figure(workspace, sources, sheet, Evaluator())
