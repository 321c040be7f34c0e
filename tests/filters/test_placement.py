"""Marks follow a chain to where its events go."""

import numpy as np
import pytest

import tore_core as tc
from tore_core.filters.placement import Placement

WIDTH, HEIGHT = 31, 22


class Shear(tc.Filter):
    name = "shear"

    def move(self, events):
        return tc.Events(events.t, (events.x + events.y) % self.width, events.y, events.p)


CHAINS = [
    [("flip", {"axis": "x"}), ("crop", {"left": 3, "top": 2, "width": 20, "height": 15})],
    [("crop", {"left": 4}), ("rotate", {"degrees": 90}), ("downsample", {"factor": 3})],
    [("rotate", {"degrees": 270}), (Shear, {}), ("flip", {"axis": "y"})],
]


def placed(chain):
    """With where each pixel's event went, by the pixel; its time names it."""
    y, x = np.indices((HEIGHT, WIDTH)).reshape(2, -1)
    recording = tc.from_arrays(t=np.arange(len(x)), x=x, y=y, p=np.ones_like(x), width=WIDTH, height=HEIGHT)
    placement = Placement((WIDTH, HEIGHT))
    for name, values in chain:
        before, recording = recording, tc.filter(recording, name, **values)
        placement = placement.then(before, recording)
    assert placement.size == (recording.width, recording.height)
    events = recording.events()
    return placement, {(t % WIDTH, t // WIDTH): (x, y) for t, x, y in np.transpose(events.columns[:3]).tolist()}


@pytest.mark.parametrize("chain", CHAINS)
def test_a_pixel_goes_where_its_events_do_and_comes_back(chain):
    placement, went = placed(chain)
    for pixel in np.ndindex(WIDTH, HEIGHT):
        assert placement.from_sensor.pixel(pixel) == went.get(pixel)
    for there in went.values():
        assert went[placement.to_sensor.pixel(there)] == there
    assert abs(placement.from_sensor.points(np.array(list(went), float)) - list(went.values())).max() <= 0.5


@pytest.mark.parametrize("first", CHAINS)
@pytest.mark.parametrize("second", CHAINS)
def test_an_area_after_one_chain_covers_the_same_events_after_another(first, second):
    (one, went), (other, also_went) = placed(first), placed(second)
    inside = [pixel for pixel, (x, y) in went.items() if 1 <= x < 8 and 2 <= y < 9]
    boxes = one.to(other).boxes((1, 2, 7, 7))
    covered = {(left + x, top + y) for left, top, width, height in boxes for x, y in np.ndindex(width, height)}
    assert covered == {also_went[pixel] for pixel in inside if pixel in also_went} != set()
    assert len(boxes) > 1 or one.to(other).box((1, 2, 7, 7)) == boxes[0]


def test_points_near_the_edge_of_an_undistorted_picture_follow_the_lens(tmp_path):
    (file := tmp_path / "calib.txt").write_text("200 200 120 90 -0.37 0.15 0 0 0")
    before = tc.from_arrays(t=[0], x=[120], y=[90], p=[1], width=240, height=180)
    placement = Placement((240, 180)).then(before, tc.filter(before, "undistort", calibration=file))
    ideal = np.array([(5.5, 138), (0, 0), (239, 179), (100, 2), (130, 95), (-12, 90)])  # the last is beyond the edge
    rays = (ideal - (120, 90)) / 200
    squared = (rays**2).sum(1, keepdims=True)
    on_sensor = rays * (1 - 0.37 * squared + 0.15 * squared**2) * 200 + (120, 90)
    np.testing.assert_allclose(placement.to_sensor.points(ideal), on_sensor, atol=0.01)
    np.testing.assert_allclose(placement.from_sensor.points(on_sensor), ideal, atol=0.01)
