"""`view` and `figure` take a notebook's own arrays."""

import pydoc

import numpy as np
import pytest

import tore_core as tc
from tore_studio.scripting.arguments import locations_of

EVENTS = {"t": [0.1, 0.2500004], "x": [3, 200], "y": [4, 150], "p": [-1, 1]}


def test_named_columns_become_a_recording_in_microseconds():
    (guessed,) = locations_of(EVENTS, reading := {"time_unit": "s"})
    assert guessed.events().t.tolist() == [100_000, 250_000] and not reading
    assert (guessed.width, guessed.height) == (240, 180) and "240×180" in guessed.notes[0]
    rows = np.rec.fromarrays([[1_700_000_000_000_001], [3], [4], [True]], names="timestamp,x,y,polarity")
    (stated,) = locations_of(rows, {"size": (10, 8)})
    assert (stated.width, stated.height, stated.start) == (10, 8, 1_700_000_000_000_001)


def test_columns_are_named_as_in_files_and_a_name_may_give_the_unit():
    (recording,) = locations_of({"Time (ms)": [2, 5], "Row": [4, 9], "Column": [3, 7], "Polarity": [0, 1]}, {})
    assert [each.tolist() for each in recording.events().columns] == [[2000, 5000], [3, 7], [4, 9], [0, 1]]


@pytest.mark.parametrize(
    ("given", "reading", "words"),
    [
        (EVENTS, {}, r"\(t \* 1e6\)"),
        (EVENTS, {"time_unit": "days"}, "one of s, ms"),
        (EVENTS | {"t": [[1], 2]}, {"time_unit": "s"}, "one-dimensional"),
        ({"t": [1], "x": [1]}, {}, "not dict with t, x"),
        (np.zeros((180, 240)), {}, "add_image"),
    ],
)
def test_other_arrays_get_a_sentence_that_says_what_to_give(given, reading, words):
    with pytest.raises(tc.ToreError, match=words):
        locations_of(given, reading)


def test_help_does_not_spell_out_numpys_types():
    assert [name for name in tc.__all__ if "_SupportsArray" in pydoc.render_doc(getattr(tc, name))] == []
