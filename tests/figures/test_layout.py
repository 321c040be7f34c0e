"""Where things go in a figure, and what its pixels then are."""

from itertools import combinations

import numpy as np
import pytest
from PySide6.QtCore import QRectF

import tore_core as tc
from tore_core.errors import ParameterError
from tore_studio.drawing.figure.keys import Bar
from tore_studio.drawing.figure.lettering import LINE, Lettering, Text
from tore_studio.panels.content import Layers
from tore_studio.viewer.figures.files import rgba

THREE, TIMES = ["tore", "voxel_grid", "iets"], (103_000, 203_000, 303_000)
EVENTS, ON = "events:backdrop=none,window=5ms", (0xFF, 0xB0, 0x2E)


def words(figure):
    return [part.words for part in figure.sheet.parts if isinstance(part, Text)]


def pixels_of(figure, tile):
    image, sheet = rgba(figure.image())[..., :3], figure.sheet
    place = tile.place.translated(*sheet.origin).getCoords()
    left, top, right, bottom = (round(each * image.shape[1] / sheet.width) for each in place)
    return image[top:bottom, left:right]


def on_sensor(pixels):
    """The colour in the middle of each of the 40×30 pixels."""
    rows, columns = (
        ((np.arange(n) + 0.5) * side / n).astype(int) for n, side in zip((30, 40), pixels.shape, strict=False)
    )
    return pixels[np.ix_(rows, columns)]


@pytest.fixture
def wide_file(tmp_path):
    """Each of its pixels in column 7 fires 16 times."""
    t = np.arange(16 * 20) * 1000
    np.savez(
        tmp_path / "wide.npz", t=t, x=t * 0 + 7, y=t // 1000 % 20, p=t * 0 + 1, width=48, height=20, tore_version=1
    )
    return tmp_path / "wide.npz"


@pytest.mark.parametrize(
    "choices",
    [
        {"preset": "overview"},
        {"preset": "table1", "captions": "parameters"},
        {"preset": "surfaces", "width": "one-column", "captions": "readings", "timestamp": True},
        {"names": THREE, "at": TIMES, "height": 60},
        {"names": [*THREE, "cloud:colour_by=polarity"], "at": TIMES, "layers": "one", "width": 88},
        {"names": ["tore:title=" + "A long caption " * 9, "activity"], "vary": "recording", "background": "dark"},
        {"names": ["tore"], "vary": "k=1,2,8", "layers": "all"},
    ],
)
def test_tiles_are_equally_high_and_nothing_overlaps_or_leaves_the_page(draw, wide_file, choices):
    sheet, letters = draw(files=[wide_file], **choices).sheet, Lettering("sans")
    heights = [tile.place.height() for tile in sheet.tiles if isinstance(tile.cell.picture.content, Layers)]
    assert max(heights) == pytest.approx(min(heights))

    def box(part):
        if not isinstance(part, Text):
            return part.place
        length = (letters.bold_width if part.bold else letters.width)(part.words)
        return (
            QRectF(part.x + 3, part.y - length, LINE - 6, length)
            if part.turned
            else QRectF(part.x, part.y + 3, length, LINE - 6)
        )

    boxes = [box(part).translated(*sheet.origin).adjusted(0.01, 0.01, -0.01, -0.01) for part in sheet.parts]
    assert all(map(QRectF(0, 0, sheet.width, sheet.height).contains, boxes))
    assert not [pair for pair in combinations(boxes, 2) if pair[0].intersects(pair[1])]
    assert "height" in choices or max(each.right() for each in boxes) > 0.97 * sheet.width


def test_a_grid_of_times_has_each_moment_and_says_each_thing_once(draw):
    figure = draw([EVENTS, "tore"], TIMES)
    events = [tile for tile in figure.sheet.tiles if tile.cell.panel == figure.sheet.tiles[0].cell.panel]
    assert len({tile.place.left() for tile in events}) == 1
    for tile, column in zip(events, (10, 20, 30), strict=True):
        lit = (on_sensor(pixels_of(figure, tile)) == ON).all(2)
        assert np.argwhere(lit).tolist() == [*([row, column] for row in range(5, 20)), [25, 35]]
    for once in "(a)", "(b)", "Events", "TORE", "ON, k = 1", "OFF, k = 1", "age", "t = 103 ms", "t = 303 ms":
        assert words(figure).count(once) == 1
    assert not [each for each in words(figure) if "events in" in each]


def test_sensor_pixels_are_sharp(draw):
    figure = draw(["events:backdrop=none,window=50ms"])
    assert len(np.unique(pixels_of(figure, figure.sheet.tiles[0]) @ (1 << 16, 256, 1))) == 3


