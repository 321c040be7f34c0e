import numpy as np

from tests.experiments.sets import turning
from tore_core.formats.writing import write


def test_the_mask_is_orange_where_on_is_likely_and_blue_where_off_is(start, tmp_path):
    write(turning(), tmp_path / "turn.npz")
    app = start(tmp_path / "turn.npz")
    app.only("probability")
    app.go(740_000)
    on, off = (
        (int(x), int(y)) for y, x in (np.argwhere(each[9:-9] == 1)[0] for each in app.content("probability").tensor)
    )
    (red, _, blue), (other_red, _, other_blue) = (app.colour("probability", x, y + 9) for x, y in (on, off))
    assert red > 200 > blue and other_blue > 200 > other_red
    app.only("probability", label_events=True)
    assert [words for _, words in app.content("probability").legend] == ["likely event", "unlikely event"]
