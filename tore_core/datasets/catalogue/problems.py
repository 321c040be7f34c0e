"""What is wrong with each sample: in itself, and beside the rest of its data set."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tore_core.datasets.catalogue.facts import Facts
from tore_core.units import format_count, format_duration

# Each kind with its words, the worst first. A sample's problems are kept as one bit for each.
BAD = {"unreadable": "Unreadable", "empty": "Empty", "cut off": "Cut off", "ambiguous": "Ambiguous"}
ODD = {
    "size": "Wrong size",
    "short": "Short",
    "long": "Long",
    "few events": "Few events",
    "many events": "Many events",
    "duplicate": "Duplicate",
}
FINDINGS = {
    "gap": "Gap",
    "saturation": "Saturated",
    "balance": "Imbalance",
    "flicker": "Flicker",
    "hot pixel": "Hot pixels",
    "noise": "Noise",
}
KINDS = BAD | ODD | FINDINGS
BITS = {kind: 1 << place for place, kind in enumerate(reversed(KINDS))}  # so that a larger number is worse
IS_BAD, IS_ODD, HAS_FINDINGS = (sum(BITS[kind] for kind in kinds) for kinds in (BAD, ODD, FINDINGS))

# One for each sample. `inferred` marks a size that the file does not state, and `flags` has its own problems.
MEASURES = np.dtype(
    [(name, np.int64) for name in ("events", "duration", "size", "checksum", "labels", "flags")]
    + [(name, np.bool_) for name in ("read", "inferred", "cut_out")]
)
SIDE = 1 << 16  # a size is its width times this, and its height

_FEWEST, _MANY = 5, 20  # samples that tell what is usual: at all, and well enough for a class to have its own
_DEVIATIONS = 5 * 1.4826  # five standard deviations, in median absolute deviations
_LEAST_RATIO = {"duration": (2.0, 1.2), "events": (5.0, 3.0)}  # to the median, among few samples and among many


def kinds_in(flags: int) -> list[str]:
    return [kind for kind in KINDS if flags & BITS[kind]]


def own_flags(facts: Facts) -> int:
    if facts.ambiguous:
        return BITS["ambiguous"]
    if facts.error:
        empty, cut = " is empty:" in facts.error or facts.error.endswith("no events."), " is cut off" in facts.error
        return BITS["empty" if empty else "cut off" if cut else "unreadable"]
    cut = any("cut off" in note or note.startswith("Damaged") for note in facts.notes)
    return BITS["empty"] * (not facts.events) + BITS["cut off"] * cut + sum(BITS[kind] for kind in facts.findings)


@dataclass(frozen=True)
class Review:
    """An array for each field, with a value for each sample."""

    flags: np.ndarray
    size: np.ndarray  # that most of its data set has, or 0
    duration: np.ndarray  # the median of those it is compared with
    events: np.ndarray
    twin: np.ndarray  # another sample with the same events

    def sentences(self, row: int, facts: Facts, twin: str) -> Iterator[tuple[str, str]]:
        """Each problem's kind, and what it is."""
        kinds, length = kinds_in(int(self.flags[row])), format_duration(facts.end - facts.start, 3)
        for kind in kinds:
            match kind:
                case _ if facts.error:
                    yield kind, facts.error
                case "empty":
                    yield kind, "It holds no events."
                case "cut off":
                    yield kind, " ".join(note for note in facts.notes if "cut off" in note or "Damaged" in note)
                case "size":
                    width, height = divmod(int(self.size[row]), SIDE)
                    yield kind, f"Its sensor is {facts.width}×{facts.height}, and most are {width}×{height}."
                case "short" | "long":
                    yield kind, f"It lasts {length}, and those like it about {format_duration(self.duration[row], 3)}."
                case "few events" | "many events":
                    own, usual = format_count(facts.events), format_count(self.events[row])
                    yield kind, f"It has {own} events, and those like it about {usual}."
                case "duplicate":
                    yield kind, f"It has the same events as {twin}."
                case _:
                    yield kind, facts.verdict


def review(measures: np.ndarray, parts: np.ndarray, classes: np.ndarray) -> Review:
    """Each of a folder's archives is a part, and is judged alone. `parts` and `classes` are numbers."""
    count, flags = len(measures), measures["flags"].copy()
    found = Review(flags, np.zeros(count, np.int64), np.zeros(count), np.zeros(count), np.arange(count))
    usable = np.flatnonzero(measures["events"])
    for rows in _groups(usable, parts):
        _judge_sizes(measures, rows, found)
        kin = [each for each in _groups(rows, classes) if len(each) >= _MANY]
        for field, low, high in (("duration", "short", "long"), ("events", "few events", "many events")):
            sides = np.zeros(count, np.int8)
            for group in (rows, *kin) if len(rows) >= _FEWEST else ():
                getattr(found, field)[group], sides[group] = _outliers(measures[field][group], field)
            flags[sides < 0] |= BITS[low]
            flags[sides > 0] |= BITS[high]
    keys = np.array([measures[field][usable] for field in ("events", "duration", "checksum")])
    order = np.lexsort(keys)
    same = np.flatnonzero(~np.diff(keys[:, order]).any(0))
    earlier, later = usable[order[same]], usable[order[same + 1]]
    found.twin[earlier], found.twin[later] = later, earlier
    flags[found.twin != np.arange(count)] |= BITS["duplicate"]
    return found


def _groups(rows: np.ndarray, numbers: np.ndarray) -> list[np.ndarray]:
    rows = rows[numbers[rows].argsort(kind="stable")]
    return np.split(rows, np.flatnonzero(np.diff(numbers[rows])) + 1) if len(rows) else []


def _judge_sizes(measures: np.ndarray, rows: np.ndarray, found: Review) -> None:
    """A size that was only inferred, and fits within the usual one, says that the events did not reach the edges."""
    own = measures["size"][rows]
    sizes, counts = np.unique(own, return_counts=True)
    if 2 * counts.max() > len(rows):
        usual = found.size[rows] = sizes[counts.argmax()]
        within = measures["inferred"][rows] & (own // SIDE <= usual // SIDE) & (own % SIDE <= usual % SIDE)
        found.flags[rows[(own != usual) & ~within & ~measures["cut_out"][rows]]] |= BITS["size"]


def _outliers(values: np.ndarray, field: str) -> tuple[float, np.ndarray]:
    """Their median, and for each -1 or 1 if it is far below or above that."""
    middle = float(np.median(values))
    away = np.log(values / middle)
    limit = max(_DEVIATIONS * np.median(np.abs(away)), np.log(_LEAST_RATIO[field][len(values) >= _MANY]))
    return middle, np.sign(away) * (np.abs(away) > limit)
