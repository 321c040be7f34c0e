"""Every feature's processor time through Python, the command and the window, at 128×128 and 1280×720.

`xvfb-run -s "-screen 0 1366x768x24" python -m tests.benchmarks.features [PATTERN…] [--seconds N]` runs the rows whose
names match a pattern, such as `filter:*` or `*:tore`. Python and the window have the file open, with nothing cached.
The command does Python's job in this process, and also opens the file (the row `open`) and writes its result.
"""

import argparse
import io
import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, redirect_stderr, redirect_stdout
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

import tore_core as tc
from tests.benchmarks.analyses import MEASURES
from tests.benchmarks.timing import print_row
from tests.benchmarks.window import spin
from tests.conftest import SHARED
from tore_core.analysis.table import MAPS
from tore_core.export.lanes import LANES
from tore_core.filters.table import BUILT_IN as FILTERS
from tore_core.formats.writers import WRITERS
from tore_core.formats.writing import write
from tore_core.pipeline.specs import FilterSpec
from tore_core.recording.frames import Frames
from tore_core.recording.source import Imu, Triggers
from tore_core.representations.table import BUILT_IN as REPRESENTATIONS
from tore_core.tasks.table import SHIPPED_TASKS
from tore_studio.cli import main as cli
from tore_studio.panels import presets, table
from tore_studio.panels.overlays import OVERLAYS
from tore_studio.viewer import exports
from tore_studio.viewer.job import Job
from tore_studio.window.shell.application import configure, tune_interpreter
from tore_studio.window.shell.main_window import MainWindow
from tore_studio.window.timeline.lanes.table import LANES as WINDOW_LANES

START, STEP, END = 400_000, 20_000, 500_000  # µs: a job is these five steps
TIMES, RANGE = range(START + STEP, END + 1, STEP), f"--start {START}us --end {END}us"
STEPS, AT = f"--every {STEP}us {RANGE}", f"--at {END}us"
FILTER_VALUES = {
    "crop": {"left": 16, "width": 100},
    "undistort": {"calibration": "calib.txt"},
    "mask": {"file": "hot.csv"},
    "polarity": {"keep": "on"},
    "frames": {"file": "clip.mp4", "rate": 30},
    "flicker": {"frequency": 100},
}
COMMANDS = {  # those that no other row runs
    "info": "info IN",
    "labels": "labels IN",
    "align": "align IN IN",
    "simulate": "simulate clip.mp4 -o out.npz",
    "denoise": f"denoise IN -o out.npz {RANGE}",
    "cache": "cache",
}
TASK_COMMANDS = {
    "reconstruct": f"reconstruct IN -o out.npz --rate 50fps {RANGE}",
    "pose": f"pose IN -o out.csv {STEPS}",
    "lift": f"pose IN --3d -o out.csv {STEPS}",
    "classify": f"classify IN {RANGE}",
}
ANALYSES = {  # the command, and what brings it up in the window
    "suggestion": ("suggest IN", lambda w: (show("tore", w), w.sidebar.volume.suggest())),
    "ages": (f"ages IN {AT} -p tau=100ms", None),
    "flow": (f"flow IN {AT}", None),
    "frequency map": ("spectrum IN --map -o out.csv", None),
    "spectrum": ("spectrum IN", lambda w: w.sidebar.inspect("Spectrum")),
    "spectrogram": ("spectrum IN --spectrogram -o out.csv", None),
    "health": ("health IN", lambda w: w.sidebar.show_tab(w.sidebar.health_tab)),
    "pixel": ("", lambda w: (w.viewer.set(pixel=(60, 60)), w.sidebar.inspect("Pixel"))),
    "region": ("", lambda w: (w.viewer.set_input(0, region=(20, 20, 90, 90)), w.sidebar.inspect("Region"))),
}
CLIP = "tore", partial(exports.clip, size=lambda _: (1280, 720), speed=1), f"render IN {RANGE} --view tore --speed 1"
EXPORTS = {  # the panel, the window's export and the command
    "figure.png": ("tore", exports.figure, f"render IN {AT} --view tore"),
    "figure.pdf": ("tore", exports.figure, f"render IN {AT} --view tore"),
    "clip.mp4": (
        "tore",
        lambda v: exports.clip(v, lambda _: (1280, 720), 1),
        f"render IN {RANGE} --view tore --speed 1",
    ),
    "clip.gif": (
        "tore",
        lambda v: exports.clip(v, lambda _: (1280, 720), 1),
        f"render IN {RANGE} --view tore --speed 1",
    ),
    "video.mp4": ("events", exports.video, f"reconstruct IN {RANGE} --rate 50fps --upscale auto"),
    "tensors.npz": ("tore", exports.tensors, f"tensor IN {RANGE} --every 10ms"),
    "tensors.h5": ("tore", exports.tensors, f"tensor IN {RANGE} --every 10ms"),
    "flow.csv": ("events", exports.flow, f"flow IN {RANGE} --every 10ms"),
    "map.csv": ("activity", exports.map_values, ""),
}


