"""The demo's pictures, drawn by code. Each is linear intensity; a cut-out comes with its alpha."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import gaussian_filter

Cutout = tuple[np.ndarray, np.ndarray]
_FINE = 3  # shapes are drawn this many times too large, for smooth edges


def town(width: int, height: int, horizon: int) -> np.ndarray:
    """Sky, clouds, hills, a row of houses down to `horizon`, and a paved square."""
    random = np.random.default_rng(4)
    y, x = np.mgrid[:height, :width].astype(np.float32)
    clouds = gaussian_filter(random.standard_normal((height, width), np.float32), (5, 16))
    picture = 165 + 60 * y / horizon + 45 * np.clip(clouds / clouds.std() - 0.6, 0, 1)
    ridge = horizon - 92 + 13 * np.sin(x / 47) + 6 * np.sin(x / 19 + 1)
    picture += np.clip(y - ridge, 0, 1) * (150 + 0.25 * (y - ridge) - picture)
    image = Image.fromarray(picture.clip(0, 255).astype(np.uint8)).resize((width * _FINE, height * _FINE))
    draw = ImageDraw.Draw(image)

    def polygon(shade: int, *points: float) -> None:
        draw.polygon([value * _FINE for value in points], shade)

    def box(shade: int, left: float, top: float, right: float, bottom: float) -> None:
        polygon(shade, left, top, right, top, right, bottom, left, bottom)

    left, light = 0, False
    while left < width:
        columns, floors, light = int(random.integers(2, 5)), int(random.integers(2, 6)), not light
        right, top = left + 13 * columns + 7, horizon - 16 * floors - 8
        box(int(random.integers(185, 225) if light else random.integers(85, 120)), left, top, right, horizon)
        polygon(62, left - 2, top, (left + right) / 2, top - random.uniform(7, 18), right + 2, top)
        for column, floor in np.ndindex(columns, floors):
            corner = left + 7 + 13 * column, top + 6 + 16 * floor
            box(105 if light else int(random.choice([50, 190, 215])), *corner, corner[0] + 6, corner[1] + 9)
        left = right + int(random.integers(1, 12))
    box(178, 0, horizon, width, height)
    rows = (horizon + (height - horizon) * np.linspace(0, 1, 7) ** 1.6).tolist()
    for row, column in np.ndindex(6, 40):
        if (row + column) % 2:
            near, far = (0.35 + 0.65 * (rows[row + step] - horizon) / (height - horizon) for step in (1, 0))
            a, b, middle = (column - 20) * 46, (column - 19) * 46, width / 2
            edge = middle + a * far, rows[row], middle + b * far, rows[row]
            polygon(142, *edge, middle + b * near, rows[row + 1], middle + a * near, rows[row + 1])
    return _linear(np.asarray(image.reduce(_FINE)))


def wheel(radius: int) -> Cutout:
    """A pinwheel of curved blades."""
    x, y, distance, alpha = _disc(radius)
    blades = np.sin(6 * np.arctan2(y, x) + 3.5 * distance / radius) * distance / 6
    shade = 145 + 100 * np.clip(blades * 1.5, -1, 1)
    shade += np.clip(distance - radius + 3.5, 0, 1) * (45 - shade)
    return _linear(shade + np.clip(5 - distance, 0, 1) * (245 - shade)), alpha


def ball(radius: int) -> Cutout:
    """A chequered sphere."""
    x, y, distance, alpha = _disc(radius)
    depth = np.sqrt(np.maximum(radius**2 - distance**2, 1))
    checks = np.sin(4 * np.arctan2(x, depth)) * np.sin(4 * np.arcsin(np.clip(y / radius, -1, 1)))
    return _linear((150 + 100 * np.clip(checks * 4, -1, 1)) * (0.6 + 0.4 * depth / radius)), alpha


def airship(length: int) -> Cutout:
    width, height = length * _FINE, length * _FINE // 2
    image = Image.new("LA", (width, height), (60, 0))
    draw = ImageDraw.Draw(image)
    for side in (-1, 1):
        fin = (0.3, 0.45), (0.1, 0.45 + 0.36 * side), (0.02, 0.45 + 0.36 * side), (0.08, 0.45)
        draw.polygon([(x * width, y * height) for x, y in fin], (95, 255))
    draw.rounded_rectangle((0.44 * width, 0.7 * height, 0.68 * width, 0.92 * height), 8, (110, 255))
    draw.ellipse((0.08 * width, 0.1 * height, 0.98 * width, 0.8 * height), (60, 255))
    font = ImageFont.load_default(0.43 * height)
    draw.text((0.54 * width, 0.45 * height), "TORE", (250, 255), font, anchor="mm", stroke_width=2)
    shade, alpha = (np.asarray(band.reduce(_FINE)) for band in image.split())
    return _linear(shade), alpha.astype(np.float32) / 255


def post(height: int) -> Cutout:
    return _linear(np.full((height, 8), 55)), np.pad(np.ones((height - 2, 4), np.float32), ((1, 1), (2, 2)))


def _disc(radius: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    y, x = np.mgrid[-radius - 2 : radius + 3, -radius - 2 : radius + 3].astype(np.float32)
    distance = np.hypot(x, y)
    return x, y, distance, np.clip(radius + 0.5 - distance, 0, 1)


def _linear(shades: np.ndarray) -> np.ndarray:
    """From grey levels as a screen shows them, and as soft as a lens makes them."""
    return gaussian_filter((shades.astype(np.float32) / 255) ** np.float32(2.2), 0.5)
