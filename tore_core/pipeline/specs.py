"""Frozen descriptions of values. One spec is a cache key, a saved form, a provenance and the source of copied code.

A spec's *node* is the public object that a Python user would build for it, such as `tc.Tore(recording, k=4)`.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import msgspec
from msgspec import Struct

from tore_core.digests import fingerprint
from tore_core.errors import ParameterError
from tore_core.filters import table as filters
from tore_core.parameters import File
from tore_core.recording.reach import Reach
from tore_core.recording.recording import Recording
from tore_core.representations import table as representations
from tore_core.tasks.table import TASKS

DEMO = "demo:"  # the location of the simulated demo


class FilterSpec(Struct, frozen=True, omit_defaults=True):
    name: str
    values: dict[str, Any] = {}
    files: dict[str, str] = {}  # the values that are paths
    enabled: bool = True  # one that is switched off is saved with its chain, but is left out of an `EventsSpec`

    @classmethod
    def of(cls, name: str, given: Mapping[str, Any] | None = None, enabled: bool = True) -> "FilterSpec":
        """With every value checked and filled in."""
        kind = filters.find(name)
        values = kind.check(given or {})
        paths = {each.name: values.pop(each.name) for each in kind.parameters if isinstance(each, File)}
        files = {key: str(Path(path).absolute()) for key, path in paths.items() if path}
        return cls(kind.name, values, files, enabled)

    @property
    def keywords(self) -> dict[str, Any]:
        return self.values | self.files

    def with_paths(self, change: Callable[[str], str]) -> "FilterSpec":
        return msgspec.structs.replace(self, files={key: change(path) for key, path in self.files.items()})


def enabled(chain: Iterable[FilterSpec]) -> tuple[FilterSpec, ...]:
    return tuple(each for each in chain if each.enabled)


class Spec(Struct, frozen=True, eq=False, dict=True, omit_defaults=True, tag_field="kind"):
    """Two are equal if they describe the same value. A file counts by what it held when the spec was first compared."""

    slow: ClassVar[bool] = False  # the window works it out beside the frames

    @cached_property
    def key(self) -> bytes:
        described = [self, [fingerprint(path) for path in self.all_files()]]
        try:
            return msgspec.json.encode(described, order="sorted")
        except UnicodeEncodeError:  # a file's name that is not UTF-8
            return ascii(msgspec.to_builtins(described, order="sorted")).encode()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Spec) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    @property
    def parts(self) -> tuple["Spec", ...]:
        """The specs whose nodes `build` takes."""
        return ()

    @property
    def offsets(self) -> list[int]:
        """What is added to a time to read each part."""
        return [0] * len(self.parts)

    def build(self, *parts: Any) -> Any:
        raise NotImplementedError

    def value(self, node: Any, t: int) -> Any:
        return node.at(t)

    def so_far(self, node: Any) -> tuple[Any, float] | None:
        """A short turn at a value that takes long: what there is of it, and the share done. None once it is quick."""
        return None

    def array(self, node: Any, t: int) -> Any:
        """The value as copied code gives it."""
        return self.value(node, t)

    def reach(self, node: Any) -> Reach:
        """Which events its value at a time depends on."""
        return Reach()

    def prepare(self, node: Any) -> bool:
        """A short step of the work that makes later values quick. True while more is left."""
        return False

    def models(self) -> Iterator[tuple["ModelSpec", int]]:
        """The models that it runs, each with its offset in time and after those that it reads."""
        for part, offset in zip(self.parts, self.offsets, strict=True):
            yield from ((model, offset + more) for model, more in part.models())

    def reads(self) -> Iterator[tuple["EventsSpec", int]]:
        """The events that it is made from, each with its offset in time."""
        for part, offset in zip(self.parts, self.offsets, strict=True):
            yield from ((events, offset + more) for events, more in part.reads())

    def all_files(self) -> list[Path]:
        return [path for part in self.parts for path in part.all_files()]


class SourceSpec(Spec, tag="source", frozen=True):
    """A recording as it is read. `stamp` changes when its files do."""

    location: str
    options: dict[str, Any] = {}
    stamp: str = ""


class EventsSpec(Spec, tag="events", frozen=True):
    """A source's events after a chain of filters."""

    source: SourceSpec
    filters: tuple[FilterSpec, ...] = ()

    def then(self, *more: FilterSpec) -> "EventsSpec":
        return EventsSpec(self.source, self.filters + more)

    @property
    def parts(self) -> tuple[Spec, ...]:
        return (EventsSpec(self.source, self.filters[:-1]) if self.filters else self.source,)

    def build(self, *parts: Any) -> Recording:
        if not self.filters:
            return parts[0]
        return filters.apply_filter(parts[0], self.filters[-1].name, **self.filters[-1].keywords)

    def reads(self) -> Iterator[tuple["EventsSpec", int]]:
        yield self, 0

    def all_files(self) -> list[Path]:
        return [path for each in self.filters for path in _files_of(each)]


