"""How each open recording's clock is set against the first's, and the edits and jobs that change it."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QObject, Signal

from tore_core.errors import ToreError
from tore_core.recording.alignment import (
    Alignment,
    AlignmentError,
    AmbiguousAlignmentError,
    default_alignment,
    started_together,
)
from tore_core.recording.recording import Recording
from tore_studio.document.workspace import Workspace
from tore_studio.panels.context import Sources
from tore_studio.viewer.job import Job
from tore_studio.viewer.model import ViewerModel


def offset_of(workspace: Workspace, sources: Sources, id: int) -> int:
    first = workspace.inputs[0]
    return sources[id].zero(workspace.input(id)) - sources[first.id].zero(first)


def alignment_of(workspace: Workspace, sources: Sources, id: int) -> Alignment:
    """The first of the known grounds that gives its present offset."""
    offset, pair = offset_of(workspace, sources, id), _pair(workspace, sources, id)
    grounds = workspace.input(id).measured, default_alignment(*pair), started_together(*pair)
    return next((each for each in grounds if each and each.offset == offset), Alignment(offset, "hand"))


def with_alignment(workspace: Workspace, sources: Sources, id: int, alignment: Alignment) -> Workspace:
    offset = workspace.input(id).offset + alignment.offset - offset_of(workspace, sources, id)
    return workspace.with_input(id, offset=offset, measured=None if alignment.confidence is None else alignment)


def _pair(workspace: Workspace, sources: Sources, id: int) -> tuple[Recording, Recording]:
    return sources[workspace.inputs[0].id].recording, sources[id].recording


class Aligner(QObject):
    """Each command is for one recording's `id`, or with None for all but the first, and is one step to undo."""

    doubtful = Signal(str, str, object)  # a sentence, a button's words, and what to call to accept

    def __init__(self, viewer: ViewerModel) -> None:
        super().__init__(viewer)
        self.viewer = viewer

    def start_together(self, id: int | None = None) -> None:
        self._set({each: started_together(*self._pair(each)) for each in self._chosen(id)})

    def reset(self, id: int | None = None) -> None:
        def as_opened(first: Recording, other: Recording) -> Alignment:
            return started_together(first, other) if other.live else default_alignment(first, other)

        self._set({each: as_opened(*self._pair(each)) for each in self._chosen(id)})

    def move(self, id: int, later: int) -> None:
        """By hand. Quick moves are undone as one."""
        if id not in self._chosen(None):
            raise ToreError("The others are aligned to the first recording: select a panel of one of them.")
        self.viewer.set_input(id, ("clock", id), offset=self.viewer.workspace.input(id).offset - later)

    def measure(self, by: str, id: int | None = None, nearest: bool = False) -> Job:
        """`nearest` settles ambiguous triggers by where the recording now lies."""
        viewer, pairs = self.viewer, {each: self._pair(each) for each in self._chosen(id)}
        if not all(each.recording.complete or each.recording.live for each in viewer.sources.values()):
            raise ToreError("The recordings are still loading: align them once that has finished.")
        near = {each: offset_of(viewer.workspace, viewer.sources, each) for each in pairs if nearest}

        def work(job: Job) -> dict[int, Alignment | AlignmentError]:
            from tore_core.analysis.clocks.align import align

            found: dict[int, Alignment | AlignmentError] = {}

            def progress(part: float) -> None:
                job.progress((len(found) + part) / len(pairs))

            for each, pair in pairs.items():
                try:
                    found[each] = align(*pair, by, near=near.get(each), progress=progress)
                except AlignmentError as error:
                    found[each] = error.with_traceback(None)
            return found

        job = Job("Aligning the clocks", work)
        job.succeeded.connect(partial(self._measured, self._specs(), by == "triggers" and not nearest, id))
        return viewer.run(job)

    def _measured(self, specs: list, offer: bool, id: int | None, found: dict[int, Alignment | AlignmentError]) -> None:
        if specs != self._specs():  # other recordings were opened meanwhile
            return
        viewer = self.viewer
        self._set({each: one for each, one in found.items() if isinstance(one, Alignment)})
        workspace, errors = viewer.workspace, [each for each in found.values() if isinstance(each, AlignmentError)]
        report = " ".join(
            f"Aligned {workspace.name_of(workspace.input(each))} {one}." if isinstance(one, Alignment) else str(one)
            for each, one in found.items()
        )
        if offer and any(isinstance(each, AmbiguousAlignmentError) for each in errors):
            self.doubtful.emit(report, "Take the nearest", partial(viewer.attempt, self.measure, "triggers", id, True))
        else:
            (viewer.refused if errors else viewer.told).emit(report)

    def _specs(self) -> list:
        return [(id, source.spec) for id, source in self.viewer.sources.items()]

    def _chosen(self, id: int | None) -> Sequence[int]:
        others = list(self.viewer.sources)[1:]
        if not others:
            raise ToreError("Aligning needs two recordings: open another with File ▸ Open beside.")
        return [id] if id in others else others

    def _pair(self, id: int) -> tuple[Recording, Recording]:
        return _pair(self.viewer.workspace, self.viewer.sources, id)

    def _set(self, alignments: dict[int, Alignment]) -> None:
        workspace = self.viewer.workspace
        for id, alignment in alignments.items():
            workspace = with_alignment(workspace, self.viewer.sources, id, alignment)
        self.viewer.edit(lambda _: workspace)
        self.viewer.seek(workspace.time)  # which may now lie outside every recording
