"""What models and scripts find at a time. Painters, writers and lanes go by these types, never by the task."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from tore_core.inference.skeleton import JOINTS, Box


@dataclass(frozen=True, eq=False)
class Result:
    input: np.ndarray | None = field(default=None, kw_only=True)  # exactly what the network got, if one was run
    t: int | None = field(default=None, kw_only=True)  # when it was run: that of the step, if it has steps
    seconds: float | None = field(default=None, kw_only=True)  # that this one run took, with making its inputs

    @property
    def array(self) -> np.ndarray:
        """What the model's `at(t)` gives."""
        raise NotImplementedError

    def curves(self) -> dict[str, float]:
        """Numbers that can be plotted against time, by name."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Image(Result):
    values: np.ndarray  # H×W or H×W×3, from 0 to 1

    @property
    def array(self) -> np.ndarray:
        return self.values

    def curves(self) -> dict[str, float]:
        return {"mean": float(self.values.mean())}


@dataclass(frozen=True, eq=False)
class Map(Result):
    values: np.ndarray  # H×W; NaN where there is none
    unit: str = ""

    @property
    def array(self) -> np.ndarray:
        return self.values

    def curves(self) -> dict[str, float]:
        known = self.values[np.isfinite(self.values)]
        return {"mean": float(known.mean()) if len(known) else float("nan")}


@dataclass(frozen=True, eq=False)
class Mask(Result):
    classes: np.ndarray  # H×W: each pixel's place among the names, or -1
    names: Sequence[str]

    @property
    def array(self) -> np.ndarray:
        return self.classes

    def curves(self) -> dict[str, float]:
        """Each class's share of the pixels."""
        counts = np.bincount(self.classes.ravel() + 1, minlength=len(self.names) + 1)[1:]
        return dict(zip(self.names, (counts / self.classes.size).tolist(), strict=True))


@dataclass(frozen=True, eq=False)
class Landmarks(Result):
    """The joints of any skeleton."""

    joints: np.ndarray  # J×3: x, y and confidence; NaN, NaN and 0 for one that is not found
    names: Sequence[str]
    bones: Sequence[tuple[int, int]]
    heat: np.ndarray  # H×W: the largest of the heat maps

    @property
    def array(self) -> np.ndarray:
        return self.joints

    def curves(self) -> dict[str, float]:
        """Each joint's confidence."""
        return dict(zip(self.names, self.joints[:, 2].tolist(), strict=True))


@dataclass(frozen=True, eq=False)
class Flow(Result):
    values: np.ndarray  # 2×H×W: x then y, in pixels a second
    active: tuple[np.ndarray, np.ndarray]  # the x and y of the pixels where something is seen to move
    window: int = 0  # the µs that it was measured over

    @property
    def array(self) -> np.ndarray:
        return self.values

    def curves(self) -> dict[str, float]:
        """The mean over the active pixels."""
        x, y = self.active
        return {"speed": float(np.hypot(*self.values[:, y, x]).sum()) / max(len(x), 1)}


@dataclass(frozen=True, eq=False)
class Skeleton(Result):
    joints: np.ndarray  # 13×3: x, y and confidence; or 13×4, with X, Y and Z
    held: np.ndarray | None = None  # True for a joint that is kept at an earlier place
    box: Box | None = None  # the crop that was looked at; None if nothing was worth a look
    heat_maps: np.ndarray | None = None  # 13×M×M over `box`; None with nobody there
    size: tuple[int, int] = (0, 0)  # the sensor's height and width
    relative: bool = False  # X, Y and Z count from the middle of the hips
    people: Mapping[int, np.ndarray] | None = None  # everybody's joints by their number, if several were looked for
    views: Sequence[Mapping[int, np.ndarray]] = ()  # of a 3D pose: the same people in each view, as 13×3
    others: Sequence[tuple[Box, np.ndarray]] = ()  # the crops and heat maps of all but the likeliest

    @property
    def everybody(self) -> Mapping[int, np.ndarray]:
        """`people`, where one who was looked for alone has the number 1."""
        return self.people if self.people is not None else {1: self.joints} if self.found else {}

    @property
    def found(self) -> bool:
        return bool(self.joints[:, -1].any())

    @property
    def array(self) -> np.ndarray:
        return self.joints

    def curves(self) -> dict[str, float]:
        """Each joint's confidence."""
        return dict(zip(JOINTS, self.joints[:, -1].tolist(), strict=True))

    @property
    def crops(self) -> list[tuple[Box, np.ndarray]]:
        """Everybody's box and heat maps."""
        return [] if self.heat_maps is None or self.box is None else [(self.box, self.heat_maps), *self.others]

    def heat_on_sensor(self, joint: int | None = None) -> np.ndarray:
        """An H×W image from 0 to 1 of one joint's heat map, or of the largest of them all."""
        from PIL.Image import Resampling, Transform, fromarray

        image = np.zeros(self.size, np.float32)
        for box, maps in self.crops:
            heat = maps.max(0) if joint is None else maps[joint]
            zoom = len(heat) / box.side
            inverse = zoom, 0, -(box.left + 0.5) * zoom, 0, zoom, -(box.top + 0.5) * zoom
            placed = fromarray(heat).transform(self.size[::-1], Transform.AFFINE, inverse, Resampling.BILINEAR)
            np.maximum(image, np.asarray(placed), out=image)
        return image


@dataclass(frozen=True, eq=False)
class Classes(Result):
    odds: dict[str, float]  # each label's probability; all 0 with no events

    @property
    def best(self) -> str | None:
        return max(self.odds, key=self.odds.__getitem__) if any(self.odds.values()) else None

    @property
    def array(self) -> np.ndarray:
        return np.array(list(self.odds.values()), np.float32)

    def curves(self) -> dict[str, float]:
        return self.odds


@dataclass(frozen=True, eq=False)
class Points(Result):
    xy: np.ndarray  # N×2

    @property
    def array(self) -> np.ndarray:
        return self.xy

    def curves(self) -> dict[str, float]:
        return {"points": len(self.xy)}


@dataclass(frozen=True, eq=False)
class Boxes(Result):
    boxes: np.ndarray  # N×4: left, top, width, height
    labels: Sequence[str] = ()
    scores: np.ndarray | None = None  # N, from 0 to 1
    identities: np.ndarray | None = None  # N: the same number for the same object at other times
    classes: np.ndarray | None = None  # N: each label's place among those of a detector

    @property
    def array(self) -> np.ndarray:
        return self.boxes

    def curves(self) -> dict[str, float]:
        return {"boxes": len(self.boxes)}
