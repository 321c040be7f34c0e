"""Which person in one camera's view is which in another's."""

from collections.abc import Mapping, Sequence

import numpy as np

from tore_core.inference.skeleton import MIRRORED, USUAL_BONES, bone_lengths
from tore_core.tasks.pose.identities import cheapest_pairs
from tore_core.tasks.pose.triangulation import triangulate

_MOST = 0.03  # of a skeleton's length: rays that miss by more, about 150 mm, are those of two people
_PROPORTIONS = 0.6  # the weight of unusual bones beside that miss


def matched_people(views: Sequence[Mapping[int, np.ndarray]], cameras: np.ndarray) -> list[dict[int, int]]:
    """For each person, their number in each view that shows them. A view has a T×13×3 track for each number.

    Cameras at one height cross the rays of any two heads, so whole tracks are compared, and by their proportions too.
    """
    people: list[dict[int, int]] = []
    for view, tracks in enumerate(views):
        numbers, costs = list(tracks), np.empty((len(tracks), len(people)))
        for row, column in np.ndindex(costs.shape):
            each = [
                _cost(np.array([tracks[numbers[row]], views[other][number]]), cameras[[view, other]])
                for other, number in people[column].items()
            ]
            costs[row, column] = np.mean([cost for cost in each if cost < np.inf] or np.inf)
        known = dict(cheapest_pairs(costs, _MOST))
        for row, number in enumerate(numbers):
            if row in known:
                people[known[row]][view] = number
            else:
                people.append({view: number})
    return people


def _cost(pair: np.ndarray, cameras: np.ndarray) -> float:
    pair = pair[:, pair[..., 2].any(2).all(0)]
    if not pair.shape[1]:
        return np.inf
    crossing = triangulate(np.array([[pair[0], pair[0]], [pair[1], pair[1][:, MIRRORED]]]), cameras)
    bones = bone_lengths(crossing.points)
    size = np.median(bones.sum(-1), 1).min() + 1e-9
    stretch = np.abs(bones / size - USUAL_BONES / USUAL_BONES.sum()).mean(-1)
    return float((crossing.miss.mean(-1) / size + _PROPORTIONS * stretch).min(0).mean())
