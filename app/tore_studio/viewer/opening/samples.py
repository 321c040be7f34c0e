"""Puts a data set's next sample in the place of the last one."""

from dataclasses import replace

from tore_studio.document import chains
from tore_studio.document.workspace import Input, Workspace, Zoom
from tore_studio.panels import rigs


def in_place_of_first(sample: Input, workspace: Workspace) -> Workspace:
    """The recordings beside it stay open."""
    first, *others = workspace.inputs
    inputs = _succeeding(first, replace(sample, id=first.id)), *(replace(each, start=None) for each in others)
    return _with_inputs(workspace, inputs)


def in_place_of_all(workspace: Workspace, *cameras: Input) -> Workspace:
    """A sample with another number of cameras gets the layout that opening it would give."""
    if len(cameras) != len(workspace.inputs):
        filters, laid_out = workspace.inputs[0].filters, rigs.replacing_inputs(workspace, *cameras)
        return _with_inputs(laid_out, tuple(replace(each, filters=filters) for each in laid_out.inputs))
    pairs = zip(workspace.inputs, cameras, strict=True)
    return _with_inputs(workspace, tuple(_succeeding(old, replace(new, id=old.id)) for old, new in pairs))


def what_stays(workspace: Workspace) -> Workspace:
    first, *others = workspace.inputs
    others = [replace(each, offset=0) for each in others] if workspace.is_rig else others
    return _with_inputs(workspace, (replace(first, offset=0), *others))


def without_places(workspace: Workspace) -> Workspace:
    """For a sensor of another size."""
    inputs = tuple(replace(each, region=None, masks=()) for each in workspace.inputs)
    return replace(workspace, inputs=inputs, zoom=Zoom(), pixel=None)


def _succeeding(old: Input, new: Input) -> Input:
    return replace(new, filters=old.filters, region=old.region, masks=old.masks, camera=old.camera)


def _with_inputs(workspace: Workspace, inputs: tuple[Input, ...]) -> Workspace:
    """What belongs to the last sample's time goes."""
    workspace = replace(workspace, inputs=inputs, mark_in=None, mark_out=None, bookmarks=())
    return chains.with_every_chain(workspace, chains.for_any_recording)
