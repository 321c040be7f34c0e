"""Edits to chains of filters. Denoising is those filters of a chain that are a denoising method."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from tore_core.filters.attach.filter import FramesFilter
from tore_core.filters.denoise.filter import MODEL
from tore_core.filters.denoise.methods import METHOD, METHODS, THRESHOLD
from tore_core.filters.table import find
from tore_core.pipeline.specs import FilterSpec, enabled
from tore_studio.document import arrange
from tore_studio.document.workspace import Box, Chain, Input, Panel, Workspace

OWN_MODEL = "own"  # in place of a method: the filter that runs the user's network


def chain_of(workspace: Workspace, panel: Panel) -> Chain:
    """The panel's own, or else its recording's."""
    if panel.filters is not None:
        return panel.filters
    return next((input.filters for input in workspace.inputs if input.id == panel.input), ())


def applied(workspace: Workspace, panel: Panel) -> Chain:
    """The filters that the panel's events have been through."""
    chain = enabled(chain_of(workspace, panel))
    return without_denoising(chain) if panel.before_denoising else chain


def is_slow(workspace: Workspace, panel: Panel) -> bool:
    return panel.values.get("colour_by") == "noise" or any(find(each.name).slow for each in applied(workspace, panel))


def with_chain(workspace: Workspace, panel: Panel, chain: Iterable[FilterSpec]) -> Workspace:
    if panel.filters is None:
        return workspace.with_input(panel.input, filters=tuple(chain))
    return arrange.change(workspace, panel.id, filters=tuple(chain))


def with_every_chain(workspace: Workspace, change: Callable[[Chain], Chain]) -> Workspace:
    """Those of the recordings and of the panels. A panel that has none stays so."""
    return replace(
        arrange.change_all(workspace, lambda each: replace(each, filters=each.filters and change(each.filters))),
        inputs=tuple(replace(each, filters=change(each.filters)) for each in workspace.inputs),
    )


def every_filter(workspace: Workspace) -> list[FilterSpec]:
    return [each for owner in (*workspace.inputs, *workspace.every_panel) for each in owner.filters or ()]  # type: ignore[attr-defined]


def switched(spec: FilterSpec, on: bool) -> FilterSpec:
    return msgspec.structs.replace(spec, enabled=on)


def tuned(spec: FilterSpec, **values: Any) -> FilterSpec:
    return FilterSpec.of(spec.name, spec.keywords | values, spec.enabled)


def crop_to(box: Box) -> FilterSpec:
    return FilterSpec.of("crop", dict(zip(("left", "top", "width", "height"), box, strict=True)))


def attaching(chain: Chain) -> FilterSpec | None:
    """The filter that its frames come from, if they are not the recording's own."""
    return next((each for each in reversed(enabled(chain)) if each.name == FramesFilter.name), None)


def moved_to(panel: Panel, input: Input) -> Panel:
    """On another recording. Of its own filters only the denoising goes along: the others may not fit there."""
    if not panel.filters:
        return replace(panel, input=input.id)
    own = denoising(panel.filters)
    return replace(panel, input=input.id, filters=without_denoising(input.filters) + own if own else None)


def for_any_recording(chain: Chain) -> Chain:
    """Without the frames that are attached to this one."""
    return tuple(each for each in chain if each.name != FramesFilter.name)


def denoising(chain: Chain) -> Chain:
    return tuple(each for each in chain if each.name in METHODS)


def without_denoising(chain: Chain) -> Chain:
    return tuple(each for each in chain if each.name not in METHODS)


def denoises(chain: Chain) -> bool:
    return bool(enabled(denoising(chain)))


def with_denoising(chain: Chain, on: bool) -> Chain:
    """Switching it on in a chain that has no such filter adds the default method."""
    if denoises(chain) == on:
        return chain
    return tuple(switched(each, on) if each.name in METHODS else each for each in _with_a_method(chain))


