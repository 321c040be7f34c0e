"""Suggested values against the best of a grid: `python -m tests.benchmarks.suggestions`. It takes under two minutes.

The model is ridge regression on the representation at each sample's end. Every sample is scored by a model that was
fitted without it.
"""

import tempfile
import zipfile
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

import tore_core as tc
from tests.benchmarks.timing import print_row
from tests.conftest import SHARED
from tore_core.simulate.scene import Scene, Sprite
from tore_core.simulate.sensor import Sensor
from tore_core.units import format_duration

KS = 1, 2, 4, 8
TAUS = [factor * 10**power for power in range(3, 7) for factor in (1, 3)] + [10**7]
RATIOS = 3, 10, 100, 1000  # τ over τ′
GAPS = [factor * 10**power for power in range(2, 6) for factor in (1, 3)] + [10**6]  # for τ⁻
RIDGES = 0.03, 0.3, 3  # times the mean eigenvalue
SIDE, TRAVEL = 24, 48  # pixels


def n_mnist():
    """The training samples and then the test samples, their labels, and how many are for training."""
    with tempfile.TemporaryDirectory() as folder:
        for part in ("train/n-mnist.zip", "test/classify/n-mnist.zip"):
            with zipfile.ZipFile(SHARED / part) as archive:
                archive.extractall(folder)
        train, test = (sorted(Path(folder, split).glob("*/*.bin")) for split in ("Train", "Test"))
        return [tc.open(path) for path in train + test], [int(path.parent.name) for path in train + test], len(train)


def passing_digit(digit, speed, seed):
    """It comes from any direction, within 1.4 times of `speed` in px/s, and ends near the middle."""
    random = np.random.default_rng(seed)
    duration, heading = int(TRAVEL / speed / random.uniform(0.7, 1.4) * 1e6), random.uniform(0, 2 * np.pi)
    end, tilt = SIDE / 2 + random.uniform(-1.5, 1.5, 2), random.normal(0, 0.15)
    mask = Image.new("L", (SIDE, SIDE))
    ImageDraw.Draw(mask).text((SIDE / 2, SIDE / 2), str(digit), 255, ImageFont.load_default(20), "mm", stroke_width=1)

    def motion(t):
        return *(end + TRAVEL * (t / duration - 1) * np.array([np.cos(heading), np.sin(heading)])), tilt, 1

    backdrop = Sprite(np.full((2, 2), 0.2, np.float32), lambda t: (0, 0, 0, 1))
    ink = np.full((SIDE, SIDE), random.uniform(0.4, 0.9), np.float32)
    scene = Scene(SIDE, SIDE, [backdrop, Sprite(ink, motion, np.asarray(mask, np.float32) / 255)])
    events, _ = Sensor(SIDE, SIDE, seed).watch(scene.images(np.linspace(0, duration, TRAVEL + 1)))
    return tc.from_arrays(**dict(zip("txyp", events.columns, strict=True)), width=SIDE, height=SIDE)


def simulated(speed, train=600, test=100):
    labels = [index % 10 for index in range(train + test)]
    return [passing_digit(label, speed, 1000 + seed) for seed, label in enumerate(labels)], labels, train


def accuracy(gram, labels, train):
    """Over the test samples, and the training samples each left out in turn. Those alone choose the ridge."""
    gram = gram - gram[:train].mean(0)
    gram = gram - gram[:, :train].mean(1, keepdims=True)
    targets = np.eye(10, dtype=np.float32)[labels]
    mean = targets[:train].mean(0)
    values, vectors = np.linalg.eigh(gram[:train, :train])
    projected, outcomes = vectors.T @ (targets[:train] - mean), []
    for ridge in RIDGES:
        inverse = 1 / (values + ridge * values.mean() + 1e-9)
        fitted = gram[:, :train] @ (vectors @ (inverse[:, None] * projected)) + mean
        leverage = (vectors**2 @ (values * inverse) + 1 / train)[:, None]
        fitted[:train] = (fitted[:train] - leverage * targets[:train]) / (1 - leverage)
        outcomes.append(fitted.argmax(1) == labels)
    return max(outcomes, key=lambda right: right[:train].sum()).mean()


def tore_scores(data, ks, **values):
    """For several K at once, as each layer adds its own term to the Gram matrix."""
    recordings, labels, train = data
    volumes = np.stack([tc.Tore(each, max(ks), **values).at(each.end) for each in recordings])
    layers = (volumes - volumes.max()).transpose(2, 0, 1, 3, 4).reshape(max(ks), len(recordings), -1)
    grams = np.cumsum([layer @ layer.T for layer in layers], 0)
    return [(accuracy(grams[k - 1], labels, train), {"k": k} | values) for k in ks]


def iets_score(data, **values):
    recordings, labels, train = data
    images = np.stack([tc.Iets(each, **values).at(each.end).ravel() for each in recordings])
    return accuracy(images @ images.T, labels, train), values


def report(name, count, suggested, grid, default):
    def cell(score, values):
        words = (str(value) if key == "k" else format_duration(value, 2) for key, value in values.items())
        return f"{100 * score:.1f} ({', '.join(words)})"

    best, scores = max(grid, key=lambda each: each[0]), [score for score, _ in grid]
    error = f"{100 * np.sqrt(best[0] * (1 - best[0]) / count):.1f}"
    print_row(name, cell(*suggested), cell(*best), error, f"{100 * np.median(scores):.1f}", f"{100 * default[0]:.1f}")


def main():
    sets = {"N-MNIST": n_mnist()} if SHARED.is_dir() else {}
    sets |= {f"simulated, {speed:,} px/s": simulated(speed) for speed in (20, 2000)}
    suggestions = {name: tc.suggest(recordings[:train]) for name, (recordings, _, train) in sets.items()}
    columns = "suggested", "best of the grid", "standard error", "median of the grid", "the paper's values"
    print_row("TORE (K, τ, τ′)", *columns)
    for name, data in sets.items():
        k, *times = suggestions[name].tore.items()
        grid = [
            each
            for tau, ratio in product(TAUS, RATIOS)
            for each in tore_scores(data, KS, tau=tau, tau_prime=tau // ratio)
        ]
        report(name, len(data[0]), *tore_scores(data, k[1:], **dict(times)), grid, *tore_scores(data, [4]))
    print_row("IETS (window, τ⁻, τ⁺)", *columns)
    for name, data in sets.items():
        suggested = suggestions[name].iets
        windows = suggested["window"] // 3, suggested["window"], 3 * suggested["window"]
        grid = [
            iets_score(data, window=window, tau_minus=gap, tau_plus=int(gap * factor))
            for window, gap, factor in product(windows, GAPS, (1 / 3, 1, 3))
            if gap < window
        ]
        report(name, len(data[0]), iets_score(data, **suggested), grid, iets_score(data))


if __name__ == "__main__":
    main()
