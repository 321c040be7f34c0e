"""Python and commands that reproduce a panel's array."""

import os
import shlex
import subprocess
from collections.abc import Sequence
from typing import Any

from tore_core.errors import ParameterError
from tore_core.filters.denoise.methods import METHODS
from tore_core.parameters import Duration
from tore_studio.document.workspace import DEMO, Input, Panel, Workspace, is_stream
from tore_studio.panels.context import Source
from tore_studio.panels.reconstruction import overrides
from tore_studio.panels.table import kind_named


def as_python(workspace: Workspace, sources: Sequence[Source], panel: Panel) -> str:
    """It leaves the result in `array`."""
    imports = {"import tore_core as tc"}
    lines = _python(workspace, sources, panel, imports, "array")
    if panel.difference and (other := workspace.panel(panel.compare)) is not None:
        lines += [*_python(workspace, sources, other, imports, "other"), "array = array - other"]
    return "\n".join([*sorted(imports, reverse=True), "", *lines, ""])


def as_command(workspace: Workspace, sources: Sequence[Source], panel: Panel) -> str:
    kind, input = kind_named(panel.kind), _input(workspace, panel)
    denoising, time = (
        workspace.denoising_of(panel),
        _time(workspace, sources, panel) - sources[panel.input].recording.start,
    )
    if (panel.difference and panel.compare is not None) or (panel.denoised and denoising.values):
        raise ParameterError("No command takes a difference or a denoiser's own parameters: use Copy as Python.")
    file = "demo.npz" if input.location == DEMO else input.location
    if kind.representation is not None:
        words = ["tensor", file, "-r", kind.representation.name]
        values = kind.numbers(panel.values)
        for each in kind.representation.parameters:
            if not (each.name == "window" and values.get("count")):
                text = f"{values[each.name]}us" if isinstance(each, Duration) else str(values[each.name]).lower()
                words += ["-p", f"{each.name}={text}"]
        words += [f"--at={time}us"]
    elif "window" in panel.values:
        words = ["convert", file, f"--start={time - panel.values['window']}us", f"--end={time}us"]
    else:
        raise ParameterError(f"No command writes the array of a {kind.title} panel: use Copy as Python.")
    for name, value in input.options.items():
        flag = "--" + name.replace("_", "-")
        text = "x".join(map(str, value)) if isinstance(value, tuple | list) else value
        words += [flag] if value is True else [] if value is None or value is False else [f"{flag}={text}"]
    if panel.denoised:
        words += ["--denoise", denoising.method, "--denoise-threshold", repr(denoising.threshold)]
        words += [f"--denoise-model={model}"] if (model := _denoise_model(workspace, panel)) else []
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return "tore simulate -o demo.npz && " * (input.location == DEMO) + join(
        ["tore", *words, "-o", f"{panel.kind}.npz"]
    )


def _python(workspace: Workspace, sources: Sequence[Source], panel: Panel, imports: set[str], name: str) -> list[str]:
    input, denoising = _input(workspace, panel), workspace.denoising_of(panel)
    if input.location == DEMO:
        imports.add("from tore_core.simulate.demo import demo")
    lines = [
        f"recording = {'demo()' if input.location == DEMO else _call('tc.open', repr(input.location), input.options)}"
    ]
    if panel.denoised:
        given = {"method": denoising.method, "model": _denoise_model(workspace, panel)} | denoising.values
        lines.append(
            f"recording = {_call('tc.Denoiser', 'recording', given)}.apply({denoising.threshold!r}, same_span=True)"
        )
    return [*lines, f"t = {_time(workspace, sources, panel)}", f"{name} = {_expression(workspace, panel, imports)}"]


def _expression(workspace: Workspace, panel: Panel, imports: set[str]) -> str:
    kind, values, models = kind_named(panel.kind), panel.values, workspace.models
    if (representation := kind.representation) is not None:
        module, name = representation.__module__, representation.__name__
        if not module.startswith("tore_core."):
            imports.add(f"import {module}")
        owner = "tc" if module.startswith("tore_core.") else module
        return f"{_call(f'{owner}.{name}', 'recording', kind.numbers(values))}.at(t)"
    if "window" in values:
        return f"recording.events(t - {values['window']}, t)"
    task = values.get("task", "reconstruct")
    if panel.kind == "pose3d":
        raise ParameterError("The 3D pose has no single array to copy: write it with `tore pose`.")
    if task == "pose":
        return f"{_call('tc.Pose', 'recording', {'model': models.get(task), 'masks': workspace.masks})}.result(t).input"
    if task == "classify":
        return f"{_call('tc.Classification', 'recording', {'model': models.get(task)})}.input_at(t)"
    model = _call("tc.Reconstruction", "recording", {"model": models.get(task)} | overrides(values))
    return f"{model}.{'input_at' if 'task' in values else 'at'}(t)"


def _time(workspace: Workspace, sources: Sequence[Source], panel: Panel) -> int:
    return sources[panel.input].origin + workspace.time + workspace.inputs[panel.input].offset + panel.shift


def _call(function: str, first: str, keywords: dict[str, Any]) -> str:
    """Values go through `repr`, so a file's name stays a string whatever it holds."""
    arguments = [first, *(f"{key}={value!r}" for key, value in keywords.items() if value is not None)]
    return f"{function}({', '.join(arguments)})"


def _denoise_model(workspace: Workspace, panel: Panel) -> str | None:
    return workspace.models.get("denoise") if METHODS[workspace.denoising_of(panel).method].learned else None


def _input(workspace: Workspace, panel: Panel) -> Input:
    if panel.input >= len(workspace.inputs) or is_stream(workspace.inputs[panel.input]):
        raise ParameterError("Code needs a file to read: save the stream, and open that.")
    return workspace.inputs[panel.input]
