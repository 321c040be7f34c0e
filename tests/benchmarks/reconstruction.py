"""Reconstruction against a network of FireNet's shape, and export against the network alone."""

import argparse
import statistics
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import tore_core as tc
from tests.benchmarks.firenet import firenet
from tests.benchmarks.timing import print_row, race
from tore_core.export.video import export_video
from tore_core.export.video_plan import VideoSettings
from tore_core.inference.runner import shipped
from tore_core.recording.cache import Cache
from tore_core.recording.frames import Frames
from tore_core.simulate.demo import demo
from tore_core.tasks.reconstruct.scores import compare
from tore_core.tasks.reconstruct.using import SHIPPED
from tore_core.threads import CORES

SIZES = {(240, 180): 200, (346, 260): 120, (1280, 720): 12}  # and how many frames are exported
START, STEP = 1_000_000, 5_000
OUTPUTS = ("v.mp4", "v.mkv", "v.npz", "pngs")
PLAYER = """
import sys, time, numpy as np, tore_core as tc
given = {name: value if value.ndim else int(value) for name, value in np.load(sys.argv[1]).items()}
view = tc.Reconstruction(tc.from_arrays(**given), threads=1, **dict(zip(["using"], sys.argv[2:])))
at = view.source.preview if sys.argv[3:] else view.at
for line in sys.stdin:
    began = time.process_time()
    at(int(line))
    print(time.process_time() - began, flush=True)
"""


def tiled(recording, width, height):
    """The demo's first two seconds, repeated or cut to fill a sensor."""
    events = recording.events(end=2_000_000)
    corners = np.array([(x, y) for x in range(0, width, 346) for y in range(0, height, 260)])
    x, y = (events.x[:, None] + corners[:, 0]).ravel(), (events.y[:, None] + corners[:, 1]).ravel()
    inside = (x < width) & (y < height)
    t, p = (np.repeat(column, len(corners))[inside] for column in (events.t, events.p))
    return tc.from_arrays(t=t, x=x[inside], y=y[inside], p=p, width=width, height=height)


def per_frame(recording, threads):
    ours, theirs = tc.Reconstruction(recording, threads=threads), firenet(recording.height, recording.width, threads)
    tensor, image = ours.gather(START), ours.at(START)
    contenders = {
        "firenet": lambda _: theirs(),
        "network": lambda _: ours.infer(tensor),
        "at": lambda index: ours.at(START + index * STEP),
        "scores": lambda _: compare(image, (255 * image).astype(np.uint8)),
    }
    seconds = race(contenders, rounds=15 if recording.width < 1000 else 3)
    milliseconds = (f"{1000 * value:.1f}" for value in seconds.values())
    shares = (f"{seconds[name] / seconds['firenet']:.2f}" for name in ("network", "at"))
    print_row(f"{recording.width}×{recording.height}", threads, *milliseconds, *shares)


def with_frames(recording, colour):
    """A tiled recording's camera frames are the shipped model's pictures, which follow its events."""
    times, view = START + 8 * STEP * np.arange(-3, 8), tc.Reconstruction(recording)
    images = [(255 * view.at(t)).astype(np.uint8) for t in times]
    images = [np.dstack([image] * 3) for image in images] if colour else images
    return replace(recording, frames=Frames(images, times, np.full(len(times), 2 * STEP)), cache=Cache())


def from_frames(recording):
    """Eight pictures in a row, so that the work for a pair of frames counts once, as in an 8× video."""
    views = {"past": tc.Reconstruction(recording)}
    views |= {colour: tc.Reconstruction(with_frames(recording, colour), using="frames") for colour in (False, True)}

    def video(view, index):
        for step in range(8):
            view.at(START + (8 * index + step) * STEP)

    seconds = race({name: partial(video, view) for name, view in views.items()}, rounds=3)
    print_row(f"{recording.width}×{recording.height}", *(f"{125 * value:.1f}" for value in seconds.values()))


def exporting(recording, count, folder):
    ours, settings = tc.Reconstruction(recording), VideoSettings("200fps", start=START, end=START + count * STEP)
    tensor = ours.gather(START)

    def network(_):
        for _ in range(count):
            ours.infer(tensor)

    def export(name, _):
        export_video(ours, folder / name, settings, force=True)

    seconds = race({"network": network} | {name: partial(export, name) for name in OUTPUTS}, rounds=2)
    shares = (f"{seconds['network'] / seconds[name]:.0%}" for name in OUTPUTS)
    print_row(f"{recording.width}×{recording.height}", f"{count / seconds['network']:.1f}", *shares)


def beside_release(recording, python, folder, rounds=12):
    """Median processor time of `at` while playing, on one thread. Each contender has a process, and they take turns."""
    events, file = recording.events(), folder / "events.npz"
    np.savez(file, t=events.t, x=events.x, y=events.y, p=events.p, width=recording.width, height=recording.height)
    contenders = {"release": [python]} | {
        name: [sys.executable, name] for name in SHIPPED if shipped(SHIPPED[name]).exists()
    }
    if recording.width > 1000:
        contenders |= {f"{name} preview": [*words, "preview"] for name, words in contenders.items() if name in SHIPPED}
    samples = {name: [] for name in contenders}
    with ExitStack() as stack:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": folder}
        players = {
            name: stack.enter_context(subprocess.Popen([program, "-c", PLAYER, file, *using], **pipes))
            for name, (program, *using) in contenders.items()
        }
        for index in range(rounds + 2):
            for name, player in players.items():
                print(START + index * STEP, file=player.stdin, flush=True)
                samples[name].append(float(player.stdout.readline()))
    seconds = {name: statistics.median(each[2:]) for name, each in samples.items()}
    cells = (f"{name}: {1000 * value:.1f} ms, {seconds['release'] / value:.2f}×" for name, value in seconds.items())
    print_row(f"{recording.width}×{recording.height}", *cells)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--release", metavar="PYTHON", help="only race against the release that this Python has")
    scene, release = demo(), parser.parse_args().release
    if release:
        with tempfile.TemporaryDirectory() as folder:
            for size in SIZES:
                beside_release(tiled(scene, *size), str(Path(release).absolute()), Path(folder))
        return
    recordings = {size: tiled(scene, *size) for size in SIZES}
    columns = (
        "FireNet's shape, ms",
        "network, ms",
        "`at`, ms",
        "MSE and SSIM, ms",
        "network ÷ FireNet",
        "`at` ÷ FireNet",
    )
    print_row("sensor", "threads", *columns)
    print_row(*["---"] * 8)
    for recording in recordings.values():
        for threads in sorted({1, CORES}):
            per_frame(recording, threads)
    print()
    print_row("sensor", "`past`, ms", "`frames` in grey, ms", "`frames` in colour, ms")
    print_row(*["---"] * 4)
    for recording in recordings.values():
        from_frames(recording)
    print()
    print_row("sensor", "network alone, frames/s", "MP4", "MKV", "npz", "PNGs")
    print_row(*["---"] * 6)
    with tempfile.TemporaryDirectory() as folder:
        for size, count in SIZES.items():
            exporting(recordings[size], count, Path(folder))


if __name__ == "__main__":
    main()
