"""Each command, start-up included, on a tiny recording and on one of 100 million events.

Where the work grows with the range, both get the same amount of it, so that the size of the file is all that differs.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.camera import camera_evt3
from tests.benchmarks.timing import print_row

COMMANDS = [
    "info",
    "health",
    "convert -o out.aedat4 --start {start}us --end {end}us",
    "tensor -o out.npz --at {end}us",
    "render -o out.png --preset overview --at {end}us",
    "reconstruct -o out.mp4 --rate 1000fps --start {start}us --end {end}us",
    "denoise -o out.npz --start {start}us --end {end}us",
    "pose -o out.csv --every 4ms --start {start}us --end {end}us",
    "classify --start {start}us --end {end}us",
]


def main():
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"TORE_CACHE_DIR": folder}
        for name, copies in (("tiny", 1), ("huge", 456)):
            with Path(folder, f"{name}.raw").open("wb") as file:
                file.writelines(camera_evt3(copies))

        def seconds(command, name, start):
            verb, *words = command.format(start=start, end=start + 8_000).split()
            began = time.perf_counter()
            line = [sys.executable, "-m", "tore_studio", verb, f"{name}.raw", *words, *["--force"] * ("-o" in words)]
            subprocess.run(line, cwd=folder, env=environment, check=True, capture_output=True)
            return f"{time.perf_counter() - began:.1f} s"

        print_row("command", "220 k events", "100 M events", "the same again")
        for command in COMMANDS:
            seconds(command, "tiny", 0)  # compiles
            print_row(
                command.split()[0],
                seconds(command, "tiny", 0),
                *(seconds(command, "huge", 3_900_000) for _ in range(2)),
            )


if __name__ == "__main__":
    main()
