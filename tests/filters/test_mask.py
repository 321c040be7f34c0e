import json

import numpy as np
import pytest

import tore_core as tc
from tests.filters.denoise.samples import same_events
from tests.filters.test_chains import scene
from tore_core.filters.pixel_lists import read_pixels
from tore_core.filters.table import FILTERS
from tore_core.formats.writing import write
from tore_core.pipeline.settings_text import format_filter, parse_filter
from tore_core.pipeline.specs import FilterSpec
from tore_studio.cli.main import main

RECTANGLES, PIXELS = FILTERS["mask"].parameters[:2]
METAVISION = "% active_pixels_count 2\n% bias_diff 51\n% date 2024-02-07 10:11:12\n% max 320.000000\n% end\n"


@pytest.mark.parametrize(
    "text",
    [
        "6,1\n2,4\n",
        "6, 1\r\n2, 4",
        "6 1\n\n2\t4\n",
        METAVISION + "6 1\n2 4\n",
        "\ufeffx,y\n6,1\n2,4\n",
        '"y";"x"\n1;6\n4;2\n',
        "# row col\n1 6\n4 2\n",
        ",x,y\n0,6,1\n1,2,4\n",
        "id,pixel_x,pixel_y,rate (Hz)\n0,6,1,20.5\n1,2,4,9\n",
        "6,1,900\n2,4,80\n",
        "Hot pixels of the left camera\n(6, 1)  # the worst\n# 3 3\n(2, 4)\n",
        "6.000000000000000000e+00 1.000000000000000000e+00\n2.0 4.0\n",
        "# width: 7\n# height: 5\n6 1\n2 4\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_lists_as_people_save_them(text, encoding, tmp_path):
    (path := tmp_path / "hot.txt").write_bytes(text.lstrip("\ufeff" * (encoding != "utf-8")).encode(encoding))
    events = scene().events()
    listed = ((events.x == 6) & (events.y == 1)) | ((events.x == 2) & (events.y == 4))
    assert same_events(tc.filter(scene(), "mask", file=path).events(), events[~listed])


@pytest.mark.parametrize("text", ["", "x,y\n", METAVISION])
def test_a_camera_may_have_no_hot_pixel(text, tmp_path):
    (path := tmp_path / "hot.txt").write_text(text)
    assert read_pixels(path, (7, 5)).shape == (0, 2) and len(tc.filter(scene(), "mask", file=path)) == len(scene())


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("# sensor size 346x260\n1,1\n", "for a 346×260 sensor, and this one is 7×5"),
        ("% geometry 5x7\n1 1\n", "for a 5×7"),
        ("1,1\n300,2\n", r"\(300, 2\) of hot.txt lies outside the 7×5"),
        ("-1,1\n", "outside"),
        ("1,1\n1.5,2\n", "Line 2"),
        ("1,1\n2\n", "Line 2"),
        ("1,1\nx,y\n", "Line 2"),
        ("1 1 1 0\n2 1 1 0\n", "not a list of pixels"),
        ("Dear reader,\n", "not a list of pixels"),
        ("\0\1\2", "not a list of pixels"),
        (None, "Could not read"),
    ],
)
def test_a_wrong_list_gets_a_sentence(text, words, tmp_path):
    if text is not None:
        (tmp_path / "hot.txt").write_text(text)
    with pytest.raises(tc.ToreError, match=words):
        tc.filter(scene(), "mask", file=tmp_path / "hot.txt")


def test_a_list_that_is_edited_is_read_again(tmp_path):
    whole, path = scene(), tmp_path / "hot.txt"
    for x in (1, 2):
        path.write_text(f"{x},0" + "\n" * x)
        assert set(tc.filter(whole, "mask", file=path, invert=True).events().x) == {x}


def test_hot_pixels_are_saved_and_used_on_another_recording(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    x, y, p = np.random.default_rng(0).integers(0, (40, 30, 2), (6000, 3)).T
    quiet = tc.from_arrays(t=np.arange(6000), x=x, y=y, p=p, width=40, height=30)
    x[::10], y[::10] = 33, 4
    write(noisy := tc.from_arrays(t=np.arange(6000), x=x, y=y, p=p, width=40, height=30), "a.npz")
    assert main(["health", "a.npz", "--hot-pixels", "hot.txt"]) == 0
    assert np.loadtxt("hot.txt", delimiter=",").tolist() == [33, 4]
    assert tc.save_hot_pixels(noisy, "same.txt") == 1
    assert (tmp_path / "same.txt").read_text() == (tmp_path / "hot.txt").read_text()
    events = quiet.events()
    assert same_events(tc.filter(quiet, "mask", file="hot.txt").events(), events[(events.x != 33) | (events.y != 4)])
    assert main(["health", "a.npz", "--hot-pixels", "hot.txt"]) == 1
    assert main(["health", "a.npz", "--hot-pixels", "a.npz", "--force"]) == 1
    assert main(["info", "a.npz", "--filter", "crop:left=1", "--filter", "mask:file=hot.txt"]) == 1
    assert "for a 40×30 sensor, and this one is 39×30" in capsys.readouterr().err


def test_rectangles_and_pixels_survive_text_and_json():
    spec = parse_filter("mask:rectangles=20x10+4+2; 8×8+0+0,pixels=3,4 (10, 12),invert=yes")
    assert spec.values["rectangles"] == ((4, 2, 20, 10), (0, 0, 8, 8)) and spec.values["pixels"] == ((3, 4), (10, 12))
    for each in (spec, FilterSpec.of("mask")):
        assert parse_filter(format_filter(each)) == each == FilterSpec.of("mask", json.loads(json.dumps(each.values)))
    assert PIXELS.check(np.array([[1.0, 2]])) == PIXELS.check((1, 2)) == PIXELS.check({(1, 2)}) == ((1, 2),)


@pytest.mark.parametrize(
    "value", [3, "3", "1,2,3", [(1, 2, 3)], [(1, 2), (3,)], [(-1, 2)], [(0.5, 1)], [(np.nan, 1)], [(10**30, 1)], [[]]]
)
def test_anything_else_is_refused(value):
    for parameter in (PIXELS, RECTANGLES):
        with pytest.raises(tc.ToreError, match="must be"):
            parameter.check(value)


def test_downsampling_averages_deep_colour_frames_up_to_a_ragged_edge():
    frames = np.random.default_rng(0).integers(0, 1 << 16, (1, 5, 7, 3), np.uint16)
    whole = tc.from_arrays(t=[0], x=[6], y=[4], p=[1], width=7, height=5, frames=frames, frame_t=[0])
    small = tc.filter(whole, "downsample", factor=3)
    assert (small.width, small.height, *small.events().x, *small.events().y) == (3, 2, 2, 1)
    assert small.frames[0].dtype == np.uint16
    np.testing.assert_allclose(small.frames[0][1, 2], frames[0, 3:, 6:].mean((0, 1)), atol=0.5)
