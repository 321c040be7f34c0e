"""A card for a network that has none, from its graph. The graph cannot say everything, so it comes with notes."""

import ast
import math
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tore_core.errors import ModelError
from tore_core.inference.card import Card, Input
from tore_core.inference.graph import Graph, Port, format_shape
from tore_core.inference.probing import Prober, Trial, state_pairs
from tore_core.inference.skeleton import JOINTS
from tore_core.tasks.custom import yolo

SUGGESTED = ("reconstruct", "map", "flow", "detect", "segment", "keypoints", "classify")
STEP = 40_000
_USUAL_BINS = 5
_PICTURE = re.compile(r"image|img|frame|aps|rgb|gr[ae]y|pic|intensity")
_NAMED_TASKS = {
    "map": r"depth|disp|dist",
    "flow": r"flow",
    "keypoints": r"heat|joint|keypoint|pose",
    "segment": r"seg|mask|class",
}


class Suggestion(NamedTuple):
    card: Card
    notes: list[str]


def describe(graph: Graph) -> list[str]:
    """Its inputs and outputs, one a line."""
    return [
        f"{verb} {port.name}: {format_shape(port.shape) if port.shape else 'any shape'}"
        + f", {port.type}" * (port.type != "float")
        for verb, ports in (("Takes", graph.inputs), ("Gives", graph.outputs))
        for port in ports.values()
    ]


def suggest(path: Path, task: str | None = None) -> Suggestion:
    """`task` is for one that is known already."""
    graph = Graph(path)
    state = state_pairs(graph)
    ports = [port for name, port in graph.inputs.items() if name not in state]
    images = sorted((port for port in ports if len(port.shape) in (3, 4, 5)), key=_is_picture)
    if not images:
        found = ", ".join(f"{port.name} ({format_shape(port.shape)})" for port in ports) or "none"
        raise ModelError(f"No card can be suggested for {path.name}: expected an input like 1×C×H×W, found {found}.")
    main, last = images[0], _channels_last(images[0])
    prober = Prober(graph, main, state, last, _USUAL_BINS)
    if (trial := prober.trial()) is None:
        reason = prober.failure or "Its states change their shapes."
        raise ModelError(f"No card can be suggested, as no trial run worked: write one by hand. {reason}")
    results = [name for name in graph.outputs if name not in state.values()]
    output = np.asarray(trial.outputs[results[0]])
    task = task or _task(results[0], output, last)
    stepped = {"step": STEP, "state": state, "state_shapes": trial.state_shapes} if state else {}
    inputs = {port.name: _further(port, last, bool(state)) for port in ports if port is not main}
    fixed = tuple(axis if isinstance(axis, int) else None for axis in main.shape)
    values: dict[str, Any] = vars(_events(main, last, bool(state))) | stepped
    card = Card(
        task=task,
        name=path.stem,
        input_shape=fixed,
        size_multiple=trial.size_multiple,
        output_shape=_output_shape(task, output, last),
        inputs=inputs,
        channels_last=last,
        resize="fit" if task == "reconstruct" and all(fixed[-3:-1] if last else fixed[-2:]) else "",
        **values,
        **_meaning(task, output, graph, trial, last),
    )
    if task == "flow" and not (state or "window" in card.parameters):
        card = replace(card, options={"interval": STEP})
    notes = ["A graph does not say how its input was made in training, so check that against its authors' code."]
    notes += [f"It is recurrent, and carries {', '.join(state)} from step to step."] * bool(state)
    notes += [f"It has {len(results)} outputs, and the card uses {results[0]}."] * (len(results) > 1)
    notes += [f"The input {name} is taken to be {_words(each)}." for name, each in inputs.items()]
    return Suggestion(card, notes)


def layers_of(shape: tuple, channels_last: bool) -> int | None:
    axes = shape[-1:] if channels_last else shape[len(shape) > 3 : -2]
    return math.prod(axes) if all(isinstance(axis, int) for axis in axes) else None


