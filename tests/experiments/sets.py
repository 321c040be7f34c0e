"""Tiny simulated data sets, in the layouts of the published ones."""

import json
from functools import cache

import numpy as np
from scipy.io import savemat

from tore_core.formats.writing import write
from tore_core.recording.calibration import Calibration
from tore_core.recording.lenses import RadialTangential
from tore_core.simulate.rotation import Rotating, film
from tore_studio.cli.main import main

SIZE = 64, 48
LENS = Calibration(np.array([[70, 0, 30], [0, 72, 25], [0, 0, 1]]), RadialTangential((-0.2, 0.05, 0, 0)), size=SIZE)
CALIB_TXT = "70 72 30 25 -0.2 0.05 0 0 0"


def rows_of(capsys, *words):
    """The table that an experiment prints, by each row's first cell; and its notes."""
    capsys.readouterr()
    status = main(["experiment", *map(str, words), "--json"])
    out, notes = capsys.readouterr()
    assert status == 0, notes
    return {next(iter(row.values())): row for row in json.loads(out)["rows"]}, notes


@cache
def swaying(seed=0):
    return Rotating.random(LENS, SIZE, np.random.default_rng(seed))


@cache
def turning(seed=0):
    return film(swaying(seed), 900_000, seed, noise_rate=2)


def write_aedat4tomat(path, recording):
    """With the gyroscope's x and z reversed, as the authors' programs take them to be."""
    events, frames, imu = recording.events(), recording.frames, recording.imu
    opened = frames.t - frames.exposure // 2
    data = {
        "polarity": {"timeStamp": events.t, "x": events.x, "y": events.y, "polarity": events.p},
        "frame": {
            "samples": np.stack(list(frames), -1),
            "timeStamp": opened,
            "expStart": opened,
            "expEnd": opened + frames.exposure,
            "size": SIZE,
        },
        "imu6": {"timeStamp": imu.t},
    }
    for kind, values in ("accel", imu.acceleration), ("gyro", imu.rotation):
        data["imu6"] |= {kind + axis: column for axis, column in zip("XYZ", (values * (-1, 1, -1)).T, strict=True)}
    savemat(path, {"aedat": {"data": data}})


def write_dvsnoise20(folder):
    folder.mkdir()
    (folder / "calib.txt").write_text(CALIB_TXT)
    write(turning(1), folder / "alley-2019_11_04_15_46_23.aedat4")
    write(turning(), folder / "benches-2019_10_31_10_01_13.aedat4")
    for name in "benches-2019_10_31_10_01_13", "labFast-2019_10_23_14_11_06":
        write_aedat4tomat(folder / f"{name}.mat", turning())
    return folder
