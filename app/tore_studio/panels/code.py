"""Python and commands that reproduce a panel's array."""

from dataclasses import replace
from typing import Any

from tore_core.errors import ParameterError
from tore_core.pipeline import code
from tore_core.pipeline.specs import DEMO, ArraySpec, DifferenceSpec, Spec, WindowSpec
from tore_studio.document.workspace import Input, is_file
from tore_studio.panels.context import PanelContext
from tore_studio.panels.table import kind_named


def as_python(context: PanelContext) -> str:
    return code.as_python(_of_files(context), context.t)


def as_command(context: PanelContext) -> str:
    spec, recording = _of_files(context), context.source.recording
    if isinstance(spec, WindowSpec) and context.t - spec.duration >= recording.end:
        raise ParameterError("This panel is past its recording's end, so a command would have no events to write.")
    return code.as_command(spec, context.t - recording.start, f"{context.panel.kind}.npz")


def array_spec(context: PanelContext) -> Spec:
    spec: Any = kind_named(context.panel.kind).array_spec(context)
    if not context.panel.difference or (panel := context.workspace.panel(context.panel.compare)) is None:
        return spec
    other = replace(context, panel=panel)
    second = kind_named(panel.kind).array_spec(other)
    if not (isinstance(spec, ArraySpec) and isinstance(second, ArraySpec)):
        raise ParameterError("Single events cannot be subtracted: hide them, or compare two representations.")
    if any(getattr(each, "task", "") in ("detect", "keypoints", "pose") for each in (spec, second)):
        raise ParameterError("A difference of boxes or joints is only a picture: copy each model's own panel.")
    return DifferenceSpec(spec, second, other.t - context.t)


def _of_files(context: PanelContext) -> Spec:
    spec = array_spec(context)
    if not all(is_file(Input(at)) or at == DEMO for at in (events.source.location for events, _ in spec.reads())):
        raise ParameterError("Code needs a file to read: save the events, and open that.")
    return spec
