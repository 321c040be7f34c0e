"""How each type of result is drawn over an image, whichever model or script it came from."""

from functools import singledispatch

import numpy as np

from tore_core.inference.results import Boxes, Classes, Flow, Image, Points, Result, Skeleton
from tore_core.inference.skeleton import BONE_SIDES, BONES, SIDE_COLOURS, SIDES
from tore_studio.panels.content import Overlay, Stroke
from tore_studio.panels.motion import arrows

SIDES_LEGEND = ((SIDE_COLOURS["left"], "left"), (SIDE_COLOURS["right"], "right"))


@singledispatch
def marks(result: Result, name: str, colour: str, size: tuple[int, int]) -> Overlay:
    """`size` is the sensor's."""
    raise NotImplementedError


@marks.register
def _(result: Skeleton, name: str, colour: str, size: tuple[int, int]) -> Overlay:
    if not result.found:
        return Overlay(words=["nobody seen"])
    confidence = result.joints[:, 2]
    words = [f"confidence {confidence.mean():.2f}"]
    return Overlay(skeleton(result.joints[:, :2], confidence), words=words, legend=SIDES_LEGEND, poses=[result.joints])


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
    strokes = [Stroke(box[:2] - 0.5 + corners * box[2:], colour, 1.6) for box in result.boxes]
    texts = [(box[0], box[1], label, colour) for box, label in zip(result.boxes, result.labels, strict=False)]
    return Overlay(strokes, texts=texts, legend=[(colour, name)])


@marks.register
def _(result: Image, name: str, colour: str, size: tuple[int, int]) -> Overlay:
    """A colour image lies over the panel half transparent; a map glows where it is high."""
    values = np.nan_to_num(result.values).clip(0, 1)
    rgba = glow(values, colour) if values.ndim == 2 else np.insert(values * 255, 3, 150, 2).astype(np.uint8)
    return Overlay(images=[(rgba, (0, 0, *size))], legend=[(colour, name)])


@marks.register
def _(result: Flow, name: str, colour: str, size: tuple[int, int]) -> Overlay:
    return arrows.overlay(result)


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
