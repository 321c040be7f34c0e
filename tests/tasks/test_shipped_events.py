import numpy as np
import pytest

import tore_core as tc
from tests.inference.small_models import layer_mean, speckle
from tore_core.formats.writing import write
from tore_core.simulate.demo import demo
from tore_studio.cli.main import main


def test_it_has_a_picture_at_the_first_moment():
    recording = demo()
    errors = {using: tc.Reconstruction(recording, using=using).compare(0)[0] for using in ("past", "events")}
    assert errors["events"] < 0.7 * errors["past"]


def test_with_no_events_it_is_calm_and_neutral():
    picture = tc.Reconstruction(speckle(96, 64), using="events").at(10**9)
    assert abs(picture.mean() - 0.5) < 0.1 and picture.std() < 0.05


@pytest.mark.parametrize(("options", "using"), [([], "events"), (["--using", "past"], "past"), (["--model"], "past")])
def test_video_uses_it_unless_told_otherwise(tmp_path, options, using):
    write(recording := speckle(), tmp_path / "in.npz")
    model = [str(layer_mean(tmp_path / "m.onnx"))] if options == ["--model"] else []
    assert not main(
        ["reconstruct", str(tmp_path / "in.npz"), "-o", str(tmp_path / "v.npz"), "--rate=1x", *options, *model]
    )
    with np.load(tmp_path / "v.npz") as video:
        expected = tc.Reconstruction(recording, *model, using=using).at(video["t"][1])
        assert video["using"] == using and np.abs(video["frames"][1] - 255 * expected).max() < 0.51
    assert tc.Reconstruction(recording).using == "past"
