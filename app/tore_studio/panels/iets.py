"""The IETS image, flat and as the paper's 3D mesh."""

import numpy as np

from tore_core.parameters import Choice
from tore_core.pipeline.evaluation import Evaluation
from tore_core.pipeline.specs import RepresentationSpec
from tore_core.representations.iets import EVENTS, Iets
from tore_core.units import format_count
from tore_studio.document.workspace import Orbit
from tore_studio.panels import ticks
from tore_studio.panels.content import Axis, Layers, Plane, Scene
from tore_studio.panels.context import PanelContext
from tore_studio.panels.kind import COLOURS
from tore_studio.panels.representation import kind_for, window_words

POLARITY = Choice(
    "polarity",
    "Polarity",
    "both",
    "Whose times give the mesh its height.",
    {"both": "Newer of ON and OFF", "on": "ON", "off": "OFF"},
)
CHANNELS = Choice(
    "channels",
    "Colours",
    "polarity",
    "The colours of the three channels. The values stay as they are.",
    {"polarity": "Orange and blue", "rgb": "As an RGB image"},
)
_COUNT = "#1a7a2c"  # dark, so that a busy pixel keeps its polarity's hue
_FLOOR = np.array([list(bytes.fromhex(each[1:])) for each in ("#3fa7ff", _COUNT, "#ffb02e")], np.float32)
_TINTS = {"polarity": ("off", _COUNT, "on"), "rgb": ()}
_MESH_COLUMNS = 180  # in the window; an export draws every pixel
_FLOOR_LEVEL = 0.45


class CountedIets(RepresentationSpec, tag="counted_iets", frozen=True):
    """The image, with how many events there are of each sort."""

    def value(self, node: Iets, t: int) -> tuple[np.ndarray, dict[str, int]]:
        image = np.empty(node.shape, np.float32)
        return image, node.fill_and_count(t, image)


def specs(context: PanelContext) -> list[CountedIets]:
    return [CountedIets(context.events, Iets.name, context.representation(Iets).values)]


def _image(found: Evaluation) -> tuple[np.ndarray, str]:
    (image, counts), values = found.value, found.node.values
    order = sorted(counts, key=lambda name: name != values["events"])
    words = [f"{EVENTS.choices[name]} {format_count(counts[name])}" for name in order]
    return image, " · ".join([*words, window_words(values)])


def build_image(context: PanelContext, found: Evaluation) -> Layers:
    image, caption = _image(found)
    return Layers(
        values=image[None],
        tensor=image,
        rgb=True,
        caption=caption,
        tints=(tints := _TINTS[context.values[CHANNELS.name]]),
        legend=tuple(zip(tints or ("#ff4040", "#30d040", "#4060ff"), ("OFF time", "count", "ON time"), strict=True)),
        describe=lambda x, y: ["OFF {:.3f} · count {:.3f} · ON {:.3f}".format(*image[:, y, x])],
    )


def build_surface(context: PanelContext, found: Evaluation) -> Scene:
    image, caption = _image(found)
    height, width = image.shape[1:]
    step = 1 if context.exact else -(-width // _MESH_COLUMNS)
    channels = {"both": slice(0, 3, 2), "on": slice(2, 3), "off": slice(0, 1)}[context.values["polarity"]]
    coarse = _highest(image, step)
    return Scene(
        size=(1, 0.62, height / width),
        axes=(
            Axis("x (px)", ticks.linear(0, width, most=4)),
            Axis("time in window", [(_FLOOR_LEVEL, "0"), (1, "1")]),
            Axis("y (px)", ticks.linear(0, height, most=4)),
        ),
        view=Orbit(-28, 26),
        heights=coarse[channels].max(axis=0),
        floor_level=_FLOOR_LEVEL,
        plane=Plane(
            (np.moveaxis(coarse, 0, -1) @ _FLOOR).clip(0, 255).astype(np.uint8, order="C"),
            np.array([[0, 0, 0], [1, 0, 0], [0, 0, 1], [1, 0, 1]]),
        ),
        colours="viridis",
        tensor=image,
        caption=caption + (f" · highest of each {step}×{step}" if step > 1 else ""),
    )


def _highest(image: np.ndarray, step: int) -> np.ndarray:
    """The largest value in each block; a remainder at the edges is left out."""
    step = min(step, *image.shape[1:])
    height, width = (length - length % step for length in image.shape[1:])
    rows = image[:, :height, :width].reshape(3, -1, step, width).max(axis=2)
    return np.maximum.reduce([rows[..., offset::step] for offset in range(step)])


_BOTH = {"specs": specs, "parameters": tuple(each for each in Iets.parameters if each is not EVENTS), "quick": EVENTS}
IMAGE = kind_for(Iets, build_image, options=(EVENTS, CHANNELS), twin="surface", **_BOTH)
SURFACE = kind_for(
    Iets,
    build_surface,
    name="surface",
    title="IETS mesh",
    help="The time surface as a 3D mesh above its image.",
    options=(EVENTS, POLARITY, COLOURS),
    spatial=True,
    twin="iets",
    **_BOTH,
)
