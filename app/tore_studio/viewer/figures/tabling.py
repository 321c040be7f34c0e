"""Works out every cell of a figure, exactly."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from tore_core.errors import ParameterError
from tore_core.recording.cache import Cache
from tore_core.units import format_clock
from tore_studio.document.figure import FigureSettings
from tore_studio.document.workspace import Panel, Workspace
from tore_studio.drawing import colours
from tore_studio.drawing.figure.keys import Key
from tore_studio.drawing.figure.table import Cell, Table
from tore_studio.drawing.paint_layers import Marks
from tore_studio.drawing.picture import Picture
from tore_studio.drawing.theme import THEMES, Theme
from tore_studio.panels.content import Content, Layers
from tore_studio.panels.context import Sources
from tore_studio.viewer.composer import Composer, Request
from tore_studio.viewer.figures import grid, scales

_MOST_TILES = 2048

Where = tuple[int, int]  # the number of the repeat, and the panel's id


def table_of(
    workspace: Workspace, sources: Sources, composer: Composer, theme: Theme, progress: Callable[[float], object]
) -> Table:
    figure, panels, repeats = workspace.figure, grid.chosen(workspace), grid.repeats(workspace)
    cells = _cells([each.workspace for each in repeats] or [workspace], sources, composer, theme, progress)
    stamp = format_clock(workspace.time) * (figure.timestamp and not (repeats and figure.repeat == "times"))
    lettered = figure.letters and (len(panels) > 1 or len(repeats) > 1)
    letters = [grid.letter(index) * lettered for index in range(max(len(panels), len(repeats)))]
    captions = [grid.caption(workspace, panel, _only_layer(cells[0, panel.id])) for panel in panels]
    titles = list(zip(letters, captions, strict=False))
    headings = [each.heading * (figure.captions != "none") for each in repeats]

    def titled(cell: Cell, letter: str, caption: str) -> Cell:
        return replace(cell, letter=letter, caption=caption)

    if not repeats:
        named = {panel.id: titled(cells[0, panel.id], *title) for panel, title in zip(panels, titles, strict=True)}
        return Table(
            [[named[each.id] for each in row] for row in grid.rows(workspace)], tiles=figure.tiles, stamp=stamp
        )
    layered = any(len(cell.layers) > 1 for cell in cells.values())
    if len(panels) == 1 and figure.panels_in is None:
        series = [titled(*each) for each in zip(cells.values(), letters, headings, strict=True)]
        across = figure.across or _across(len(series), max(len(cell.layers) for cell in series))
        return Table([series[first : first + across] for first in range(0, len(series), across)], stamp=stamp)
    titles = titles if len(panels) > 1 else [("", captions[0])]
    turned = (figure.panels_in or ("columns" if layered else "rows")) == "rows"
    rows = [[cells[number, panel.id] for panel in panels] for number in range(len(repeats))]
    tops, sides = titles, [("", heading) for heading in headings]
    same = [len({cell.note for cell in column}) == 1 for column in zip(*rows, strict=True)]
    for row in rows[1:] if turned else rows[:-1]:  # a reading that never changes is given once
        row[:] = [replace(cell, note="") if once else cell for cell, once in zip(row, same, strict=True)]
    if turned:
        rows, tops, sides = [list(row) for row in zip(*rows, strict=True)], sides, tops
    rows[0] = [titled(cell, *top) for cell, top in zip(rows[0], tops, strict=True)]
    return Table(rows, sides, is_grid=True, keys_beside=turned, stamp=stamp)


def _reading(content: Content) -> str:
    return ", ".join(part for part in content.caption.split(" · ") if part not in content.of_machine)


def _only_layer(cell: Cell) -> str:
    content = cell.picture.content
    several = isinstance(content, Layers) and content.grid != (1, 1) and content.labels
    return content.labels[cell.layers[0]] if several and len(cell.layers) == 1 else ""  # type: ignore[attr-defined]


def _for_print(picture: Picture, panel: Panel, figure: FigureSettings, cache: Cache) -> Picture:
    content, overlay = picture.content, picture.overlay
    if isinstance(content, Layers) and figure.background != "dark" and panel.values.get("colours", "auto") == "auto":
        picture = replace(picture, content=cache.get(("on paper", content), lambda: _on_paper(content)))
    if overlay is None:
        return picture
    # A segment's name explains no colour and holds for one time, so it goes on the picture.
    drawn = {stroke.colour for stroke in overlay.strokes}
    legend = [entry for entry in overlay.legend if overlay.images or entry[0] in drawn]
    words = [each for each in overlay.words if figure.captions == "readings" or "confidence" not in each]
    words += [entry[1] for entry in overlay.legend if entry not in legend]
    return replace(picture, overlay=replace(overlay, words=words, legend=legend))


def _on_paper(layers: Layers) -> Layers:
    if layers.dots is not None:  # their colours are made for black
        return layers
    against = layers.against and _on_paper(layers.against)
    return replace(layers, colours=colours.ON_PAPER.get(layers.colours, layers.colours), against=against)


def _across(count: int, layers: int) -> int:
    """Up to six images in a row, and rows of even length."""
    return -(-count // -(-count // max(6 // layers, 1)))


def _cells(
    variants: list[Workspace], sources: Sources, composer: Composer, theme: Theme, progress: Callable[[float], object]
) -> dict[Where, Cell]:
    figure, ids = variants[0].figure, [panel.id for panel in grid.chosen(variants[0])]
    pictures: dict[Where, Picture] = {}
    panels = {(number, id): each.panel(id) for number, each in enumerate(variants) for id in ids}
    families: dict[object, list[Where]] = defaultdict(list)
    for where, panel in panels.items():
        assert panel is not None
        progress(len(pictures) / len(panels))
        picture = composer.unshaded(Request(variants[where[0]], sources, {}, theme), panel)
        pictures[where] = _for_print(picture, panel, figure, composer.cache)
        content = pictures[where].content
        families[(panel.kind, content.colours, content.bar_title) if figure.colour_bars != "each" else where].append(
            where
        )
    cells = {}
    for family, members in families.items():
        pictures |= zip(members, scales.shared([pictures[where] for where in members], composer.cache), strict=True)
        legends: dict[int, dict[tuple[str, str], None]] = defaultdict(dict)  # a panel's is of all its repeats
        for where in members:
            legends[where[1]] |= dict.fromkeys(_legend(pictures[where], theme))
        for where in members:
            workspace, picture, panel = variants[where[0]], pictures[where], panels[where]
            assert panel is not None
            content, wheel = picture.content, getattr(picture.content, "wheel", "")
            key = Key(content.colours, tuple(content.ticks), content.bar_title, tuple(legends[panel.id]), wheel)
            cells[where] = Cell(
                panel.id,
                picture,
                Marks(workspace.zoom, panel.wipe, masks=workspace.input(panel.input).masks),
                _images(picture, panel, figure.layers or ("two" if len(variants) > 1 else "all")),
                family,
                Key() if figure.colour_bars == "none" else key,
                note=_reading(content) * (figure.captions == "readings"),
                weight=panel.width,
            )
    if (count := sum(len(cell.layers) for cell in cells.values())) > _MOST_TILES:
        raise ParameterError(f"That is {count:,} images, and a figure holds {_MOST_TILES:,}: show fewer layers.")
    return {where: cells[where] for where in panels}


def _images(picture: Picture, panel: Panel, usual: str) -> list[list[int]]:
    if not isinstance(picture.content, Layers):
        return [[0]]
    rows, columns = picture.content.grid
    enlarged = str(panel.enlarged) if panel.enlarged is not None and panel.enlarged < rows * columns else ""
    return list(map(list, grid.images(panel.figure.layers or enlarged or usual, rows, columns)))


def _legend(picture: Picture, theme: Theme) -> list[tuple[str, str]]:
    """What lies on an image has the dark theme's colours on any page."""
    theme = THEMES["dark"] if isinstance(picture.content, Layers) else theme
    entries = *picture.content.legend, *(picture.overlay.legend if picture.overlay else ())
    return [(colours.colour(name, theme).name(), words) for name, words in entries if words]
