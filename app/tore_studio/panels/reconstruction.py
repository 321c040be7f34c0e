"""The image that a model reconstructs from the events."""

from dataclasses import dataclass

import numpy as np

from tore_core.parameters import Switch
from tore_core.representations.tore import TAU, TAU_PRIME, K, Tore
from tore_core.tasks.reconstruct.reconstruction import Reconstruction
from tore_core.tasks.reconstruct.scores import compare
from tore_core.units import format_duration
from tore_studio.panels.camera import frame_levels
from tore_studio.panels.content import Content, Layers, Message
from tore_studio.panels.context import Context
from tore_studio.panels.kind import COLOURS, Kind

WIPE = Switch("wipe", "Wipe against frame", False, "Show the camera's nearest frame right of a line that you can drag.")
SLIDERS = Switch(
    "sliders",
    "Feed it the sliders",
    False,
    "Give the model the sliders' K, τ and τ′ in place of those on its card. It was not trained for that.",
)


@dataclass(frozen=True, eq=False)
class Reconstructed:
    model: Reconstruction
    input: np.ndarray
    image: np.ndarray
    frame: int | None  # the camera's nearest
    scores: str


def overrides(values: dict) -> dict[str, int]:
    return {each.name: values[each.name] for each in (K, TAU, TAU_PRIME)} if values.get("sliders") else {}


def reconstructed(context: Context) -> Reconstructed | None:
    path, given = context.workspace.models.get("reconstruct"), overrides(context.values)
    recording, toolbox = context.recording(given.get("tau", TAU.default)), context.toolbox
    settings = path, *given.values()

    def work(t: int) -> Reconstructed:
        model = toolbox.tool(recording, "reconstruct", settings, lambda: Reconstruction(recording, path, **given))
        tensor = model.input_at(t)
        image, frames = model.infer(tensor), recording.frames
        if not len(frames):
            return Reconstructed(model, tensor, image, None, "")
        index = frames.nearest(t)
        frame, gap = frames[index], abs(int(frames.t[index]) - t)
        mse, ssim = compare(image, frame if frame.ndim == 2 else frames.grey(index))
        away = f", {format_duration(gap, 2)} away" if gap else ""
        return Reconstructed(model, tensor, image, index, f"MSE {mse:.3f} · SSIM {ssim:.2f} (frame {index + 1}{away})")

    return context.slowly(("reconstruct", bool(given)), (recording, settings), work)


def fed_words(values: dict) -> str:
    """What a model was fed, for a caption."""
    known = [each for each in (K, TAU, TAU_PRIME) if each.name in values]
    return ", ".join(f"{each.label} = {each.format(values[each.name])}" for each in known)


def build(context: Context) -> Content:
    result = reconstructed(context)
    if result is None:
        return Message(text="Running the model…")
    if result.model.outside_training:
        context.caveat("outside its training")
    camera, scores = None, result.scores or "no camera frames" * context.values["wipe"]
    if context.values["wipe"] and result.frame is not None:
        levels = frame_levels(result.model.recording, result.frame)
        camera = Layers(values=levels[None], rgb=len(levels) == 3)
    own = context.workspace.models.get("reconstruct", "")
    return Layers(
        values=result.image[None, None],
        tensor=result.image,
        against=camera,
        sides=("from events", "camera"),
        caption=" · ".join(
            filter(
                None,
                [
                    own and result.model.model.path.name,
                    fed_words(result.model.fed_with),
                    scores,
                    f"on {result.model.model.provider}",
                ],
            )
        ),
    )


KIND = Kind(
    "reconstruction",
    "Reconstruction",
    "The scene's brightness, reconstructed from events alone.",
    build,
    (K, TAU, TAU_PRIME),
    (COLOURS, WIPE, SLIDERS),
    rules=Tore.check,
)
