"""Labelled patches, from simulated scenes and from a user's recordings."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tore_core.datasets.denoise_sets import labelled_recordings, masks_of
from tore_core.errors import ReadError
from tore_core.inference.card import Card
from tore_core.recording.recording import Recording
from tore_core.representations.patches import patches
from tore_core.representations.tore import log_scale
from tore_core.simulate.photos import load_photos
from tore_training.denoise.scenes import simulate

PER_SCENE = 500  # few from each, as variety matters more than number
_PATCHES_AT_ONCE = 1 << 16
_SAMPLED = 0.15, 0.85  # the part of a rotation's events that the paper learns from
Chosen = Iterator[tuple[Recording, np.ndarray, np.ndarray | None]]  # some of its events, and every event's label


@dataclass(frozen=True)
class Samples:
    patches: np.ndarray  # uint8: 255 stands for `top`
    top: float
    labels: np.ndarray  # each event's chance of being signal
    sources: np.ndarray  # which scene or recording each is from
    description: str


def collect(
    data: Path, card: Card, count: int, seed: int, notes: list[str], report: Callable[[float], object]
) -> Samples:
    """Up to `count` patches: simulated if `data` is a folder of photographs, or else from its labelled recordings."""
    random = np.random.default_rng(seed)
    if photos := load_photos(data) if data.is_dir() and not _holds_recordings(data) else []:
        chosen = _from_scenes(photos, random)
        origin = f"simulated scenes made from {len(photos)} photographs and from drawn shapes"
    else:
        recordings = list(labelled_recordings(data, notes))
        chosen = _from_recordings(recordings, count, random)
        origin = "labelled recordings"
    samples = _gather(chosen, origin, card, count, report)
    if samples.labels.all() or not samples.labels.any():
        raise ReadError(f"The events of {data} all have one label: training needs both signal (1) and noise (0).")
    return samples


def collect_by_mask(
    files: Sequence[Path],
    values: Mapping[str, Any],
    card: Card,
    count: int,
    seed: int,
    notes: list[str],
    report: Callable[[float], object],
) -> Samples:
    """Equal shares of the events that each recording's mask labels. `values` are the masks'."""

    def chosen() -> Chosen:
        random = np.random.default_rng(seed)
        for _, mask in masks_of(files, notes, values):
            labels = mask.labels()
            first, last = (round(share * len(labels)) for share in _SAMPLED)
            known = first + np.flatnonzero(~np.isnan(labels[first:last]))
            yield mask.recording, random.choice(known, min(len(known), -(-count // len(files))), replace=False), labels

    samples = _gather(chosen(), "recordings, labelled by the event probability mask", card, count, report)
    if not samples.labels.any():
        raise ReadError("The mask finds no likely event to learn from: choose recordings of a rotating camera.")
    return samples


def _gather(chosen: Chosen, origin: str, card: Card, count: int, report: Callable[[float], object]) -> Samples:
    top = log_scale(*(card.parameters[name] for name in ("tau", "tau_prime", "scale"))).high
    values = np.empty((count, *card.input_shape[1:]), np.uint8)  # type: ignore[type-var]
    labels, sources = np.empty(count, np.float32), np.empty(count, np.int64)
    filled = 0
    for source, (recording, indices, truth) in enumerate(chosen):
        assert truth is not None
        wanted = np.sort(indices[: count - filled])
        for first in range(0, len(wanted), _PATCHES_AT_ONCE):
            part = wanted[first : first + _PATCHES_AT_ONCE]
            rows = slice(filled, filled + len(part))
            values[rows] = patches(recording, part, **card.parameters) * (255 / top) + 0.5
            labels[rows], sources[rows] = truth[part].clip(0, 1), source
            filled += len(part)
            report(filled / count)
        if filled == count:
            break
    description = f"{filled:,} events of {source + 1:,} {origin}"
    return Samples(values[:filled], top, labels[:filled], sources[:filled], description)


def _holds_recordings(folder: Path) -> bool:
    """Pictures that lie beside recordings are previews, and not what the user means to train on."""
    return any(path.suffix.lower() in (".npz", ".h5", ".hdf5") for path in folder.iterdir())


def _from_scenes(photos: list, random: np.random.Generator) -> Chosen:
    """Early events, which have little history, are favoured; those at the rim, of which a small scene has many, not."""
    while True:
        scene = simulate(photos, random)
        _, x, y, _ = scene.run(*scene.positions()).events.columns
        inside = (x >= 4) & (x < scene.width - 4) & (y >= 4) & (y < scene.height - 4)
        weights = np.where(inside, 1, 0.3) / np.sqrt(np.arange(len(scene)) + 500)
        if count := min(PER_SCENE, len(scene) // 3):
            yield scene, np.argpartition(random.exponential(size=len(scene)) / weights, count)[:count], scene.labels


def _from_recordings(recordings: list[Recording], count: int, random: np.random.Generator) -> Chosen:
    """Equal shares; what a short recording cannot give is left to the longer ones."""
    for index, recording in enumerate(sorted(recordings, key=len)):
        share = min(len(recording), count // (len(recordings) - index))
        count -= share
        yield recording, random.choice(len(recording), share, replace=False), recording.labels