class Derived(Spec, frozen=True):
    """Its node has `reach` and `prepare()`."""

    def reach(self, node: Any) -> Reach:
        return node.reach

    def prepare(self, node: Any) -> bool:
        return node.prepare()


class OfEvents(Derived, frozen=True):
    events: EventsSpec

    @property
    def parts(self) -> tuple[Spec, ...]:
        return (self.events,)


class Reader(NamedTuple):
    """The node of a spec that only reads another's."""

    part: Any
    reach: Reach

    def prepare(self) -> bool:
        return False


class WindowSpec(OfEvents, tag="window", frozen=True):
    """The events of the last `duration` µs. Its value is their recording, and their first and last position."""

    duration: int
    margin: Reach = Reach()  # what its user reads around them

    def build(self, *parts: Any) -> Reader:
        return Reader(parts[0], Reach(self.duration) + self.margin)

    def value(self, node: Reader, t: int) -> tuple[Recording, int, int]:
        return node.part, *node.part.positions(t - self.duration, t)

    def array(self, node: Reader, t: int) -> Any:
        return node.part.events(t - self.duration, t)


class FrameSpec(OfEvents, tag="frame", frozen=True):
    """The camera's nearest frame, from 0 to 1."""

    def build(self, *parts: Any) -> Reader:
        if not len(parts[0].frames):
            raise ParameterError(f"{parts[0].source.name} has no camera frames: choose a recording that has.")
        return Reader(parts[0], Reach())

    def value(self, node: Reader, t: int) -> Any:
        return node.part.frames.levels(node.part.frames.nearest(t))


class RepresentationSpec(OfEvents, tag="representation", frozen=True):
    name: str
    values: dict[str, Any] = {}

    def build(self, *parts: Any) -> Any:
        return representations.find(self.name)(parts[0], **self.values)


class MapSpec(OfEvents, tag="map", frozen=True):
    """A measurement at every pixel, such as its frequency."""

    slow: ClassVar[bool] = True
    name: str
    values: dict[str, Any] = {}

    @property
    def builder(self) -> Any:
        from tore_core.analysis.table import find  # loads the kernels

        return find(self.name)

    def build(self, *parts: Any) -> Any:
        return self.builder(parts[0], **self.values)

    def all_files(self) -> list[Path]:
        lens = self.values.get("calibration")
        return super().all_files() + _with_companions({"calibration": lens} if lens else {})


class ModelSpec(Derived, tag="model", frozen=True):
    """A task's result. `files` has its `model`, unless that is the shipped one."""

    slow: ClassVar[bool] = True
    task: str
    inputs: "tuple[EventsSpec | ModelSpec, ...]"
    values: dict[str, Any] = {}
    files: dict[str, str] = {}

    @property
    def parts(self) -> tuple[Spec, ...]:
        return self.inputs

    @property
    def offsets(self) -> list[int]:
        return list(self.values.get("offsets") or super().offsets)

    def build(self, *parts: Any) -> Any:
        if self.task not in TASKS or not parts:
            raise ParameterError(f"There is no task {self.task!r} on those inputs: choose from {', '.join(TASKS)}.")
        if not (TASKS[self.task].weights or "model" in self.files):
            raise ParameterError(f"No model for {self.task} comes with the program: give one of your own.")
        return TASKS[self.task].load()(parts[0] if len(parts) == 1 else parts, **self.values, **self.files)

    def value(self, node: Any, t: int) -> Any:
        return node.result(t)

    def array(self, node: Any, t: int) -> Any:
        return node.result(t).array

    def models(self) -> Iterator[tuple["ModelSpec", int]]:
        yield from super().models()
        yield self, 0

    def all_files(self) -> list[Path]:
        return super().all_files() + _with_companions(self.files)


