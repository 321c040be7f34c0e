"""Opens a workspace's inputs, and aligns their clocks."""

import time
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from tore_core.errors import ParameterError, ReadError
from tore_core.formats.opening import describe
from tore_core.formats.options import AmbiguousError
from tore_core.pipeline.opening import load, per_stream, source_spec
from tore_core.pipeline.specs import DEMO, SourceSpec
from tore_core.recording.alignment import default_alignment
from tore_core.recording.streams import camera_streams, short_names, stream_name
from tore_studio.document.workspace import MAX_INPUTS, Input, Workspace, is_file, is_stream
from tore_studio.panels.context import OpenInput, Sources
from tore_studio.viewer.job import Job


@dataclass
class _Reading:
    input: Input
    asked: Input  # the same, unless it is one of several cameras that this stands for
    steps: Generator[tuple[OpenInput, float], None, None]
    source: OpenInput
    fraction: float


class Loading:
    """The `kept` inputs stay as they are. Another that is `open` is read again only if its file has changed.

    The last `added` inputs are new, and one of them that names no stream stands for all the cameras of its file.
    """

    def __init__(self, inputs: Sequence[Input], kept: Sources, open: Iterable[OpenInput] = (), added: int = 0) -> None:
        self._inputs, self._kept, self._open = inputs, kept, {source.spec: source for source in open}
        self._old = len(inputs) - added
        self._readings: list[_Reading] = []
        self.input = inputs[0]  # the one in hand
        self.connected: list[OpenInput] = []  # streams, which must be closed if they never come to be shown
        self.notes: list[str] = []

    @property
    def added(self) -> list[Input]:
        """With one for each camera, once there is something to show. Their ids count on from the first's."""
        new = enumerate(self._readings[self._old :])
        return [replace(each.input, id=self._inputs[self._old].id + number) for number, each in new]

    def keeps(self, source: OpenInput) -> bool:
        """Whether a stream stays connected."""
        return source.spec in self._open and any(_spec(each) == source.spec for each in self._inputs if is_stream(each))

    def run(self, job: Job) -> Sources:
        """The inputs are read by turns, and are offered to be shown as soon as each has something."""
        with ExitStack() as stack:
            for number, input in enumerate(self._inputs):
                self.input, begin = input, partial(self._begin, stack, job)
                if number < self._old or not is_file(input):
                    self._readings.append(begin(input))
                else:
                    self._readings += self._cameras(begin, MAX_INPUTS - len(self._inputs[number + 1 :]))
            while (behind := min(self._readings, key=lambda each: each.fraction)).fraction < 1:
                job.offered.emit([self._sources()])
                self.input = behind.asked
                behind.source, behind.fraction = next(behind.steps)
                job.progress(sum(each.fraction for each in self._readings) / len(self._readings))
        for each in self._readings:  # a data set's may be many, so they are read on this thread
            if (problem := each.source.labels.problem) and each.source.recording.complete:
                self.notes.append(problem)
        return self._sources()

    def _sources(self) -> Sources:
        inputs = [*self._inputs[: self._old], *self.added]
        return {input.id: reading.source for input, reading in zip(inputs, self._readings, strict=True)}

    def _begin(self, stack: ExitStack, job: Job, input: Input) -> _Reading:
        steps = stack.enter_context(closing(snapshots(input, job.waiting)))
        if known := self._kept.get(input.id) or self._open.get(_spec(input)):
            return _Reading(input, self.input, steps, known, 1.0)
        source, fraction = next(steps)
        if source.stream:
            self.connected.append(source)
        job.progress(fraction / MAX_INPUTS)
        return _Reading(input, self.input, steps, source, fraction)

    def _cameras(self, begin: Callable[[Input], _Reading], most: int) -> list[_Reading]:
        """Of the input in hand, until there are `most` recordings in all. One that cannot be read is left out."""
        input, room = self.input, most - len(self._readings)
        if input.options.get("stream") is not None:
            return [begin(each) for each in for_streams(input, room)]
        try:
            first = begin(input)
        except AmbiguousError:
            raise
        except ReadError:  # which may concern only the first camera
            if not camera_streams(source := describe(Path(input.location), **input.options)):
                raise
        else:
            if not camera_streams(source := first.source.recording.source):
                return [first]
            first.steps.close()
        there = [each.source.recording.source for each in self._readings]
        taken = {each.stream for each in there if each.path == source.path}
        numbers = [number for number in camera_streams(source) if number not in taken]
        readings, errors, names = list[_Reading](), [], short_names(source.streams)
        for number in numbers or camera_streams(source):
            if len(readings) == room:
                self.notes.append(
                    f"{source.name} has {len(camera_streams(source))} cameras, and up to {MAX_INPUTS} recordings can "
                    "be open together: choose others under File ▸ Details, or with --stream."
                )
                break
            try:
                readings.append(begin(replace(input, options=input.options | {"stream": str(number)})))
            except AmbiguousError:
                raise
            except ReadError as error:
                errors.append(error)
                self.notes.append(f"The stream “{names[number]}” is left out: {error}")
        if not readings:
            raise errors[0]
        return readings


def for_streams(input: Input, most: int = MAX_INPUTS) -> list[Input]:
    """One for each of the streams that it names."""
    every = per_stream(input.location, input.options) if is_file(input) else [input.options]
    if len(every) > most:
        raise ParameterError(
            f"Up to {MAX_INPUTS} recordings can be open together, which leaves no room for {len(every)} streams of "
            f"{Path(input.location).name}: name fewer, as in --stream 0,1."
        )
    return [replace(input, options=options) for options in every]


def snapshots(input: Input, waiting: Callable[[str], object] = print) -> Generator[tuple[OpenInput, float], None, None]:
    """Ever more of a recording, with the fraction read. A stream tells `waiting` why it has nothing yet."""
    spec = _spec(input)
    if is_stream(input):
        yield _connected(spec, waiting), 1.0
    elif input.location == DEMO:
        from tore_core.simulate import kept_demo

        yield from ((OpenInput(spec, recording), fraction) for recording, fraction in kept_demo.snapshots())
    else:
        with closing(load(input.location, **input.options)) as steps:
            for recording, fraction in steps:
                yield OpenInput(spec, recording), fraction


def aligned(workspace: Workspace, sources: Sources) -> Workspace:
    """Each input gets its name and, if it has no `start`, its place on the first recording's clock."""
    first = workspace.inputs[0]
    lead = sources[first.id].recording
    for input in workspace.inputs:
        own = sources[input.id].recording
        workspace = workspace.with_input(input.id, name=stream_name(own.source))
        if input.start is None:
            later = 0 if own.live else own.origin - lead.origin - default_alignment(lead, own).offset
            workspace = workspace.with_input(input.id, start=(first.start or 0) + later)
    return workspace


def _spec(input: Input) -> SourceSpec:
    return source_spec(input.location, input.options) if is_file(input) else SourceSpec(input.location, input.options)


def _connected(spec: SourceSpec, waiting: Callable[[str], object]) -> OpenInput:
    from tore_core.live.stream import DEFAULT_MEMORY, connect

    stream = connect(spec.location, spec.options.get("memory", DEFAULT_MEMORY))
    try:
        while (snapshot := stream.snapshot()) is None:
            waiting(stream.status().sentence)
            time.sleep(0.05)
    except BaseException:
        stream.close()
        raise
    return OpenInput(spec, snapshot, stream)