def denoised_by(chain: Chain, spec: FilterSpec, after: Chain = ()) -> Chain:
    """With this in place of its denoising, and `after` before that. A user's network is only switched off."""
    networks = (switched(each, False) for each in denoising(chain) if network_of(each) not in (None, network_of(spec)))
    return *without_denoising(chain), *after, *networks, switched(spec, True)


def leading_method(chain: Chain) -> FilterSpec:
    """The last denoising filter that switching denoising on would apply."""
    return enabled(denoising(with_denoising(chain, True)))[-1]


def method_named(workspace: Workspace, chain: Chain, name: str) -> FilterSpec:
    """As the chain has it, or else at its defaults and the chain's threshold."""
    candidates = every_filter(workspace) if name == OWN_MODEL else chain
    known = [switched(each, True) for each in denoising(tuple(candidates)) if method_name(each) == name]
    return known[-1] if known else FilterSpec.of(name, {THRESHOLD.name: leading_method(chain).values[THRESHOLD.name]})


def method_name(spec: FilterSpec) -> str:
    return OWN_MODEL if network_of(spec) else spec.name


def methods(workspace: Workspace) -> dict[str, str]:
    """Each with its short name. A user's network is one more, beside the shipped ones."""
    own = network_in(workspace)
    return {name: name for name in METHODS} | ({OWN_MODEL: Path(own).name} if own else {})


def with_threshold(chain: Chain, threshold: float) -> Chain:
    """Of its leading method."""
    chain = _with_a_method(chain)
    index = max((each.enabled, n) for n, each in enumerate(chain) if each.name in METHODS)[1]
    return *chain[:index], tuned(chain[index], threshold=threshold), *chain[index + 1 :]


def network_of(spec: FilterSpec) -> str | None:
    return spec.files.get(MODEL.name) if spec.name in METHODS else None


def network_in(workspace: Workspace) -> str | None:
    return next(filter(None, map(network_of, every_filter(workspace))), None)


def with_network(workspace: Workspace, path: str | None) -> Workspace:
    """In the recordings' learned filters; one without any gets one, switched off. None takes it out everywhere."""

    def learned(spec: FilterSpec) -> bool:
        return spec.name in METHODS and METHODS[spec.name].learned

    def changed(chain: Chain, which: Callable[[FilterSpec], object]) -> Chain:
        return tuple(tuned(each, model=path) if which(each) else each for each in chain)

    workspace = with_every_chain(workspace, lambda chain: changed(chain, network_of))
    for input in workspace.inputs if path else ():
        added = () if any(map(learned, input.filters)) else (FilterSpec.of(METHOD.default, enabled=False),)
        workspace = workspace.with_input(input.id, filters=changed(input.filters + added, learned))
    return workspace


def in_words(workspace: Workspace, panel: Panel) -> str:
    """For a title. Nothing for raw events, unless the recording has a filter other than denoising."""
    chain, usual = (
        tuple(spec for spec in applied(workspace, each) if spec.name != FramesFilter.name)
        for each in (panel, Panel(0, "", input=panel.input))
    )
    if not chain:
        return "unfiltered" if without_denoising(usual) else ""
    if panel.before_denoising and denoises(chain_of(workspace, panel)):
        return "before denoising"
    if len(chain) == 1 and denoises(chain):
        return f"denoised ({Path(own).name if (own := network_of(chain[0])) else _short_title(chain[0])})"
    if panel.filters is None:
        return "filtered"
    return f"own filters ({', '.join(map(_short_title, chain)) if len(chain) < 4 else len(chain)})"


def _short_title(spec: FilterSpec) -> str:
    """The abbreviation, if its title has one."""
    title = find(spec.name).title
    return title.partition("(")[2].rstrip(")") or (title if title[1:2].isupper() else title[:1].lower() + title[1:])


def _with_a_method(chain: Chain) -> Chain:
    return chain if denoising(chain) else (*chain, FilterSpec.of(METHOD.default, enabled=False))
