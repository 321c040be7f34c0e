"""What opening something else, or quitting, would lose. Each loss is a sentence."""

from collections.abc import Iterable

from tore_studio.document import chains
from tore_studio.document.workspace import Workspace
from tore_studio.panels.context import OpenInput
from tore_studio.viewer.job import Job


def ended_recordings(sources: Iterable[OpenInput]) -> list[str]:
    recorders = (source.stream.status().recorder for source in sources if source.stream)
    return [
        f"This ends the recording of the stream. What has come so far is kept in {recorder.path}."
        for recorder in recorders
        if recorder is not None and recorder.active
    ]


def cancelled_exports(jobs: Iterable[Job]) -> list[str]:
    running = any(job.writes for job in jobs)
    return ["An export is still running. Quitting cancels it, and leaves no part of its file."] * running


def unsaved_work(workspace: Workspace, saved: Workspace) -> list[str]:
    """The bookmarks, masks, filters and offsets of `workspace` that `saved` does not hold. Denoising is not lost."""
    masks, saved_masks = ({(each.id, mask) for each in one.inputs for mask in each.masks} for one in (workspace, saved))
    counts = {"bookmark": len(set(workspace.bookmarks) - set(saved.bookmarks)), "pose mask": len(masks - saved_masks)}
    filters, saved_filters = (chains.without_denoising(tuple(chains.every_filter(one))) for one in (workspace, saved))
    counts["filter"] = sum(each not in saved_filters for each in filters)
    clocks, saved_clocks = ({(each.id, each.offset) for each in one.inputs} for one in (workspace, saved))
    counts["aligned clock"] = sum(offset != 0 for _, offset in clocks - saved_clocks)
    words = " and ".join(f"{count} {name}{'s' * (count > 1)}" for name, count in counts.items() if count)
    return [f"You have {words} that no saved workspace holds."] if words else []
