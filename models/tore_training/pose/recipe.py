"""From motion capture and photographs, or from labelled recordings, to a pose model."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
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
from tore_training.pose.fitting import Figures, fit
from tore_training.pose.motions import Mocap
from tore_training.pose.networks import Finder, Placer
from tore_training.pose.validation import least_sure, validate

AFRESH, GOING_ON, FINE_TUNING = (40_000, 0.012), (10_000, 0.002), (1_000, 0.003)  # steps and rate
_STEPS_A_MINUTE, _MOST_VALIDATED, _MOST_EMPTY, _VALIDATION_SEED = 200, 1200, 4000, (1, 2, 3)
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
    core_minutes: float = float("inf"),
    seed: int = 0,
    show: Callable[[Figures], object] = lambda _: None,
    **reading: Any,
) -> dict[str, Any]:
    """Write the model, and return its scores on the recordings that were held out. `show` gets each validation."""
    for path in (output, finder_path(output)):
        check_model_output(path, force, (start_from,))
    torch.manual_seed(seed)
    held_out: Labelled = []
    source: Callable[[np.random.Generator], Iterator[Example]]
    if simulating := (data / "mocap.npz").is_file():
        mocap, photos = simulation_sources(data)
        source, origin = partial(simulated, mocap=mocap, photos=photos), f"People simulated from {data.name}"
    else:
        labelled, held_out = split(data, labelled_recordings(data, notes, **reading))
        if not any(_usable(track).size for _, track in labelled):
            raise ReadError(f"{data} has no moment with six or more labelled joints to learn from.")
        source, origin = partial(_recorded, labelled=labelled), f"{len(labelled)} labelled recordings of {data.name}"
        start_from = start_from or (None if afresh else shipped("pose"))
        if not held_out:
            notes.append("With fewer than five recordings none is held out, so the model has no scores.")
    networks = saving.load(start_from) if start_from else (Finder(), Placer())
    usual, rate = AFRESH if not start_from else GOING_ON if simulating else FINE_TUNING
    budget = Budget(steps or (usual if core_minutes == float("inf") else 10**9), minutes, core_minutes)
    checkpoint = checkpoint_path(output)
    expected = min(budget.steps, _STEPS_A_MINUTE * min(minutes, core_minutes))
    validator = _validator(data, int(min(expected / 20 + 20, _MOST_VALIDATED)), notes, show) if simulating else None
    progress = fit(
        networks, source, budget, rate, seed, checkpoint, resume, report, validator, int(min(expected / 800 + 1, 16))
    )

    def score(path: Path) -> dict[str, Any]:
        if simulating:
            return {"simulated validation scenes, in %": progress.chosen}
        return {name_within(data, each): score_pose(Pose(each, path), track) for each, track in held_out}

    beginning = f", starting from {start_from.name}" if start_from else ""
    work = f"{progress.steps:,} steps in {progress.core_minutes:.0f} core-minutes"
    sure = read_card(start_from).options.get("sure", saving.SURE) if start_from else saving.SURE
    if simulating:
        shots = simulated(np.random.default_rng(_VALIDATION_SEED[::-1]), mocap, photos, {"nobody": 1})
        with _saved(*networks) as path:
            sure = least_sure(path, islice(shots, 0, 2 * int(min(expected / 4 + 10, _MOST_EMPTY)), 2))
    saving.save(*networks, output, force, score, sure, training_data=f"{origin}: {work}{beginning}.")
    checkpoint.unlink(missing_ok=True)
    return {} if simulating else read_card(output).scores


def _validator(
    data: Path, count: int, notes: list[str], show: Callable[[Figures], object]
) -> Callable[[int, Finder, Placer], Figures]:
    """The same scenes for every run and seed."""
    mocap, photos = simulation_sources(data)
    try:
        mocap = Mocap(data / "mocap.npz", held_out=True)
    except ReadError:
        notes.append("The motion capture has none of the subjects that are held out, so validation reuses its motion.")
    examples = list(islice(simulated(np.random.default_rng(_VALIDATION_SEED), mocap, photos), 0, 2 * count, 2))

    def validator(steps: int, finder: Finder, placer: Placer) -> Figures:
        with _saved(finder, placer) as path:
            show(figures := {"step": steps, **validate(path, examples).figures()})
        return figures

    return validator


@contextmanager
def _saved(finder: Finder, placer: Placer) -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        saving.save(finder, placer, path := Path(folder, "pose.onnx"), force=True)
        yield path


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
