"""`tc.EventProbability` (Baldwin, Almatrafi, Asari and Hirakawa 2020)."""

from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numba import njit

from tore_core.analysis.probability.fitting import Pixels, Response, axis_signs, fit_response
from tore_core.analysis.probability.velocity import gyroscope_bias, turning, unit_velocities, usual_lens
from tore_core.errors import ParameterError
from tore_core.parameters import Choice, Duration, File
from tore_core.recording.calibration import Calibration
from tore_core.recording.events import Events
from tore_core.recording.geometry import Step, pixel_grid, sizes_of, steps_of, traced_back
from tore_core.recording.reach import EVERYTHING, Reach
from tore_core.recording.recording import Recording
from tore_core.representations.base import ByPolarity

CALIBRATION = File("calibration", "Lens", None, "A calibration file. With none, one beside the recording is used.")
EXPOSURE = Duration(
    "exposure", "Exposure", 0, "How long each frame was exposed; 0 for what the file says.", 0, slider=(100, 100_000)
)
GRADIENT = Choice(
    "gradient",
    "Gradient",
    "downwind",
    "Compare a pixel with the neighbour that the picture moves to, as the authors do, or with the one it comes from.",
    {"downwind": "With the pixel ahead", "upwind": "With the pixel behind"},
)
DARKEST, BRIGHTEST = 5, 250  # grey levels of 255
_FITTED_FRAMES, _FITTED_PIXELS = 64, 2000  # the most pixels of each kind that are taken from one frame
_REFITTED = 2_000_000  # µs of a stream
_LEAST_AGREEMENT = 0.75


class Fit(NamedTuple):
    signs: np.ndarray  # of the gyroscope's axes, against the camera's
    response: Response
    agreement: float  # the share of the change at the pixels that fired which has their polarity's sign


class Exposure(NamedTuple):
    """The events that came while a frame was exposed."""

    first: int  # the position that they begin at
    last: int
    events: Events
    probabilities: np.ndarray  # NaN at the pixels that are left out


