"""Who a recording shows, where its name says so, and hold-outs that keep each person on one side."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from pathlib import PurePath

import numpy as np

# DVS128 Gesture and SL-Animals have user01_led, ASL-DVS's raw files subject1/, and DHP19 S1/session1 or S1_session1.
_SUBJECT = re.compile(r"(?i)(?<![a-z])(?:(?:user|subject|subj|sub|participant)[-_ ]?(\d+)|s(\d+)[-_/]session)")
_HELD_OUT = 0.2


def subject_of(path: PurePath) -> str:
    """The person's number, or nothing. `path` begins below the data set's folder."""
    match = _SUBJECT.search(path.as_posix())
    return str(int(match[1] or match[2])) if match else ""


def hold_out(owners: Sequence[Hashable], labels: Sequence[str], seed: int) -> set[Hashable]:
    """A random fifth of each class's owners, where a sample's owner is its person or its file.

    Owners of several classes are drawn together, and no class loses its last owner.
    """
    owned: dict[Hashable, set[str]] = {}
    for owner, label in zip(owners, labels, strict=True):
        owned.setdefault(owner, set()).add(label)
    pools: dict[str | None, list[Hashable]] = {}
    for owner, classes in owned.items():
        pools.setdefault(min(classes) if len(classes) == 1 else None, []).append(owner)
    left = Counter(label for classes in owned.values() for label in classes)
    random, held = np.random.default_rng(seed), set[Hashable]()
    for pool in pools.values():
        wanted = len(held) + max(round(_HELD_OUT * len(pool)), len(pool) > 1)
        for owner in (pool[index] for index in random.permutation(len(pool))):
            if len(held) < wanted and all(left[label] > 1 for label in owned[owner]):
                held.add(owner)
                left.subtract(owned[owner])
    return held
