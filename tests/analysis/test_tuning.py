"""Suggested values on simulated scenes of known speed, and ages against plain NumPy."""

import csv
import json
import zipfile

import numpy as np
import pytest

import tore_core as tc
from tests.filters.flicker.scenes import bar, lamp, mixed
from tests.inference.small_models import speckle
from tests.live import support
from tests.representations.motion.scenes import scene
from tore_core.analysis.tuning import timing
from tore_core.analysis.tuning.ages import CLASSES
from tore_core.formats.writing import write
from tore_studio.cli.main import main

TIMES = "tau", "tau_prime", "tau_minus", "tau_plus", "window", "pace"


def moving():
    """Its edges cross a pixel in 10 ms."""
    return scene((100, 0), duration=300_000, size=(80, 60))


def changed(recording, slower=1, extra=None):
    events = recording.events()
    columns = [events.t * slower, *events.columns[1:]]
    columns = columns if extra is None else map(np.concatenate, zip(columns, extra, strict=True))
    return tc.from_arrays(**dict(zip("txyp", columns, strict=True)), width=recording.width, height=recording.height)


def noise(count, duration=300_000, pixels=80 * 60):
    random = np.random.default_rng(0)
    y, x = np.divmod(random.choice(80 * 60, pixels, replace=False)[random.integers(0, pixels, count)], 80)
    return random.integers(0, duration, count), x, y, random.integers(0, 2, count)


def only(columns):
    return tc.from_arrays(**dict(zip("txyp", columns, strict=True)), width=80, height=60)


