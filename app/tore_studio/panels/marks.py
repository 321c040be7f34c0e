"""How each type of result is drawn over an image, whichever model or script it came from."""

from functools import singledispatch

import numpy as np

from tore_core.inference.results import Boxes, Classes, Flow, Image, Landmarks, Map, Mask, Points, Result, Skeleton
from tore_core.inference.skeleton import BONE_SIDES, BONES, HEAD, SIDE_COLOURS, SIDES, box_around, person_colour
from tore_studio.panels.content import Overlay, Stroke
from tore_studio.panels.motion import arrows

SIDES_LEGEND = ((SIDE_COLOURS["left"], "left"), (SIDE_COLOURS["right"], "right"))
CLASS_COLOURS = ("#c8f050", "#b48cff", "#2fc9b0", "#ff5ca8", "#4be38a", "#e8ebf0", "#e5484d", "#7d8a3c", "#8a4f9e")
_BACKGROUND = ("background", "none", "void", "0")  # as the first class of a mask, it is left dark
_MOST_NAMED, _MOST_LABELS = 6, 20


@singledispatch
def marks(result: Result, name: str, colour: str, size: tuple[int, int]) -> Overlay:
    """`size` is the sensor's."""
    raise NotImplementedError


@marks.register
def _(result: Skeleton, name: str, colour: str, size: tuple[int, int]) -> Overlay:
    if not result.found:
        return Overlay(words=["nobody seen"])
    people = result.everybody
    strokes = [stroke for joints in people.values() for stroke in skeleton(joints[:, :2], joints[:, 2])]
    words, tags = f"confidence {result.joints[:, 2].mean():.2f}", []
    if result.people is not None:
        words = "1 person" if len(people) == 1 else f"{len(people)} people"
        for number, joints in people.items():
            x, y = (joints[HEAD, :2] - 0.05 * box_around(joints[:, :2]).side).tolist()
            tags += [(x, y, str(number), person_colour(number))] * (number > 0)
    return Overlay(strokes, tags=tags, words=[words], legend=SIDES_LEGEND, poses=list(people.values()))


@marks.register
def _(result: Classes, name: str, colour: str, size: tuple[int, int]) -> Overlay:
    best = result.best
    return Overlay(words=["no events to classify" if best is None else f"{name} {best}: {result.odds[best]:.0%}"])


@marks.register
def _(result: Points, name: str, colour: str, size: tuple[int, int]) -> Overlay:
    return Overlay([Stroke(result.xy, colour, 0, dot=3)], legend=[(colour, name)])


@marks.register
def _(result: Boxes, name: str, colour: str, size: tuple[int, int]) -> Overlay:
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)])
    labels, colours, legend = list(result.labels), [colour] * len(result.boxes), [(colour, name)]
    if result.classes is not None and result.scores is not None:
        labels = [f"{label}: {score:.0%}" for label, score in zip(labels, result.scores, strict=True)][:_MOST_LABELS]
        colours, legend = [CLASS_COLOURS[each % len(CLASS_COLOURS)] for each in result.classes], []
    boxes = list(zip(result.boxes, colours, strict=True))
    strokes = [Stroke(box[:2] - 0.5 + corners * box[2:], each, 1.6) for box, each in boxes]
    tags = [(box[0], box[1], label, each) for (box, each), label in zip(boxes, labels, strict=False)]
    return Overlay(strokes, tags=tags[::-1], legend=legend)


@marks.register
def _(result: Image, name: str, colour: str, size: tuple[int, int]) -> Overlay:
    """A colour image lies over the panel half transparent; a map glows where it is high."""
    values = np.nan_to_num(result.values).clip(0, 1)
    rgba = glow(values, colour) if values.ndim == 2 else np.insert(values * 255, 3, 150, 2).astype(np.uint8)
    return Overlay(images=[(rgba, (0, 0, *size))], legend=[(colour, name)])


