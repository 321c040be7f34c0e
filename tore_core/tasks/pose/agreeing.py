"""Makes a view's own skeletons agree with the 3D pose that they are part of."""

from dataclasses import replace

import numpy as np

from tore_core.inference.results import Skeleton
from tore_core.inference.skeleton import box_around, sided_like

_SAME = 0.3  # of a box's side


def as_in_space(flat: Skeleton, space: Skeleton, view: int) -> Skeleton:
    """With the sides and numbers of `space`, which may be of a slightly earlier time.

    In a view but the first, somebody who is not placed in space has no number there, and so gets one below 0.
    """
    guides, people = dict(space.views[view]) if view < len(space.views) else {}, {}
    for number, joints in flat.everybody.items():
        box = box_around(joints[:, :2])
        distances = {n: np.hypot(*(each - joints)[:, :2].mean(0)) for n, each in guides.items()}
        nearest = min(distances, key=distances.__getitem__, default=None)
        if nearest is not None and distances[nearest] < _SAME * box.side:
            people[nearest if view else number] = sided_like(joints, guides.pop(nearest)[:, :2])
        else:
            people[-number if view else number] = joints
    joints = next(iter(people.values()), flat.joints)
    return replace(flat, joints=joints, people=None if flat.people is None else people)
