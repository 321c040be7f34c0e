"""How a sample is worded and coloured, in the gallery and the table alike."""

import html

from PySide6.QtGui import QColor

from tore_core.datasets.catalogue.problems import FINDINGS, IS_BAD, IS_ODD, KINDS, kinds_in
from tore_core.recording.notes import printable
from tore_core.units import format_count, format_duration
from tore_studio.drawing.theme import THEMES, Theme
from tore_studio.viewer.browsing.browser import Browser
from tore_studio.wording import for_window


def wrong_colour(theme: Theme) -> QColor:
    return QColor("#ff6b6b" if theme is THEMES["dark"] else "#c92a2a")


def right_colour(theme: Theme) -> QColor:
    return QColor("#51cf8a" if theme is THEMES["dark"] else "#1f8a4c")


def health(flags: int, theme: Theme) -> tuple[str, QColor]:
    """Its worst problem, and how many more it has."""
    kinds = kinds_in(flags)
    words = KINDS[kinds[0]] + f" +{len(kinds) - 1}" * (len(kinds) > 1) if kinds else "Healthy"
    odd = QColor("#d9a0ff" if theme is THEMES["dark"] else "#8a3fc2")
    return words, wrong_colour(theme) if flags & IS_BAD else odd if flags & IS_ODD else QColor(theme.muted)


def answer(browser: Browser, row: int) -> tuple[str, QColor]:
    predictions, theme = browser.predictions, browser.viewer.theme
    if predictions is None or not (label := predictions.answer(row)):
        return "", QColor(theme.muted)
    truth = predictions.catalogue.entries[row].label
    colour = right_colour(theme) if truth == label else wrong_colour(theme)
    return printable(label), colour if truth in predictions.labels else QColor(theme.text)


def lines(browser: Browser, row: int) -> list[str]:
    """Its name, what it holds, and then what is wrong with it."""
    assert browser.catalogue is not None
    sample, predictions = browser.catalogue.sample(row), browser.predictions
    facts = [sample.label and f"class {sample.label}", sample.split]
    if sample.width:
        facts += [format_duration(sample.duration, 3), f"{format_count(sample.events)} events"]
    if predictions and (label := predictions.answer(row)):
        facts.insert(1, f"predicted {label} ({predictions.odds[row]:.0%})")
    facts.append(sample.labels)
    worst = [words for kind, words in sample.problems.items() if kind not in FINDINGS]
    return [
        printable(each)
        for each in (sample.name, " · ".join(filter(None, facts)), *dict.fromkeys(map(for_window, worst)))
    ]


def tooltip(browser: Browser, row: int) -> str:
    assert browser.catalogue is not None
    notes = (facts.verdict * bool(facts.findings), *facts.notes) if (facts := browser.catalogue.facts[row]) else ()
    name, *rest = (html.escape(each) for each in (*lines(browser, row), *map(for_window, notes[:5])) if each)
    return f"<qt><b>{name}</b><br>{'<br>'.join(rest)}</qt>"
