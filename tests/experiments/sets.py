"""Tiny simulated data sets, in the layouts of the published ones."""

import json
from functools import cache

import numpy as np
from PIL import Image
from scipy.io import savemat

from tests.formats import samples
from tests.tasks import people
from tore_core.formats.writing import write
from tore_core.inference.skeleton import JOINTS
from tore_core.recording.calibration import Calibration
from tore_core.recording.events import Events
from tore_core.recording.lenses import RadialTangential
from tore_core.simulate.demo_person import routine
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


def write_ecd_sequence(folder, seconds):
    """The simulated rotation, slowed down to last so long. Its 22 frames are then a 22.5th of that apart."""
    recording, scale = turning(), seconds / 900_000
    (folder / "images").mkdir(parents=True)
    t, x, y, p = recording.events().columns
    np.savetxt(folder / "events.txt", np.c_[t * scale, x, y, p], "%.9f %d %d %d")
    lines = [f"{t * scale:.9f} images/frame_{index:08}.png" for index, t in enumerate(recording.frames.t)]
    (folder / "images.txt").write_text("\n".join(lines) + "\n")
    for line, image in zip(lines, recording.frames, strict=True):
        Image.fromarray(image).save(folder / line.split()[1])
    (folder / "calib.txt").write_text(CALIB_TXT)


def bar(upright, seed, start=0, length=100_000, corner=(0, 0)):
    """A bar that sweeps a square of 24 pixels, with ON at its front and OFF behind."""
    random = np.random.default_rng(seed)
    t, along, p = np.sort(random.integers(0, length, 1200)), random.integers(0, 24, 1200), random.integers(0, 2, 1200)
    across = t * 21 // length + 3 * p
    x, y = (across, along) if upright else (along, across)
    return Events(t + start, (x + corner[0]).astype(np.uint16), (y + corner[1]).astype(np.uint16), p.astype(np.uint8))


def _asl_mat(path, run):
    savemat(path, {name: column[:, None] for name, column in zip(("ts", "x", "y", "pol"), run.columns, strict=True)})


_SHORT = {  # the folders that hold the classes, the classes, how many samples each has, their names and their writer
    "n-cars": (
        ("Prophesee_Dataset_n_cars/n-cars_train", "Prophesee_Dataset_n_cars/n-cars_test"),
        ("background", "cars"),
        3,
        "obj_{:06}_td.dat",
        lambda path, run: path.write_bytes(samples.dat(run)),
    ),
    "n-mnist": (("N-MNIST/Train", "N-MNIST/Test"), ("0", "1"), 2, "{:05}.bin", None),
    "n-caltech101": (("Caltech101",), ("accordion", "anchor"), 17, "image_{:04}.bin", None),
    "asl-dvs": (("ICCV2019_DVS_dataset",), ("a", "b"), 5, "a_{:04}.mat", _asl_mat),
}


def write_short_samples(root, name):
    folders, classes, count, pattern, save = _SHORT[name]
    for split, folder in enumerate(folders):
        for upright, label in enumerate(classes):
            (root / folder / label).mkdir(parents=True)
            for index in range(count):
                path, run = root / folder / label / pattern.format(index), bar(upright, 100 * split + index)
                run = Events(run.t, run.x + np.uint16(index % 8), run.y, run.p)
                save(path, run) if save else path.write_bytes(samples.nmnist(run))
    return root / folders[0].partition("/")[0]


def write_long_recordings(root, name):
    """Of a user who trains and one who tests, each with two clips of 300 ms."""
    run = Events.join([bar(0, 0, 1000, 300_000), bar(1, 1, 400_000, 300_000), bar(0, 2, 800_000)])
    folder = root / {"gesture": "DvsGesture", "sl-animals": "SL-Animals-DVS"}[name]
    folder.mkdir(parents=True)
    for user in (1, 24) if name == "gesture" else (0, 14):
        if name == "gesture":
            data = samples.aedat3(samples.aedat3_packet(1, 8, samples.libcaer_events(run)))
            table = "_labels.csv", "class,startTime_usec,endTime_usec\n1,1000,301000\n2,400000,700000\n"
        else:
            data = samples.aedat2(samples.dvs128_addresses(run), run.t, "ch.unizh.ini.jaer.chip.retina.DVS128")
            table = ".csv", "class,startTime_ev,endTime_ev\n1,0,1200\n2,1200,2400\n"
        (folder / f"user{user:02}_led.aedat").write_bytes(data)
        (folder / f"user{user:02}_led{table[0]}").write_text(table[1])
    return folder


DHP19_SIZE = 346, 260
DHP19_VIEWS = {0: (-1.6, 90, (80, 70)), 1: (1.6, 90, (80, 70)), 2: (-0.7, 90, (80, 70)), 3: (0.7, 90, (80, 70))}
VICON = np.arange(people.START + 100_000, people.END - 100_000 + 1, 10_000)


def write_dhp19(folder, takes, marks=(VICON[0], VICON[0] + 1, VICON[-1])):
    """Only the cameras 2 and 3 see the person. The matrices count v from the bottom, as the published ones do."""
    (folder / "P_matrices").mkdir(parents=True)
    (folder / "Vicon_data").mkdir()
    for name, channel in ("P1", 1), ("P2", 3), ("P3", 2), ("P4", 0):
        matrix = np.array([[1, 0, 0], [0, -1, 260], [0, 0, 1]]) @ people.camera(*DHP19_VIEWS[channel])
        np.save(folder / "P_matrices" / f"{name}.npy", matrix / matrix[2, 3])
    runs = {channel: people.filmed(DHP19_VIEWS[channel][0]).events() for channel in (2, 3)}
    runs |= {channel: samples.events(200, DHP19_SIZE, people.START, 10_000) for channel in (0, 1)}
    words = [samples.davis_addresses(run, DHP19_SIZE) | channel for channel, run in runs.items()]
    words = np.concatenate([*words, np.full(len(marks), 0x400)])
    t = np.concatenate([*(run.t for run in runs.values()), np.array(marks, np.int64)])
    order, points = t.argsort(kind="stable"), np.array([routine(t)[:13] for t in VICON])
    data = samples.aedat2(words[order], t[order], "ch.unizh.ini.jaer.chip.multicamera.MultiDAVIS346BCameraChip")
    for subject, session, movement in takes:
        path = folder / f"DVS_movies/S{subject}/session{session}/mov{movement}.aedat"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        joints = dict(zip(JOINTS, points.swapaxes(0, 1), strict=True))
        savemat(folder / f"Vicon_data/S{subject}_{session}_{movement}.mat", {"XYZPOS": joints})
    return folder
