"""The real window: playback against redrawing, the UI thread's longest stall, launch, many panels, live delay, leaks.

Run it under a display, as in `xvfb-run -s "-screen 0 1366x768x24" python -m tests.benchmarks.window [--soak]`.
"""

import gc
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication

from tests.benchmarks.timing import print_row, race
from tests.conftest import SHARED
from tore_core.pipeline.specs import DEMO
from tore_studio.panels import table
from tore_studio.window.board.canvas import Canvas
from tore_studio.window.shell.application import configure, tune_interpreter
from tore_studio.window.shell.main_window import MainWindow

SMALL = SHARED / "recordings/aedat4/aestream_davis.aedat4"
FIRST_PICTURES = """
import os, sys, time
from tore_core.collector import collector_paused
from tore_studio.cli.main import import_qt, main
with collector_paused():  # as the command does
    import_qt()
    from tore_studio.window.board import canvas
paint, times = canvas.paint, {}

def timed(painter, rect, picture, *more):
    paint(painter, rect, picture, *more)
    if picture.pixels is not None:
        times.setdefault(picture.pixels.shape + (picture.content.rgb,), time.process_time())
    if len(times) == 3:
        print(f"{min(times.values()):.1f} s, {max(times.values()):.1f} s", flush=True)
        os._exit(0)

canvas.paint = timed
main(sys.argv[1:])
"""


def spin(seconds):
    loop = QEventLoop()
    QTimer.singleShot(round(seconds * 1000), loop.quit)
    loop.exec()


def settle(window):
    spin(0.002)
    while not window.idle:
        spin(0.002)


def show(window, recording, time):
    window.opener.open([recording])
    settle(window)
    window.viewer.seek(time)
    settle(window)


def frame_rate(window, playing, seconds=1.5):
    """Redrawing shades, renders and paints every panel again at the same pace, but computes no representation."""
    renderer, player, frames, beats = window.renderer, window.player, [], []
    composer = renderer.lanes[0].composer
    compose = composer.compose

    def redraw(request):
        composer.cache.clear(lambda key: key[0] in ("shaded", "drawn"))
        return compose(request)

    composer.compose = compose if playing else redraw
    pulse = QTimer(interval=1)
    pulse.timeout.connect(lambda: beats.append(time.perf_counter()))
    counting = renderer.delivered.connect(lambda: frames.append(1))
    player.set(speed=1.0 if playing else 0.0)
    player.play(1)
    pulse.start()
    spin(seconds)
    player.play(0)
    renderer.disconnect(counting)
    settle(window)
    composer.compose = compose
    return len(frames) / seconds, max(later - earlier for earlier, later in zip(beats, beats[1:], strict=False))  # noqa: RUF007


def playback(window):
    from tests.benchmarks.tore import SOURCES, repeated

    print_row("sensor", "M events/s", "playing", "redrawing", "ratio", "longest stall of the UI thread")
    for sensor, name in SOURCES.items():
        for rate in (2, 20):
            show(window, repeated(name, rate), 5_000_000)
            window.viewer.set(mark_in=5_000_000)
            rounds = [(frame_rate(window, True), frame_rate(window, False)) for _ in range(3)]
            playing, redrawing = (statistics.median(each[which][0] for each in rounds) for which in (0, 1))
            stall = max(each[0][1] for each in rounds)
            print_row(
                sensor,
                rate,
                f"{playing:.0f}/s",
                f"{redrawing:.0f}/s",
                f"{playing / redrawing:.2f}",
                f"{stall * 1e3:.0f} ms",
            )


def new_pictures(window, seconds=1.5):
    """A second, in the only panel. A frame that repeats a model's last result does not count."""
    (canvas,), seen = [each for each in window.findChildren(Canvas) if each.isVisible()], set()
    watch = QTimer(interval=2)
    watch.timeout.connect(lambda: seen.add(canvas.picture.content.tensor[::40, ::40].tobytes()))
    watch.start()
    frame_rate(window, True, seconds)
    watch.stop()
    return (len(seen) - 2) / seconds  # less the exact pictures before and after


def reconstruction(window):
    from tests.benchmarks.tore import SOURCES, repeated

    show(window, repeated(SOURCES["1280×720"], 10), 3_000_000)
    window.viewer.set(mark_in=3_000_000)
    panels = window.viewer.workspace.panels
    for using in ("past", "events"):
        window.viewer.set(panels=())
        window.panel_actions.add("reconstruction", {"using": using})
        settle(window)
        rate = statistics.median(new_pictures(window) for _ in range(3))
        print_row(f"a reconstruction panel at 1280×720 and 10 M events/s, using {using}", f"{rate:.0f}/s")
    window.viewer.set(panels=panels)


