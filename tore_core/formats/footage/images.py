"""Image files, read on demand."""

import os
import re
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from tore_core.errors import ReadError
from tore_core.formats.footage.places import is_image
from tore_core.recording.notes import printable

NUMBER = re.compile(r"([0-9]+(?:\.[0-9]+)?)")


class Images:
    """All are given the first one's depth and colours."""

    pixel_shape = 1.0

    def __init__(self, folder: Path, names: Sequence[str]) -> None:
        self.folder, self.names = folder, names
        first = _read(folder / names[0])
        self.size, self._dtype, self._grey = (first.shape[1], first.shape[0]), first.dtype, first.ndim == 2
        if self._grey:  # some writers store a black first frame in grey
            self._grey = all(_read(folder / names[n]).ndim == 2 for n in {len(names) // 2, len(names) - 1})

    def __len__(self) -> int:
        return len(self.names)

    def image(self, index: int) -> np.ndarray:
        image = _read(self.folder / self.names[index])
        if image.shape[1::-1] != self.size:
            sizes = f"{image.shape[1]}×{image.shape[0]}, and {self.names[0]} is {self.size[0]}×{self.size[1]}"
            raise ReadError(printable(f"{self.names[index]} is {sizes}: keep one camera's images in a folder."))
        if image.dtype != self._dtype:
            image = (image >> 8).astype(np.uint8) if self._dtype == np.uint8 else image.astype(np.uint16) * 257
        if self._grey != (image.ndim == 2):
            image = image.mean(2).round().astype(image.dtype) if self._grey else np.dstack([image] * 3)
        return image

    def thumbnail(self, index: int, side: int) -> np.ndarray:
        """Grey and square."""
        image = np.atleast_3d(self.image(index))
        step = max(min(self.size) // (4 * side), 1)
        grey = Image.fromarray(image[::step, ::step].mean(2, dtype=np.float32))
        return np.asarray(grey.resize((side, side), Image.Resampling.BOX))


def image_names(folder: Path) -> list[str]:
    """In natural order: 2 before 10, and 1.25 before 1.5."""

    def order(name: str) -> tuple:
        parts = NUMBER.split(name.rpartition(".")[0].lower())
        return [Decimal(part) if n % 2 else part for n, part in enumerate(parts)], name

    with os.scandir(folder) as entries:
        return sorted((each.name for each in entries if is_image(each.name) and each.is_file()), key=order)


def _read(path: Path) -> np.ndarray:
    try:
        with Image.open(path) as picture:
            if picture.mode in ("RGB", "RGBA") and any(";16" in str(tile.args) for tile in picture.tile):
                return _deep_colour(path)
            ImageOps.exif_transpose(picture, in_place=True)
            if picture.mode.startswith("I"):
                return np.asarray(picture).clip(0, 0xFFFF).astype(np.uint16)
            if picture.mode == "F":
                raise ReadError(printable(f"{path.name} holds floats: save the images with 8 or 16 bits."))
            return np.array(picture.convert("L" if picture.mode in ("1", "L", "LA") else "RGB"))
    except FileNotFoundError:
        raise ReadError(printable(f"The image {path} is missing: put it back, or take it off the list.")) from None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise ReadError(printable(f"{path.name} cannot be read as an image: replace or remove it.")) from error


def _deep_colour(path: Path) -> np.ndarray:
    """Pillow would keep only the top 8 bits, which leaves a 12-bit camera's pictures nearly black."""
    from tore_core.formats.footage.video_index import open_video

    with open_video(path) as container:
        return np.array(next(container.decode(video=0)).to_ndarray(format="rgb48le"))
