"""The TORE paper's own 2D network, from a whole K = 5 volume to 13 heat maps, and its recipe."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tore_core.datasets import dhp19
from tore_core.datasets.pose_sets import labelled_recordings
from tore_core.errors import ReadError
from tore_core.filters.denoise.hot_pixels import FACTOR, heat
from tore_core.inference.cameras import project
from tore_core.inference.card import Card
from tore_core.inference.skeleton import JOINTS
from tore_core.recording.recording import Recording
from tore_core.representations.tore import Tore, log_scale
from tore_core.tasks.pose.whole_sensor import SIGMA
from tore_training.descent import Report
from tore_training.epochs import Epochs, ExampleFile, Standardise, fit, random_crop
from tore_training.exporting import check_model_output, export_model

PLAN = Epochs(epochs=40, batch=32, rate=1e-3, drop_every=30, drop=0.1, rms_prop=True)
Labelled = Iterable[tuple[Recording, np.ndarray, np.ndarray]]  # times, and N×13×2 joints with NaN for the unknown
_RATE = 2  # moments a second of DHP19
_CROP, _MULTIPLE = 256, 4
_PEAK = 100  # of a heat map while it is learnt
_EMPTY = log_scale(5_000_000, 150, "reference").high
CARD = Card(
    task="pose",
    representation="tore",
    parameters={"k": 5, "tau": 5_000_000, "tau_prime": 150, "scale": "reference"},
    offset=_EMPTY,
    gain=-1 / _EMPTY,
    input_shape=(None, 10, None, None),
    size_multiple=_MULTIPLE,
    output_shape=(None, len(JOINTS), None, None),
    output="A heat map of the whole sensor for each joint, which reaches 1 where the joint is sure to be.",
    labels=JOINTS,
    options={"whole_sensor": True},
    notes="The TORE paper's 2D network.",
)


def _layer(inputs: int, outputs: int, dilation: int = 1) -> list[nn.Module]:
    return [nn.Conv2d(inputs, outputs, 3, padding=dilation, dilation=dilation), nn.BatchNorm2d(outputs), nn.ReLU()]


def _doubling(inputs: int, outputs: int) -> list[nn.Module]:
    return [nn.ConvTranspose2d(inputs, outputs, 3, 2, 1, 1), nn.BatchNorm2d(outputs), nn.ReLU(), nn.Dropout(0.5)]


class HeatMaps(nn.Sequential):
    def __init__(self, first: nn.Module) -> None:
        layers = [first, *_layer(10, 32), nn.MaxPool2d(2), *_layer(32, 64), nn.Dropout(0.5)]
        layers += [*_layer(64, 64), *_layer(64, 64), nn.MaxPool2d(2), *_layer(64, 128, 2), nn.Dropout(0.5)]
        layers += [each for _ in range(3) for each in _layer(128, 128, 2)] + _doubling(128, 64)
        layers += [each for _ in range(4) for each in _layer(64, 64, 2)] + _doubling(64, 32)
        super().__init__(*layers, *_layer(32, 32), nn.Conv2d(32, len(JOINTS), 1))

    def forward(self, layers: Tensor) -> Tensor:
        return super().forward(layers) / _PEAK


def from_dhp19(data: Path, channels: Sequence[int], notes: list[str]) -> Iterator[tuple]:
    """The subjects that the paper learns from."""
    matrices = dhp19.read_matrices(data)
    for capture in dhp19.captures(dhp19.find_takes(data, testing=False), channels, notes):
        times, points = capture.moments(_RATE)
        for channel, view in zip(channels, capture.views, strict=True):
            yield view, times, project(matrices[channel], points)


def from_files(data: Path, notes: list[str], **reading: Any) -> Iterator[tuple]:
    for recording, track in labelled_recordings(data, notes, **reading):
        yield recording, track.t, track.joints[..., :2]


def heat_maps(joints: np.ndarray, rows: slice, columns: slice) -> np.ndarray:
    """NaN for a joint that is not known."""
    across, down = (
        np.exp(-0.5 * ((np.arange(part.start, part.stop) - joints[:, axis, None]) / SIGMA) ** 2).astype(np.float32)
        for axis, part in enumerate((columns, rows))
    )
    return down[:, :, None] * across[:, None]


def _loss(found: Tensor, true: Tensor) -> Tensor:
    return (_PEAK * (found - true.nan_to_num()) * true.isfinite()).square().mean()


def train(labelled: Labelled, output: Path, plan: Epochs, force: bool, report: Report) -> None:
    check_model_output(output, force)
    torch.manual_seed(plan.seed)
    crop, truths = np.array([_CROP, _CROP]), list[np.ndarray]()
    with ExampleFile(output.parent) as examples:
        for recording, times, joints in labelled:
            tore = Tore(recording, **CARD.parameters)
            cool = heat(recording.unjudged) <= FACTOR.default  # `Pose` leaves out the same pixels
            crop = np.minimum(crop, np.array(cool.shape) // _MULTIPLE * _MULTIPLE)
            for index in np.flatnonzero(np.isfinite(joints).any((1, 2))).tolist():
                examples.append((tore.at(times[index]).reshape(-1, *cool.shape) - CARD.offset) * CARD.gain * cool)
                truths.append(joints[index])
        if not truths or crop.min() < 2 * _MULTIPLE:
            raise ReadError("There is nothing to learn from: it takes labelled joints, on a sensor of 8×8 or more.")

        def example(index: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
            layers = examples[index]
            rows, columns = random_crop(layers.shape[1], layers.shape[2], tuple(crop), random)
            return layers[:, rows, columns], heat_maps(truths[index], rows, columns)

        network = HeatMaps(Standardise(examples, 10))
        steps = fit(network, len(examples), example, _loss, plan, report)
    card = replace(CARD, name=output.stem, training_data=f"{steps:,} steps on {len(truths):,} labelled moments.")
    export_model(network, torch.rand(1, 10, 16, 24), card, output, force)
