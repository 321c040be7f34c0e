"""Flow, compensation and the ruler in the window, on a simulated scene that moves right and a square that does not."""

import re

import numpy as np
import pytest

from tests.representations.motion.scenes import scene
from tore_core.formats.writing import write
from tore_core.pipeline.specs import FilterSpec
from tore_studio.panels.comparison import compare
from tore_studio.panels.motion.ruler import COLOUR


@pytest.fixture
def moving(start, tmp_path):
    write(scene((60, 0), (-80, 60)), tmp_path / "a.npz")
    app = start(tmp_path / "a.npz")
    app.go(195_000)
    return app


def reading(app, kind, x, y):
    app.viewer.point_at((x, y))
    app.settle()
    speed, heading = re.search(
        r"(\d+) px/s going (.*)", app.canvas(kind).reading(app.point(kind, x, y).toPointF())
    ).groups()
    return int(speed), heading


def test_the_panel_and_the_overlay_show_each_motion(moving):
    moving.only("flow", show="dense")
    assert moving.colour("flow", 20, 20).argmax() == 0 and moving.colour("flow", 80, 60).argmax() == 1
    assert reading(moving, "flow", 20, 20) == (pytest.approx(60, abs=6), "right")
    shown = moving.content("flow")
    assert compare(shown, shown, True, ("a", "b")).tensor.shape == (2, 120, 160)
    moving.only("events", colour_by="hidden", flow=True)
    assert (np.ptp(moving.pixels(moving.canvas("events")), axis=2) > 150).sum() > 1000
    assert reading(moving, "events", 80, 60) == (pytest.approx(100, abs=10), "down left")


def test_a_compensated_cloud_has_sharp_edges_from_the_front(moving):
    def sharpness(compensate):
        moving.only("cloud", compensate=compensate)
        counts = np.histogram2d(*moving.content("cloud").points[:, :2].T, (160, 120), [(0, 1)] * 2)[0]
        return counts.var() / counts.mean() ** 2

    assert sharpness(True) > 2 * sharpness(False)


def test_the_ruler_gives_a_distance_and_across_two_times_a_speed(moving, tmp_path):
    moving.only("events", colour_by="hidden")
    canvas = moving.canvas("events")

    def words():
        return moving.viewer.ruler.overlay(0, canvas.picture.placement).words[0]

    moving.keys("U")
    moving.drag(canvas, moving.point("events", 10, 10), moving.point("events", 40, 50))
    assert words() == "50.0 px" and moving.count(canvas, COLOUR) > 50 and moving.viewer.input.region is None
    moving.click(canvas, moving.point("events", 50, 20))
    moving.go(95_000)
    moving.click(canvas, moving.point("events", 44, 20))
    assert words() == "6.0 px in 100 ms · 60 px/s going right"
    moving.trigger("The ruler's reading")
    moving.export(tmp_path / "ruler.csv")
    moving.settle()
    row = np.genfromtxt(tmp_path / "ruler.csv", names=True, delimiter=",")
    assert [row[name] for name in ("t1", "x1", "distance", "vx", "vy")] == [moving.viewer.context().t, 44, 6, 60, 0]
    moving.keys("Esc")
    assert not moving.count(canvas, COLOUR)


def test_the_flow_is_saved_as_csv_after_the_filters_and_for_the_region(moving, tmp_path):
    moving.viewer.set_input(0, filters=(FilterSpec.of("flip", {"axis": "x"}),), region=(4, 4, 40, 24))
    moving.only("flow")
    tables = {}
    for name, values in {"mean": {"every": 90_000}, "pixels": {"rows": "pixels", "when": "now"}}.items():
        moving.trigger("Optical flow as CSV")
        moving.export(tmp_path / f"{name}.csv", **values)
        moving.settle()
        tables[name] = np.genfromtxt(tmp_path / f"{name}.csv", names=True, delimiter=",")
    assert tables["mean"]["vx"] == pytest.approx([-60, -60], abs=10)
    assert set(tables["pixels"]["t"]) == {moving.viewer.context().t} and tables["pixels"]["x"].min() == 116


@pytest.mark.parametrize("kind", ["compensated", "activity"])
def test_a_map_is_saved_as_its_panel_shows_it(moving, tmp_path, kind):
    moving.only(kind, window=30_000)
    moving.trigger("A map as CSV")
    moving.export(tmp_path / "map.csv")
    moving.settle()
    (x, y, values), saved = np.loadtxt(tmp_path / "map.csv", delimiter=",", skiprows=1).T, np.zeros((120, 160))
    saved[y.astype(int), x.astype(int)] = values
    assert len(values) > 1000 and np.allclose(saved, moving.content(kind).tensor)
