import numpy as np
import pytest

from tore_core.errors import ParameterError
from tore_studio.scripting.annotations import boxes, images, points


@pytest.mark.parametrize("duration", [None, 7])
def test_rows_show_from_their_time(duration):
    random = np.random.default_rng(0)
    t, xy = random.integers(10, 60, 40), random.random((40, 2))
    timed = points(xy, t, duration)
    for now in range(80):
        past = t[t <= now]
        shown = (t == past.max(initial=-1)) if duration is None else (t <= now) & (now < t + duration)
        found = timed.at(now)
        assert sorted(xy[shown].tolist()) == ([] if found is None else sorted(found.xy.tolist()))


def test_labels_follow_their_boxes_and_an_empty_time_clears_them():
    timed = boxes([[(1, 1, 1, 1), (2, 2, 2, 2)], [], [(3, 3, 3, 3)]], [30, 20, 10], None, ["a", "b", "c"])
    assert timed.at(9) is None and len(timed.at(25).boxes) == 0
    assert (timed.at(10).boxes[:, 0].tolist(), timed.at(10).labels) == ([3], ("c",))
    assert (timed.at(99).boxes[:, 0].tolist(), timed.at(99).labels) == ([1, 2], ("a", "b"))


def test_images_share_one_scale():
    timed = images([np.full((2, 3), 8), np.full((2, 3), 2)], [20, 10], None, None)
    assert (timed.at(10).values == 0.25).all() and (timed.at(20).values == 1).all()
    assert (images(np.full((2, 2, 3), 51, np.uint8), None, None, None).at(0).values == np.float32(0.2)).all()
    assert images(np.eye(2, dtype=bool), 5, None, None).at(5).values.tolist() == [[1, 0], [0, 1]]
    assert images([[np.nan, 3.0]], None, None, (2, 4)).at(0).values[0, 1] == 0.5


@pytest.mark.parametrize(
    ("make", "sentence"),
    [
        (lambda: points(np.zeros((2, 5)), None, None), "N×2"),
        (lambda: points(np.zeros((3, 2)), [1, 2], None), "one time for each"),
        (lambda: points(np.zeros((2, 2)), [1, 2.5], None), "whole number of microseconds"),
        (lambda: points("here", None, None), "array of numbers"),
        (lambda: points(lambda t: [], [1], None), "not with a function"),
        (lambda: boxes([(0, 0, -1, 1)], None, None, None), "negative"),
        (lambda: boxes([(0, 0, 1, 1)], [1], None, ["a", "b"]), "one label for each"),
        (lambda: images(np.zeros((4, 5, 6)), None, None, None), "give times"),
        (lambda: images(np.zeros((4, 5)), None, None, (1, 1)), "limits"),
    ],
)
def test_bad_overlays_are_refused_at_once(make, sentence):
    with pytest.raises(ParameterError, match=sentence):
        make()