def dot():
    step = np.arange(1600)
    return only((step * 2000, step % 80, step // 80 * 3, step * 0))


def times(found):
    return np.array([getattr(found, name) for name in TIMES])


def test_the_pace_is_the_time_to_cross_a_pixel():
    found = tc.suggest(moving())
    assert 7_000 < found.pace < 12_000 and found.tau_prime < found.pace and 250_000 < found.tau < 500_000
    assert tc.suggest(dot()).pace == pytest.approx(2000, rel=0.06)


@pytest.mark.parametrize("burst", [3, 7])
def test_k_and_the_gaps_follow_the_bursts(burst):
    """An edge crosses a pixel in 10 ms, and fires it once a millisecond meanwhile."""
    x, y, n = (each.ravel() for each in np.mgrid[:80, :60, :burst])
    recording = only((x * 10_000 + n * 1000 + y * 37 % 60 * 100, x, y, x * 0))
    found = tc.suggest(recording)
    assert (found.k, found.tau_minus) == (burst, 1000)
    assert (tc.label_events(recording.events(), found.tau_minus, found.tau_plus) == 1).sum() == 80 * 60


@pytest.mark.parametrize("make", [moving, dot, lambda: only(noise(30_000))], ids=["edges", "dot", "noise"])
def test_a_recording_slowed_100_times_gets_times_100_times_as_long(make):
    usual, slowed = tc.suggest(make()), tc.suggest(changed(make(), 100))
    assert slowed.k == usual.k and times(slowed) / times(usual) == pytest.approx(100, rel=0.05)


@pytest.mark.parametrize(("factor", "pixels", "within"), [(20, 12, 0.06), (1, 80 * 60, 0.25), (3, 80 * 60, 0.4)])
def test_hot_pixels_and_noise_change_little(factor, pixels, within):
    usual, found = tc.suggest(moving()), tc.suggest(changed(moving(), 1, noise(factor * len(moving()), pixels=pixels)))
    assert abs(found.k - usual.k) <= 1 and times(found) / times(usual) == pytest.approx(1, abs=within)


def test_noise_alone_is_called_that_and_one_event_is_enough():
    assert tc.suggest(only(noise(30_000))).reason.startswith("Nothing that moves")
    for count in (1, 2, 50):
        for duration in (1, 10**13):
            recording = only(noise(count, duration))
            found = tc.suggest(recording)
            assert tc.Tore(recording, **found.tore).tau == found.tau and tc.Iets(recording, **found.iets)


def test_only_a_few_stretches_are_read(monkeypatch):
    recording, read = changed(scene((400, 0), duration=600_000, size=(40, 30))), []
    whole, run = tc.suggest(recording), recording.run
    monkeypatch.setattr(timing, "STRETCH_EVENTS", 3000)
    recording.run = lambda first, last, step=1: read.append(range(first, last)) or run(first, last, step)
    assert times(tc.suggest(recording)) / times(whole) == pytest.approx(1, abs=0.3)
    assert 8 * 3000 <= len(set().union(*read)) <= 9 * 3000 + 10 < len(recording)  # one more is for flicker


def test_a_folder_covers_its_quick_and_its_slow_recordings(tmp_path, capsys):
    (tmp_path / "set/b").mkdir(parents=True)
    write(moving(), tmp_path / "set/quick.npz")
    write(changed(moving(), 10), tmp_path / "set/b/slow.npz")
    (tmp_path / "set/broken.npz").write_text("no")
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        for path in (tmp_path / "set").rglob("*.npz"):
            archive.write(path, path.relative_to(tmp_path))
    for name in ("set", "set.zip"):
        assert main(["suggest", str(tmp_path / name), "--json", "-o", str(tmp_path / f"{name}.csv")]) == 0
        out, err = capsys.readouterr()
        found, pace = json.loads(out), tc.suggest(moving()).pace
        assert (found["tau_prime"], found["tau"]) == pytest.approx((pace, 320 * pace), rel=0.1) and "broken.npz" in err
        (row,) = csv.DictReader((tmp_path / f"{name}.csv").read_text().splitlines())
        assert {key: found[key] for key in row} == {key: int(value) for key, value in row.items()}


def test_filters_decide_which_events_count(tmp_path, capsys):
    slow = changed(moving(), 20).events()
    both = changed(tc.filter(moving(), "polarity", keep="on"), 1, slow[slow.p == 0].columns)
    write(both, path := tmp_path / "a.npz")
    assert main(["suggest", str(path), "--filter", "polarity:keep=off", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["pace"] > 15 * tc.suggest(path, "polarity:keep=on").pace
    assert main(["suggest", str(path), "--filter", "polarity:keep=off", "--filter", "polarity:keep=on"]) == 1
    assert "no events" in capsys.readouterr().err


@pytest.mark.parametrize("given", [[], 5, [None], b"a"])
def test_what_is_no_recording_is_refused(given):
    with pytest.raises(tc.ToreError, match="needs recordings"):
        tc.suggest(given)


def all_ages(recording, t, layers):
    events, ages = recording.events(end=t), np.full((layers, 2, recording.height, recording.width), np.inf)
    for time, x, y, p in zip(*(column.tolist() for column in events.columns), strict=True):
        ages[:, p, y, x] = t - time, *ages[:-1, p, y, x]
    return ages.reshape(layers, -1)


@pytest.mark.parametrize(
    ("k", "slower", "tau"), [(1, 1, 9_000), (4, 1, 60_000), (6, 10**4, 10**7), (3, 10**4, 4 * 10**8)]
)
def test_ages_are_those_of_each_pixels_latest_events(k, slower, tau):
    recording = tc.filter(changed(speckle(6000), slower), "downsample", factor=4)
    for share in (0.9, 0.3, 0.35, 1.2):
        t = recording.start + int(share * (recording.end - recording.start))
        found, ages = tc.measure_ages(recording, t, k, tau, 400 * slower), all_ages(recording, t, k + 4)
        empty = ages > max(tau, 2**28)
        classes = ages < 400 * slower, (ages >= 400 * slower) & (ages <= tau), (ages > tau) & ~empty, empty
        assert found.shares() == pytest.approx({n: c[:k].mean() for n, c in zip(CLASSES, classes, strict=True)})
        filled = (ages <= tau).mean(1)
        np.testing.assert_allclose(found.filled, filled)
        assert found.layers()[k]["adds"] == (pytest.approx(filled[k] / filled[:k].sum()) if filled[0] else None)
        for layer in range(k):
            np.testing.assert_array_equal(found.counts[layer], np.histogram(ages[layer][~empty[layer]], found.edges)[0])
    assert found.layers()[k - 1]["bytes"] == tc.Tore(recording, k).at(t).nbytes


def test_a_limit_on_the_events_leaves_out_only_what_it_says():
    recording = changed(moving())
    quick, whole = (tc.measure_ages(recording, 250_000, 4, 90_000, most_events=most) for most in (100, None))
    assert whole.whole and not quick.tells_empty and whole.shares()["at_tau"] > 0 == quick.shares()["at_tau"]
    np.testing.assert_array_equal(quick.filled, whole.filled[:4])


def test_a_streams_snapshots_are_measured_like_the_file():
    recording = support.scene(30_000, 400_000)
    for snapshot in support.snapshots(recording, 7000):
        live, stored = (tc.measure_ages(each, snapshot.end - 1, tau=50_000) for each in (snapshot, recording))
        np.testing.assert_array_equal(live.filled, stored.filled)
    assert tc.suggest(snapshot).tau > 0


def test_the_command_writes_layers_and_ages(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(moving(), "a.npz")
    command, ages = "ages a.npz --at 200ms -p k=2 -p tau=50ms", all_ages(moving(), moving().start + 200_000, 3)
    assert main(f"{command} --json -o layers.csv".split()) == 0
    assert json.loads(capsys.readouterr().out)["empty"] == pytest.approx(np.isinf(ages[:2]).mean())
    assert np.genfromtxt("layers.csv", names=True, delimiter=",")["filled"][2] == pytest.approx((ages[2] <= 5e4).mean())
    assert main(f"{command} --histogram -o ages.csv".split()) == 0
    assert np.loadtxt("ages.csv", delimiter=",", skiprows=1)[:, 3].sum() == np.isfinite(ages[:2]).sum()


def test_the_reason_says_when_a_lamp_is_taken_for_motion():
    lit, steady = mixed(lamp(100, 1), bar(100, 1))[0], mixed(bar(100, 1))[0]
    assert "flickers at 100 Hz" in tc.suggest(lit).reason and "flickers at 100 Hz" in tc.suggest(lit).iets_reason
    assert "flicker" not in tc.suggest(lit, "flicker").reason + tc.suggest(steady).reason
