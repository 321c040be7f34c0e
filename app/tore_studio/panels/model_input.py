"""The exact tensor that a model received."""

import numpy as np

from tore_core.parameters import Choice
from tore_studio.panels import models
from tore_studio.panels.content import Content, Layers, Message
from tore_studio.panels.context import Context
from tore_studio.panels.kind import COLOURS, Kind
from tore_studio.panels.overlays import posed
from tore_studio.panels.reconstruction import KIND as RECONSTRUCTION
from tore_studio.panels.reconstruction import SLIDERS, fed_words, reconstructed
from tore_studio.panels.representation import scale_ticks
from tore_studio.panels.tore import layer_labels

TASK = Choice(
    "task",
    "Model",
    "reconstruct",
    "Whose input to show.",
    {"reconstruct": "Reconstruction", "pose": "Pose", "classify": "Class"},
)


def build(context: Context) -> Content:
    received = _received(context)
    if isinstance(received, str):
        return Message(text=received)
    tensor, fed = received
    layers = tensor.reshape(-1, *tensor.shape[-2:])
    by_polarity = len(layers) == 2 * fed.get("k", 0)
    low, high = float(layers.min()), float(layers.max())
    return Layers(
        values=layers.reshape(2 if by_polarity else 1, -1, *layers.shape[1:]),
        tensor=tensor,
        labels=layer_labels(fed["k"]) if by_polarity else [str(n) for n in range(len(layers))],
        low=low,
        high=high,
        empty=float(np.quantile(layers[-1, ::8, ::8], 0.5, method="nearest")),
        on_sensor=False,
        colours="viridis",
        ticks=scale_ticks(low, high),
        caption=" · ".join(filter(None, [TASK.choices[context.values["task"]], fed_words(fed), "normalised"])),
    )


def _received(context: Context) -> tuple[np.ndarray, dict] | str:
    """The tensor and the parameters that it was made with, or why there is none."""
    toolbox, workspace, task = context.toolbox, context.workspace, context.values["task"]
    if task == "reconstruct":
        if (result := reconstructed(context)) is not None:
            return result.input, result.model.fed_with
        return "Running the model…"
    recording = context.recording(models.HISTORY)
    if task == "pose":
        if (pose := posed(context)) is None:
            return "Running the model…"
        if pose.input is None:
            return "Nothing here looks enough like a person to be cropped for the pose network."
        return pose.input, models.pose(toolbox, workspace, recording).card.parameters
    model = models.classification(toolbox, workspace, recording)
    return model.input_at(context.t), model.card.parameters


KIND = Kind(
    "model_input",
    "Model input",
    "The exact tensor that a model received.",
    build,
    RECONSTRUCTION.parameters,
    (TASK, COLOURS, SLIDERS),
    rules=RECONSTRUCTION.rules,
)
