"""A figure's files as other programs read them, and the command that draws it again."""

import io
import re
import shlex
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QRectF

from tore_core.pipeline.evaluator import Evaluator
from tore_core.pipeline.settings_text import parse_filter
from tore_studio.cli.main import main
from tore_studio.document import arrange, storage
from tore_studio.document.workspace import Orbit, Zoom
from tore_studio.drawing.camera import Camera
from tore_studio.drawing.points import draw_points
from tore_studio.drawing.theme import THEMES
from tore_studio.panels.content import Scene
from tore_studio.viewer.figures import edits, grid
from tore_studio.viewer.figures.clip_frames import ClipFrames, Screen
from tore_studio.viewer.figures.command import as_command
from tore_studio.viewer.figures.figure import FigureExport
from tore_studio.viewer.figures.files import rgba

VIEWS = ["events:backdrop=none,window=50ms,title=a<b & c", "cloud"]


@pytest.mark.skipif(not shutil.which("pdftoppm"), reason="needs Poppler")
def test_a_pdf_has_its_width_its_text_at_its_size_and_the_pictures_of_the_png(draw, tmp_path):
    figure, path = draw(VIEWS, width="252pt", font_size=7, dpi=254), tmp_path / "a.pdf"
    path.write_bytes(figure.file(".pdf"))

    def poppler(*words):
        done = subprocess.run(words, capture_output=True, check=True)
        assert not done.stderr
        return done.stdout

    assert b"251.059 x" in poppler("pdfinfo", path)  # TeX has 72.27 points to an inch
    text = ElementTree.fromstring(poppler("pdftohtml", "-xml", "-i", "-stdout", "-zoom", "3", path))
    assert {each.get("size") for each in text.iter("fontspec")} == {"21"}
    assert "a<b & c" in "".join(text.itertext())
    printed = np.asarray(Image.open(io.BytesIO(poppler("pdftoppm", "-r", "254", path))), int)
    drawn = rgba(figure.image())[..., :3]
    assert np.abs(printed[: len(drawn), : drawn.shape[1]] - drawn).mean() < 4


def test_an_svg_and_a_png_state_their_size(draw):
    figure = draw(VIEWS, width="one-column", font_size=9)
    root = ElementTree.fromstring(figure.file(".svg"))
    assert root.get("width") == "88mm" and float(root.get("viewBox").split()[2]) == pytest.approx(88 / 25.4 * 72, 1e-5)
    texts = [(group, text) for group in root.iterfind(".//{*}g") for text in group.iterfind("{*}text")]
    assert "a<b & c" in "".join(text.text for _, text in texts)
    for group, text in texts:
        scale = np.hypot(*map(float, re.findall(r"[-\d.e]+(?=,)", group.get("transform"))[:2]))
        assert scale * float(text.get("font-size")) == pytest.approx(9, 1e-4)
    image = Image.open(io.BytesIO(figure.file(".png")))
    assert image.width == 2200 and image.width / image.info["dpi"][0] * 25.4 == pytest.approx(88, 1e-4)


def filtered(workspace):
    return workspace.with_input(0, filters=(parse_filter("flip:axis=x"),))


def reordered(workspace):
    workspace = arrange.change(workspace, workspace.panels[0].id, label="-a, b=c; 'd'", orbit=Orbit(-20, 30))
    return edits.with_choice(edits.moved(workspace, workspace.panels[0].id, 1), workspace.panels[2].id, shown=False)


@pytest.mark.parametrize(
    ("choices", "change", "in_options"),
    [
        ({"at": (103_000, 203_001), "insets": "8x6+3+4", "letters": False, "headings": ["x y", ""]}, filtered, True),
        ({"vary": "window=5ms,20ms", "width": "3.3in", "font": "serif", "panels_in": "rows"}, reordered, True),
        ({"tiles": "weights", "timestamp": True}, reordered, True),
        ({}, lambda workspace: replace(workspace, zoom=Zoom(2, 0.4, 0.5)), False),
        ({}, lambda each: arrange.change(each, each.panels[1].id, filters=(parse_filter("flip:axis=y"),)), False),
    ],
)
def test_the_copied_command_and_the_saved_workspace_draw_the_same(
    opened, drawer, tmp_path, choices, change, in_options
):
    workspace, sources = opened(
        ["cloud", "tore:k=2,layers=1+2,row=2", "sae:minus=4", "sae:shift=-9ms"], dpi=90, **choices
    )
    workspace = change(workspace)
    expected = rgba(FigureExport(workspace, sources, drawer).figure(Evaluator()).image())
    command = as_command(workspace, sources, str(tmp_path / "a.png"))
    storage.save(workspace, tmp_path / "a.tore")
    assert ("--spec" not in command) == in_options
    for words in shlex.split(command)[1:], ["render", "--workspace", tmp_path / "a.tore", "-o", tmp_path / "a.png"]:
        assert main([*map(str, words), "--force"]) == 0
        np.testing.assert_array_equal(Image.open(tmp_path / "a.png").convert("RGBA"), expected)


@pytest.mark.parametrize(("scale", "zoom", "palette"), [(1, 1, ()), (1.16, 1, ("on", "off")), (3.4, 2.5, ())])
def test_a_cloud_is_drawn_as_opengl_draws_it(drawer, scale, zoom, palette):
    points = np.random.default_rng(0).random((5000, 4), np.float32)
    scene = Scene(size=(1, 0.6, 1.25), axes=(), points=points, point_size=1.0, colours="viridis", palette=palette)
    given = scene, Camera(scene.size, Orbit(zoom=zoom), QRectF(0, 0, 300, 200)), scale, THEMES["light"]
    with_edges = replace(scene, edges=np.empty((0, 2), np.int32)), *given[1:]  # which only OpenGL draws
    ours, opengl = (rgba(each)[4:-4, 4:-4] for each in (draw_points(*given), drawer.draw(*with_edges).result()))
    assert (ours != opengl).any(2).sum() < 0.02 * (opengl[..., 3] > 0).sum()  # a driver rounds places to 1/256 pixel


def test_a_column_of_the_window_is_one_in_a_clip_and_a_row_in_a_figure(opened, drawer):
    workspace, sources = opened(["tore", "iets", "events"])
    first, second, third = (panel.id for panel in workspace.panels)
    workspace = arrange.change(workspace, third, under=True)
    assert [[panel.id for panel in row] for row in grid.rows(workspace)] == [[first], [second, third]]
    image = rgba(ClipFrames(workspace, sources, Screen(900, 600, 1), None, Evaluator(), drawer).image(workspace))
    dark = image[:, 720, :3].min(1) < 250
    assert dark[60:240].mean() > 0.9 and dark[360:540].mean() > 0.9 and not dark[296:304].any()
