"""The reconstructed image."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from tore_core.inference.card import read_card
from tore_core.parameters import Choice, Switch
from tore_core.pipeline.evaluation import Evaluation
from tore_core.pipeline.specs import ModelSpec, OfModel, Spec
from tore_core.representations.tore import TAU, TAU_PRIME, K, Tore
from tore_core.tasks.reconstruct.network import source_of
from tore_core.tasks.reconstruct.using import FOR_VIDEO, SHIPPED, USING, WORDS
from tore_studio.panels.camera import frame_levels
from tore_studio.panels.content import RUNNING, Content, Layers
from tore_studio.panels.context import PanelContext
from tore_studio.panels.kind import COLOURS, Kind

WIPE = Switch(
    "wipe",
    "Compare with the camera's frame",
    False,
    "Show the camera's nearest frame right of a line that you can drag.",
)
SLIDERS = Switch(
    "sliders",
    "Use the side bar's K, τ and τ′",
    False,
    "Give the model these in place of the values that it was trained with, to see how much they matter.",
)
_QUICK_PIXELS = 640 * 480  # up to here the whole picture keeps up with playback
_SCORES: WeakKeyDictionary[Any, dict[int, tuple[float, float]]] = WeakKeyDictionary()  # of each node, by frame
SOURCE = replace(USING, default=FOR_VIDEO)


class Scored(NamedTuple):
    input: np.ndarray | None
    image: np.ndarray
    frame: int | None = None  # the camera's nearest
    scores: str = ""
    preview: bool = False


class ScoredSpec(OfModel, tag="scored", frozen=True):
    """The nearest frame is scored against the picture at its own time, so that too is done beside the frames."""

    quick: bool = False  # a preview will do

    def value(self, node: Any, t: int) -> Scored:
        frames = node.recording.frames
        if self.quick and node.eight_bit:
            return Scored(None, node.source.preview(t), frames.nearest(t) if len(frames) else None, preview=True)
        result = node.result(t)
        if not len(frames):
            return Scored(result.input, result.values)
        index = frames.nearest(t)
        if node.using == "frames":  # it was made from that frame
            return Scored(result.input, result.values, index)
        known = _SCORES.setdefault(node, {})
        if index not in known:
            known[index] = node.compare(index, result.values if frames.t[index] == t else None)
        mse, ssim = known[index]
        return Scored(result.input, result.values, index, f"MSE {mse:.3f} · SSIM {ssim:.2f} at frame {index + 1}")


def model(context: PanelContext, using: str | None = None) -> ModelSpec:
    """From the panel's source, unless one is given. A user's own network is used for what it was made for."""
    using = using or context.values.get("using", USING.default)
    if using == "frames":
        return ModelSpec("reconstruct", (context.events,), {"using": using})
    fed = {each.name: context.values[each.name] for each in (K, TAU, TAU_PRIME) if context.values.get("sliders")}
    chosen = {} if using == USING.default or "reconstruct" in context.workspace.models else {"using": using}
    return context.model("reconstruct", **chosen, **fed)


def sources(context: PanelContext) -> Choice:
    """Those that the panel's recording and model allow, with the one that it shows as the default."""
    own, shown = context.workspace.models.get("reconstruct"), context.values.get("using", SOURCE.default)
    networks = [source_of(read_card(Path(own)))] if own else list(SHIPPED)
    names = networks + ["frames"] * bool(len(context.source.recording.frames))
    default = shown if shown in names else networks[-1]
    return replace(SOURCE, default=default, choices={name: USING.choices[name] for name in names})


def specs(context: PanelContext) -> list[Spec]:
    recording = context.source.recording
    quick = context.playing and recording.width * recording.height > _QUICK_PIXELS
    return [ScoredSpec(model(context), quick)]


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
    own = node.model.path.name if node.model and "reconstruct" in context.workspace.models else ""
    scores = result.scores or "no camera frames" * (context.values["wipe"] and result.frame is None)
    source, colour = f"from {WORDS[node.using]}", result.image.ndim == 3
    runs = node.model and f"on {node.model.provider}{', 8-bit' * node.eight_bit}"
    return Layers(
        values=result.image.transpose(2, 0, 1)[None].copy() if colour else result.image[None, None],
        rgb=colour,
        tensor=result.image,
        against=camera,
        sides=(source, "camera"),
        caption=" · ".join(filter(None, [source, own, scores, fed_words(node.fed_with), runs])),
        of_machine=[runs] if runs else (),
        caveat="preview" if result.preview else "not trained for these K, τ, τ′" * node.outside_training,
    )


KIND = Kind(
    "reconstruction",
    "Reconstruction",
    "The scene's brightness, reconstructed from events, with or without the camera's frames.",
    specs,
    build,
    (K, TAU, TAU_PRIME),
    (SOURCE, COLOURS, WIPE, SLIDERS),
    array=model,
    rules=Tore.check,
    unused=lambda values: () if values[SLIDERS.name] else (K, TAU, TAU_PRIME),
)
