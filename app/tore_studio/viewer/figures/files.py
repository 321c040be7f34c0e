"""PNG, PDF and SVG, made in memory, as Qt would not say why a file failed."""

import math
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PySide6.QtCore import QBuffer, QMarginsF, QRectF, QSizeF
from PySide6.QtGui import QImage, QPageSize, QPainter, QPdfWriter
from PySide6.QtSvg import QSvgGenerator

from tore_core.errors import WriteError
from tore_studio.document.figure import MM_PER_INCH
from tore_studio.panels.context import Sources

STILLS, CLIPS = (".pdf", ".svg", ".png"), (".mp4", ".gif")
_POINTS = 72 / MM_PER_INCH

Paint = Callable[[QPainter], None]  # in points


def check_suffix(path: Path, allowed: tuple[str, ...] = STILLS + CLIPS) -> str:
    if path.suffix.lower() not in allowed:
        raise WriteError(f"This cannot be written as {path.name}: end the name in {' or '.join(allowed)}.")
    return path.suffix.lower()


def input_files(sources: Sources) -> list[Path | None]:
    return [source.recording.source.path for source in sources.values()]


def png(image: QImage) -> bytes:
    buffer = QBuffer()
    image.save(buffer, "PNG")  # type: ignore[call-overload]
    return bytes(buffer.data().data())


def rgba(image: QImage) -> np.ndarray:
    converted = image.convertToFormat(QImage.Format.Format_RGBA8888)
    return np.array(converted.constBits(), np.uint8).reshape(image.height(), image.width(), 4)


def pdf(width: float, height: float, paint: Paint) -> bytes:
    """Qt's pages are whole points, so the figure goes at the foot of a larger one, whose size is then corrected."""
    size, buffer = (width * _POINTS, height * _POINTS), QBuffer()
    page = QSizeF(*map(math.ceil, size))
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setCreator("TORE Studio")
    writer.setResolution(72)
    writer.setPageSize(QPageSize(page, QPageSize.Unit.Point, "", QPageSize.SizeMatchPolicy.ExactMatch))
    writer.setPageMargins(QMarginsF())
    with QPainter(writer) as painter:
        painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering)
        painter.translate(0, page.height() - size[1])
        paint(painter)

    def exact(match: re.Match[bytes]) -> bytes:  # of the same length, as the file lists its objects' offsets
        return match[1] + (b"%.4f %.4f" % size).ljust(len(match[2])) + b"]"

    return re.sub(rb"(\n/(?:Media|Trim)Box \[0 0 )(\d+\.\d{6} \d+\.\d{6})\]", exact, bytes(buffer.data().data()))


def svg(width: float, height: float, paint: Paint) -> bytes:
    buffer, writer = QBuffer(), QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)
    writer.setOutputDevice(buffer)
    writer.setTitle("Figure")
    writer.setDescription("Made with TORE Studio")
    writer.setResolution(72)
    writer.setViewBox(QRectF(0, 0, width * _POINTS, height * _POINTS))
    with QPainter(writer) as painter:
        paint(painter)
    text = bytes(buffer.data().data()).replace(b"<svg ", b'<svg width="%gmm" height="%gmm" ' % (width, height), 1)
    # Browsers keep pixels sharp only when told in this way.
    return re.sub(rb'(<image [^>]*?"optimizeSpeed")', rb'\1 style="image-rendering:pixelated"', text)