class OfModel(Derived, frozen=True):
    slow: ClassVar[bool] = True
    model: ModelSpec

    @property
    def parts(self) -> tuple[Spec, ...]:
        return (self.model,)

    def build(self, *parts: Any) -> Any:
        return parts[0]


class ModelInputSpec(OfModel, tag="model_input", frozen=True):
    """The tensor that a model's network gets; None if it is not run."""

    def value(self, node: Any, t: int) -> Any:
        return node.result(t).input


class TrailSpec(OfModel, tag="trail", frozen=True):
    """Where each person's joints have been in the last `duration` µs."""

    duration: int = 400_000

    def build(self, *parts: Any) -> Reader:
        return Reader(parts[0], parts[0].reach + Reach(self.duration))

    def value(self, node: Reader, t: int) -> Any:
        return node.part.trails(t, self.duration)


class JointsSpec(Spec, tag="joints", frozen=True):
    """The joints in a CSV file."""

    path: str

    def build(self, *parts: Any) -> Any:
        from tore_core.inference.joint_files import read_joints

        return read_joints(Path(self.path))

    def all_files(self) -> list[Path]:
        return [Path(self.path)]


class DifferenceSpec(Spec, tag="difference", frozen=True):
    """The first's array less that of the second, which is taken `shift` µs later."""

    first: "ArraySpec"
    second: "ArraySpec"
    shift: int = 0

    @property
    def parts(self) -> tuple[Spec, ...]:
        return self.first, self.second

    @property
    def offsets(self) -> list[int]:
        return [0, self.shift]

    def build(self, *parts: Any) -> tuple:
        return parts

    def reach(self, node: tuple) -> Reach:
        first, second = self.first.reach(node[0]), self.second.reach(node[1])
        return Reach(max(first.back, second.back), max(first.ahead, second.ahead), max(first.events, second.events))

    def prepare(self, node: tuple) -> bool:
        return self.first.prepare(node[0]) or self.second.prepare(node[1])

    def value(self, node: tuple, t: int) -> Any:
        first, second = self.first.array(node[0], t), self.second.array(node[1], t + self.shift)
        if first is None or second is None or first.size != second.size:
            raise ParameterError("The two sides of the difference differ in shape: make them alike.")
        return first - second.reshape(first.shape)


ArraySpec = FrameSpec | RepresentationSpec | MapSpec | ModelSpec | ModelInputSpec


def to_json(spec: Spec) -> str:
    return msgspec.json.encode(spec).decode()


def from_json(text: str) -> Spec:
    try:
        return msgspec.json.decode(text, type=ArraySpec | DifferenceSpec)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ParameterError(f"That is not the description of an array ({error}): copy it again.") from error


def _files_of(spec: FilterSpec) -> list[Path]:
    if not spec.files:
        return []
    from tore_core.filters.attach.filter import FramesFilter
    from tore_core.formats.footage.companions import companions

    attached = spec.files.get("file") if spec.name == FramesFilter.name else None
    return _with_companions(spec.files) + (companions(Path(attached)) if attached else [])


def _with_companions(files: Mapping[str, str]) -> list[Path]:
    return [each for key, path in files.items() for each in _companions(key, Path(path))]


def _companions(key: str, path: Path) -> list[Path]:
    if key not in ("calibration", "cameras"):
        from tore_core.inference.card import model_files

        return model_files(path) if key == "model" else [path]
    from tore_core.formats.calibration.files import calibration_files, pair_files

    return calibration_files(path) + (pair_files(path) if key == "cameras" else [])
