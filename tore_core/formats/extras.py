"""Gathers what comes beside the events: frames, triggers and IMU samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tore_core.recording.frames import Frames
from tore_core.recording.intake.clock import Clock
from tore_core.recording.intake.orientation import Orientation
from tore_core.recording.notes import Notes
from tore_core.recording.sensors import Size
from tore_core.recording.source import Imu, Triggers

_EMPTY = {
    "frames": (np.empty(0, np.int64), np.empty(0, np.int64)),  # time and exposure, which is -1 where unknown
    "triggers": (Triggers().t, Triggers().channel, Triggers().rising),
    "imu": (Imu().t, Imu().acceleration, Imu().rotation),
}


class Extras:
    def __init__(self, notes: Notes, white: int = 0) -> None:
        self.notes = notes
        self.white = white  # for frames of other types than uint8 and uint16: 1, 255 or 65535, as far as they reach
        self.misjudged_white = False  # earlier frames were converted for a lower one
        self.images: list[np.ndarray] = []  # until the store takes them
        self.image_type: tuple[tuple[int, ...], str] | None = None  # the shape and dtype that all share
        self._runs: dict[str, list[tuple[np.ndarray, ...]]] = {kind: [empty] for kind, empty in _EMPTY.items()}

    @property
    def size(self) -> Size | None:
        """The frames' width and height, once there is one."""
        return (self.image_type[0][1], self.image_type[0][0]) if self.image_type else None

    def drop_frames(self, note: str) -> None:
        self.notes.count(note, sum(len(t) for t, _ in self._runs["frames"]))
        self._runs["frames"] = [_EMPTY["frames"]]

    def add_frame(self, t: int, image: np.ndarray, exposure: int = -1) -> None:
        """`t` is the middle of the exposure. Colour is RGB."""
        if image.ndim == 3 and image.shape[2] in (1, 4):
            image = image[..., 0] if image.shape[2] == 1 else image[..., :3]
        if image.dtype not in (np.uint8, np.uint16):
            image = self._converted(image)
        usable = image.size and (image.ndim == 2 or image.shape[2:] == (3,))
        if not usable or self.image_type not in (None, (image.shape, image.dtype.name)):
            self.notes.count("Frames of an unusable shape, or unlike the first, dropped: {}.")
            return
        self.image_type = image.shape, image.dtype.name
        self.images.append(np.array(image, order="C"))
        self._add("frames", [t], [exposure])

    def _converted(self, image: np.ndarray) -> np.ndarray:
        levels = np.nan_to_num(image.astype(np.float32), posinf=0)
        top = float(levels.max(initial=0))
        white = 1 if image.dtype.kind in "fb" and top < 1.5 else 255 if top < 255.5 else 65535
        self.misjudged_white |= white > self.white > 0
        self.white = max(self.white, white)
        if self.white == 65535:
            return np.rint(levels).clip(0, 65535).astype(np.uint16)
        return np.rint(levels * (255 / self.white)).clip(0, 255).astype(np.uint8)

    def add_triggers(self, t: ArrayLike, channel: ArrayLike, rising: ArrayLike) -> None:
        self._add("triggers", t, channel, rising)

    def add_imu(self, t: ArrayLike, acceleration: ArrayLike, rotation: ArrayLike) -> None:
        """In g and degrees per second, N×3 each."""
        self._add("imu", t, acceleration, rotation)

    def _add(self, kind: str, *columns: ArrayLike) -> None:
        run = tuple(np.asarray(one).astype(like.dtype) for one, like in zip(columns, _EMPTY[kind], strict=True))
        if any(one.shape != (len(run[0]), *like.shape[1:]) for one, like in zip(run, _EMPTY[kind], strict=True)):
            self.notes.loss(f"Some of the {kind} data has arrays that do not match, and is left out.")
        elif len(run[0]):
            self._runs[kind].append(run)

    def arrays(self, clock: Clock) -> dict[str, np.ndarray]:
        """All but the images, each kind sorted by its mended times, for `unpack`."""
        arrays: dict[str, np.ndarray] = {}
        for kind, runs in self._runs.items():
            runs[:] = [tuple(map(np.concatenate, zip(*runs, strict=True)))]
            t, *values = runs[0]
            t = clock.follow(t)
            order = t.argsort(kind="stable")
            arrays |= {f"{kind}{index}": column[order] for index, column in enumerate((t, *values))}
            if kind == "frames":
                arrays["frame_order"] = order
        return arrays


@dataclass(frozen=True, eq=False)
class FittedImages(Sequence):
    """Stored images as the recording shows them: in time order, the size of the sensor, and turned as the events."""

    stored: Sequence[np.ndarray] | np.ndarray
    order: np.ndarray
    size: Size
    orientation: Orientation

    def __len__(self) -> int:
        return len(self.order)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return FittedImages(self.stored, self.order[index], self.size, self.orientation)
        return self.orientation.image(placed(np.asarray(self.stored[self.order[index]]), self.size))


def placed(image: np.ndarray, size: Size, left: int = 0, top: int = 0) -> np.ndarray:
    """`image` on a black picture of `size`."""
    if image.shape[:2] == size[::-1] and left == top == 0:
        return image
    whole = np.zeros((size[1], size[0], *image.shape[2:]), image.dtype)
    part = whole[top : top + image.shape[0], left : left + image.shape[1]]
    part[:] = image[: part.shape[0], : part.shape[1]]
    return whole


def unpack(arrays: Any, images: Any, size: Size, orientation: Orientation) -> dict[str, Any]:
    """The `frames`, `triggers` and `imu` of a Recording."""
    exposure = arrays["frames1"]
    fitted = FittedImages(images, arrays["frame_order"], size, orientation)
    return {
        "frames": Frames(fitted, arrays["frames0"], exposure if len(exposure) and exposure.min() >= 0 else None),
        "triggers": Triggers(*(arrays[f"triggers{index}"] for index in range(3))),
        "imu": Imu(*(arrays[f"imu{index}"] for index in range(3))),
    }
