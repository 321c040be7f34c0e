"""From motion capture and photographs, or from labelled recordings, to a pose model."""

from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from tore_core.datasets.pose_sets import labelled_recordings
from tore_core.datasets.settling import name_within
from tore_core.datasets.subjects import subject_of
from tore_core.errors import ReadError
from tore_core.inference.card import finder_path, read_card
from tore_core.inference.joint_files import JointTrack
from tore_core.inference.runner import shipped
from tore_core.inference.skeleton import box_around
from tore_core.recording.recording import Recording
from tore_core.simulate.photos import load_photos
from tore_core.tasks.pose.pose2d import Pose
from tore_core.tasks.pose.scores import score_pose
from tore_training.checkpoints import checkpoint_path
from tore_training.descent import Budget, Report
from tore_training.exporting import check_model_output
from tore_training.pose import saving
from tore_training.pose.examples import Example, empty_example, quantise, simulated
from tore_training.pose.fitting import fit
from tore_training.pose.motions import Mocap
from tore_training.pose.networks import Finder, Placer

AFRESH, FINE_TUNING = (18_000, 0.016), (1_500, 0.003)  # steps and rate
_RUN = 12  # moments taken from one recording before going on to the next
Labelled = list[tuple[Recording, JointTrack]]


def simulation_sources(data: Path) -> tuple[Mocap, list[Image.Image]]:
    photos = load_photos(data / "photos") if (data / "photos").is_dir() else []
    if not (photos and (data / "mocap.npz").is_file()):
        raise ReadError(f"{data} needs a mocap.npz and a folder of photographs called photos.")
    return Mocap(data / "mocap.npz"), photos


def train(
    data: Path,
    output: Path,
    start_from: Path | None,
    notes: list[str],
    report: Report,
    *,
    afresh: bool = False,
    resume: bool = False,
    force: bool = False,
    steps: int | None = None,
    minutes: float = float("inf"),
    seed: int = 0,
    **reading: Any,
) -> dict[str, Any]:
    """Write the model, and return its scores on the recordings that were held out."""
    for path in (output, finder_path(output)):
        check_model_output(path, force, (start_from,))
    random = np.random.default_rng([seed, resume])
    torch.manual_seed(seed)
    held_out: Labelled = []
    if (data / "mocap.npz").is_file():
        source, origin = simulated(random, *simulation_sources(data)), f"People simulated from {data.name}"
    else:
        labelled, held_out = split(data, labelled_recordings(data, notes, **reading))
        if not any(_usable(track).size for _, track in labelled):
            raise ReadError(f"{data} has no moment with six or more labelled joints to learn from.")
        source, origin = _recorded(random, labelled), f"{len(labelled)} labelled recordings of {data.name}"
        start_from = start_from or (None if afresh else shipped("pose"))
        if not held_out:
            notes.append("With fewer than five recordings none is held out, so the model has no scores.")
    finder, placer = saving.load(start_from) if start_from else (Finder(), Placer())
    usual, rate = FINE_TUNING if start_from else AFRESH
    checkpoint = checkpoint_path(output)
    taken = fit(finder, placer, source, Budget(steps or usual, minutes), rate, checkpoint, resume, report)

    def score(path: Path) -> dict[str, Any]:
        return {name_within(data, each): score_pose(Pose(each, path), track) for each, track in held_out}

    beginning = f", starting from {start_from.name}" if start_from else ""
    saving.save(finder, placer, output, force, score, training_data=f"{origin}: {taken:,} steps{beginning}.")
    checkpoint.unlink(missing_ok=True)
    return read_card(output).scores


def split(data: Path, labelled: Labelled) -> tuple[Labelled, Labelled]:
    """Those to learn from, and those to score: every fifth person where the names tell several, or else recording."""
    names = [name_within(data, recording) for recording, _ in labelled]
    owners = [subject_of(Path(name)) or name for name in names]
    owners = owners if len(set(owners)) > 1 else names
    distinct = list(dict.fromkeys(owners))
    held = set(distinct[4::5] or distinct[-1:]) if len(labelled) >= 5 else set()
    pairs = list(zip(labelled, owners, strict=True))
    return [pair for pair, owner in pairs if owner not in held], [pair for pair, owner in pairs if owner in held]


def _usable(track: JointTrack) -> np.ndarray:
    return np.flatnonzero(np.count_nonzero(track.joints[..., 2], axis=1) >= 6)


def _recorded(random: np.random.Generator, labelled: Labelled) -> Iterator[Example]:
    """Random labelled moments without end. Some have the person cut out, and so teach what nobody looks like."""
    for recording, track in cycle(labelled):
        pose, usable = Pose(recording), _usable(track)
        for index in np.sort(random.choice(usable, min(_RUN, len(usable)), replace=False)):
            layers, joints = quantise(pose.volume(track.t[index])[None]), track.joints[index, :, :2]
            box = box_around(joints)
            yield Example(layers, joints, box)
            if random.random() < 0.25:
                left, right = int(max(box.left, 0)), int(max(box.left + box.side, 0))
                rest = np.delete(layers, slice(left, right), 2)
                yield empty_example(random, rest if rest.shape[2] >= 16 else np.zeros_like(layers))
        if not len(track.t):  # a file with a header and no rows says that nobody is there
            for t in np.sort(random.integers(recording.start, recording.end, _RUN // 2)):
                yield empty_example(random, quantise(pose.volume(t + 1)[None]))
