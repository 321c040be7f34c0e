"""The exact tensor that a model received."""

import numpy as np

from tore_core.parameters import Choice
from tore_core.pipeline.evaluation import Evaluation
from tore_core.pipeline.specs import ModelInputSpec, ModelSpec, Spec
from tore_core.representations.tore_sums import LABELS
from tore_studio.panels import reconstruction
from tore_studio.panels.content import RUNNING, Content, Layers, Message
from tore_studio.panels.context import PanelContext
from tore_studio.panels.kind import COLOURS, Kind
from tore_studio.panels.models import choice
from tore_studio.panels.representation import scale_ticks
from tore_studio.panels.tore import layer_labels

TASK = Choice(
    "task",
    "Task",
    "reconstruct",
    "Whose input to show.",
    {"reconstruct": "Reconstruction", "pose": "Pose", "classify": "Class"},
)


def _model(context: PanelContext) -> ModelSpec:
    if context.values["model"]:
        return choice.spec(context)
    task = context.values["task"]
    return reconstruction.model(context) if task == "reconstruct" else context.model(task)


def specs(context: PanelContext) -> list[Spec]:
    """Those of the panels that show the model's result, so that it runs once for them all."""
    model = _model(context)
    return [reconstruction.ScoredSpec(model) if model.task == "reconstruct" and not context.values["model"] else model]


def build(context: PanelContext, found: Evaluation) -> Content:
    if found.value is None:
        return RUNNING
    if (tensor := found.value.input) is None:
        if getattr(found.value, "preview", False):  # another panel's, standing in
            return RUNNING
        if found.node.steps and not found.node.steps.grid.index(found.t):
            return Message(text="The model has not taken its first step yet.")
        if getattr(found.node, "using", "") == "frames":
            return Message(text="Reconstructing from frames runs no network.")
        return Message(text="The network is not run here, as it has nothing to look at.")
    fed = getattr(found.node, "fed_with", found.node.card.parameters)
    planes = np.moveaxis(tensor, -1, 1) if found.node.card.channels_last else tensor
    layers = np.ascontiguousarray(planes.reshape(-1, *planes.shape[-2:]), np.float32)
    by_polarity = len(layers) == 2 * fed.get("k", 0)
    labels = layer_labels(fed["k"]) if by_polarity else [str(n) for n in range(len(layers))]
    rows = 2 if by_polarity else 1
    if getattr(found.node, "using", "") == "events":
        labels, rows = list(LABELS), 4
    own = context.values["model"]
    name = choice.name_of(context.workspace, own) if own else TASK.choices[context.values["task"]]
    low, high = float(layers.min()), float(layers.max())
    return Layers(
        values=layers.reshape(rows, -1, *layers.shape[1:]),
        tensor=tensor,
        labels=labels,
        low=low,
        high=high,
        fitted=True,
        empty=float(np.quantile(layers[-1, ::8, ::8], 0.5, method="nearest")),
        on_sensor=False,
        colours="viridis",
        ticks=scale_ticks(low, high),
        caption=" · ".join(filter(None, [name, reconstruction.fed_words(fed), "normalised"])),
    )


KIND = Kind(
    "model_input",
    "Model input",
    "The exact tensor that a model received.",
    specs,
    build,
    reconstruction.KIND.parameters,
    (TASK, choice.MODEL, reconstruction.SOURCE, COLOURS, reconstruction.SLIDERS),
    array=lambda context: ModelInputSpec(_model(context)),
    rules=reconstruction.KIND.rules,
    unused=reconstruction.KIND.unused,
)
