import base64
import io
import re

import numpy as np
from PIL import Image

import tore_core as tc
from tore_core.recording.events import DTYPES, Events
from tore_core.recording.source import Source


def test_the_picture_has_the_events_and_the_text_stays_text():
    made = tc.from_arrays(t=[1, 2], x=[3, 0], y=[1, 2], p=[1, 0], width=5, height=4)
    made.source, made.notes = Source(name="<script>a</script>"), ["<b onclick=x>"]
    page = made._repr_html_()
    assert "<script" not in page and "onclick=x>" not in page and "&lt;script&gt;a" in page and "2 events" in page
    pixels = np.asarray(Image.open(io.BytesIO(base64.b64decode(re.search('base64,([^"]*)', page)[1]))))
    assert pixels.shape == (4, 5, 3) and np.argwhere(pixels.any(2)).tolist() == [[1, 3], [2, 0]]
    assert pixels[1, 3, 0] > pixels[1, 3, 2] and pixels[2, 0, 0] < pixels[2, 0, 2]


def test_an_empty_recording_has_no_picture():
    page = tc.Recording(Events.empty(), 5, 4)._repr_html_()
    assert "0 events" in page and "<img" not in page


def test_a_huge_recording_is_not_read_through():
    huge = tc.Recording(Events(*(np.broadcast_to(dtype(1), 10**12) for dtype in DTYPES.values())), 640, 480)
    assert "1,000,000,000,000 events" in huge._repr_html_()
    assert "before filtering" in tc.filter(huge, "polarity", keep="on")._repr_mimebundle_()["text/plain"]