@marks.register
def _(result: Flow, name: str, colour: str, size: tuple[int, int]) -> Overlay:
    return arrows.overlay(result)


@marks.register
def _(result: Map, name: str, colour: str, size: tuple[int, int]) -> Overlay:
    """It glows where it is high."""
    values, known = result.values, result.values[np.isfinite(result.values)]
    low, high = np.quantile(known, [0.01, 0.99]) if len(known) else (0, 1)
    shown = marks(Image((values - low) / ((high - low) or 1) * 0.7), name, colour, size)
    return shown + Overlay(readers=[lambda x, y: f"{values[y, x]:.4g} {result.unit}".strip()])


@marks.register
def _(result: Mask, name: str, colour: str, size: tuple[int, int]) -> Overlay:
    names, images = [*result.names, "no class"], [(class_colours(result)[result.classes], (0, 0, *size))]
    return Overlay(images=images, legend=mask_legend(result), readers=[lambda x, y: names[result.classes[y, x]]])


@marks.register
def _(result: Landmarks, name: str, colour: str, size: tuple[int, int]) -> Overlay:
    places, count = result.joints[:, :2], int(np.isfinite(result.joints[:, 0]).sum())
    styles = ("#000000", 4.5, 0.55), (colour, 2.2, 1.0)
    bones = [Stroke(places[list(bone)], *style) for style in styles for bone in result.bones]

    def read(x: int, y: int) -> str:
        distances = np.nan_to_num(np.hypot(*(places - (x, y)).T), nan=np.inf)
        return result.names[distances.argmin()] if distances.min() < max(size) / 40 else "no joint"

    words = [f"{count} of {len(places)} joints"]
    return Overlay([*bones, Stroke(places, colour, 0, dot=3.2)], words=words, readers=[read])


def class_colours(mask: Mask) -> np.ndarray:
    """RGBA for each class, and last for none. Past the palette's end its colours come again, darker."""
    colours, first = np.zeros((len(mask.names) + 1, 4), np.uint8), mask.names[0].lower() in _BACKGROUND
    for index in range(len(mask.names) - first):
        turn, place = divmod(index, len(CLASS_COLOURS))
        colours[index + first] = (
            *(int(each * 0.65 ** (turn % 3)) for each in bytes.fromhex(CLASS_COLOURS[place][1:])),
            120,
        )
    return colours


def mask_legend(mask: Mask) -> list[tuple[str, str]]:
    """The classes that cover the most."""
    colours, shares = class_colours(mask), np.array(list(mask.curves().values()))
    most = sorted(each for each in np.argsort(-shares)[:_MOST_NAMED] if shares[each] and colours[each, 3])
    return [("#" + colours[each, :3].tobytes().hex(), mask.names[each]) for each in most]


def glow(levels: np.ndarray, colour: str) -> np.ndarray:
    rgba = np.empty((*levels.shape, 4), np.uint8)
    rgba[..., :3], rgba[..., 3] = list(bytes.fromhex(colour[1:])), levels.clip(0, 1) * 230
    return rgba


def skeleton(joints: np.ndarray, confidence: np.ndarray, outline: bool = True) -> list[Stroke]:
    """Less certain joints are fainter. A dark outline keeps it readable over any image."""
    opacity = np.clip(0.3 + 1.4 * confidence, 0, 1)
    strokes = [Stroke(joints[list(bone)], "#000000", 4.5, 0.55) for bone in BONES if outline]
    for bone, side in zip(BONES, BONE_SIDES, strict=True):
        colour = SIDE_COLOURS[side] if outline or side != "centre" else "text"
        strokes.append(Stroke(joints[list(bone)], colour, 2.2, float(opacity[list(bone)].min())))
    for index, side in enumerate(SIDES):
        colour = SIDE_COLOURS[side] if outline or side != "centre" else "text"
        strokes.append(Stroke(joints[index : index + 1], colour, 0, float(opacity[index]), 3.2 if index else 5))
    return strokes
