"""The image that a model reconstructs from the events."""

from typing import Any, NamedTuple

import numpy as np

from tore_core.parameters import Switch
from tore_core.pipeline.evaluation import Evaluation
from tore_core.pipeline.specs import ModelSpec, OfModel, Spec
from tore_core.representations.tore import TAU, TAU_PRIME, K, Tore
from tore_core.units import format_duration
from tore_studio.panels.camera import frame_levels
from tore_studio.panels.content import RUNNING, Content, Layers
from tore_studio.panels.context import PanelContext
from tore_studio.panels.kind import COLOURS, Kind

WIPE = Switch("wipe", "Wipe against frame", False, "Show the camera's nearest frame right of a line that you can drag.")
SLIDERS = Switch(
    "sliders",
    "Feed it the sliders",
    False,
    "Give the model the sliders' K, τ and τ′ in place of those on its card. It was not trained for that.",
)


class Scored(NamedTuple):
    input: np.ndarray
    image: np.ndarray
    frame: int | None = None  # the camera's nearest
    scores: str = ""


class ScoredSpec(OfModel, tag="scored", frozen=True):
    """Scoring takes about as long as the network, so it too is done beside the frames."""

    def value(self, node: Any, t: int) -> Scored:
        result, frames = node.result(t), node.recording.frames
        if not len(frames):
            return Scored(result.input, result.values)
        index = frames.nearest(t)
        (mse, ssim), gap = node.compare(index, result.values), abs(int(frames.t[index]) - t)
        away = f", {format_duration(gap, 2)} away" if gap else ""
        return Scored(result.input, result.values, index, f"MSE {mse:.3f} · SSIM {ssim:.2f} (frame {index + 1}{away})")


def model(context: PanelContext) -> ModelSpec:
    fed = (K, TAU, TAU_PRIME) if context.values.get("sliders") else ()
    return context.model("reconstruct", **{each.name: context.values[each.name] for each in fed})


def specs(context: PanelContext) -> list[Spec]:
    return [ScoredSpec(model(context))]


def fed_words(values: dict) -> str:
    """What a model was fed, for a caption."""
    known = [each for each in (K, TAU, TAU_PRIME) if each.name in values]
    return ", ".join(f"{each.label} = {each.format(values[each.name])}" for each in known)


def build(context: PanelContext, found: Evaluation) -> Content:
    if found.value is None:
        return RUNNING
    result, node, camera = found.value, found.node, None
    if context.values["wipe"] and result.frame is not None:
        levels = frame_levels(node.recording, result.frame)
        camera = Layers(values=levels[None], rgb=len(levels) == 3)
    own = node.model.path.name if "reconstruct" in context.workspace.models else ""
    scores = result.scores or "no camera frames" * context.values["wipe"]
    return Layers(
        values=result.image[None, None],
        tensor=result.image,
        against=camera,
        sides=("from events", "camera"),
        caption=" · ".join(filter(None, [own, fed_words(node.fed_with), scores, f"on {node.model.provider}"])),
        caveat="outside its training" * node.outside_training,
    )


KIND = Kind(
    "reconstruction",
    "Reconstruction",
    "The scene's brightness, reconstructed from events alone.",
    specs,
    build,
    (K, TAU, TAU_PRIME),
    (COLOURS, WIPE, SLIDERS),
    array=model,
    rules=Tore.check,
)
