"""Opens a workspace's inputs, and aligns their clocks."""

import time
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing

from tore_core.pipeline.opening import load, source_spec
from tore_core.pipeline.specs import DEMO, SourceSpec
from tore_core.recording.alignment import shares_clock
from tore_studio.document.workspace import Input, Workspace, is_file, is_stream
from tore_studio.panels.context import OpenInput, Sources
from tore_studio.viewer.job import Job


class Loading:
    """The `kept` inputs stay as they are. Another that is `open` is read again only if its file has changed."""

    def __init__(self, inputs: Sequence[Input], kept: Sources, open: Iterable[OpenInput] = ()) -> None:
        self._inputs, self._kept, self._open = inputs, kept, {source.spec: source for source in open}
        self.input = inputs[0]  # the one in hand
        self.connected: list[OpenInput] = []  # streams, which must be closed if they never come to be shown

    def keeps(self, source: OpenInput) -> bool:
        """Whether a stream stays connected."""
        return source.spec in self._open and any(_spec(each) == source.spec for each in self._inputs if is_stream(each))

    def run(self, job: Job) -> Sources:
        sources: dict[int, OpenInput] = {}
        for input in self._inputs:
            self.input = input
            sources[input.id] = self._kept.get(input.id) or self._open.get(_spec(input)) or self._read(sources, job)
        return sources

    def _read(self, earlier: Sources, job: Job) -> OpenInput:
        """While the last input is read, all of them are offered to be shown."""
        for source, fraction in snapshots(self.input, job.waiting):
            if source.stream:
                self.connected.append(source)
            job.progress((len(earlier) + fraction) / len(self._inputs))
            if fraction < 1 and len(earlier) == len(self._inputs) - 1:
                job.offered.emit([{**earlier, self.input.id: source}])
        return source


def snapshots(input: Input, waiting: Callable[[str], object] = print) -> Generator[tuple[OpenInput, float], None, None]:
    """Ever more of a recording, with the fraction read. A stream tells `waiting` why it has nothing yet."""
    spec = _spec(input)
    if is_stream(input):
        yield _connected(spec, waiting), 1.0
    elif input.location == DEMO:
        from tore_core.simulate.demo import demo

        yield OpenInput(spec, demo()), 1.0
    else:
        with closing(load(input.location, **input.options)) as steps:
            for recording, fraction in steps:
                yield OpenInput(spec, recording), fraction


def aligned(workspace: Workspace, sources: Sources) -> Workspace:
    """Each input with no `start` gets one: on the first recording's clock if it shares that, and else with it."""
    first = workspace.inputs[0]
    lead = sources[first.id].recording
    for input in workspace.inputs:
        if input.start is None:
            own = sources[input.id].recording
            later = own.origin - lead.origin if not own.live and shares_clock(lead, own) else 0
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
