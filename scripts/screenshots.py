"""Makes the pictures of the README and the manual from the simulated demo.

xvfb-run -s "-screen 0 1600x1000x24" python scripts/screenshots.py [windows] [browser] [tutorial] [figures]
"""

import os
import shlex
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QAbstractButton, QApplication, QDialog, QWidget

from tore_core.formats.writing import write
from tore_core.inference.runner import shipped
from tore_core.pipeline.chains import as_chain
from tore_core.pipeline.specs import DEMO
from tore_core.recording.arrays import from_arrays
from tore_core.recording.source import Source
from tore_core.representations.table import BUILT_IN
from tore_core.simulate.demo import demo, sway
from tore_core.simulate.demo_person import CAMERA, routine
from tore_core.simulate.rotation import rotation
from tore_core.units import parse_time
from tore_studio.panels import rigs
from tore_studio.panels.layouts import tabs
from tore_studio.viewer.job import Job
from tore_studio.viewer.user_models import load_model
from tore_studio.window.composer.dialog import FigureComposer
from tore_studio.window.dialogs.export_dialog import ExportDialog
from tore_studio.window.dialogs.palette import Palette
from tore_studio.window.shell.application import configure
from tore_studio.window.shell.main_window import MainWindow

DOCS = Path(__file__).resolve().parents[1] / "docs"
IMAGES = DOCS / "images"
MOMENT = "1.5s"
CHAIN = "hot", "refractory", "stcf", "crop:left=60,top=10,width=240,height=240"


def render(name: str, *words: str) -> None:
    subprocess.run([sys.executable, "-m", "tore_studio", "render", *words, "-o", IMAGES / name, "--force"], check=True)


def settle(window: MainWindow) -> None:
    while True:
        loop = QEventLoop()
        QTimer.singleShot(200, loop.quit)
        loop.exec()
        if window.idle:
            return


def save(widget: QWidget, name: str) -> None:
    widget.grab().save(str(IMAGES / f"{name}.png"))


def shrink(path: Path) -> None:
    """To 256 colours and a third of the bytes, as the pictures are installed with the manual."""
    with Image.open(path) as picture:
        if picture.mode != "P":
            picture.convert("RGB").quantize(256, Image.Quantize.MEDIANCUT, kmeans=200).save(path, optimize=True)


def demo_window() -> MainWindow:
    if QApplication.instance() is None:
        configure(QApplication(["tore"]))
    window = MainWindow(scripted=True)
    window.showNormal()
    window.resize(1440, 860)
    window.opener.open([DEMO])
    settle(window)
    return window


def tutorial() -> None:
    """It takes the tutorial's steps, by their keys and buttons where it can."""
    window = demo_window()
    viewer, sidebar = window.viewer, window.sidebar

    def press(keys: str) -> None:
        next(each for each in window.actions() if QKeySequence(keys) in each.shortcuts()).trigger()
        settle(window)

    def click(parent: QWidget, words: str, which: int = 0) -> None:
        [each for each in parent.findChildren(QAbstractButton) if each.text() == words and each.isVisible()][
            which
        ].click()
        settle(window)

    def picture(name: str, dialog: bool = False) -> QWidget:
        window.notices.dismiss()
        settle(window)
        shown = next(each for each in window.findChildren(QDialog) if each.isVisible()) if dialog else window
        save(shown, f"tutorial-{name}")
        return shown

    viewer.seek(parse_time(MOMENT))
    viewer.set_value(viewer.selection.id, "tau", 1_000_000)
    viewer.set(pixel=(72, 112))
    viewer.inspecting.emit()
    picture("pixel")
    press("Esc")
    press("Ctrl+4")
    press("Ctrl+1")
    press("H")
    picture("health")
    click(sidebar.health_tab, "Add filter")
    assert [each.name for each in viewer.input.filters] == ["hot"]
    viewer.set(mark_in=1_000_000, mark_out=2_000_000)
    viewer.set_input(0, region=(18, 80, 96, 96))
    sidebar.inspect("Region")
    picture("region")
    press("Esc")
    press("Ctrl+Shift+P")
    field = window.findChild(Palette).field
    field.setText("mark")
    picture("palette", dialog=True)
    field.setText("add voxel")
    field.returnPressed.emit()
    press("Ctrl+Shift+E")
    composer = window.findChild(FigureComposer)
    click(composer, "Two columns")
    for line in composer.panels.rows:
        if line.caption.placeholderText().startswith("Event"):
            line.tick.click()
    composer.repeats.choice.edited.emit("repeat", "times")
    settle(window)
    while composer.preview.busy:
        settle(window)
    picture("figure", dialog=True).reject()
    press("Ctrl+E")
    window.findChild(ExportDialog).path.setText("demo-video.mp4")
    for job in viewer.findChildren(Job):  # the previews
        job.wait()
    picture("video", dialog=True).reject()
    window.close_without_asking()


