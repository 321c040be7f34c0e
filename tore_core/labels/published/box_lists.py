"""The boxes of one short sample, in a small file: Pascal VOC's XML or YOLO's text."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from xml.etree import ElementTree

from tore_core.errors import ReadError
from tore_core.inference.label_tables import decoded, number, read_lines
from tore_core.labels.items import Rectangle
from tore_core.recording.sensors import Size

_LARGEST = 1 << 20  # bytes
_MOST_BOXES = 100  # a longer table of five whole numbers is taken for events
_FRACTION = r" -?(?:[01](?:\.\d*)?|\.\d+|\d(?:\.\d+)?e-\d+|[01]\.\d+e\+0+)"
_CLASS = r"\d+(?:\.0*(?:e\+0+)?)?|\d\.\d+e\+0[12]"
_YOLO_LINE = re.compile(rf"(?:{_CLASS})(?:{_FRACTION}){{4,5}}")  # a sixth number is a confidence
_OUTLINE = re.compile(rf"(?:{_CLASS})(?:{_FRACTION}{_FRACTION}){{3,}}")  # of a segmented or a turned object
_IN_PIXELS = re.compile(r"\d{1,3}(?: \d+(?:\.\d*)?){2}(?: (?:[2-9]|[1-9]\d+)(?:\.\d*)?){2}")  # no polarity is over 1
_HEADING = re.compile(r"#|[^\W\d]")


def is_voc(path: Path) -> bool:
    return _is_small(path) and b"<annotation" in path.read_bytes()[:4096].replace(b"\0", b"")


def is_yolo(path: Path) -> bool:
    """Whether it begins as such a file does. A recording's name with `.txt` may as well be events, or notes."""
    if not _is_small(path):
        return False
    text = decoded(path.read_bytes(), "replace")
    first = next(_rows(text[:8192].splitlines()), (0, ""))[1]
    shares = "." in first and (_YOLO_LINE.fullmatch(first) or _OUTLINE.fullmatch(first))
    return not text.strip() or bool(shares or (_IN_PIXELS.fullmatch(first) and _all_in_pixels(text)))


def read_voc(path: Path, sensor: Size) -> list[tuple[str, Rectangle]]:
    """The corners are taken as edges, as PEDRo's own YOLO files take them. They are scaled from the stated size."""
    try:
        root = ElementTree.fromstring(re.sub(rb"^(\xef\xbb\xbf)?\s+", b"", path.read_bytes()))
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
    for line, text in _rows(read_lines(path)):
        if _YOLO_LINE.fullmatch(text):
            kind, x, y, width, height = map(float, text.split()[:5])
        elif _OUTLINE.fullmatch(text):
            kind, *points = map(float, text.split())
            (x, width), (y, height) = (
                ((min(at) + max(at)) / 2, max(at) - min(at)) for at in (points[::2], points[1::2])
            )
        elif _IN_PIXELS.fullmatch(text):  # some such files give a centre, and others a corner or two
            raise ReadError(f"{path.name} is in pixels: give each box's centre and size as shares of the picture.")
        else:
            raise ReadError(f"Line {line} of {path.name} is not a YOLO box: a class, then four numbers from 0 to 1.")
        shares = zip((x - width / 2, y - height / 2, width, height), sensor * 2, strict=True)
        left, top, width, height = (round(share * side, 3) for share, side in shares)
        boxes.append((classes[int(kind)] if kind < len(classes) else f"{kind:.0f}", (left, top, width, height)))
    return boxes


def _rows(lines: list[str]) -> Iterator[tuple[int, str]]:
    """Those below any title and header, by number, with single spaces between the cells and decimal points in them."""
    begun = False
    for line, text in enumerate(lines, 1):
        cells = re.split(r"[\s;]+", text.strip(" \t;,"))
        if len(cells) < 5 or cells[0].endswith(","):
            cells = re.split(r"[\s,]+", text.strip(" \t;,"))
        if cells[0] and not cells[0].startswith("#") and (begun := begun or not _HEADING.match(cells[0].lstrip('"'))):
            yield line, " ".join(cells).replace(",", ".").lower()


def _all_in_pixels(text: str) -> bool:
    rows = [row for _, row in islice(_rows(text.splitlines()), _MOST_BOXES + 1)]
    return len(rows) <= _MOST_BOXES and all(map(_IN_PIXELS.fullmatch, rows))


def _is_small(path: Path) -> bool:
    return path.is_file() and path.stat().st_size <= _LARGEST