def test_a_shared_bar_gives_one_count_one_colour(draw, wide_file):
    """The bar's pixels have 3 events, and the other recording's column 1 in the short window and 16 in the long."""
    names = [
        f"event_count:recording={n},window={window},layer=0" for n, window in ((1, "20ms"), (2, "1s"), (2, "60ms"))
    ]
    for bars, count in ("shared", 1), ("each", 3):
        figure = draw(names, (319_500,), [wide_file], colour_bars=bars)
        first, _, last = (pixels_of(figure, tile) for tile in figure.sheet.tiles)
        three = on_sensor(first)[10, 31], last[len(last) // 2, int(7.5 / 48 * last.shape[1])]
        assert sum(isinstance(part, Bar) for part in figure.sheet.parts) == count
        assert bars == "each" or ((three[0] == three[1]).all() and "15" in words(figure))
        assert (three[1][1] > 150) == (bars == "each")  # high on its own scale, and low beside 16


def test_scales_that_follow_a_parameter_keep_their_own_bars(draw):
    figure = draw(["tore:fit_colours=false"], vary="tau=20ms,1s", layers="one", headings=["short"])
    assert {"short", "τ = 1 s", "20 ms", "1 s"} <= set(words(figure)) and words(figure).count("age") == 2


def test_an_inset_magnifies_its_part(draw):
    figure = draw([EVENTS], insets=[(18, 3, 4, 3)])  # the bar's top is its pixel (2, 2)
    pixels = pixels_of(figure, figure.sheet.tiles[0])
    height, width = (round(0.4 * side) for side in pixels.shape[:2])
    lit = (pixels[-height:, :width] == ON).all(2) | (pixels[-height:, -width:] == ON).all(2)
    assert lit[height * 5 // 6, width * 5 // 8] and lit.mean() == pytest.approx(1 / 12, abs=0.012)


def test_a_segment_is_named_only_at_its_own_times(draw, bar_file):
    recording = tc.open(bar_file)
    tc.Labels(recording).add_segment("wave", recording.start + 200_000, recording.start + 210_000)
    figure = draw([EVENTS], TIMES)
    overlays = [tile.cell.picture.overlay for tile in figure.sheet.tiles]
    assert [each and each.words for each in overlays] == [None, ["wave"], None] and "wave" not in words(figure)


def test_captions_and_letters_can_be_changed_or_left_out(draw):
    assert words(draw(["iets:title=<b>Mine</b>", "iets"], colour_bars="none", letters=False)) == ["<b>Mine</b>", "IETS"]
    assert words(draw(["iets", "sae:layers=0"], colour_bars="none", captions="none")) == ["(a)", "(b)"]
    assert words(draw(["tore:layer=5"], colour_bars="none", captions="parameters")) == [
        "TORE, K = 4, τ = 5 s, τ′ = 150 µs, OFF, k = 2"
    ]


def test_readings_say_nothing_of_the_machine_nor_the_same_twice(draw):
    figure = draw(["reconstruction:using=past", "tore"], TIMES, captions="readings", layers="one", width=400)
    assert "on CPU" in figure.sheet.tiles[0].cell.picture.content.caption
    assert "from earlier events" in " ".join(words(figure)) and "CPU" not in " ".join(words(figure))
    assert words(figure).count("τ = 5 s, τ′ = 150 µs") == 1


def test_panels_that_differ_by_a_choice_say_so(draw):
    said = " ".join(words(draw(["reconstruction:using=past", "reconstruction:using=events"]))).lower()
    assert "earlier events" in said and "events on both sides" in said


def test_a_bar_at_the_end_of_a_short_row_is_no_wider_than_its_picture(draw):
    sheet = draw(["distance_surface", "tore"], across=1, width=180).sheet
    bar = next(each for each in sheet.parts if isinstance(each, Bar))
    assert bar.place.right() <= sheet.tiles[0].place.right() + 0.01


def test_parameters_that_a_panel_does_not_use_are_left_out(draw):
    said = " ".join(words(draw(["events:colour_by=hidden", "reconstruction"], captions="parameters")))
    assert "Events" in said and "=" not in said


def test_a_logarithmic_bar_has_a_number_between_its_ends(draw):
    figure = draw(["tore:tau=360ms,tau_prime=3.7ms", "voxel_grid", "iets"], TIMES)
    assert {"360 ms", "100 ms", "3.7 ms"} <= set(words(figure))


def test_a_difference_is_white_where_the_two_agree(draw):
    figure = draw(["event_frame:window=5ms,minus=2", "event_frame:window=5ms,shift=10ms,shown=false"])
    [tile] = figure.sheet.tiles
    differs = (on_sensor(pixels_of(figure, tile)) != 255).any(2)
    assert differs[5:20, 20:22].all() and differs[:25].sum() == 60 and "minus" in words(figure)[0]


@pytest.mark.parametrize(
    ("choices", "sentence"),
    [
        ({"width": "wide"}, "such as 88mm"),
        ({"width": 10, "font_size": 60}, "no room"),
        ({"font": "No Such Font"}, "no font"),
        ({"insets": "1x1+0+0 " * 5}, "up to 4 insets"),
        ({"vary": "bins=1,2"}, "no parameter 'bins'"),
        ({"vary": "k=1,0"}, "from 1 to 32"),
        ({"vary": "k"}, "as in tau="),
        ({"vary": "k=1,2", "at": TIMES}, "not two of them"),
        ({"at": range(40)}, "up to 32 times"),
        ({"names": ["tore:layers=0+8"]}, "no layer 8"),
        ({"names": ["tore:shown=false"]}, "no panel"),
    ],
)
def test_bad_settings_get_a_sentence(draw, choices, sentence):
    with pytest.raises(ParameterError, match=sentence):
        draw(**{"names": ["tore"]} | choices)