class Feature(NamedTuple):
    name: str
    python: Any = None  # of a recording
    command: str = ""
    window: Any = None  # of the window
    plays: bool = True


def show(kind, window, /, **values):
    window.viewer.set(panels=())
    window.panel_actions.add(kind, values)


def lay_out(name, window):
    window.viewer.edit(partial(presets.apply, name=name))


def over_time(make, recording):
    for result in map(make(recording).at, TIMES):
        del result


def filtered(name, values):
    """Under an event frame of the last step."""
    words = ",".join(f"{key}={value}" for key, value in values.items())

    def window(window):
        window.viewer.set_input(0, filters=(FilterSpec.of(name, values),))
        show("event_frame", window, window=STEP)

    return Feature(
        f"filter:{name}",
        lambda recording: tc.EventFrame(tc.filter(recording, name, **values), window=STEP).at(END),
        f"tensor IN -r event_frame -p window={STEP}us {AT} -o out.npz --filter {name}{words and ':'}{words}",
        window,
    )


def export(panel, make, path, window, **given):
    show(panel, window)
    window.viewer.set(mark_in=START, mark_out=END)
    made = make(window.viewer)
    values = {each.name: each.default for each in made.parameters} | made.values | {"rate": "50fps"} | given
    window.viewer.run(Job("", made.plan(values, Path(path), True)))


def features():
    yield Feature("open", lambda _: tc.open("in.npz"))
    for name, kind in (dict(REPRESENTATIONS) | MAPS).items():
        command = f"tensor IN -r {name} {STEPS} -o out.npz" * (name not in MAPS and name != "graph")
        yield Feature(f"representation:{name}", partial(over_time, kind), command, partial(show, name))
    for name in FILTERS:
        yield filtered(name, FILTER_VALUES.get(name, {}))
    for name, task in SHIPPED_TASKS.items():
        yield Feature(f"task:{name}", partial(over_time, task.load()), TASK_COMMANDS[name])
    for using in ("events", "frames"):
        python = partial(over_time, partial(tc.Reconstruction, using=using))
        window = partial(show, "reconstruction", using=using)
        yield Feature(f"task:reconstruct-{using}", python, f"{TASK_COMMANDS['reconstruct']} --using {using}", window)
    for name in table.MAIN:
        if name not in (*REPRESENTATIONS, *MAPS):
            yield Feature(f"panel:{name}", None, f"render IN {AT} --view {name} -o out.png", partial(show, name))
    for name in (switch.name for switch in OVERLAYS):
        command = f"render IN {AT} --view events:{name}=true -o out.png"
        yield Feature(f"overlay:{name}", None, command, partial(show, "events", **{name: True}))
    for name in presets.PRESETS:
        command = f"render IN {AT} --preset {name} -o out.png"
        yield Feature(f"layout:{name}", None, command, partial(lay_out, name))
    for name in (lane.name for lane in WINDOW_LANES):
        engine = (partial(tc.lane, name=name), f"lane IN {name} -o out.csv") if name in LANES else (None, "")
        yield Feature(f"lane:{name}", *engine, lambda window, name=name: window.timeline.show_only([name]), False)
    for name in MEASURES | ANALYSES:
        yield Feature(f"analysis:{name}", MEASURES.get(name), *ANALYSES.get(name, ("", None)))
    for name, (panel, make, command) in EXPORTS.items():
        command = command and f"{command} -o out-{name}"
        yield Feature(f"export:{name}", None, command, partial(export, panel, make, f"out-{name}"), False)
    for writer in WRITERS:
        path, layout = "out" + writer.extensions[0], writer.layout or "tore"
        python = partial(write, path=path, start=START, end=END, layout=layout, force=True)
        window = partial(export, "events", exports.recording, path, format=f". {layout}")
        command = f"convert IN {RANGE} --layout {layout} -o {path}"
        yield Feature(f"export:recording{path[3:]} {writer.layout}".strip(), python, command, window, False)
    for name, command in COMMANDS.items():
        yield Feature(f"command:{name}", None, command)