def parameters_for(representation: str, layers: int | None) -> dict[str, Any]:
    """Those that give it so many layers, if any do."""
    layers = layers or _USUAL_BINS
    match representation:
        case "voxel_grid":
            return {"bins": min(layers, 64), "span": "events"}
        case "est":
            return {"bins": min(max(layers // 2, 1), 64)}
        case "tore" | "tore_ahead":
            return {"k": min(max(layers // 2, 1), 32)}
    return {}


def _channels_last(port: Port) -> bool:
    if len(port.shape) != 4 or not isinstance(layers := port.shape[3], int) or layers > 32:
        return False
    return not isinstance(height := port.shape[1], int) or (height > 32 and height > layers)


def _is_picture(port: Port) -> bool:
    return bool(_PICTURE.search(port.name.lower())) and layers_of(port.shape, _channels_last(port)) in (1, 3)


def _events(port: Port, last: bool, stepped: bool) -> Input:
    layers, name = layers_of(port.shape, last), port.name.lower()
    if "tore" in name and layers and not layers % 2:
        return Input(representation="tore", parameters=parameters_for("tore", layers))
    kind = "voxel_grid" if "vox" in name else {1: "event_frame", 2: "event_count"}.get(layers or 0, "voxel_grid")
    parameters = parameters_for(kind, layers) | ({} if stepped else {"window": STEP})
    return Input(representation=kind, parameters=parameters, since_last_step=stepped)


def _further(port: Port, last: bool, stepped: bool) -> Input:
    if len(port.shape) < 3:
        return Input(representation="constant", parameters={"value": 0})
    if _is_picture(port):
        return Input(representation="frame", parameters={"colour": layers_of(port.shape, last) == 3})
    events = _events(port, last, stepped)
    return replace(events, shift=-STEP) if re.search("old|prev|before", port.name.lower()) else events


def _words(given: Input) -> str:
    return {"constant": "0", "frame": "the camera's frame"}.get(given.representation, "events too")


def _layers(output: np.ndarray, last: bool) -> int:
    return 1 if output.ndim < 4 else output.shape[-1 if last else -3]


def _task(name: str, output: np.ndarray, last: bool) -> str:
    if output.ndim < 2 or (output.ndim == 2 and len(output) == 1):
        return "classify"
    if output.ndim == 2 or (output.ndim == 3 and not _is_image(output)):
        return "detect"
    layers = _layers(output, last)
    named = (task for task, words in _NAMED_TASKS.items() if re.search(words, name.lower()))
    usual = {1: "reconstruct", 2: "flow", 3: "reconstruct", 13: "keypoints", 17: "keypoints"}.get(layers, "segment")
    return next(named, "segment" if output.dtype.kind != "f" else usual)


def _is_image(output: np.ndarray) -> bool:
    """A detector's table is long and narrow."""
    return min(output.shape[1:]) >= 8 and max(output.shape[1:]) <= 2 * min(output.shape[1:])


def _output_shape(task: str, output: np.ndarray, last: bool) -> tuple[int | None, ...]:
    shape: list[int | None] = [None] * output.ndim
    if task == "classify" and shape:
        shape[-1] = output.shape[-1]
    elif output.ndim > 3:
        shape[-1 if last else -3] = _layers(output, last)
    return tuple(shape)


def _meaning(task: str, output: np.ndarray, graph: Graph, trial: Trial, last: bool) -> dict[str, Any]:
    """The labels and the options."""
    names, count, options = _stored_names(graph), _layers(output, last), dict[str, Any]()
    shares = output.size and output.min() >= 0 and output.max() <= 1
    match task:
        case "classify":
            count = output.size
            options["softmax"] = not (shares and abs(output.sum() - 1) < 0.01)
        case "detect":
            options["form"], count = _form(output, trial, len(names))
        case "segment" if output.dtype.kind != "f":
            count = max(int(output.max()) + 1, len(names), 2)
        case "segment" if count == 1:
            count, options["threshold"] = 2, 0.5 if shares else 0
        case "keypoints":
            names = names or JOINTS * (count == len(JOINTS))
        case "reconstruct" | "map" | "flow":
            return {}
    return {"labels": names if len(names) == count else tuple(map(str, range(count))), "options": options}


def _form(output: np.ndarray, trial: Trial, named: int) -> tuple[str, int]:
    """With the number of classes."""
    table: np.ndarray = output.reshape(output.shape[-2:]) if output.ndim > 1 else np.zeros((0, 6))
    count, width = table.shape
    if width in (6, 7) and (table[:, 5] % 1 == 0).all():
        return "corners" if width == 6 else "yolov7", named or int(table[:, 5].max(initial=0)) + 1
    cells = len(yolo.cells(trial.size))
    if count != cells and count != 3 * cells and (width == cells or count < width):
        return "yolov8", max(count - 4, 1)
    raw = count == cells and np.abs(table[:, :2]).mean() < min(trial.size) / 8
    return "yolox" if raw else "yolov5", max(width - 5, 1)


def _stored_names(graph: Graph) -> tuple[str, ...]:
    """Ultralytics keeps the classes in the file, as a Python dictionary."""
    with suppress(ValueError, SyntaxError, TypeError, KeyError, MemoryError, RecursionError):
        names = ast.literal_eval(graph.session.get_modelmeta().custom_metadata_map["names"])
        return tuple(str(names[index]) for index in range(len(names)))
    return ()
