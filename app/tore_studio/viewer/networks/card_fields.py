"""The most used parts of a card as the fields of a form, and a preview of what a card gives."""

import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from tore_core.errors import ParameterError, ToreError
from tore_core.inference.card import Card
from tore_core.inference.runner import Model
from tore_core.inference.running.feeds import kind_of
from tore_core.parameters import Choice, Duration, Integer, Number, Parameter, Switch, Text
from tore_core.recording.recording import Recording
from tore_core.representations.counts import EventCount
from tore_core.representations.table import REPRESENTATIONS
from tore_core.representations.window import COUNT, WINDOW, Windowed
from tore_core.tasks.custom.suggesting import STEP, layers_of, parameters_for
from tore_core.tasks.table import TASKS
from tore_studio.panels.content import Layers
from tore_studio.panels.models import kind

TASK = Choice(
    "task",
    "Output",
    "reconstruct",
    "What the network's output means.",
    {
        "reconstruct": "An image",
        "map": "A map, such as depth",
        "flow": "Optical flow",
        "detect": "Boxes",
        "segment": "A class for each pixel",
        "keypoints": "Heat maps of joints",
        "classify": "One class",
    },
)
_GRIDS = {
    "step": Duration("step", "Step", STEP, "The time from one run of the network to the next."),
    "step_events": Integer("step_events", "Events per step", 20_000, "How many events each run takes.", 1, 10**9),
    "step_frames": Integer("step_frames", "Frames per step", 1, "It runs at every so many frames.", 1, 10**6),
}
_RUNS = {"step": "At regular times", "step_events": "After so many events", "step_frames": "At the camera's frames"}
_STANDARDISE = Switch(
    "standardise",
    "Standardise the input",
    False,
    "Bring the cells that are not zero to mean 0 and deviation 1, as E2VID and FireNet do.",
)
_GAIN = Number("gain", "Multiply by", 1.0, "What the input is multiplied by.", -1e9, 1e9)
_LABELS = Text("labels", "Names", "", "Of the classes or joints, in order, with commas between them.")
_STRETCH = Switch("stretch", "Stretch the contrast", False, "For a network whose output does not run from 0 to 1.")
_OF_INPUT, _OF_TASK = "parameters.", "options."
_MOST_OPTIONS = 4


def fields(card: Card) -> tuple[list[Parameter], dict[str, Any]]:
    """Those that matter for this card, and their values."""
    names = {name: each.title for name, each in REPRESENTATIONS.items() if each.dense}
    runs = _RUNS if card.state else {"any": "At any time"} | _RUNS
    grid = next((name for name in _GRIDS if getattr(card, name)), "any")
    shown: list[Parameter] = [TASK, Choice("representation", "Input", "", "What its input is made of.", names)]
    with suppress(ToreError):
        taken = [each for each in kind_of(card).parameters if each is not COUNT]
        shown += _renamed(
            _OF_INPUT, [each for each in taken if not (card.since_last_step and each.name == WINDOW.name)]
        )
    shown += [Choice("runs", "When it runs", "", "A recurrent network must run as it did in training.", runs)]
    shown += [_GRIDS[grid]] if card.stepped else []
    shown += [_GAIN, _STANDARDISE, *[_STRETCH] * (card.task == "reconstruct"), *[_LABELS] * bool(card.labels)]
    if card.task in TASKS:
        shown += _renamed(_OF_TASK, getattr(TASKS[card.task].load(), "parameters", ())[:_MOST_OPTIONS])
    values = vars(card) | {
        "runs": grid,
        "labels": ", ".join(card.labels),
        "stretch": card.options.get("range") == "auto",
    }
    values |= {_OF_INPUT + name: value for name, value in card.parameters.items()}
    values |= {_OF_TASK + name: value for name, value in card.options.items()}
    return shown, {each.name: _valid(each, values.get(each.name)) for each in shown}


def _renamed(prefix: str, parameters: Any) -> list[Parameter]:
    return [replace(each, name=prefix + each.name) for each in parameters]


def _valid(parameter: Parameter, value: Any) -> Any:
    """A card that was typed may hold anything. Its preview says what is wrong."""
    with suppress(ParameterError):
        return parameter.check(value)
    return parameter.default


def edited(card: Card, name: str, value: Any) -> Card:
    """With one field changed."""
    if name.startswith(_OF_INPUT):
        return replace(card, parameters=card.parameters | {name.removeprefix(_OF_INPUT): value})
    if name.startswith(_OF_TASK) or name == "stretch":
        key, value = ("range", "auto" if value else None) if name == "stretch" else (name.removeprefix(_OF_TASK), value)
        options = card.options | {key: value}
        return replace(card, options={key: each for key, each in options.items() if each is not None})
    match name:
        case "labels":
            names = tuple(filter(None, map(str.strip, value.split(","))))
            return replace(card, labels=names or card.labels)
        case "representation":
            layers = layers_of(card.input_shape, card.channels_last)
            return _windowed(replace(card, representation=value, parameters=parameters_for(value, layers)))
        case "runs":
            grids: dict[str, Any] = {key: each.default * (key == value) for key, each in _GRIDS.items()}
            return _windowed(replace(card, **grids))
    return replace(card, **{name: value})


def _windowed(card: Card) -> Card:
    """A representation of a window takes the events between the steps, if there are any."""
    between = card.stepped and issubclass(REPRESENTATIONS.get(card.representation, object), Windowed)
    inputs = {
        name: replace(each, since_last_step=each.since_last_step and card.stepped) for name, each in card.inputs.items()
    }
    return replace(card, since_last_step=between, inputs=inputs)


def with_task(card: Card, suggested: Card) -> Card:
    """The input stays as it is, and the output is read as in a suggestion for another task."""
    return replace(card, **{name: getattr(suggested, name) for name in ("task", "output_shape", "labels", "options")})


def preview(path: Path, card: Card, recording: Recording, t: int) -> Layers:
    """What a panel would show. A recurrent network takes only its last few steps."""
    if card.task not in TASK.choices:
        raise ParameterError(f"There is no preview for the task {card.task}: choose from {', '.join(TASK.choices)}.")
    view = TASKS[card.task].load()(recording, Model(path, card=card))
    exact = True
    if view.steps:
        view.steps.previewing = True
        t = t if view.steps.grid.index(t) else recording.end
        exact = view.steps.catch_up(t)
    began, result = time.perf_counter(), view.result(t)
    layers = kind.content(view, result, time.perf_counter() - began, EventCount(recording, **kind.BACKDROP).at(t))
    return layers if exact else replace(layers, caveat="preview: only its last steps")
