"""What a panel shows, before it is given a size and colours."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from tore_studio.document.workspace import Orbit

Ticks = Sequence[tuple[float, str]]  # a place from 0 to 1, and what is written there


@dataclass(frozen=True, eq=False)
class Dots:
    """Events to mark over an image."""

    x: np.ndarray
    y: np.ndarray
    colour: np.ndarray  # uint8 indices into the palette
    palette: tuple[str, ...]
    strength: float = 1.0  # each takes its pixel this share of the way to its colour


@dataclass(frozen=True, eq=False)
class Stroke:
    """Lines through points in sensor pixels, or in a scene's units. A NaN breaks the line."""

    points: np.ndarray
    colour: str
    width: float = 2.0
    opacity: float = 1.0
    dot: float = 0.0  # the radius of a dot at each point


@dataclass(frozen=True, eq=False, kw_only=True)
class Content:
    caption: str = ""
    of_machine: Sequence[str] = ()  # the parts of the caption that a figure leaves out, such as a run's time
    legend: Sequence[tuple[str, str]] = ()  # a colour, or the name of one of the theme's, and its meaning
    tensor: np.ndarray | None = None  # the array that Python gives for this panel
    empty: float = 0.0  # the value of a cell without events
    colours: str = "grey"
    ticks: Ticks = ()  # of the colour bar; there is none without them
    bar_title: str = ""
    caveat: str = ""  # beside those of its evaluations


@dataclass(frozen=True, eq=False, kw_only=True)
class Layers(Content):
    """A grid of images with one colour scale."""

    values: np.ndarray  # float32 (rows, columns, H, W); if `rgb`, (1, 3, H, W) for one colour image
    labels: Sequence[str] = ()  # one for each image, row by row
    low: float = 0.0  # the values at the colour map's two ends; `low` may be the greater
    high: float = 1.0
    fitted: bool = False  # those were chosen to suit the values, and a figure may widen them
    logarithmic: bool = False  # the colours follow the values' logarithm
    rgb: bool = False
    tints: tuple[str, ...] = ()  # of the three channels of `rgb`, if they are not red, green and blue
    pixel_size: float = 1.0  # sensor pixels along the side of one of its own
    on_sensor: bool = True  # False for a crop or a resized copy, where overlays would land in the wrong place
    dots: Dots | None = None
    overlay: "Overlay | None" = None  # its own, under any that are switched on
    wheel: str = ""  # the speed at the rim of a colour wheel, if that is its key
    rim: float = 0.0  # the same as a number
    on_wheel: "Callable[[float], Layers] | None" = None  # the same flow, with another speed at the rim
    numbers: "Layers | None" = None  # what a difference is taken of, where the values are only colours
    categories: bool = False  # the values are classes, so a difference only says where two disagree
    against: "Layers | None" = None  # shown right of the wipe
    sides: tuple[str, str] = ("", "")  # names for the two sides of the wipe
    describe: Callable[[int, int], list[str]] | None = None  # a pixel, in words for each image

    @property
    def grid(self) -> tuple[int, int]:
        return (1, 1) if self.rgb else (self.values.shape[0], self.values.shape[1])

    @property
    def extent(self) -> tuple[int, int]:
        """Its width and height in sensor pixels."""
        return round(self.values.shape[3] * self.pixel_size), round(self.values.shape[2] * self.pixel_size)

    def read(self, x: int, y: int) -> list[str]:
        """A sensor pixel in words, for each image; nothing if it lies outside."""
        column, row = int(x / self.pixel_size), int(y / self.pixel_size)
        if not (row < self.values.shape[2] and column < self.values.shape[3]):
            return []
        if self.describe is not None:
            return self.describe(column, row)
        words = [f"{value:.4g}" for value in self.values[:, :, row, column].ravel()]
        return [", ".join(words)] if self.rgb else words


@dataclass(frozen=True)
class Axis:
    title: str
    ticks: Ticks


@dataclass(frozen=True, eq=False)
class Plane:
    """An RGB image on one cross-section of a scene's box."""

    image: np.ndarray  # uint8 (H, W, 3)
    corners: np.ndarray  # (4, 3): the image's top left, top right, bottom left and bottom right
    opacity: float = 1.0


@dataclass(frozen=True, eq=False, kw_only=True)
class Scene(Content):
    """Things in a box. Their coordinates run from 0 to 1 along its width, its height (up) and its depth (near)."""

    size: tuple[float, float, float]
    axes: tuple[Axis, Axis, Axis]
    view: Orbit = field(default_factory=Orbit)
    points: np.ndarray | None = None  # float32 (N, 4): place, then level from 0 to 1 in the colour map
    point_size: float = 1.5
    edges: np.ndarray | None = None  # (M, 2) indices of points to join
    heights: np.ndarray | None = None  # (H, W) from 0 to 1: a surface over the floor
    floor_level: float = 0.0  # how high up the box the surface's 0 lies
    plane: Plane | None = None
    strokes: Sequence[Stroke] = ()
    texts: Sequence[tuple[np.ndarray, str, str]] = ()  # a point, the words above it, and their colour
    palette: tuple[str, ...] = ()  # in place of the colour map: level (i + ½) / len picks colour i


@dataclass(frozen=True, eq=False, kw_only=True)
class Message(Content):
    """Words in place of a picture."""

    text: str


RUNNING = Message(text="Running the model…")


@dataclass(frozen=True, eq=False)
class Overlay:
    """What results add over a 2D panel, in sensor pixels."""

    strokes: Sequence[Stroke] = ()
    images: Sequence[tuple[np.ndarray, tuple[float, float, float, float]]] = ()  # RGBA, and the box that it fills
    texts: Sequence[tuple[float, float, str, str]] = ()  # x, y, words and colour
    tags: Sequence[tuple[float, float, str, str]] = ()  # the same, above that place and on the first image only
    words: Sequence[str] = ()
    legend: Sequence[tuple[str, str]] = ()
    readers: Sequence[Callable[[int, int], str]] = ()  # each adds words about the pixel under the pointer
    poses: Sequence[np.ndarray] = ()  # 13×3 for each skeleton that is drawn, so that its joints can be corrected

    def __add__(self, other: "Overlay") -> "Overlay":
        return Overlay(*([*mine, *getattr(other, name)] for name, mine in vars(self).items()))
