"""Which samples of a catalogue to show, and in what order."""

from dataclasses import dataclass

import numpy as np

from tore_core.datasets.catalogue.catalogue import Catalogue
from tore_core.datasets.catalogue.predictions import Predictions
from tore_core.datasets.catalogue.problems import BITS, HAS_FINDINGS, IS_BAD, IS_ODD, KINDS, kinds_in

PROBLEMS, SOUND, MISTAKEN, LABELLED, UNLABELLED = "problems", "sound", "mistaken", "labelled", "unlabelled"
LEFT_OUT, KEPT = "left out", "kept"
_MASKS = BITS | {PROBLEMS: IS_BAD | IS_ODD, "findings": HAS_FINDINGS}


@dataclass(frozen=True)
class Query:
    """An empty field lets every sample through."""

    text: str = ""  # words that must all be in its name, class, split, notes or problems
    label: str = ""
    split: str = ""
    only: str = ""  # a kind of problem, or one of the words above
    answer: str = ""  # the model's
    order: str = "name"
    descending: bool = False

    def rows(self, catalogue: Catalogue, predictions: Predictions | None = None) -> np.ndarray:
        """Those with no value to sort by come last, either way."""
        keep = self._only(catalogue, predictions)
        if self.label:
            keep &= catalogue.class_numbers == catalogue.classes.index(self.label)
        if self.split:
            keep &= catalogue.split_numbers == catalogue.splits.index(self.split)
        if self.answer and predictions:
            keep &= (predictions.answers == predictions.labels.index(self.answer)) & ~catalogue.left_out
        rows = np.flatnonzero(keep)
        for word in self.text.casefold().split():
            rows = _holding(word, catalogue, rows)
        keys = self._keys(catalogue, predictions)[rows].astype(float)
        return rows[(-keys if self.descending else keys).argsort(kind="stable")]

    def _only(self, catalogue: Catalogue, predictions: Predictions | None) -> np.ndarray:
        flags = catalogue.review.flags
        if self.only in _MASKS:
            return flags & _MASKS[self.only] > 0
        if self.only == SOUND:
            return catalogue.measures["read"] & (flags & _MASKS[PROBLEMS] == 0)
        if self.only in (LABELLED, UNLABELLED):
            return catalogue.measures["read"] & ((catalogue.measures["labels"] > 0) == (self.only == LABELLED))
        if self.only in (LEFT_OUT, KEPT):
            return catalogue.measures["read"] & (catalogue.left_out == (self.only == LEFT_OUT))
        return predictions.mistaken if self.only == MISTAKEN and predictions else np.ones(len(catalogue), bool)

    def _keys(self, catalogue: Catalogue, predictions: Predictions | None) -> np.ndarray:
        measures = catalogue.measures
        match self.order:
            case "label" | "split":
                numbers = catalogue.class_numbers if self.order == "label" else catalogue.split_numbers
                return np.where(numbers >= 0, numbers, np.nan)
            case "events" | "duration" | "size":
                return np.where(measures["size"] > 0, measures[self.order], np.nan)
            case "rate":
                return np.where(measures["size"] > 0, measures["events"] / np.maximum(measures["duration"], 1), np.nan)
            case "health":
                return np.where(measures["read"], -catalogue.review.flags, np.nan)
            case "notes":
                return np.array([-len(facts.notes) if facts else np.nan for facts in catalogue.facts])
            case "labels":
                return np.where(measures["read"], -measures["labels"], np.nan)
            case "answer" | "odds" if predictions:
                values = predictions.answers if self.order == "answer" else predictions.odds
                return np.where(predictions.answers >= 0, values, np.nan)
        return np.arange(len(catalogue))


def _holding(word: str, catalogue: Catalogue, rows: np.ndarray) -> np.ndarray:
    """Few classes, notes and sets of problems are distinct, so each is searched once."""
    flags, entries, facts = catalogue.review.flags[rows], catalogue.entries, catalogue.facts
    named = [each for each in np.unique(flags).tolist() if any(word in KINDS[kind].lower() for kind in kinds_in(each))]
    found = np.isin(flags, named)
    classes, splits = catalogue.class_numbers[rows], catalogue.split_numbers[rows]  # before the names, which may grow
    for names, numbers in ((catalogue.classes, classes), (catalogue.splits, splits)):
        found |= np.array([*(word in name.casefold() for name in names), False])[numbers]
    notes = [each.notes if (each := facts[row]) else () for row in rows.tolist()]
    noted = {each for each in set(notes) if word in " ".join(each).casefold()}
    own = [
        word in entries[row].name.casefold() or each in noted for row, each in zip(rows.tolist(), notes, strict=True)
    ]
    return rows[found | np.array(own, bool)]
