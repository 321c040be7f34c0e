"""Colour bars, legends and colour wheels, under their pictures or beside them."""

from dataclasses import dataclass, replace

from PySide6.QtCore import QRectF

from tore_studio.drawing.figure.lettering import LINE, Lettering, Text

TICK = 2.5
_THICKNESS, _LONGEST, _SHORTEST = 5.5, 260, 105  # of a bar; a shorter one has its title under it
_SWATCH, _WHEEL = 7, 26


@dataclass(frozen=True)
class Key:
    """What explains a picture's colours."""

    colours: str = ""
    ticks: tuple[tuple[float, str], ...] = ()  # there is no bar without them
    title: str = ""
    legend: tuple[tuple[str, str], ...] = ()
    wheel: str = ""  # the speed at its rim

    @property
    def parts(self) -> int:
        return bool(self.ticks) + bool(self.legend) + bool(self.wheel)


@dataclass(frozen=True)
class Bar:
    place: QRectF
    colours: str
    ticks: tuple[float, ...]
    upright: bool = False


@dataclass(frozen=True)
class Swatch:
    place: QRectF
    colour: str


@dataclass(frozen=True)
class Wheel:
    place: QRectF


Part = Text | Bar | Swatch | Wheel


def under(key: Key, left: float, top: float, width: float, letters: Lettering) -> tuple[list[Part], float]:
    """With the height that they take."""
    parts: list[Part] = []
    y = top
    if key.ticks:
        indent = letters.width(key.title) + 5 if key.title else 0
        inline = width - indent >= _SHORTEST
        bar = QRectF(left + indent * inline, y + 1.5, min(width - indent * inline, _LONGEST), _THICKNESS)
        ticks = _spaced(key, bar.width(), [letters.width(text) for _, text in key.ticks], 6)
        parts.append(Bar(bar, key.colours, tuple(place for place, _, _ in ticks)))
        parts += [Text(bar.left() + start, bar.bottom() + TICK - 0.5, text, muted=True) for _, start, text in ticks]
        y = bar.bottom() + TICK + LINE - 2
        if key.title and inline:
            parts.append(Text(left, bar.center().y() - LINE / 2, key.title))
        elif key.title:
            title = letters.shortened(key.title, width)
            parts.append(Text(bar.center().x() - letters.width(title) / 2, y - 1, title))
            y += LINE - 1
    x, y = left, y + 3 * bool(key.ticks and key.legend)
    for colour, words in key.legend:
        words = letters.shortened(words, width - _SWATCH - 3)
        if x > left and x + _SWATCH + 3 + letters.width(words) > left + width:
            x, y = left, y + LINE - 1
        parts += _entry(colour, words, x, y - 2)
        x += _SWATCH + 11 + letters.width(words)
    y += (LINE - 2) * bool(key.legend)
    if key.wheel:
        words = letters.shortened(key.wheel, width - _WHEEL - 4)
        parts += [Wheel(QRectF(left, y, _WHEEL, _WHEEL)), Text(left + _WHEEL + 4, y + (_WHEEL - LINE) / 2, words)]
        y += _WHEEL
    return parts, y - top


def width_beside(key: Key, letters: Lettering) -> float:
    if key.ticks:
        return _THICKNESS + TICK + 2 + max(letters.width(text) for _, text in key.ticks) + LINE * bool(key.title)
    if key.wheel:
        return max(_WHEEL, letters.width(key.wheel))
    return _SWATCH + 3 + max(letters.width(words) for _, words in key.legend)


def beside(key: Key, left: float, top: float, height: float, letters: Lettering) -> tuple[list[Part], float]:
    """For a key of one part. With the height that it takes."""
    if key.wheel:
        return [Wheel(QRectF(left, top, _WHEEL, _WHEEL)), Text(left, top + _WHEEL + 1, key.wheel)], _WHEEL + LINE
    if key.legend:
        entries = (_entry(*entry, left, top - 3 + line * LINE) for line, entry in enumerate(key.legend))
        return [part for entry in entries for part in entry], len(key.legend) * LINE - 3
    ticks = _spaced(key, height, [9] * len(key.ticks), 5)
    bar = Bar(QRectF(left, top, _THICKNESS, height), key.colours, tuple(place for place, _, _ in ticks), upright=True)
    x = bar.place.right() + TICK + 2
    parts: list[Part] = [bar, *(Text(x, top + height - start - 11.2, text, muted=True) for _, start, text in ticks)]
    if title := letters.shortened(key.title, height):
        x += max(letters.width(text) for _, _, text in ticks)
        parts.append(Text(x, top + (height + letters.width(title)) / 2, title, turned=True))
    return parts, height


def moved(text: Text, x: float, y: float) -> Text:
    return replace(text, x=text.x + x, y=text.y + y)


def _entry(colour: str, words: str, x: float, y: float) -> list[Part]:
    return [Swatch(QRectF(x, y + 3.3, _SWATCH, _SWATCH), colour), Text(x + _SWATCH + 3, y, words)]


def _spaced(key: Key, length: float, sizes: list[float], gap: float) -> list[tuple[float, float, str]]:
    """The ticks that have room, each with where its text starts along the bar. The end numbers and 0 come first."""
    numbers = [place for place, text in key.ticks if any(map(str.isdigit, text))] or [0]
    ends = min(numbers), max(numbers)
    ticks = sorted(zip(key.ticks, sizes, strict=True), key=lambda each: (each[0][0] not in ends, each[0][1] != "0"))
    kept: list[tuple[float, float, str, float]] = []
    for (place, text), size in ticks:
        for share in (0.5, 0.35, 0.65):  # of the text before its tick: it gives way a little, rather than go
            start = max(0.0, min(place * length - size * share, length - size))
            if all(start > end + gap or start + size < other - gap for _, other, _, end in kept):
                kept.append((place, start, text, start + size))
                break
    texts = {text for _, _, text, _ in kept}
    lost = {text.lstrip("−") for _, text in key.ticks if text not in texts}  # a signed scale stays symmetric
    return [each[:3] for each in kept if each[0] in ends or each[2].lstrip("−") not in lost]
