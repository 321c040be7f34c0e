"""Simulated views of one scene, on clocks whose offsets are known."""

import numpy as np
from scipy.io import savemat

import tore_core as tc
from tore_core.formats.writing import write_several
from tore_core.recording.source import Triggers

WIDTH, HEIGHT = 40, 30


def activity(seed, seconds=8, pace=40):
    """How busy a scene is in each millisecond. It changes over about `pace` of them."""
    noise = np.convolve(np.random.default_rng(seed).normal(size=seconds * 1000), np.hanning(pace), "same")
    return np.exp(0.8 * noise / noise.std())


def view(scene, clock, start=0, end=None, gain=20, seed=0, pulses=()):
    """It sees the scene's µs `start` to `end`, with noise of its own, and its clock is `clock` ahead."""
    rng = np.random.default_rng(seed)
    counts = rng.poisson(gain * scene + 2)
    t = np.sort(np.repeat(np.arange(len(scene)) * 1000, counts) + rng.integers(0, 1000, counts.sum()))
    end = len(scene) * 1000 if end is None else end
    t = t[(t >= start) & (t < end)]
    x, y, p = (rng.integers(0, most, len(t)) for most in (WIDTH, HEIGHT, 2))
    made = tc.from_arrays(t=t + clock, x=x, y=y, p=p, width=WIDTH, height=HEIGHT)
    pulses = np.array([each for each in pulses if start <= each < end], np.int64) + clock
    made.triggers = Triggers(pulses, np.zeros(len(pulses), np.uint8), np.ones(len(pulses), bool))
    return made


def write_rig(path, count=2):
    """Cameras on one clock; each starts 100 ms after the last."""
    views = [view(activity(1, 1), 5_000_000, n * 100_000, gain=3, seed=n) for n in range(count)]
    for each, name in zip(views, ("left", "right"), strict=False):
        each.source = type(each.source)(name)
    write_several(views, path, [0] * count)
    return views


def write_tables(path, names):
    tables = [view(activity(n, 1), 1000, gain=2).events() for n in range(len(names))]
    columns = ({"x": each.x, "y": each.y, "ts": each.t, "p": each.p} for each in tables)
    savemat(path, dict(zip(names, columns, strict=True)))


def write_dhp19(path, count=4):
    """As its importer leaves it: one struct, with a column that tells the cameras apart."""
    events = view(activity(2, 1), 1_000_000).events()
    camera = (np.arange(len(events)) % count).astype(np.uint8)
    columns = {"x": events.x, "y": events.y, "timeStamp": events.t.astype(np.uint32), "polarity": events.p > 0}
    savemat(path, {"aedat": {"data": {"polarity": columns | {"cam": camera}}}})
    return events, camera
