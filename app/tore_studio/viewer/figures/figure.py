"""A workspace as a figure: exact, and at its size on paper."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QImage, QPainter

from tore_core.atomic import atomic_output
from tore_core.errors import ParameterError
from tore_core.parameters import Integer, Number
from tore_core.pipeline.evaluator import Evaluator
from tore_studio.document.figure import FONT_SIZE, MM_PER_INCH, FigureSettings
from tore_studio.document.workspace import Workspace
from tore_studio.drawing.drawer import Drawer
from tore_studio.drawing.figure.layout import lay_out
from tore_studio.drawing.figure.lettering import SIZE, Lettering
from tore_studio.drawing.figure.painting import Press, paint_sheet
from tore_studio.drawing.theme import THEMES
from tore_studio.panels.context import Sources
from tore_studio.viewer import views
from tore_studio.viewer.composer import Composer
from tore_studio.viewer.figures import files, grid
from tore_studio.viewer.figures.tabling import table_of

MAX_SIDE = 16_384
SIDE = Integer("resolution", "Each side of the resolution", 0, "", 64, MAX_SIDE)
LABEL_SIZE = Number("label_size", "The label size", 1.0, "A factor for larger or smaller labels.", 0.2, 5)
_USUAL_PIXELS, _LEAST_DPI, _VECTOR_DPI = 2200, 300, 600
Progress = Callable[[float], object]


class Figure:
    """Worked out and laid out. One thread uses it, with its composer."""

    def __init__(
        self, workspace: Workspace, sources: Sources, composer: Composer, drawer: Drawer, progress: Progress
    ) -> None:
        self.settings = settings = workspace.figure
        theme, letters = THEMES["dark" if settings.background == "dark" else "light"], Lettering(settings.font)
        self._unit = settings.font_size / SIZE / 72 * MM_PER_INCH  # in millimetres
        table = table_of(workspace, sources, composer, theme, progress)
        height = settings.height and settings.height / self._unit
        margin = SIZE / 2 * (settings.background == "dark")  # on a light page it is flush with the text
        self.sheet = lay_out(table, letters, settings.width / self._unit, height, margin)
        self.size = settings.width, settings.height or self.sheet.height * self._unit  # in millimetres
        self._press = Press(letters, theme, drawer, composer.cache, 0, False, settings.insets, settings.inset_size)
        self.notes = _notes(workspace, sources, [cell.picture.caveats for row in table.rows for cell in row])

    def dpi(self, vector: bool) -> float:
        usual = _VECTOR_DPI if vector else max(_LEAST_DPI, _USUAL_PIXELS * MM_PER_INCH / self.size[0])
        return self.settings.dpi or min(usual, MAX_SIDE * MM_PER_INCH / max(self.size))

    def pixels(self, vector: bool = False) -> tuple[int, int]:
        width, height = (max(1, round(side / MM_PER_INCH * self.dpi(vector))) for side in self.size)
        if max(width, height) > MAX_SIDE:
            raise ParameterError(
                f"That is {width}×{height} pixels, and a figure's sides are {MAX_SIDE} at most: choose fewer."
            )
        return width, height

    def image(self) -> QImage:
        image = self._image(*self.pixels(), self.dpi(False))
        image.setDotsPerMeterX(dots := round(self.dpi(False) / MM_PER_INCH * 1000))
        image.setDotsPerMeterY(dots)
        return image

    def preview(self, width: int, height: int) -> QImage:
        """The PDF, reduced to fit so many pixels."""
        self.pixels(True)
        scale = min(width / self.size[0], height / self.size[1])
        width, height = (max(1, round(side * scale)) for side in self.size)
        return self._image(width, height, self.dpi(True))

    def file(self, suffix: str) -> bytes:
        def paint(painter: QPainter) -> None:
            painter.scale(*[self.settings.font_size / SIZE] * 2)
            self._paint(painter, self.dpi(True), vector=True)

        if suffix == ".png":
            return files.png(self.image())
        self.pixels(True)
        return (files.pdf if suffix == ".pdf" else files.svg)(*self.size, paint)

    def _image(self, width: int, height: int, dpi: float) -> QImage:
        image = QImage(width, height, QImage.Format.Format_ARGB32_Premultiplied)
        if image.isNull():
            raise MemoryError
        image.fill(0)
        with QPainter(image) as painter:
            painter.scale(*[width / self.sheet.width] * 2)
            self._paint(painter, dpi, vector=False)
        return image

    def _paint(self, painter: QPainter, dpi: float, vector: bool) -> None:
        if self.settings.background != "transparent":
            page = QRectF(0, 0, self.sheet.width, self.sheet.height + (not vector) * 2 / painter.transform().m11())
            painter.fillRect(page, QColor(self._press.theme.panel))
        paint_sheet(painter, self.sheet, replace(self._press, detail=dpi / MM_PER_INCH * self._unit, vector=vector))


@dataclass(frozen=True, eq=False)
class FigureExport:
    """Make it on the UI thread, which OpenGL needs. Any thread may then draw it, once."""

    workspace: Workspace
    sources: Sources
    drawer: Drawer = field(default_factory=Drawer, repr=False)

    def image(self, evaluator: Evaluator) -> QImage:
        with closing(self.drawer):
            return self.figure(evaluator).image()

    def run(
        self, evaluator: Evaluator, path: Path, force: bool = False, progress: Progress = lambda _: None
    ) -> list[str]:
        """Returns notes."""
        suffix, inputs = files.check_suffix(path, files.STILLS), files.input_files(self.sources)
        with closing(self.drawer), atomic_output(path, force, inputs) as partial:
            figure = self.figure(evaluator, progress)
            partial.write_bytes(figure.file(suffix))
        return figure.notes

    def figure(self, evaluator: Evaluator, progress: Progress = lambda _: None) -> Figure:
        return Figure(self.workspace, self.sources, Composer(evaluator, self.drawer), self.drawer, progress)


def in_pixels(settings: FigureSettings, width: int | None, height: int | None, label_size: float) -> FigureSettings:
    """With a size in pixels in place of its dots per inch, and its text larger by a factor."""
    font_size = min(max(settings.font_size * LABEL_SIZE.check(label_size), FONT_SIZE.low), FONT_SIZE.high)
    if width is None:
        return replace(settings, font_size=font_size)
    pixel = settings.width / SIDE.check(width)
    tall = settings.height if height is None else pixel * SIDE.check(height)
    return replace(settings, font_size=font_size, dpi=MM_PER_INCH / pixel, height=tall)


def _notes(workspace: Workspace, sources: Sources, caveats: list[str]) -> list[str]:
    """What the window would mark on a panel is not printed on the figure."""
    variants = [each.workspace for each in grid.repeats(workspace)] or [workspace]
    notes = [note for each in variants for note in views.time_notes(each, sources)]
    return list(dict.fromkeys(notes + [f"A panel is marked “{words}”." for words in caveats if words]))
