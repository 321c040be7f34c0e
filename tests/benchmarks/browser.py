"""The browser on 70,000 N-MNIST files: the first list, the next sample, scrolling, and reading them all.

Run it under a display, as in `xvfb-run -s "-screen 0 1366x768x24" python -m tests.benchmarks.browser [--all] [--zip]`.
"""

import os
import statistics
import sys
import tempfile
import time
import zipfile
from itertools import pairwise
from pathlib import Path

import psutil
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from tests.benchmarks.timing import print_row
from tests.benchmarks.window import settle, spin
from tests.conftest import SHARED
from tore_studio.window.shell.application import configure, tune_interpreter
from tore_studio.window.shell.main_window import MainWindow

FILES = 70_000


def make_set(scratch):
    """Hard links to 1,000 real samples, laid out as N-MNIST is."""
    with zipfile.ZipFile(SHARED / "train/n-mnist.zip") as archive:
        archive.extractall(scratch / "real")
    real, root = sorted(scratch.glob("real/*/*/*.bin")), scratch / "set"
    names = {
        f"{'Test' if n % 7 == 0 else 'Train'}/{real[n % 1000].parent.name}/{n:05}.bin": real[n % 1000]
        for n in range(FILES)
    }
    if "--zip" in sys.argv:
        with zipfile.ZipFile(scratch / "set.zip", "w") as archive:
            for name, file in names.items():
                archive.writestr(name, file.read_bytes())
        return scratch / "set.zip", real[0]
    for folder in set(map(os.path.dirname, names)):
        (root / folder).mkdir(parents=True)
    for name, file in names.items():
        (root / name).hardlink_to(file)
    return root, real[0]


def timed(act, done):
    """Seconds on the clock and of the processor, until `done` and painted."""
    began = time.perf_counter(), time.process_time()
    act()
    while not done():
        spin(0.001)
    QApplication.processEvents()
    return time.perf_counter() - began[0], time.process_time() - began[1]


def report(what, times):
    wall, processor = ([1000 * each for each in column] for column in zip(*times, strict=True))
    worst = f", at worst {max(wall):.0f} ms" * (len(times) > 1)
    print_row(what, f"{statistics.median(wall):.0f} ms{worst}", f"{statistics.median(processor):.0f} ms of processor")


def next_samples(window, what):
    def shown():
        return not window.opener.busy and window.renderer.idle

    times = []
    for _ in range(30):
        spin(0.15)
        times.append(timed(lambda: window.browser.step(1), shown))
    report(what, times)


def scroll(window, view, pages):
    bar, browser, memory, times = view.verticalScrollBar(), window.browser, [], []

    def drawn():
        view.viewport().repaint()
        return view is not window.beside.pane.gallery or all(
            each is not None for each in browser.thumbnails.stills(browser.survey.in_sight)
        )

    for page in range(pages):
        times.append(timed(lambda page=page: bar.setValue(bar.maximum() * page // pages), drawn))
        if (page + 1) % (pages // 4) == 0:
            memory.append(f"{psutil.Process().memory_info().rss / 1e6:.0f}")
    report(f"a new page of the {type(view).__name__.lower()}", times)
    print_row(f"memory after each quarter of {pages} pages", f"{', '.join(memory)} MB")


def main(scratch):
    os.environ["TORE_CONFIG_DIR"] = str(scratch)
    root, one = make_set(scratch)
    configure(QApplication(["tore"]))
    _collector, window = tune_interpreter(), MainWindow()
    window.setGeometry(0, 0, 1366, 768)
    window.show()
    window.opener.open([str(one)])
    settle(window)
    browser, began = window.browser, time.perf_counter()
    report(
        "the list is on screen", [timed(lambda: window.opener.open([str(root)]), lambda: len(browser.rows) == FILES)]
    )
    pane, beats, pulse = window.beside.pane, [], QTimer(interval=1)
    next_samples(window, "the next sample, while the list fills in")
    pulse.timeout.connect(lambda: beats.append(time.perf_counter()))
    pulse.start()
    spin(3)
    pulse.stop()
    print_row("longest stall of the UI thread meanwhile", f"{1000 * max(b - a for a, b in pairwise(beats)):.0f} ms")
    if "--all" in sys.argv:
        while not browser.survey.finished:
            spin(0.2)
        print_row("every sample is read and judged", f"{time.perf_counter() - began:.0f} s")
        next_samples(window, "the next sample, afterwards")
    scroll(window, pane.gallery, 400)
    pane.toggle_view()
    scroll(window, pane.table, 100)
    for what, fields in ("a sort", {"order": "events"}), ("a search", {"text": "123"}):
        report(what, [timed(lambda fields=fields: browser.ask(**fields), lambda: True)])
    window.close_without_asking()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
