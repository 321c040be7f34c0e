"""What denoising keeps, and what it does to the other models.

`python -m tests.benchmarks.denoising_accuracy PART [METHOD…]`. PART is mixes, noise, pose, reconstruct or classify.
"""

import sys

import numpy as np

import tore_core as tc
from tests.benchmarks.timing import print_row
from tests.conftest import SHARED
from tests.filters.denoise.samples import calibration_error, pure_noise
from tore_core.datasets.class_sets import find_samples, opened, unpacked
from tore_core.filters.denoise.metrics import roc_auc
from tore_core.tasks.pose.pose2d import GRID

MIXES = "boxes_realnoise", "boxes_poisson", "slider_depth_realnoise", "slider_depth_poisson"
PEOPLE = "walk", "walk_noisy", "sit_to_stand"
CLIPS = "camerashake", "slider_depth"
NOISES = [(rate, on) for on in (0.5, 1) for rate in (0.1, 1, 5, 20)]
LEARNED = "fast", "cnn", "ahead"


def filtered(recording, method):
    return recording if method == "raw" else tc.filter(recording, method)


def mixes(methods=LEARNED):
    print_row("AUC (signal kept, noise kept, calibration error)", *MIXES, "mean")
    for method in methods:
        areas, cells = [], []
        for name in MIXES:
            denoiser = tc.Denoiser(recording := tc.open(SHARED / f"test/denoise/{name}.npz"), method)
            scores, signal = denoiser.scores(), recording.labels > 0
            areas.append(roc_auc(denoiser))
            kept = (f"{np.mean(scores[part] >= 0.5):.0%}" for part in (signal, ~signal))
            cells.append(f"{areas[-1]:.4f} ({', '.join(kept)}, {calibration_error(scores, signal):.3f})")
        print_row(method, *cells, f"{np.mean(areas):.4f}")


def noise(methods=LEARNED):
    print_row("pure noise kept", *(f"{rate} Hz, {on:.0%} ON" for rate, on in NOISES))
    for method in methods:
        shares = (np.mean(tc.Denoiser(pure_noise(*each), method).scores() >= 0.5) for each in NOISES)
        print_row(method, *(f"{share:.1%}" for share in shares))


def pose(methods=("raw", *LEARNED, "baf", "stcf", "hot")):
    print_row("moments with a person (events kept)", *PEOPLE)
    for method in methods:
        cells = []
        for name in PEOPLE:
            recording = tc.open(SHARED / f"test/pose/events/{name}.npz")
            view = tc.Pose(clean := filtered(recording, method))
            found = [view.result(t).found for t in range(recording.start + GRID, recording.end, GRID)]
            cells.append(f"{sum(found)} of {len(found)} ({len(clean) / len(recording):.0%})")
        print_row(method, *cells)


def reconstruct(methods=("raw", "fast")):
    print_row("MSE / SSIM (events kept)", "using", *CLIPS)
    for method in methods:
        recordings = [tc.open(SHARED / f"test/reconstruct/{name}.npz") for name in CLIPS]
        for using in ("past", "events"):
            cells = []
            for recording in recordings:
                scores = tc.Reconstruction(clean := filtered(recording, method), using=using).score()
                cells.append(f"{scores['mse']:.4f} / {scores['ssim']:.4f} ({len(clean) / len(recording):.1%})")
            print_row(method, using, *cells)


def classify(methods=("raw", "fast")):
    print_row("N-MNIST", "right")
    with unpacked(SHARED / "test/classify/n-mnist.zip") as folder:
        samples = list(opened(find_samples(folder, []), []))
        for method in methods:
            right = 0
            for recording, (sample,) in samples:
                chances = tc.Classification(filtered(recording, method)).overall(*sample.times(recording))
                right += max(chances, key=chances.get) == sample.label
            print_row(method, f"{right} of {len(samples)}")


if __name__ == "__main__":
    part = {each.__name__: each for each in (mixes, noise, pose, reconstruct, classify)}[sys.argv[1]]
    part(*filter(None, [sys.argv[2:]]))
