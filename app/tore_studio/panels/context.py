"""A panel in its workspace: its time, and the specs of what it may show."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

from tore_core.errors import ToreError
from tore_core.filters.attach.filter import FramesFilter
from tore_core.filters.attach.settings import FILE, IN_TIME
from tore_core.filters.placement import Placement
from tore_core.filters.table import BUILT_IN, apply_filter
from tore_core.inference.results import Result
from tore_core.pipeline.specs import EventsSpec, ModelSpec, RepresentationSpec, SourceSpec, enabled
from tore_core.recording.recording import Recording
from tore_core.representations.base import Representation
from tore_core.tasks.pose.settings import PEOPLE
from tore_studio.document import chains
from tore_studio.document.workspace import Box, Chain, Input, Panel, Workspace
from tore_studio.panels.labels.opened import OpenLabels
from tore_studio.panels.models.pacing import IN_STEP, paced

if TYPE_CHECKING:
    from tore_core.live.stream import Stream

_UNMOVING = {FramesFilter.name, *(name for name, kind in BUILT_IN.items() if kind.slow)}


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

    @cached_property
    def labels(self) -> OpenLabels:
        return OpenLabels(self.recording)

    def zero(self, input: Input) -> int:
        """The workspace's time 0 on the recording's own clock."""
        return self.recording.origin - (input.start or 0) + input.offset

    def placement(self, chain: Chain) -> Placement:
        """Quick, and for any thread. It ends before a filter that cannot be applied."""
        moving = tuple(each for each in enabled(chain) if each.name not in _UNMOVING)
        sensor = Placement((self.recording.width, self.recording.height))

        def follow() -> Placement:
            placement, recording = sensor, self.recording
            with suppress(ToreError):
                for each in moving:
                    before, recording = recording, apply_filter(recording, each.name, **each.keywords)
                    placement = placement.then(before, recording)
            return placement

        return self.recording.cache.get((sensor, EventsSpec(self.spec, moving)), follow) if moving else sensor


Sources = Mapping[int, OpenInput]  # by the input's id, in the inputs' order


@dataclass(frozen=True)
class PanelContext:
    """Whatever follows a panel (its picture, the inspector, lanes, exports, copied code) asks here."""

    workspace: Workspace
    sources: Sources
    panel: Panel
    exact: bool = True  # False in the window, where what is drawn may be thinned
    playing: bool = False  # so a marked preview will do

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
        t = self.zero + self.workspace.time
        if self.values.get(IN_STEP.name):
            return paced(self.workspace, self.panel, t, self.framed, bool(self.events.filters))
        return t

    @property
    def chain(self) -> Chain:
        return chains.chain_of(self.workspace, self.panel)

    @property
    def events(self) -> EventsSpec:
        return EventsSpec(self.source.spec, chains.applied(self.workspace, self.panel))

    @property
    def before_denoising(self) -> EventsSpec:
        return self.denoising(False).events

    @property
    def denoised(self) -> EventsSpec:
        return self.denoising(True).events

    @property
    def scored(self) -> EventsSpec:
        """Its events or, where it colours them by noise, the denoised ones."""
        return self.denoised if self.values.get("colour_by") == "noise" else self.events

    @property
    def has_frames(self) -> bool:
        return bool(len(self.source.recording.frames) or chains.attaching(self.chain))

    @property
    def framed(self) -> Recording:
        """Its recording with no filter but that which attaches frames: it is for their times alone."""
        if (spec := chains.attaching(self.chain)) is None:
            return self.source.recording
        timing = {each.name: spec.keywords.get(each.name, each.default) for each in (FILE, *IN_TIME)}
        return apply_filter(self.source.recording, spec.name, **timing)

    @property
    def placement(self) -> Placement:
        return self.source.placement(self.chain)

    @property
    def region(self) -> Box | None:
        """In the panel's pixels; None too if its filters leave none of it."""
        return self.input.region and self.placement.from_sensor.box(self.input.region)

    def denoising(self, on: bool) -> "PanelContext":
        """The same panel, were its denoising switched on or off."""
        filters = chains.with_denoising(self.chain, on)
        return replace(self, panel=replace(self.panel, filters=filters, before_denoising=False))

    def on(self, input: Input) -> "PanelContext":
        """The same panel, were it to show another recording."""
        return self if input.id == self.panel.input else replace(self, panel=chains.moved_to(self.panel, input))

    def representation(self, kind: type[Representation]) -> RepresentationSpec:
        """With the panel's values of its parameters, or else the defaults."""
        values = {each.name: self.values.get(each.name, each.default) for each in kind.parameters}
        return RepresentationSpec(self.events, kind.name, values)

    def model(self, task: str, *inputs: ModelSpec, **values: Any) -> ModelSpec:
        """The workspace's model for a task, on the panel's events unless it has other `inputs`."""
        if task == "pose" and (masks := tuple(filter(None, map(self.placement.from_sensor.box, self.input.masks)))):
            values["masks"] = masks
        if task == "pose" and self.values.get(PEOPLE.name, 1) > 1:
            values[PEOPLE.name] = self.values[PEOPLE.name]
        path = self.workspace.models.get(task)
        return ModelSpec(task, inputs or (self.events,), values, {"model": path} if path else {})

    def lift(self) -> ModelSpec:
        """For a 3D pose's panel. With cameras every recording is a view, and its own comes first, with the clock."""
        from tore_core.tasks.pose.rig import usual_channels

        workspace, values = self.workspace, {"method": self.values["method"]}
        if not workspace.cameras:
            return self.model("lift", self.model("pose"), **values)
        inputs = sorted(enumerate(workspace.inputs), key=lambda pair: pair[1].id != self.panel.input)
        views = [self.on(input) for _, input in inputs]
        values["offsets"] = [view.t - self.t for view in views]
        usual = usual_channels(workspace.cameras, [source.recording for source in self.sources.values()])
        values["channels"] = [usual[n] if input.camera is None else input.camera for n, input in inputs]
        spec = self.model("lift", *(view.model("pose") for view in views), **values)
        return ModelSpec(spec.task, spec.inputs, spec.values, spec.files | {"cameras": workspace.cameras})