def make_inputs(seconds):
    """A DVS128's own second of events, and 18 copies of a DAVIS346's, each with its own place and phase: 10 M/s."""
    chance, length = np.random.default_rng(0), seconds * 10**6
    for name, source, size, copies in (
        ("128×128", "mat/rpg_building.mat", (128, 128), 1),
        ("1280×720", "mcap/ecpy_test_events_2/test_events_2_0.mcap", (1280, 720), 18),
    ):
        real = tc.open(SHARED / "recordings" / source)
        events, parts = real.events(real.start, real.start + 10**6), []
        for second in np.arange(seconds).repeat(copies):
            x, y = (chance.integers(side) for side in size)
            t = (events.t - real.start + chance.integers(10**6) * (copies > 1)) % 10**6 + second * 10**6
            parts.append((t, (events.x + int(x)) % size[0], (events.y + int(y)) % size[1], events.p))
        columns = [np.concatenate(each) for each in zip(*parts, strict=True)]
        order, frame_t, ticks = (
            columns[0].argsort(kind="stable"),
            np.arange(0, length, 40_000),
            np.arange(0, length, 1000),
        )
        columns[0][order[0]] = 0
        scene = chance.integers(40, 200, (size[1] // 16, size[0] // 16), np.uint8).repeat(16, 0).repeat(16, 1)
        recording = tc.Recording(
            tc.Events(*(column[order] for column in columns)),
            *size,
            Frames([np.roll(scene, n, 1) for n in range(len(frame_t))], frame_t, np.full(len(frame_t), 5000)),
            triggers=Triggers(frame_t, np.zeros(len(frame_t), np.uint8), np.ones(len(frame_t), np.bool_)),
            imu=Imu(ticks, *chance.normal(0, 5, (2, len(ticks), 3)).astype(np.float32)),
        )
        Path(name).mkdir()
        with chdir(name):
            write(recording, "in.npz")
            Path("calib.txt").write_text(f"{size[0]} {size[0]} {size[0] / 2} {size[1] / 2} -0.2 0.05 0 0 0")
            Path("hot.csv").write_text("x,y\n5,5\n70,90\n")
            run(f"render IN --view events {RANGE} --resolution {size[0] // 2}x{size[1] // 2} -o clip.mp4")
        yield name


def run(command):
    words = command.replace("IN", "in.npz").split()
    with redirect_stdout(io.StringIO()), redirect_stderr(said := io.StringIO()):
        status = cli.main(words + ["--force"] * ("-o" in words))
    if status:
        raise tc.ToreError(said.getvalue())


def milliseconds(work):
    began = time.process_time()
    try:
        work()
    except tc.ToreError as error:
        print(str(error).strip(), file=sys.stderr)
        return "refused"
    return f"{(time.process_time() - began) * 1e3:.0f}"


def through_window(window, feature):
    """The first exact picture, a played step, a seek, and the longest that the UI thread works in one go."""
    viewer, renderer, beats = window.viewer, window.renderer, []

    def settle(act=lambda: None):
        """Playing waits for no more than a frame, and nothing waits for a slow filter to score the rest."""
        act()
        spin(0.002)
        while not (renderer.ready if renderer.playing else exact() if viewer.scoring() else window.idle):
            spin(0.005)

    def exact():
        return not any(frame.unfinished for frame in renderer.frames) and all(
            id in renderer.pictures and renderer.pictures[id].time == viewer.workspace.time for id in renderer.sizes()
        )

    def play():
        renderer.set_playing(True)
        for t in TIMES:
            settle(partial(viewer.seek, t + END - START))

    if not viewer.sources or viewer.source.recording.source.path != Path("in.npz").absolute():
        settle(partial(window.opener.open, [str(Path("in.npz").absolute())]))
    window.sidebar.show_tab(window.sidebar.panel_tab)
    viewer.set_input(0, filters=(), region=None)
    viewer.set(panels=(), pixel=None, mark_in=None, mark_out=None, time=START)
    settle(partial(window.timeline.show_only, []))
    viewer.source.recording.cache.clear()
    pulse = QTimer(interval=5)
    pulse.timeout.connect(lambda: beats.append(time.thread_time()))
    pulse.timeout.emit()
    pulse.start()
    cells = [milliseconds(partial(settle, partial(feature.window, window))), "", ""]
    if feature.plays and cells[0] != "refused":
        cells[1] = f"{int(milliseconds(play)) / len(TIMES):.0f}"
        settle(partial(renderer.set_playing, False))
        cells[2] = milliseconds(partial(settle, partial(viewer.seek, 2 * END - 100_000)))
    pulse.timeout.emit()
    refused = any(picture.error for picture in renderer.pictures.values())
    return ["refused", "", "", ""] if refused else [*cells, f"{np.diff(beats).max() * 1e3:.0f}"]


def measure(window, feature, size):
    with chdir(size):
        python = milliseconds(partial(feature.python, tc.open("in.npz"))) if feature.python else ""
        command = milliseconds(partial(run, feature.command)) if feature.command else ""
        return [python, command, *(through_window(window, feature) if feature.window else [""] * 4)]


def start_up(name):
    """Of a process that only prints the command's help."""
    began = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, "-m", "tore_studio", name, "--help"], check=True, capture_output=True)
    return f"{(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - began) * 1e3:.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"])
    parser.add_argument("--seconds", type=int, default=1, help="of input: a job that costs more with more is at fault")
    arguments = parser.parse_args()

    def wanted(name):
        return any(fnmatch(name, pattern) for pattern in arguments.patterns)

    for name in cli.COMMANDS:
        if wanted(f"start-up:{name}"):
            print_row(f"start-up:{name}", start_up(name))
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ.update(dict.fromkeys(("TORE_CONFIG_DIR", "TORE_CACHE_DIR"), folder))
        configure(_application := QApplication(["tore"]))
        _collector, windows = tune_interpreter(), {size: MainWindow() for size in make_inputs(arguments.seconds)}
        columns = "Python", "command", "window: first", "step", "seek", "stall"
        print_row("ms", *(f"{size}: {' / '.join(columns)}" for size in windows))
        for window in windows.values():
            window.show()
        for feature in filter(lambda each: wanted(each.name), features()):
            measure(windows["128×128"], feature, "128×128")  # loads its kernels
            print_row(feature.name, *(" / ".join(measure(window, feature, size)) for size, window in windows.items()))
        for window in windows.values():
            window.close_without_asking()


if __name__ == "__main__":
    main()
