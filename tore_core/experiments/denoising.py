"""The TORE paper's Table 2: RPMD on DVSNOISE20."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tore_core.analysis.probability.mask import EventProbability
from tore_core.analysis.probability.rpmd import DROP_ALL, score_denoisers
from tore_core.datasets.denoise_sets import TEST_SCENES, masks_of, rotations_in, scene_to_test
from tore_core.errors import ReadError
from tore_core.experiments.report import Progress, Report, mean
from tore_core.filters.denoise.denoiser import Denoiser
from tore_core.filters.denoise.methods import METHODS
from tore_core.formats.calibration.matlab import DVSNOISE20_LENS

TRAINED = "TORE, trained here"
PUBLISHED = {DROP_ALL: 222.0, "fsae": 203.0, "ie": 174.0, "baf": 84.0, "ie+te": 78.0, "EDnCNN": 50.0, "TORE": 43.6}
# As in the authors' programs.
_SETTINGS: dict[str, dict[str, Any]] = {"fsae": {"tau_minus": 50_000}, "baf": {"window": 25_000}}
_SCORED, _MARGIN = (0.45, 0.55), 4  # the middle tenth of the events, where a whole patch fits


def split(data: Path) -> tuple[list[Path], list[Path]]:
    """The recordings to learn from, and those to score."""
    files = rotations_in(data)
    if not (testing := [file for file in files if scene_to_test(file)]):
        raise ReadError(
            f"{data} has no recording of DVSNOISE20's scenes {', '.join(TEST_SCENES)}: "
            "for others, use tore evaluate --probability-mask."
        )
    return [file for file in files if file not in testing], testing


def authors_lens(data: Path) -> dict[str, Path]:
    """As a value for the masks, if their folder `camera` lies anywhere in the data set's."""
    found = min(data.rglob(DVSNOISE20_LENS), default=None)
    return {"calibration": found} if found else {}


def table(
    data: Path,
    models: Mapping[str, Path],
    notes: list[str],
    values: Mapping[str, Any] | None = None,
    progress: Progress = float,
) -> Report:
    """Every method, and then `models` by their names. `values` are the mask's."""
    files, scores = split(data)[1], {scene: list[dict[str, float]]() for scene in TEST_SCENES}
    for file, mask in masks_of(files, notes, values or {}):
        scores[scene_to_test(file) or ""].append(_score(mask, models))
        progress((files.index(file) + 1) / len(files))
    if (count := sum(map(len, scores.values()))) != 3 * len(TEST_SCENES):
        notes.append(f"The paper scores three recordings of each test scene, and {count} in all were scored here.")
    rows: list[dict[str, Any]] = []
    for name in next(filter(None, scores.values()))[0]:
        by_scene = {scene: mean(each[name] for each in found) for scene, found in scores.items()}
        published = PUBLISHED.get("TORE" if name == TRAINED else name)
        rows.append({"method": name, **by_scene, "mean": mean(by_scene.values()), "published": published})
    for name in ("EDnCNN",) if TRAINED in models else ("EDnCNN", "TORE"):
        rows.append({"method": name, "published": PUBLISHED[name]})
    return Report("TORE paper, Table 2: RPMD on DVSNOISE20 (lower is better)", rows, 1)


def _score(mask: EventProbability, models: Mapping[str, Path]) -> dict[str, float]:
    recording = mask.recording
    denoisers = {name: Denoiser(recording, name, **_SETTINGS.get(name, {})) for name in METHODS}
    denoisers |= {name: Denoiser(recording, "cnn", path) for name, path in models.items()}
    start, end = (recording.time_at(int(share * (recording.stop - 1))) for share in _SCORED)
    frames = recording.frames
    start, end = (int(frames.t[frames.nearest(t)]) for t in (start, end))
    return score_denoisers(mask, denoisers, start, end + 1, _MARGIN)
