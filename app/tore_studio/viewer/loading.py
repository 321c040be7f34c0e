"""The job that opens a workspace's inputs for the window."""

from collections.abc import Sequence
from dataclasses import replace

from tore_studio.document.workspace import Input
from tore_studio.panels.context import Source
from tore_studio.viewer.inputs import aligned, snapshots
from tore_studio.viewer.job import Job


class Loading:
    """Inputs that are `held`, being open already, are not read again."""

    def __init__(self, inputs: Sequence[Input], held: Sequence[tuple[Input, Source]]) -> None:
        self._inputs, self._held = inputs, held
        self.index = 0  # of the input in hand
        self.connected: list[Source] = []  # streams, which must be closed if they never come to be shown

    def run(self, job: Job) -> tuple[Source, ...]:
        sources: list[Source] = []
        for index, input in enumerate(self._inputs):
            self.index = index
            sources.append(aligned(self._held_as(input) or self._read(input, sources, job), sources))
        return tuple(sources)

    def keeps(self, source: Source) -> bool:
        return any(self._held_as(input) is source for input in self._inputs)

    def _held_as(self, input: Input) -> Source | None:
        return next((source for other, source in self._held if replace(other, offset=input.offset) == input), None)

    def _read(self, input: Input, earlier: list[Source], job: Job) -> Source:
        """While the last input is read, all of them are offered to be shown."""
        for source, fraction in snapshots(input, job.waiting):
            if source.live:
                self.connected.append(source)
            job.progress((len(earlier) + fraction) / len(self._inputs))
            if fraction < 1 and len(earlier) == len(self._inputs) - 1:
                job.offered.emit([*earlier, aligned(source, earlier)])
        return source