def windows() -> None:
    window = demo_window()
    window.layouts.show_preset("events")
    for name, value in (("palette", "metavision"), ("backdrop", "none")):
        window.viewer.set_value(window.viewer.workspace.panels[0].id, name, value)
    for name in ("events", "overview", "table1", "denoise", "pose"):
        window.viewer.set(inputs=tuple(replace(each, filters=()) for each in window.viewer.workspace.inputs))
        window.layouts.show_preset(name)
        for time in (parse_time(MOMENT) - 40_000, parse_time(MOMENT)):  # the first frame's timings include loading
            settle(window)
            window.viewer.seek(time)
        settle(window)
        save(window, name)
    window.layouts.show_preset("overview")
    window.viewer.set_input(0, filters=as_chain(CHAIN))
    window.sidebar.show_tab(window.sidebar.filters_tab)
    window.sidebar.filters_tab.select(2)
    settle(window)
    save(window, "filters")
    labels(window)
    models(window)
    clocks(window)
    window.close_without_asking()


def models(window: MainWindow) -> None:
    """The shipped network for earlier events stands for a user's."""
    window.viewer.set_input(0, filters=())
    window.sidebar.show_tab(window.sidebar.panel_tab)
    load_model(window.viewer, shipped("reconstruct"), compare=True)
    for time in (parse_time(MOMENT) - 40_000, parse_time(MOMENT)):
        settle(window)
        window.viewer.seek(time)
    settle(window)
    window.notices.dismiss()
    save(window, "models")
    window.viewer.edit(lambda now: tabs.close(now, now.tab))
    window.layouts.show_preset("overview")


def labels(window: MainWindow) -> None:
    """The boxes are put around the simulated person's true joints."""
    window.viewer.edit(lambda now: now.with_input(0, filters=()))
    made, start = window.viewer.source.labels.editable, window.viewer.source.recording.start
    made.add_segment("walk", start + 100_000, start + 1_250_000)
    made.add_segment("wave", start + 1_350_000, start + 2_500_000)
    made.add_bookmark(start + 1_900_000, "check this")
    person = ""
    for t in range(300_000, 2_800_000, 600_000):
        seen = np.c_[routine(t)[:13], np.ones(13)] @ CAMERA.T
        joints = seen[:, :2] / seen[:, 2:] + sway(t)
        box = (*(joints.min(0) - 14), *(np.ptp(joints, axis=0) + 28))
        person = person or made.add_box("person", start + t, box)
        made.key_box(person, start + t, box)
    window.viewer.edit(tabs.add)
    window.panel_actions.add("reconstruction")
    window.sidebar.show_tab(window.sidebar.labels_tab)
    window.sidebar.labels_tab.editor.select(person)
    window.viewer.seek(start + 1_500_000 - window.viewer.context().zero)
    settle(window)
    save(window, "labels")
    made.remove(*made.all.items)
    window.viewer.edit(lambda now: tabs.close(now, now.tab))
    window.layouts.show_preset("overview")


def clocks(window: MainWindow) -> None:
    """Two overlapping parts of the demo, with every other event each, as cameras with clocks of their own."""
    whole, views, width = demo(), [], 300
    for number, (name, start, clock) in enumerate((("first", 0, 0), ("second", 700_000, 10**9))):
        t, x, y, p = (column[number::2] for column in whole.events(start).columns)
        left = number * (whole.width - width)
        kept = (x >= left) & (x < left + width)
        columns = {"t": t[kept] + clock, "x": x[kept] - left, "y": y[kept], "p": p[kept]}
        views.append(replace(from_arrays(**columns, width=width, height=whole.height), source=Source(name)))
    window.viewer.edit(lambda now: now.with_input(0, filters=()) if now.inputs else now)
    window.sidebar.show_tab(window.sidebar.panel_tab)
    window.opener.open(views)
    settle(window)
    window.viewer.edit(rigs.laid_out)
    window.clock_rows.aligner.measure("rates")
    window.viewer.seek(parse_time(MOMENT))
    settle(window)
    window.notices.dismiss()
    save(window, "clocks")


