"""A DAVIS that rotates before a far scene: labelled events, blurred frames and a gyroscope."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from scipy.ndimage import map_coordinates
from scipy.spatial.transform import Rotation

from tore_core.analysis.probability.velocity import AT_REST, rays, usual_lens
from tore_core.recording.calibration import Calibration
from tore_core.recording.frames import Frames
from tore_core.recording.geometry import pixel_grid
from tore_core.recording.recording import Recording
from tore_core.recording.sensors import Size
from tore_core.recording.source import Imu, Source
from tore_core.simulate.sensor import Sensor

SIZE, DURATION = (346, 260), 2_000_000
STEP = 2_000  # µs between renderings
FRAME_PERIOD, EXPOSURE = 40_000, 8_000
_GYROSCOPE_PERIOD, _BIAS, _GYROSCOPE_NOISE = 1_000, 1.5, 0.15  # µs, and degrees a second


@dataclass(frozen=True, eq=False)
class Rotating:
    """It rests for as long as measuring a gyroscope's bias takes, and then sways about all three axes."""

    camera: Calibration
    directions: np.ndarray  # H×W×3, in the camera's frame
    panorama: np.ndarray  # linear intensity by latitude and longitude, at the camera's own resolution
    sway: np.ndarray  # 3×2: each axis's largest angle in radians, and its radians a second

    @classmethod
    def random(cls, camera: Calibration, size: Size, random: np.random.Generator, speed: float = 120) -> "Rotating":
        """`speed` is about how many pixels a second the picture moves."""
        flat = rays(camera, pixel_grid(size))
        directions = np.dstack([flat, np.ones(size[::-1])])
        directions /= np.linalg.norm(directions, axis=-1, keepdims=True)
        focal, pace = camera.matrix[0, 0], 2 * np.pi * random.uniform(0.8, 1.6, 3)
        angles = speed / focal / pace * random.choice([-1, 1], 3) * (1, 1, 0.5)
        return cls(camera, directions, _shapes(round(np.pi * focal), random), np.column_stack([angles, pace]))

    def attitude(self, t: Any) -> Rotation:
        """From the camera's frame to the scene's."""
        seconds = np.maximum(np.asarray(t) - AT_REST, 0)[..., None] / 1e6
        return Rotation.from_rotvec(self.sway[:, 0] * (1 - np.cos(self.sway[:, 1] * seconds)))

    def turning(self, t: np.ndarray) -> np.ndarray:
        """N×3, in degrees a second about the camera's x (right), y (down) and z (forward)."""
        return (self.attitude(t - 50).inv() * self.attitude(t + 50)).as_rotvec(degrees=True) * 1e4

    def render(self, t: int) -> np.ndarray:
        x, y, z = np.moveaxis(self.directions @ self.attitude(t).as_matrix().T, -1, 0)
        places = np.array([np.arcsin(y.clip(-1, 1)), np.arctan2(x, z)]) * self.camera.matrix[0, 0]
        return map_coordinates(self.panorama, places + len(self.panorama) / 2, order=1, mode="mirror")


def film(scene: Rotating, duration: int = DURATION, seed: int = 0, **settings: Any) -> Recording:
    """`settings` are the sensor's."""
    height, width = scene.directions.shape[:2]
    random, times = np.random.default_rng(seed), np.arange(0, duration + 1, STEP)
    middles = np.arange(FRAME_PERIOD // 2, duration - EXPOSURE // 2, FRAME_PERIOD)
    light, still = np.zeros((len(middles), height, width), np.float32), scene.render(0)

    def picture(t: int) -> tuple[int, np.ndarray]:
        image = still if t <= AT_REST else scene.render(t)
        for index in np.flatnonzero(np.abs(middles - t) <= EXPOSURE // 2):  # the trapezium rule
            light[index] += image * (STEP / EXPOSURE / (1 + (abs(middles[index] - t) == EXPOSURE // 2)))
        return t, image

    events, labels = Sensor(width, height, random, **settings).watch(map(picture, times.tolist()))
    images = np.rint(255 * light + random.normal(0, 0.5, light.shape)).clip(0, 255).astype(np.uint8)
    t = np.arange(0, duration + 1, _GYROSCOPE_PERIOD)
    rotation = scene.turning(t) + random.normal(0, _BIAS, 3) + random.normal(0, _GYROSCOPE_NOISE, (len(t), 3))
    gravity = scene.attitude(t).inv().apply([0, -1, 0])
    return Recording(
        events,
        width,
        height,
        frames=Frames(images, middles, np.full(len(middles), EXPOSURE)),
        imu=Imu(t, gravity.astype(np.float32), rotation.astype(np.float32)),
        labels=labels,
        source=Source("Simulated rotation", "simulated"),
    )


def rotation(size: Size = SIZE, duration: int = DURATION, seed: int = 0, **settings: Any) -> Recording:
    """Of random shapes, through the lens that the event probability mask assumes."""
    return film(Rotating.random(usual_lens(size), size, np.random.default_rng(seed)), duration, seed, **settings)


def _shapes(side: int, random: np.random.Generator) -> np.ndarray:
    picture = Image.new("L", (side, side), 110)
    draw = ImageDraw.Draw(picture)
    for _ in range(side**2 // 1200):
        corner = random.uniform(-20, side, 2)
        shape = draw.rectangle if random.random() < 0.6 else draw.ellipse
        shape([*corner, *corner + random.uniform(8, 50, 2)], int(random.integers(15, 235)))
    return np.asarray(picture.filter(ImageFilter.GaussianBlur(0.8)), np.float32) / 255
