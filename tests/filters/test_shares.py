import json
from itertools import pairwise

import numpy as np
import pytest

import tore_core as tc
from tests.filters.denoise.samples import use_blocks_of
from tests.filters.test_chains import GAP, oracle, scene, snapshot
from tore_core.filters import shares
from tore_core.filters.denoise.store import ScoreStore
from tore_core.filters.shares import Share
from tore_core.formats.writing import write
from tore_core.recording.cache import Cache
from tore_studio.cli.main import main


def test_info_gives_each_filters_share_of_what_reaches_it(tmp_path, capsys):
    write(scene(), tmp_path / "in.npz")
    chain = [("polarity", {"keep": "on", "invert": False}), ("flip", {"axis": "x"}), ("refractory", {})]
    counts = [len(oracle(scene(), chain[:length])[0].events()) for length in range(4)]
    words = ["info", str(tmp_path / "in.npz"), "--filter=polarity:keep=on", "--filter=flip"]
    words.append(f"--filter=refractory:period={GAP}us")
    assert main([*words, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["filters"] == [
        {"name": name, "kept_share": after / before, "exact": True}
        for (name, _), (before, after) in zip(chain, pairwise(counts), strict=True)
    ]
    assert main(words) == 0
    assert f"refractory keeps {counts[3] / counts[2]:.1%}\n" in capsys.readouterr().out


def test_a_slow_filter_is_never_made_to_judge(monkeypatch):
    use_blocks_of(monkeypatch, 100)
    monkeypatch.setattr(shares, "_EXACT_STRETCH", 100)
    clean = tc.filter(whole := scene(), "baf", window=GAP)
    part, kept = tc.filter(clean, "crop", left=2), oracle(whole, [("baf", {})])[0].rows[4]
    assert tc.kept_share(whole, clean) == tc.kept_share(clean, part) == Share(None, False, False)
    for each in (clean, part):
        assert tc.kept_share(each, tc.filter(each, "downsample")) == Share(1.0, True, True)
    clean.denoiser.complete(0, 200)
    with monkeypatch.context() as patch:
        patch.setattr(ScoreStore, "put", lambda *_: pytest.fail("it scored"))
        assert tc.kept_share(whole, clean) == Share((kept < 200).sum() / 200, False, False)
    clean.denoiser.complete(0, 600)
    assert tc.kept_share(whole, clean) == Share(len(kept) / 600, True, True)


def test_a_streams_share_is_of_the_events_that_it_holds():
    held = snapshot(scene(), Cache(), 200, 500, True)
    assert tc.kept_share(held, tc.filter(held, "crop", left=2)) == Share((held.events().x >= 2).mean(), True, False)


def test_a_billion_events_are_sampled(monkeypatch):
    count, read, run = 10**9, [], tc.Recording.run
    one = tc.from_arrays(t=[0], x=[1], y=[0], p=[1], width=2, height=1).events()
    columns = (np.broadcast_to(column, count) for column in one.columns)
    whole = tc.Recording(tc.Events(*columns), 2, 1)
    monkeypatch.setattr(tc.Recording, "run", lambda self, a, b, step: read.append(b - a) or run(self, a, b, step))
    share = tc.kept_share(whole, tc.filter(whole, "crop", left=1))
    assert share == Share(1.0, False, True) and str(share) == "about 100.0%" and sum(read) == 1 << 20


def test_a_sample_covers_the_whole_recording(monkeypatch):
    monkeypatch.setattr(shares, "EXACT_EVENTS", 100)
    monkeypatch.setattr(shares, "_SAMPLE", 4)
    t = np.arange(12_800)
    whole = tc.from_arrays(t=t, x=t * 0, y=t * 0, p=(t % 100 < 50) & (t > 6400), width=1, height=1)
    assert tc.kept_share(whole, tc.filter(whole, "polarity", keep="on")).value == pytest.approx(0.25, abs=0.03)
