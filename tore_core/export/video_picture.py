"""What a video's frame shows besides the reconstruction: overlays, the camera's frame, labels and the time."""

from functools import cache
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from tore_core.export.video_plan import VideoSettings, picture_size
from tore_core.inference.results import Skeleton
from tore_core.inference.skeleton import BONE_SIDES, BONES, HEAD, SIDE_COLOURS, person_colour
from tore_core.recording.events import Events
from tore_core.recording.recording import Recording
from tore_core.tasks.reconstruct.using import WORDS
from tore_core.units import format_clock

_EVENT_COLOURS = np.array([(63, 167, 255, 170), (255, 176, 46, 170)], np.uint8)  # OFF and ON, with their opacity


class Extras(NamedTuple):
    camera: np.ndarray | None = None
    events: Events | None = None
    pose: Skeleton | None = None


class Composer:
    """Any thread may call `compose`."""

    def __init__(self, recording: Recording, settings: VideoSettings, using: str, colour: bool, format: str) -> None:
        self._recording, self._stamped = recording, settings.timestamp
        self._size = width, height = picture_size(recording, settings, format)
        self._mode = "RGB" if colour or settings.events or settings.skeleton else "L"
        strip = 2 * max(8, height // (28 if height == recording.height else 36))
        strip *= settings.timestamp or (settings.side_by_side and format != ".npz")
        self._labels = np.zeros((strip, width * (1 + settings.side_by_side)), np.uint8)
        if strip and settings.side_by_side:
            taken = min(_stamp(recording.end - recording.start, strip).shape[1], width - 1) * settings.timestamp
            self._labels[:, taken:width] = _label(f"from {WORDS[using]}", width - taken, strip)
            self._labels[:, width:] = _label("camera", width, strip)
        self.shape: tuple[int, ...] = (
            height + strip,
            width * (1 + settings.side_by_side),
            *(3,) * (self._mode == "RGB"),
        )

    def compose(self, t: int, image: np.ndarray, extras: Extras) -> np.ndarray:
        picture = self._enlarged(image)
        if extras.events is not None:
            dots = np.zeros((*image.shape[:2], 4), np.uint8)
            dots[extras.events.y, extras.events.x] = _EVENT_COLOURS[extras.events.p.astype(np.intp)]
            layer = Image.fromarray(dots).resize(self._size, Image.Resampling.NEAREST)
            picture.paste(layer, mask=layer)
        for number, joints in extras.pose.everybody.items() if extras.pose else ():
            _draw_skeleton(picture, places := (joints[:, :2] + 0.5) * picture.width / image.shape[1] - 0.5)
            if extras.pose and extras.pose.people is not None:
                _draw_number(picture, number, places)
        frame = np.asarray(picture)
        if extras.camera is not None:
            frame = np.hstack([frame, np.asarray(self._enlarged(extras.camera))])
        strip = self._labels.copy()
        if self._stamped:
            stamp = _stamp(t - self._recording.start, len(strip))[:, : strip.shape[1]]
            strip[:, : stamp.shape[1]] = stamp
        return np.vstack([frame, strip if frame.ndim == 2 else np.dstack([strip] * 3)])

    def _enlarged(self, image: np.ndarray) -> Image.Image:
        picture = Image.fromarray(np.rint(255 * image).astype(np.uint8))
        return picture.resize(self._size, Image.Resampling.BICUBIC).convert(self._mode)


def _draw_skeleton(picture: Image.Image, joints: np.ndarray) -> None:
    """Pillow smooths no lines, so they are drawn twice as large."""
    layer, width = Image.new("RGBA", (2 * picture.width, 2 * picture.height)), max(3, picture.height // 80)
    draw = ImageDraw.Draw(layer)
    for outline in (True, False):
        for bone, side in zip(BONES, BONE_SIDES, strict=True):
            ends, thickness = 2 * joints[list(bone)] + 0.5, 2 * width if outline else width
            colour = (0, 0, 0, 140) if outline else ImageColor.getrgb(SIDE_COLOURS[side])
            if np.isfinite(ends).all():
                draw.line(ends.ravel().tolist(), colour, thickness)
                for end in ends:
                    draw.ellipse([*(end - 0.7 * thickness), *(end + 0.7 * thickness)], colour)
    layer = layer.reduce(2)
    picture.paste(layer, mask=layer)


def _draw_number(picture: Image.Image, number: int, joints: np.ndarray) -> None:
    size = max(10, picture.height // 22)
    place = float(joints[HEAD, 0]), max(float(joints[HEAD, 1]) - size, size)
    font, colour = ImageFont.load_default(size), person_colour(number)
    ImageDraw.Draw(picture).text(place, str(number), colour, font, "ms", stroke_width=2, stroke_fill="black")


def _label(text: str, width: int, height: int) -> np.ndarray:
    strip, size = Image.new("L", (width, height)), 0.7 * height
    size *= min(1, 0.96 * width / ImageFont.load_default(size).getlength(text))
    ImageDraw.Draw(strip).text((width / 2, height / 2), text, 255, ImageFont.load_default(max(size, 1)), anchor="mm")
    return np.asarray(strip)


def _stamp(elapsed: int, height: int) -> np.ndarray:
    """Each character has a cell of its own, so that the digits stand still as they change."""
    return np.hstack([_glyph(character, height) for character in f" {format_clock(elapsed)}"])


@cache
def _glyph(character: str, height: int) -> np.ndarray:
    cell = Image.new("L", (round(height * (0.22 if character in " ." else 0.45)), height))
    font = ImageFont.load_default(0.75 * height)
    ImageDraw.Draw(cell).text((cell.width / 2, height / 2), character, 255, font, anchor="mm")
    return np.asarray(cell)