class EventProbability(ByPolarity):
    """How likely an ON and an OFF event are at each pixel during a frame's exposure, while the camera only rotates.

    `(2, H, W)` for the frame nearest to the time, and NaN where that is too dark or too bright to tell.
    """

    name, title = "probability", "Event probability mask"
    help = "How likely each pixel is to fire during a frame, from that frame and the gyroscope of a rotating camera."
    parameters: ClassVar = (CALIBRATION, EXPOSURE, GRADIENT)
    value_range = 0.0, 1.0
    empty = np.nan

    def __init__(self, recording: Recording, **given: Any) -> None:
        super().__init__(recording, **given)
        if reason := lack(recording, self.values["exposure"]):
            raise ParameterError(f"{recording.source.name} {reason}.")
        if path := self.values["calibration"]:
            self.values["calibration"] = str(Path(path).absolute())
        frames = recording.frames
        lengths = self.values["exposure"] or frames.exposure
        self.durations = np.broadcast_to(np.asarray(lengths), len(frames))  # of the exposures, in µs
        self._camera, self._steps, self.calibrated, self._pattern = _optics(recording, path)

    @property
    def reach(self) -> Reach:
        return Reach(EVERYTHING.back, 0 if self.recording.live else EVERYTHING.back)

    @cached_property
    def fit(self) -> Fit:
        """To the events before any denoising. It is renewed now and then while a recording grows."""
        recording = self.recording.unjudged
        stage: tuple[int, ...] = () if recording.complete else (len(recording.frames).bit_length(),)
        stage += (recording.end // _REFITTED,) * recording.live
        key = self.name, self._camera.digest, self.values["exposure"], self.values["gradient"], recording.frames.key
        pattern = None if self._pattern is None else hash(self._pattern.tobytes())
        return recording.cache.get((*key, pattern, stage), partial(self._fitted, recording))

    @property
    def doubts(self) -> dict[str, str]:
        """Why the mask may be wrong, in a few words and in a sentence."""
        doubts = {}
        if self.fit.agreement < _LEAST_AGREEMENT:
            doubts["poor fit"] = "Its events hardly follow the gyroscope: the camera must rotate before a still scene."
        if gyroscope_bias(self.recording.imu) is None:
            doubts["gyroscope bias unknown"] = "It does not begin at rest, so the gyroscope's bias stays in."
        return doubts

    def exposure(self, index: int) -> Exposure:
        first, last = self._positions(index)
        events = Events.join(self.recording.chunks(first, last))
        return Exposure(first, last, events, self._of_frame(index)[1 - events.p, events.y, events.x])

    def exposures(self, start: int | None = None, end: int | None = None) -> Iterator[Exposure]:
        """Those of the frames whose times lie in `[start, end)`."""
        t = self.recording.frames.t
        inside = (t >= (t[0] if start is None else start)) & (t < (t[-1] + 1 if end is None else end))
        return map(self.exposure, np.flatnonzero(inside).tolist())

    def labels(self) -> np.ndarray:
        """Float32, for each event: its probability, or NaN if it came between exposures or its pixel is left out."""
        recording = self.recording
        labels, position, index = np.full(len(recording), np.nan, np.float32), recording.dropped, 0
        for exposure in self.exposures():
            index += recording.count(position, exposure.first)
            labels[index : index + len(exposure.events)], position = exposure.probabilities, exposure.first
        return labels

    def velocity(self, index: int) -> np.ndarray:
        """2×H×W at a frame: x then y, in pixels a second."""
        return self._velocity(index, self.fit.signs)

    def _fill(self, t: int, out: np.ndarray) -> None:
        out[...] = self._of_frame(self.recording.frames.nearest(t))

    def _of_frame(self, index: int) -> np.ndarray:
        return self.fit.response.probabilities(*self._change(index, self.fit.signs)).astype(np.float32)

    def _positions(self, index: int) -> tuple[int, int]:
        start = int(self.recording.frames.t[index] - self.durations[index] // 2)
        return self.recording.positions(start, start + int(self.durations[index]))

    @cached_property
    def _motion(self) -> tuple[np.ndarray, np.ndarray]:
        recording = self.recording
        units = unit_velocities(self._camera, self._steps, (recording.width, recording.height))
        return turning(recording.imu, recording.frames.t).astype(np.float32), units

    def _velocity(self, index: int, signs: np.ndarray) -> np.ndarray:
        rates, units = self._motion
        return np.tensordot(rates[index] * signs.astype(np.float32), units, 1)

    @cached_property
    def _gains(self) -> np.ndarray | int:
        """The fixed pattern's correction, at this picture's pixels."""
        from scipy.ndimage import map_coordinates

        if self._pattern is None:
            return 1
        places = traced_back(self._steps, pixel_grid((self.recording.width, self.recording.height)))
        return map_coordinates(self._pattern, np.nan_to_num(places).transpose(2, 0, 1)[::-1], np.float32, 1, "nearest")

    def _level(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        level = self.recording.frames.grey(index) * 255
        return level * self._gains, (level > DARKEST - 0.01) & (level < BRIGHTEST + 0.01)

    def _change(self, index: int, signs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How much each pixel's grey level changes over the exposure, or NaN; and that level."""
        level, usable = self._level(index)
        seconds, upwind = self.durations[index] / 1e6, self.values["gradient"] == "upwind"
        _fill_change(level, usable, self._velocity(index, signs), seconds, upwind, change := np.empty_like(level))
        return change, level

    def _fitted(self, recording: Recording) -> Fit:
        t, (rates, units), random = recording.frames.t, self._motion, np.random.default_rng(0)
        covered = np.flatnonzero(np.isfinite(rates[:, 0]) & (t >= recording.start) & (t < recording.end))
        chosen = covered[np.linspace(0, len(covered) - 1, min(len(covered), _FITTED_FRAMES)).round().astype(int)]
        halves = np.diff(t) // 2 if len(t) > 1 else np.zeros(1, np.int64)
        bounds = recording.positions_at(np.r_[t[0] - halves[0], t + np.r_[halves, halves[-1]][: len(t)]]).tolist()
        kinds, products = {}, np.zeros((4, 4))  # `kinds` has each frame's ON, OFF and silent pixels
        seeing = np.isfinite(units).all((0, 1))
        for index in chosen.tolist():
            level, usable = self._level(index)
            usable &= seeing
            first, last = self._positions(index)
            fired = _fired(recording, first, last)
            silent = ~_fired(recording, min(bounds[index], first), max(bounds[index + 1], last)).any(0)
            kinds[index] = [np.flatnonzero(each & usable) for each in (*fired, silent)]
            _add_products(np.log(level + DARKEST), usable, units, rates[index], fired, products)
        totals = np.sum([[len(pixels) for pixels in each] for each in kinds.values()], 0).reshape(-1)
        if not totals[:2].sum():
            raise ParameterError(
                f"{recording.source.name} has no events during a frame that the gyroscope covers: "
                "choose a recording of a rotating camera."
            )
        signs, samples = axis_signs(products), []
        shares = _FITTED_PIXELS * len(chosen) / np.maximum([totals[:2].mean()] * 2 + [totals[2]], 1)
        for index, each in kinds.items():
            values = self._change(index, signs)
            taken = (at[random.random(len(at)) < n] for at, n in zip(each, shares, strict=True))
            samples.append([np.array([image.take(at) for image in values], np.float64) for at in taken])
        on, off, silent_ones = (Pixels(*np.hstack(parts)) for parts in zip(*samples, strict=True))
        predicted = np.r_[on.change, -off.change]
        agreement = float(predicted[predicted > 0].sum() / (np.abs(predicted).sum() or 1))
        return Fit(signs, fit_response(on, off, silent_ones), agreement)


def _fired(recording: Recording, first: int, last: int) -> np.ndarray:
    """(2, H, W), ON first."""
    fired = np.zeros((2, recording.height, recording.width), np.bool_)
    for run in recording.chunks(first, last):
        fired[1 - run.p, run.y, run.x] = True
    return fired


@njit(nogil=True, cache=True)
def _fill_change(
    level: np.ndarray, usable: np.ndarray, velocity: np.ndarray, seconds: float, upwind: bool, out: np.ndarray
) -> None:
    height, width = level.shape
    for y in range(height):
        for x in range(width):
            here, along, down = level[y, x], velocity[0, y, x] * seconds, velocity[1, y, x] * seconds
            by_x = here - level[y, max(x - 1, 0)] if (along > 0) == upwind else level[y, min(x + 1, width - 1)] - here
            by_y = here - level[max(y - 1, 0), x] if (down > 0) == upwind else level[min(y + 1, height - 1), x] - here
            # Blur flattens an edge by as much as it moves.
            change = by_x * max(1.0, abs(along)) * along + by_y * max(1.0, abs(down)) * down
            out[y, x] = -change if usable[y, x] else np.nan


@njit(nogil=True, cache=True)
def _add_products(
    logs: np.ndarray, usable: np.ndarray, units: np.ndarray, rates: np.ndarray, fired: np.ndarray, products: np.ndarray
) -> None:
    """As `axis_signs` takes them."""
    (height, width), columns = logs.shape, np.empty(4)
    for y in range(height):
        above, below = max(y - 1, 0), min(y + 1, height - 1)
        for x in range(width):
            if usable[y, x]:
                left, right = max(x - 1, 0), min(x + 1, width - 1)
                by_x = (logs[y, right] - logs[y, left]) / (right - left)
                by_y = (logs[below, x] - logs[above, x]) / (below - above)
                for axis in range(3):
                    columns[axis] = -rates[axis] * (units[axis, 0, y, x] * by_x + units[axis, 1, y, x] * by_y)
                columns[3] = np.int64(fired[0, y, x]) - np.int64(fired[1, y, x])
                for row in range(4):
                    for column in range(4):
                        products[row, column] += columns[row] * columns[column]


def lack(recording: Recording, exposure: int = 0) -> str | None:
    """What keeps a recording from having a mask, as the end of a sentence that begins with its name."""
    parts = {"camera frames": len(recording.frames), "gyroscope": len(recording.imu) > 1}
    if missing := [name for name, present in parts.items() if not present]:
        return f"has no {' and no '.join(missing)}: the mask needs a DAVIS's frames and gyroscope"
    if min(recording.width, recording.height) < 2:
        return "is too small for a mask: keep at least 2×2 pixels"
    if not exposure and (recording.frames.exposure is None or not recording.frames.exposure.any()):
        return "does not say how long its frames were exposed: give the mask an exposure"
    return None


def _optics(recording: Recording, path: str | Path | None) -> tuple[Calibration, list[Step], bool, np.ndarray | None]:
    """The lens, the moves that came after it, whether it is more than a guess, and the frames' fixed pattern."""
    from tore_core.formats.calibration.choice import choose
    from tore_core.formats.calibration.files import read_calibrations, read_fixed_pattern
    from tore_core.formats.calibration.nearby import find_calibration

    if path:
        cameras = read_calibrations(path)
    elif (found := find_calibration(recording)) and isinstance(found.camera, Calibration):
        cameras, path = [found.camera], found.path
    else:
        return usual_lens(sizes_of(recording)[0]), steps_of(recording), False, None
    chosen = choose(cameras, recording, Path(path or "").name)
    if not isinstance(chosen.camera, Calibration):
        raise ParameterError(f"{Path(path or '').name} is a map with no focal length: choose a calibration with one.")
    pattern = read_fixed_pattern(Path(path), chosen.camera) if path else None
    return chosen.camera, steps_of(recording)[chosen.stage :], True, pattern
