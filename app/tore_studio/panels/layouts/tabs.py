"""Edits to a workspace's tabs. Each returns a new workspace, or raises ParameterError."""

from dataclasses import replace
from itertools import count

from tore_core.errors import ParameterError
from tore_studio.document import arrange, chains
from tore_studio.document.workspace import MAX_TABS, Fit, Tab, Workspace
from tore_studio.panels import editing, presets

OWN = "My layout"
_LONGEST_NAME = 40


def usual() -> Workspace:
    """With no recording."""
    return presets.apply(Workspace(tabs=_ready_made(), tab=presets.PRESETS["overview"].title), "overview")


def completed(workspace: Workspace) -> Workspace:
    """One that has only panels, as in version 1, gets the usual tabs and one more for those."""
    if workspace.tabs:
        return workspace
    return replace(workspace, tabs=(*_ready_made(), Tab(OWN, fit="off")), tab=OWN)


def show(workspace: Workspace, name: str) -> Workspace:
    if name == workspace.tab:
        return workspace
    left = _left(workspace)
    tab = _named(left, name)
    workspace = _entered(left, tab)
    if tab.panels is None and tab.preset in presets.PRESETS:
        return reset(workspace)
    return _trying_denoising(workspace) if tab.preset == "denoise" else workspace


def show_preset(workspace: Workspace, preset: str) -> Workspace:
    """Its tab comes back if it was closed."""
    known = next((each for each in workspace.tabs if each.preset == preset), None)
    return show(workspace, known.name) if known else reset(blank(workspace, presets.PRESETS[preset].title, preset))


def blank(workspace: Workspace, name: str = OWN, preset: str = "", fit: Fit = "free") -> Workspace:
    """Shows an empty tab: that of the `preset` if there is one, or else a new one."""
    if not workspace.tabs:
        return workspace
    tab = next((each for each in workspace.tabs if preset and each.preset == preset), None)
    if tab is None and len(workspace.tabs) >= MAX_TABS:
        raise ParameterError(f"A workspace holds up to {MAX_TABS} layouts: close one first.")
    workspace = _left(workspace)
    if tab is None:
        tab = Tab(_unused(workspace, name), preset, opened_from=workspace.tab)
        workspace = replace(workspace, tabs=(*workspace.tabs, tab))
    return _entered(workspace, replace(tab, panels=None, maximised=None, fit=fit))


def add(workspace: Workspace) -> Workspace:
    """A tab of the user's own, with the events to start from."""
    workspace = blank(workspace)
    return arrange.add(workspace, editing.new_panel(workspace, "events"))


def duplicate(workspace: Workspace) -> Workspace:
    ids = dict(zip((panel.id for panel in workspace.panels), count(arrange.next_id(workspace)), strict=False))
    copies = tuple(replace(each, id=ids[each.id], compare=ids.get(each.compare or -1)) for each in workspace.panels)
    kept = arrange.change_tab(workspace, tries_denoising=False)
    return replace(blank(kept, workspace.tab.rstrip(" 0123456789") or OWN, fit=workspace.shown_tab.fit), panels=copies)


def reset(workspace: Workspace) -> Workspace:
    """The shown tab gets its ready-made panels."""
    name = workspace.shown_tab.preset
    if name not in presets.PRESETS:
        raise ParameterError(f"{workspace.tab} is not a ready-made layout, so it has nothing to go back to.")
    workspace = _trying_denoising(workspace) if name == "denoise" else workspace
    return arrange.change_tab(presets.apply(workspace, name), fit=presets.PRESETS[name].fit)


def rename(workspace: Workspace, name: str, new: str) -> Workspace:
    """A tab that the program fills, such as a comparison of models, becomes the user's to keep."""
    new, tab = " ".join(new.split()), _named(workspace, name)
    if not 0 < len(new) <= _LONGEST_NAME:
        raise ParameterError(f"Give the layout a name of 1 to {_LONGEST_NAME} characters.")
    if new != name and any(each.name == new for each in workspace.tabs):
        raise ParameterError(f"There is already a layout called {new}: choose another name.")
    renamed = replace(tab, name=new, preset=tab.preset * (tab.preset in presets.PRESETS))
    tabs = (renamed if each is tab else each for each in workspace.tabs)
    return replace(
        workspace,
        tabs=tuple(replace(each, opened_from=new) if each.opened_from == name else each for each in tabs),
        tab=new if workspace.tab == name else workspace.tab,
    )


def move(workspace: Workspace, place: int, to: int) -> Workspace:
    tabs = list(workspace.tabs)
    tabs.insert(to, tabs.pop(place))
    return replace(workspace, tabs=tuple(tabs))


def close(workspace: Workspace, name: str) -> Workspace:
    """If it is shown, the one that it was opened from takes over, or else its neighbour."""
    tab, others = _named(workspace, name), [each.name for each in workspace.tabs if each.name != name]
    if not others:
        raise ParameterError("This is the only layout: add another before you close it.")
    if name == workspace.tab:
        neighbour = others[max(workspace.tabs.index(tab) - 1, 0)]
        workspace = show(workspace, tab.opened_from if tab.opened_from in others else neighbour)
    return replace(workspace, tabs=tuple(each for each in workspace.tabs if each.name != name))


def without_preset(workspace: Workspace, preset: str) -> Workspace:
    for tab in workspace.tabs:
        if tab.preset == preset:
            return close(show_preset(workspace, "overview") if len(workspace.tabs) == 1 else workspace, tab.name)
    return workspace


def _ready_made() -> tuple[Tab, ...]:
    return tuple(Tab(each.title, name, fit=each.fit) for name, each in presets.PRESETS.items())


def _named(workspace: Workspace, name: str) -> Tab:
    for tab in workspace.tabs:
        if tab.name == name:
            return tab
    raise ParameterError(f"There is no layout {name!r}: choose from {', '.join(each.name for each in workspace.tabs)}.")


def _unused(workspace: Workspace, name: str) -> str:
    taken = {each.name for each in workspace.tabs}
    return next(each for n in count(1) if (each := name + f" {n}" * (n > 1)) not in taken)


def _left(workspace: Workspace) -> Workspace:
    """The shown panels go into their tab. Hidden ones catch up with linked parameters now, and not at each edit."""
    workspace = editing.with_values_of(workspace, workspace.panels)
    for input in workspace.inputs[:1] if workspace.shown_tab.tries_denoising else ():
        if chains.denoising(input.filters) == chains.with_denoising((), True):
            workspace = workspace.with_input(input.id, filters=chains.without_denoising(input.filters))
    kept = {"panels": workspace.panels, "maximised": workspace.maximised, "tries_denoising": False}
    return arrange.change_tab(workspace, **kept)


def _entered(workspace: Workspace, tab: Tab) -> Workspace:
    """A tab with no panels yet starts from the linked parameters of the others."""
    workspace = replace(workspace, tab=tab.name, panels=tab.panels or (), maximised=tab.maximised)
    return arrange.change_tab(workspace, panels=None, maximised=None, fit=tab.fit)


def _trying_denoising(workspace: Workspace) -> Workspace:
    """A look at the Denoise tab must not change what the others show, so a method that it adds leaves with it."""
    for input in workspace.inputs[:1]:
        if not chains.denoising(input.filters):
            workspace = workspace.with_input(input.id, filters=chains.with_denoising(input.filters, True))
            return arrange.change_tab(workspace, tries_denoising=True)
    return workspace
