"""Uses an installed `tore` as a new user would: outside the checkout, with empty caches and no Python on the path.

The window is checked on Linux only, under Xvfb.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import h5py
import hdf5plugin
import numpy as np
from PIL import Image, ImageGrab
from scipy.io import savemat

PATIENCE_SECONDS = 300  # every kernel is compiled first


def colourful(picture: np.ndarray) -> float:
    """The share of pixels that are not grey, as a window's frame and an empty panel are."""
    return float(np.mean(np.ptp(picture[..., :3], axis=-1) > 48))


class Install:
    def __init__(self, program: Path, folder: Path) -> None:
        self.program, self.folder = program, folder
        kept = {name: os.environ[name] for name in ("SYSTEMROOT", "TEMP", "OMP_NUM_THREADS") if name in os.environ}
        own = ("PATH", "HOME", "USERPROFILE", "TORE_CACHE_DIR", "TORE_CONFIG_DIR")
        self.environment = kept | dict.fromkeys(own, str(folder)) | {"LANG": "C.UTF-8"}

    def run(self, words: str, *paths: Path) -> None:
        print("tore", words, *paths, flush=True)
        command = [self.program, *words.split(), *paths]
        subprocess.run(command, cwd=self.folder, env=self.environment, timeout=PATIENCE_SECONDS, check=True)

    def check_video(self, recording: Path) -> None:
        self.run("reconstruct --end 300ms -o video.mp4", recording)
        with av.open(str(self.folder / "video.mp4")) as video:
            frames = np.stack([frame.to_ndarray(format="gray") for frame in video.decode(video=0)])
        assert len(frames) == len((self.folder / "video.mp4.times.csv").read_text("ascii").splitlines()) - 1 > 1
        assert frames[-1].std() > 5, "the video is blank"
        assert np.ptp(frames, axis=0).max() > 20, "the video does not move"

    def check_commands(self) -> None:
        """Each needs a library, a model or a way of starting that no other does."""
        self.run("convert demo.aedat4 -o demo.npz")
        with np.load(self.folder / "demo.npz") as demo:
            columns = {name: demo[name] for name in "txyp"}
        (self.folder / "set").mkdir()
        savemat(self.folder / "set" / "matlab.mat", columns)
        with h5py.File(self.folder / "set" / "blosc.h5", "w") as file:
            for name, column in columns.items():
                file.create_dataset(f"events/{name}", data=column, **hdf5plugin.Blosc())
        self.run("convert set --to npz -j 2 -o converted")
        results = sorted((self.folder / "converted").glob("*.npz"))
        assert len(results) == 2
        for result in results:
            with np.load(result) as converted:
                assert np.array_equal(converted["x"], columns["x"])
        self.run("denoise demo.aedat4 -o clean.raw")
        self.run("pose demo.aedat4 --3d -o joints.csv")
        self.run("pose demo.aedat4 --people 2 -o people.csv")
        self.run("simulate --rotation --size 96x72 -o rotation.npz")
        self.run("evaluate rotation.npz --task denoise --probability-mask --method baf")
        self.run("health demo.aedat4")
        self.run("convert demo.aedat4 -o demo.bag")
        self.run("render demo.aedat4 --view tore --view flow -o figure.svg")
        self.run("simulate video.mp4 -o simulated.npz")
        with av.open(str(self.folder / "fade.webm"), "w") as video:
            stream = video.add_stream("libvpx-vp9", 25, width=64, height=64)
            for level in range(40, 240, 40):
                video.mux(stream.encode(av.VideoFrame.from_ndarray(np.full((64, 64), level, np.uint8), "gray")))
            video.mux(stream.encode())
        self.run("simulate fade.webm -o fade.npz")
        for view in ("cloud", "graph"):
            self.run(f"render demo.aedat4 --view {view} -o {view}.png")
            with Image.open(self.folder / f"{view}.png") as figure:
                assert colourful(np.asarray(figure)) > 0.005, f"the {view} is blank"

    def check_window(self, title: str, *paths: Path) -> None:
        print("tore", *paths, flush=True)
        with screen() as display, tempfile.TemporaryFile() as errors:
            environment = self.environment | {"DISPLAY": display}
            window = subprocess.Popen([self.program, *paths], cwd=self.folder, env=environment, stderr=errors)

            def xdotool(*words: str) -> bool:
                command = [shutil.which("xdotool") or "xdotool", *words]
                return not subprocess.run(command, env=environment, stdout=subprocess.DEVNULL).returncode

            def panels() -> np.ndarray:
                """The top left of the screen, where the TORE layers are."""
                return np.asarray(ImageGrab.grab((0, 60, 900, 360), xdisplay=display))

            def wait(what: str, done: Callable[[], bool]) -> None:
                deadline = time.monotonic() + PATIENCE_SECONDS
                while not done():
                    assert window.poll() is None and time.monotonic() < deadline, f"the window never {what}"
                    time.sleep(0.5)

            try:
                wait("opened", lambda: xdotool("search", "--name", re.escape(title)))
                wait("drew its layers", lambda: colourful(panels()) > 0.03)
                paused = panels()
                xdotool("mousemove", "2", "2", "search", "--name", re.escape(title), "windowfocus", "key", "space")
                wait("played", lambda: np.mean((panels() != paused).any(axis=-1)) > 0.02)
                xdotool("key", "space", "shift+F1")
                wait("opened its manual", lambda: xdotool("search", "--onlyvisible", "--name", "^Manual"))
                window.terminate()
                assert window.wait(60) == 0
            finally:
                window.kill()
                errors.seek(0)
                print(said := errors.read().decode(errors="replace"), end="", file=sys.stderr)
            assert "Traceback" not in said


@contextmanager
def screen() -> Iterator[str]:
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1366x768x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield f":{server.stdout.readline().strip()}"
        finally:
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the tore to check")
    parser.add_argument("recording", type=Path, nargs="?", help="one that starts with motion; by default simulated")
    parser.add_argument("--megabytes", type=int, help="the most that the program's folder may hold, on Linux")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="tore-é ") as folder:
        install = Install(arguments.program.absolute(), Path(folder))
        recording = (arguments.recording or Path(folder, "demo.aedat4")).absolute()
        install.run("simulate --end 500ms -o demo.aedat4")
        install.check_video(recording)
        install.check_commands()
        if sys.platform == "linux":
            install.check_window("simulated")
            install.check_window(recording.name, recording)
    if arguments.megabytes:
        size = sum(file.lstat().st_size for file in arguments.program.parent.rglob("*")) / 1e6
        print(f"{size:.0f} MB")
        assert sys.platform != "linux" or size < arguments.megabytes, "the bundle is too large"
    print("It works.")


if __name__ == "__main__":
    main()
