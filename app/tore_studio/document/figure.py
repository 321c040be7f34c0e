"""How a workspace's panels are set as a figure, for the composer, `tore render` and `ts.figure` alike."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from tore_core.errors import ParameterError
from tore_core.parameters import Choice, Integer, Number, Parameter, Rectangles, Switch, Text, check_time, find

COLUMNS = {"one-column": 88.0, "two-column": 180.0}
MM_PER_INCH = 25.4
MOST_REPEATS, MOST_INSETS = 32, 4
_MILLIMETRES = {"": 1, "mm": 1, "cm": 10, "in": MM_PER_INCH, "pt": MM_PER_INCH / 72.27}  # TeX's point


@dataclass(frozen=True)
class Length(Number):
    """In millimetres. As text it may have another unit, or be the name of a column's width."""

    def parse(self, text: str) -> float:
        text = text.strip().lower()
        if match := re.fullmatch(r"(\d+(?:\.\d*)?) ?(mm|cm|in|pt|)", text):
            return self.check(float(match[1]) * _MILLIMETRES[match[2]])
        if text not in COLUMNS:
            raise self._refusal(f"a length such as 88mm, 3.5in or 252pt, or {' or '.join(COLUMNS)}", repr(text))
        return COLUMNS[text]

    def format(self, value: Any) -> str:
        return f"{value:.6g} mm"


WIDTH = Length("width", "Width", COLUMNS["two-column"], "In mm, cm, in or pt, or one-column or two-column.", 10, 2000)
HEIGHT = Length("height", "Height", None, "By default, as tall as the pictures need.", 1, 5000)
FONT_SIZE = Number("font_size", "Text size (pt)", 8.0, "The size of all the text, in points.", 1, 100)
FONT = Text("font", "Font", "sans", "sans, serif, or the name of an installed font.")
DPI = Number("dpi", "Dots per inch", None, "By default 600, or for a PNG 2200 pixels across and at least 300.", 1, 1e5)
GROUND = Choice(
    "background",
    "Background",
    "white",
    "Transparent has dark labels, for light pages.",
    {"white": "White", "dark": "Dark", "transparent": "Transparent"},
)
CAPTIONS = Choice(
    "captions",
    "Captions",
    "titles",
    "What is written with each panel. Readings are what the window shows under it, such as counts and scores.",
    {"titles": "Titles", "parameters": "With parameters", "readings": "With readings", "none": "None"},
)
LETTERS = Switch("letters", "Letters (a) (b)", True, "Letter the panels, if there are several.")
LAYERS = Choice(
    "layers",
    "Layers",
    None,
    "Which images of a volume are shown. Two are the newest ON and OFF, or an early and a late bin. "
    "By default all, or two where the panels are repeated.",
    {"all": "All", "two": "Two", "one": "One"},
)
TILES = Choice(
    "tiles",
    "Tiles",
    "equal",
    "Whether every image has the same height, each row fills the width, or the panels keep their shares of a row.",
    {"equal": "All equal", "rows": "Fill each row", "weights": "As in the window"},
)
ACROSS = Integer("across", "Panels in a row", None, "By default, the rows are those of the window.", 1, 32)
COLOUR_BARS = Choice(
    "colour_bars",
    "Colour bars",
    "shared",
    "Shared puts the panels of one kind on one scale, with one bar or legend.",
    {"shared": "Shared", "each": "One for each", "none": "None"},
)
PANELS_IN = Choice(
    "panels_in",
    "Panels in",
    None,
    "Whether each repeated panel is a row or a column. By default a column, if any shows several layers.",
    {"rows": "Rows", "columns": "Columns"},
)
INSETS = Rectangles("insets", "Insets", (), "Parts of the sensor to magnify, each as WIDTHxHEIGHT+LEFT+TOP.")
INSET_SIZE = Number("inset_size", "Inset size", 0.4, "The share of an image's side that an inset takes.", 0.1, 0.9)
TIMESTAMP = Switch("timestamp", "Time stamp", False, "Write the time since the recording's start in a corner.")
REPEAT = Choice(
    "repeat",
    "Repeat for",
    "none",
    "Makes a grid, with the panels along one side.",
    {"none": "Nothing", "times": "Times", "recordings": "Recordings", "values": "Values of a parameter"},
)
STYLE: tuple[Parameter, ...] = (
    *(WIDTH, HEIGHT, FONT_SIZE, FONT, CAPTIONS, LETTERS, LAYERS, TILES, ACROSS, PANELS_IN, COLOUR_BARS),
    *(INSETS, INSET_SIZE, GROUND, TIMESTAMP, DPI),
)


@dataclass(frozen=True)
class InFigure:
    """What is chosen for one panel."""

    shown: bool = True
    place: int = 0  # panels are sorted by it, and otherwise keep the window's order
    layers: str = ""  # one of LAYERS, or numbers from 0 as in `0+4`; by default the figure's choice


@dataclass(frozen=True)
class FigureSettings:
    width: float = WIDTH.default
    height: float | None = None
    font_size: float = FONT_SIZE.default
    font: str = FONT.default
    captions: str = CAPTIONS.default
    letters: bool = LETTERS.default
    layers: str | None = None
    tiles: str = TILES.default
    across: int | None = None
    panels_in: str | None = None
    colour_bars: str = COLOUR_BARS.default
    insets: tuple[tuple[int, int, int, int], ...] = ()  # in the sensor's pixels, before any filter
    inset_size: float = INSET_SIZE.default
    background: str = GROUND.default
    timestamp: bool = False
    dpi: float | None = None
    repeat: str = REPEAT.default
    times: tuple[int, ...] = ()  # the workspace's
    parameter: str = ""
    values: tuple[str, ...] = ()  # of that parameter, as they are typed
    headings: tuple[str, ...] = ()  # in place of those of the times, recordings or values

    def changed(self, given: Mapping[str, Any]) -> "FigureSettings":
        """Each is checked. It may be given as text."""
        figure = replace(self, **{name: _checked(name, value) for name, value in given.items()})
        if len(figure.insets) > MOST_INSETS:
            raise ParameterError(f"A figure has up to {MOST_INSETS} insets, one in each corner: give fewer.")
        return figure

    def for_any_recording(self) -> "FigureSettings":
        repeat = self.repeat if self.repeat == "values" else REPEAT.default
        return replace(self, repeat=repeat, times=(), insets=(), headings=self.headings * (repeat == self.repeat))


def checked_layers(text: str) -> str:
    if not re.fullmatch(rf"|{'|'.join(LAYERS.choices)}|\d{{1,4}}(\+\d{{1,4}})*", text := text.strip().lower()):
        raise ParameterError(f"layers must be {', '.join(LAYERS.choices)} or numbers such as 0+4, not {text!r}.")
    return text


def _checked(name: str, value: Any) -> Any:
    if name in ("times", "values", "headings"):
        if len(value := tuple(value)) > MOST_REPEATS:
            raise ParameterError(f"A figure has up to {MOST_REPEATS} {name}, not {len(value)}.")
        return tuple(map(check_time if name == "times" else str, value))
    if name == "parameter":
        return str(value)
    parameter = find((*STYLE, REPEAT), name)
    if value is None and parameter.default is None:
        return None
    return parameter.parse(value) if isinstance(value, str) else parameter.check(value)
