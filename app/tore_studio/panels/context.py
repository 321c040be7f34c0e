"""A panel in its workspace: its time, and the specs of what it may show."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Protocol

from tore_core.inference.results import Result
from tore_core.pipeline.specs import EventsSpec, ModelSpec, RepresentationSpec, SourceSpec
from tore_core.recording.recording import Recording
from tore_core.representations.base import Representation
from tore_studio.document.workspace import Input, Panel, Workspace
from tore_studio.panels.denoising import denoising_filter

if TYPE_CHECKING:
    from tore_core.live.stream import Stream


class Annotation(Protocol):
    """A script's own results over time."""

    def at(self, t: int) -> Result | None: ...


@dataclass(frozen=True)
class OpenInput:
    """One of the workspace's inputs, as far as it has been read."""

    spec: SourceSpec
    recording: Recording
    stream: "Stream | None" = None  # where a recording that grows comes from
    annotations: Mapping[str, Annotation] = field(default_factory=dict)

    def zero(self, input: Input) -> int:
        """The workspace's time 0 on the recording's own clock."""
        return self.recording.origin - (input.start or 0) + input.offset


Sources = Mapping[int, OpenInput]  # by the input's id, in the inputs' order


@dataclass(frozen=True)
class PanelContext:
    """Whatever follows a panel (its picture, the inspector, traces, exports, copied code) asks here."""

    workspace: Workspace
    sources: Sources
    panel: Panel
    exact: bool = True  # False in the window, where what is drawn may be thinned

    @property
    def values(self) -> dict[str, Any]:
        return self.panel.values

    @property
    def input(self) -> Input:
        return self.workspace.input(self.panel.input)

    @property
    def source(self) -> OpenInput:
        return self.sources[self.panel.input]

    @property
    def zero(self) -> int:
        """What the panel shows at the workspace's time 0, on its recording's clock."""
        return self.source.zero(self.input) + self.panel.shift

    @property
    def t(self) -> int:
        return self.zero + self.workspace.time

    @property
    def events(self) -> EventsSpec:
        return self.denoised if self.panel.denoised else self.before_denoising

    @property
    def before_denoising(self) -> EventsSpec:
        return EventsSpec(self.source.spec, self.input.filters)

    @property
    def denoised(self) -> EventsSpec:
        return self.before_denoising.then(denoising_filter(self.workspace, self.panel))

    def on(self, input: Input) -> "PanelContext":
        """The same panel, were it to show another recording."""
        return replace(self, panel=replace(self.panel, input=input.id))

    def representation(self, kind: type[Representation]) -> RepresentationSpec:
        """With the panel's values of its parameters, or else the defaults."""
        values = {each.name: self.values.get(each.name, each.default) for each in kind.parameters}
        return RepresentationSpec(self.events, kind.name, values)

    def model(self, task: str, *inputs: ModelSpec, **values: Any) -> ModelSpec:
        """The workspace's model for a task, on the panel's events unless it has other `inputs`."""
        if task == "pose" and self.input.masks:
            values["masks"] = self.input.masks
        path = self.workspace.models.get(task)
        return ModelSpec(task, inputs or (self.events,), values, {"model": path} if path else {})
