"""The boxes of one short sample, in a small file: Pascal VOC's XML or YOLO's text."""

import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from tore_core.errors import ReadError
from tore_core.inference.label_tables import number, read_lines
from tore_core.labels.items import Rectangle
from tore_core.recording.sensors import Size

_LARGEST = 1 << 20  # bytes
_FRACTION = r"[ \t]+-?(?:[01](?:\.\d*)?|\.\d+|\d(?:\.\d+)?e-\d+|[01]\.\d+e\+0+)"
_YOLO_LINE = re.compile(rf"\s*\d+(?:\.0*)?(?:{_FRACTION}){{4,5}}\s*")  # a sixth number is a confidence


def is_voc(path: Path) -> bool:
    return _is_small(path) and b"<annotation" in path.read_bytes()[:4096].replace(b"\0", b"")


def is_yolo(path: Path) -> bool:
    """Whether it begins as such a file does. A recording's name with `.txt` may as well be events, or notes."""
    if not _is_small(path):
        return False
    first = path.read_text("utf-8-sig", "replace").lstrip().partition("\n")[0]
    return not first or bool(_YOLO_LINE.fullmatch(first) and "." in first)


def read_voc(path: Path, sensor: Size) -> list[tuple[str, Rectangle]]:
    """The corners are taken as edges, as PEDRo's own YOLO files take them. They are scaled from the stated size."""
    try:
        root = ElementTree.parse(path).getroot()
        stated = [number(root.findtext(f"size/{side}") or "0") for side in ("width", "height")]
        x, y = (own / side if side > 0 else 1 for own, side in zip(sensor, stated, strict=True))
        boxes = []
        for each in root.findall("object[bndbox]"):
            corners = (number(each.findtext(f"bndbox/{name}") or "") for name in ("xmin", "xmax", "ymin", "ymax"))
            (left, right), (top, bottom) = (sorted([next(corners), next(corners)]) for _ in "xy")
            name = (each.findtext("name") or "").strip()
            boxes.append((name, (left * x, top * y, (right - left) * x, (bottom - top) * y)))
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise ReadError(f"{path.name} is not sound Pascal VOC ({error}): mend it or export it again.") from error
    return boxes


def read_yolo(path: Path, sensor: Size, classes: Sequence[str]) -> list[tuple[str, Rectangle]]:
    boxes = []
    for line, text in enumerate(read_lines(path), 1):
        if not text.strip():
            continue
        if not _YOLO_LINE.fullmatch(text):
            raise ReadError(f"Line {line} of {path.name} is not a YOLO box: a class, then four numbers from 0 to 1.")
        kind, x, y, width, height = map(float, text.split()[:5])
        shares = zip((x - width / 2, y - height / 2, width, height), sensor * 2, strict=True)
        left, top, width, height = (round(share * side, 3) for share, side in shares)
        boxes.append((classes[int(kind)] if kind < len(classes) else f"{kind:.0f}", (left, top, width, height)))
    return boxes


def _is_small(path: Path) -> bool:
    return path.is_file() and path.stat().st_size <= _LARGEST
