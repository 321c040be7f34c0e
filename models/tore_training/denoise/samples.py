"""Labelled inputs of a network, from simulated scenes and from a user's recordings."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from tore_core.datasets.denoise_sets import labelled_recordings, masks_of
from tore_core.errors import ReadError
from tore_core.filters.denoise.surroundings import surroundings
from tore_core.inference.card import Card
from tore_core.inference.runner import Model, shipped
from tore_core.recording.recording import Recording
from tore_core.representations.patches import patches
from tore_core.representations.tore import log_scale
from tore_core.simulate.photos import load_photos
from tore_training.denoise.scenes import Mix, scenes

HELD_OUT = 10  # one photograph in so many is kept for validation
VALIDATION = 25  # it has one event for so many of training's
TAUGHT = 0.7  # a teacher's share in a label
_PATCHES_AT_ONCE = 1 << 16
_SAMPLED = 0.15, 0.85  # the part of a rotation's events that the paper learns from
Chosen = Iterator[tuple[Recording, np.ndarray, np.ndarray | None]]  # some of its events, and every event's label


@dataclass(frozen=True)
class Samples:
    inputs: np.ndarray  # uint8: surroundings as they are, or patches in which 255 stands for `highest_value`
    labels: np.ndarray  # each event's chance of being signal
    sources: np.ndarray  # which scene or recording each is from
    description: str
    validation: "Samples | None" = None  # other scenes, of other photographs


def collect(
    data: Path,
    card: Card,
    count: int,
    seed: int,
    mix: Mix,
    teacher: str,
    notes: list[str],
    report: Callable[[float], object],
) -> Samples:
    """Up to `count` events: simulated if `data` is a folder of photographs, or else from its labelled recordings."""
    random = np.random.default_rng(seed)
    if photos := load_photos(data) if data.is_dir() and not _holds_recordings(data) else []:
        seen = [photo for index, photo in enumerate(photos) if index % HELD_OUT] or photos
        origin = f"simulated scenes made from {len(seen)} photographs and from drawn shapes"
        chosen = _from_scenes(seen, random, mix)
        if teacher:
            chosen, origin = _taught(chosen, Model(shipped(teacher))), f"{origin}, with labels softened by {teacher}"
        samples = _gather(chosen, origin, card, count, report)
        unseen = _from_scenes(photos[::HELD_OUT], np.random.default_rng([seed, 1]), mix)
        samples = replace(samples, validation=_gather(unseen, "other scenes", card, count // VALIDATION + 2_000, float))
    else:
        chosen = _from_recordings(list(labelled_recordings(data, notes)), count, random)
        samples = _gather(chosen, "labelled recordings", card, count, report)
    if (samples.labels == samples.labels[:1]).all():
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


def highest_value(card: Card) -> float:
    """That of an empty slot in a patch."""
    return log_scale(*(card.parameters[name] for name in ("tau", "tau_prime", "scale"))).high


def inputs_of(recording: Recording, indices: np.ndarray, card: Card) -> np.ndarray:
    if card.representation == "surroundings":
        return surroundings(recording, indices, **card.parameters)
    return (patches(recording, indices, **card.parameters) * (255 / highest_value(card)) + 0.5).astype(np.uint8)


def _gather(chosen: Chosen, origin: str, card: Card, count: int, report: Callable[[float], object]) -> Samples:
    values = np.empty((count, *card.input_shape[1:]), np.uint8)  # type: ignore[type-var]
    labels, sources = np.empty(count, np.float32), np.empty(count, np.int64)
    filled = 0
    for source, (recording, indices, truth) in enumerate(chosen):
        assert truth is not None
        wanted = np.sort(indices[: count - filled])
        for first in range(0, len(wanted), _PATCHES_AT_ONCE):
            part = wanted[first : first + _PATCHES_AT_ONCE]
            rows = slice(filled, filled + len(part))
            values[rows] = inputs_of(recording, part, card)
            labels[rows], sources[rows] = truth[part].clip(0, 1), source
            filled += len(part)
            report(filled / count)
        if filled == count:
            break
    description = f"{filled:,} events of {source + 1:,} {origin}"
    return Samples(values[:filled], labels[:filled], sources[:filled], description)


def _holds_recordings(folder: Path) -> bool:
    """Pictures that lie beside recordings are previews, and not what the user means to train on."""
    return any(path.suffix.lower() in (".npz", ".h5", ".hdf5") for path in folder.iterdir())


def _from_scenes(photos: list, random: np.random.Generator, mix: Mix) -> Chosen:
    return ((scene, indices, scene.labels) for scene, indices in scenes(photos, random, mix))


def _taught(chosen: Chosen, teacher: Model) -> Chosen:
    """It sees more than its pupil, so its score has nearly the mean of the label, and far less spread."""
    for recording, indices, truth in chosen:
        assert truth is not None
        labels = truth.astype(np.float32)
        if len(indices):
            scores = teacher.run(inputs_of(recording, indices, teacher.card))[:, -1]
            labels[indices] += TAUGHT * (scores - labels[indices])
        yield recording, indices, labels


def _from_recordings(recordings: list[Recording], count: int, random: np.random.Generator) -> Chosen:
    """Equal shares; what a short recording cannot give is left to the longer ones."""
    for index, recording in enumerate(sorted(recordings, key=len)):
        share = min(len(recording), count // (len(recordings) - index))
        count -= share
        yield recording, random.choice(len(recording), share, replace=False), recording.labels