def frame_cost(window, frames=30):
    """In processor time, which a busy machine hardly changes. Each frame is 18 ms on, as at 55 frames/s."""
    from tests.benchmarks.tore import SOURCES, repeated

    show(window, repeated(SOURCES["1280×720"], 20, 2), 1_000_000)
    window.sidebar.volume.charting.setChecked(False)  # it is paced by the clock while playing
    renderer, costs = window.renderer, {}
    for name, step in (("the first time", 18_000), ("redrawing", 0), ("playing", 18_000)):
        window.viewer.seek(1_000_000)
        settle(window)
        began = time.process_time()
        for _ in range(frames):
            renderer.lanes[0].composer.cache.clear(lambda key: key[0] in ("shaded", "drawn"))
            window.viewer.seek(window.viewer.workspace.time + step)
            renderer.request_now()
            loop = QEventLoop()
            waiting = renderer.delivered.connect(loop.quit)
            loop.exec()
            renderer.disconnect(waiting)
        costs[name] = (time.process_time() - began) / frames
    window.sidebar.volume.charting.setChecked(True)
    print_row("processor time of a frame", *(f"{name} {cost * 1e3:.0f} ms" for name, cost in costs.items()))


def many_panels(window):
    from tests.benchmarks.tore import SOURCES, repeated

    show(window, repeated(SOURCES["346×260"], 2), 5_000_000)
    window.layouts.show_preset("table1")
    settle(window)
    sizes, renderer = window.renderer.sizes(), window.renderer

    def frames(groups, index):
        for number, group in enumerate(groups):
            renderer.sizes = lambda group=group: {id: sizes[id] for id in group}
            window.viewer.seek(5_000_000 + 33_000 * index + number + 20 * len(groups))
            loop = QEventLoop()
            waiting = renderer.delivered.connect(loop.quit)
            loop.exec()
            renderer.disconnect(waiting)

    real = renderer.sizes
    seconds = race(
        {"together": lambda i: frames([list(sizes)], i), "alone": lambda i: frames([[id] for id in sizes], i)}
    )
    renderer.sizes = real
    print_row(f"{len(sizes)} panels", *(f"{name} {value * 1e3:.0f} ms" for name, value in seconds.items()))
    window.layouts.show_preset("overview")


def launch():
    def seconds(words, cache):
        environment = os.environ | dict.fromkeys(("NUMBA_CACHE_DIR", "TORE_CACHE_DIR", "TORE_CONFIG_DIR"), cache)
        command = [sys.executable, "-c", FIRST_PICTURES, *words]
        return subprocess.check_output(command, env=environment, text=True).strip()

    print_row("processor time to the first picture, and to all", "empty caches", "warm")
    for name, words in (("a small AEDAT 4 file", [str(SMALL)]), ("the demo", [])):
        with tempfile.TemporaryDirectory() as cache:
            cold = seconds(words, cache)
            keep = "from tore_core.simulate.kept_demo import snapshots; list(snapshots())"
            subprocess.run([sys.executable, "-c", keep], env=os.environ | {"TORE_CACHE_DIR": cache}, check=True)
            print_row(name, cold, min(seconds(words, cache) for _ in range(3)))


def live(window):
    from tests.live.support import free_port

    url, delays, frames = f"dv://127.0.0.1:{free_port()}", [], []
    command = [sys.executable, "-m", "tore_studio", "serve", str(SMALL), url, "--loop"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        window.opener.open([url])
        while not window.player.playback.live:
            spin(0.1)
        spin(3)
        window.renderer.delivered.connect(
            lambda: (delays.append(window.assembly.streams.delay), frames.append(time.perf_counter()))
        )
        spin(6)
        server.terminate()
    frame, delay = (frames[-1] - frames[0]) / (len(frames) - 1), statistics.median(delays)
    # An event waits up to one frame to be taken, and the picture takes up to one more to be painted.
    print_row(
        "live",
        f"frame {frame * 1e3:.0f} ms",
        f"newest event to its picture {delay * 1e3:.0f} ms",
        f"{delay / frame:.1f} frames",
    )


def soak(window):
    """An hour's use: a seek five times a second, and a panel opened or closed every three seconds."""
    window.opener.open([DEMO])
    settle(window)
    chance, kinds, sizes = random.Random(0), [*table.MAIN, *table.others()], []
    for step in range(18_000):
        window.viewer.seek(chance.randrange(*window.viewer.span))
        if step % 15 == 0 and len(window.viewer.workspace.panels) > 2:
            window.viewer.select(chance.choice(window.viewer.workspace.panels).id)
            window.panel_actions.close()
        elif step % 15 == 0:
            window.panel_actions.add(kinds[step // 30 % len(kinds)])
        spin(0.001)
        while not window.renderer.ready:
            spin(0.001)
        if step % 3000 == 2999:
            gc.collect()
            sizes.append(int(Path("/proc/self/statm").read_text().split()[1]) * 4096 // 10**6)
    print_row("MB after each ten minutes", *sizes)


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TORE_CONFIG_DIR"] = folder
        application = QApplication(["tore"])
        configure(application)
        _collector = tune_interpreter()
        window = MainWindow()
        window.show()
        parts = {
            "playback": playback,
            "reconstruction": reconstruction,
            "cost": frame_cost,
            "panels": many_panels,
            "launch": lambda _: launch(),
            "live": live,
            "soak": soak,
        }
        for name in [word.lstrip("-") for word in sys.argv[1:]] or list(parts)[:-1]:
            parts[name](window)
        window.close_without_asking()


if __name__ == "__main__":
    main()