def simulated_digit(digit: int, random: np.random.Generator) -> dict[str, np.ndarray]:
    """A printed digit that moves round a triangle, as N-MNIST's do."""
    picture, font = Image.new("L", (272, 272)), ImageFont.load_default(random.uniform(190, 230))
    ImageDraw.Draw(picture).text((136, 120), str(digit), 255, font, "mm", stroke_width=int(random.integers(1, 6)))
    angle, times, rows = random.uniform(-20, 20), np.arange(0, 300_000, 2000), []
    path = (np.interp(times, [0, 1e5, 2e5, 3e5], corners) for corners in ([-16, 0, 16, -16], [0, 32, 0, 0]))
    seen = [np.asarray(picture.rotate(angle, translate=shift).reduce(8)) // 43 for shift in zip(*path, strict=True)]
    for t, change in zip(times, np.diff(np.array(seen, int), axis=0), strict=False):
        rows += [(t + random.integers(2000), x, y, change[y, x] > 0) for y, x in np.argwhere(change)]
    return dict(zip("txyp", np.array(sorted(rows)).T, strict=True))


def browser() -> None:
    window, random = demo_window(), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as name:
        for number in range(60):
            events = simulated_digit(number % 10, random)
            kept = slice(None, len(events["t"]) // 3 if number == 20 else None)
            path = Path(name, "Simulated digits", "Test" if number < 20 else "Train", str(number % 10), f"{number:03}")
            path.parent.mkdir(parents=True, exist_ok=True)
            np.savez(path, **{key: each[kept] for key, each in events.items()}, width=34, height=34, tore_version=1)
        window.opener.open([str(Path(name, "Simulated digits"))])
        settle(window)
        window.layouts.show_preset("overview")
        window.browser.predict(True)
        window.browser.step(6)
        settle(window)
        save(window, "browser")
        window.close_without_asking()


def figures() -> None:
    """The commands are those of the manual, so that the pictures cannot drift from them."""
    section = (DOCS / "figures.md").read_text("utf-8").partition("## Four figures")[2]
    for line in section.splitlines():
        if line.startswith("tore render"):
            *words, _, name = shlex.split(line)[3:]
            render(f"figure-{name}", *words, "--at", MOMENT, "--resolution", "1400")
    views = ["--view=tore", "--view=voxel_grid", "--view=iets"]
    render("figure-times.png", *views, "--at", "1s,1.5s,2s", "--resolution", "1400")
    layers = dict.fromkeys(BUILT_IN, ",layer=0") | {
        "iets": "",
        "graph": "",
        "voxel_grid": ",layer=3",
        "est": ",layer=7",
    }
    views = [f"--view={name}:{layer[1:]}" for name, layer in layers.items()]
    render(
        "gallery.png",
        *views,
        "--across",
        "5",
        "--at",
        MOMENT,
        "--resolution",
        "1400",
        "--background",
        "dark",
        "--no-letters",
        "--font-size",
        "6",
    )
    views = ["--view=tore:layer=0", "--view=cloud:window=100ms", "--view=reconstruction:skeleton=true"]
    clip = ["--start", "1s", "--end", "2.5s", "--speed", "0.5", "--fps", "12.5", "--label-size", "1.15"]
    render("demo.gif", *views, *clip, "--resolution", "880x270", "--background", "dark")
    with tempfile.TemporaryDirectory() as folder:
        turn, views = f"{folder}/turn.npz", ["--view=probability", "--view=probability:label_events=on"]
        write(rotation(noise_rate=2), turn)
        render("probability.png", turn, *views, "--at", "740ms", "--resolution", "1100")


def main() -> None:
    IMAGES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TORE_CONFIG_DIR"] = folder
        parts = {"windows": windows, "browser": browser, "tutorial": tutorial, "figures": figures}
        for name in sys.argv[1:] or parts:
            parts[name]()
    for path in IMAGES.glob("*.png"):
        shrink(path)


if __name__ == "__main__":
    main()
