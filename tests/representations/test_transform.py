import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tore_core as tc
from tests.representations.test_peers import SENSOR, structured
from tests.representations.test_table import assert_same, scattered
from tore_core.representations.table import BUILT_IN


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_sample_gives_the_value_at_its_end_over_all_of_it(name):
    recording, kind = scattered(2_000), BUILT_IN[name]
    whole = {"window": recording.end - recording.start} if "window" in kind.check({}) else {}
    events, transform = structured(recording.events()), tc.Transform(name, SENSOR)
    events["p"] = 2 * events["p"] - 1
    untouched = events.copy()
    full, empty = (recording.start, recording.end) if name == "tore_ahead" else (recording.end, recording.start)
    assert_same(transform(events), kind(recording, **whole).at(full))
    assert_same(transform(events[:0]), kind(recording).at(empty))
    np.testing.assert_array_equal(events, untouched)


def test_after_tonics_own_augmentations():
    transforms = pytest.importorskip("tonic.transforms")
    events = structured(scattered(2_000).events())
    augment = transforms.Compose([transforms.TimeJitter(100), transforms.RandomFlipLR(SENSOR, p=1)])
    counts = transforms.Compose([augment, tc.Transform(tc.EventCount, SENSOR)])(events)
    np.testing.assert_array_equal(counts, transforms.ToImage(SENSOR)(events)[::-1, :, ::-1])


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda events: tc.Transform("sae", (20, 30))(events), "outside the 20×30 sensor"),
        (lambda events: tc.Transform("sae")(events), "give the transform a sensor_size"),
        (lambda events: tc.Transform("sae", SENSOR)(np.zeros((3, 4))), "need the fields"),
        (lambda events: tc.Transform("sae", SENSOR, bins=3), "no parameter 'bins'"),
    ],
)
def test_mistakes_get_a_sentence(call, words):
    with pytest.raises(tc.ToreError, match=words):
        call(structured(scattered(100).events()))


def test_the_manuals_examples_run(tmp_path):
    pytest.importorskip("tonic")
    pytest.importorskip("torch")
    page = (Path(__file__).parents[2] / "docs/tensors.md").read_text("utf-8").partition("## In training code")[2]
    examples = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert len(examples) == 2
    for example in examples:
        (tmp_path / "example.py").write_text(example, "utf-8")
        done = subprocess.run([sys.executable, "example.py"], cwd=tmp_path, capture_output=True, text=True, timeout=120)
        assert done.stdout.splitlines() == re.findall(r"print\(.*  # (.*)", example), done.stderr


def test_neither_tonic_nor_torch_is_imported():
    code = "import sys, tore_core as tc; tc.Transform('sae'); sys.exit(bool({'tonic', 'torch'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_sensor_size_comes_before_a_recordings_own():
    recording = tc.from_arrays(t=[5, 9], x=[1, 3], y=[2, 0], p=[1, 0], width=4, height=3)
    expected = np.zeros((2, 5, 7), np.float32)
    expected[0, 2, 1] = expected[1, 0, 3] = 1
    np.testing.assert_array_equal(tc.Transform("event_count", (7, 5, 2))(recording), expected)
    wide = tc.from_arrays(**vars(recording.events()), width=128, height=128)
    np.testing.assert_array_equal(tc.Transform("event_count", (7, 5))(wide), expected)
    assert tc.Transform("event_count")(recording).shape == (2, 3, 4)
    with pytest.raises(tc.ToreError, match="outside the 3×3 sensor"):
        tc.Transform("event_count", (3, 3))(recording)
