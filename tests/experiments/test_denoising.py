"""The event probability mask against a simulated rotation's true motion and labels, and what is scored with it."""

import json
from dataclasses import replace
from math import log
from sys import float_info

import numpy as np
import pytest
from scipy.io import savemat
from scipy.stats import mannwhitneyu

import tore_core as tc
from tests.experiments.sets import CALIB_TXT, rows_of, swaying, turning, write_dvsnoise20
from tests.formats.calibration.samples import write_matlab
from tore_core.analysis.probability.rpmd import DROP_ALL, KEEP_ALL, score_denoisers
from tore_core.analysis.probability.velocity import turning as turning_rates
from tore_core.analysis.probability.velocity import unit_velocities
from tore_core.datasets.denoise_sets import rotations_in
from tore_core.experiments.denoising import authors_lens
from tore_core.filters.denoise.methods import METHODS
from tore_core.formats.writing import write
from tore_core.recording.cache import Cache
from tore_core.recording.calibration import Calibration
from tore_core.recording.source import Imu
from tore_studio.cli.main import main

FRAME = 18  # at 740 ms, in mid-sway


@pytest.fixture
def lens(tmp_path):
    (tmp_path / "lens.txt").write_text(CALIB_TXT)
    return tmp_path / "lens.txt"


def changed(**fields):
    return replace(turning(), cache=Cache(), **fields)


def test_velocities_are_those_of_the_scenes_points(lens):
    scene, t = swaying(), int(turning().frames.t[FRAME])
    cv2 = pytest.importorskip("cv2")
    seen = scene.attitude(t).apply(scene.directions.reshape(-1, 3))
    optics = np.zeros(3), np.zeros(3), scene.camera.matrix, np.array(scene.camera.lens.coefficients)
    before, after = (cv2.projectPoints(scene.attitude(t + d).inv().apply(seen), *optics)[0] for d in (-500, 500))
    true = ((after - before) * 1000).reshape(48, 64, 2).transpose(2, 0, 1)
    assert np.abs(true).max() > 100
    np.testing.assert_allclose(tc.EventProbability(turning(), calibration=lens).velocity(FRAME), true, atol=2)


def test_a_real_rotation_gives_its_recordings_flow(shared):
    clip = np.load(shared / "test/flow/davis240_translBoxes.npz")
    fx, fy, cx, cy = clip["calib"][:4]
    units = unit_velocities(Calibration(np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])), [], (240, 180))
    np.testing.assert_allclose(np.tensordot(clip["omega"], units, 1), clip["flow"], atol=0.1)


def test_a_real_davis346s_gyroscope_has_the_directions_that_the_authors_assume(shared):
    mask = tc.EventProbability(tc.open(shared / "recordings/aedat4/aestream_davis.aedat4"))
    assert mask.fit.signs.tolist() == [-1, 1, -1]


def test_the_bias_is_taken_off_only_if_the_camera_begins_at_rest():
    t = np.arange(1000) * 1000
    for first, expected in (4, 30), (50, 34):
        rates = np.where(t <= 500_000, first, 34)[:, None] * np.ones(3)
        found = turning_rates(Imu(t, 0 * rates, rates), np.array([800_000, 2_000_000]))
        assert np.degrees(found[0]) == pytest.approx([expected] * 3) and np.isnan(found[1]).all()


def test_the_mask_is_the_formula_at_each_pixel(lens):
    mask = tc.EventProbability(turning(), calibration=lens)
    found, (vx, vy) = mask.at(turning().frames.t[FRAME] + 999), mask.velocity(FRAME)
    (offset, thresholds), a = mask.fit.response, turning().frames[FRAME].astype(float)
    for y, x in np.random.default_rng(0).integers(1, (47, 63), (300, 2)):
        u, v = vx[y, x], vy[y, x]
        across = (a[y, x + 1] - a[y, x] if u > 0 else a[y, x] - a[y, x - 1]) * max(1, abs(u) * 0.008)
        down = (a[y + 1, x] - a[y, x] if v > 0 else a[y, x] - a[y - 1, x]) * max(1, abs(v) * 0.008)
        rate = -(across * u + down * v) / max(a[y, x] + offset, 1)
        expected = np.clip([rate * 0.008 / thresholds[0], -rate * 0.008 / thresholds[1]], 0, 1)
        np.testing.assert_allclose(found[:, y, x], expected, atol=1e-4)
    assert 0.02 < (found > 0.5).mean() < 0.3


@pytest.mark.parametrize("calibrated", [True, False])
def test_the_labels_tell_true_signal_from_true_noise(lens, calibrated):
    recording = turning()
    mask = tc.EventProbability(recording, calibration=lens if calibrated else None)
    labels, t = mask.labels(), recording.events().t
    known = ~np.isnan(labels)
    np.testing.assert_array_equal(known, ((t - 16_000) % 40_000 < 8_000) & (t < 880_000))
    signal, noise = (labels[known & (recording.labels == kind)] for kind in (1, 0))
    assert mannwhitneyu(signal, noise).statistic / len(signal) / len(noise) > 0.95
    assert (signal > 0.5).mean() > 0.8 and (noise > 0.5).mean() < 0.06 and not mask.doubts


def test_the_labels_follow_filters_and_any_directions_of_the_gyroscope(lens):
    recording = turning()
    plain = tc.EventProbability(recording, calibration=lens)
    mirrored = changed(imu=replace(recording.imu, rotation=recording.imu.rotation * np.float32([-1, 1, -1])))
    np.testing.assert_array_equal(tc.EventProbability(mirrored, calibration=lens).labels(), plain.labels())
    turned = tc.filter(tc.filter(recording, "flip", axis="x"), "rotate", degrees=90)
    difference = tc.EventProbability(turned, calibration=lens).labels() - plain.labels()
    assert np.nanmean(np.abs(difference)) < 0.02
    kept = tc.Denoiser(recording, "baf").scores() >= 0.5
    denoised = tc.EventProbability(tc.filter(recording, "baf"), calibration=lens)
    np.testing.assert_array_equal(denoised.labels(), plain.labels()[kept])


def test_dark_and_bright_pixels_are_left_out_and_a_wrong_gyroscope_is_doubted():
    images = np.array(turning().frames.images)
    images[:, 0, :4] = 4, 5, 250, 251
    mask = tc.EventProbability(changed(frames=replace(turning().frames, images=images)))
    assert np.isnan(mask.at(740_000)[0, 0, :4]).tolist() == [True, False, False, True]
    shaken = np.where(turning().imu.t[:, None] // 40_000 % 2, 50, -50) * np.ones(3, np.float32)
    doubts = tc.EventProbability(changed(imu=replace(turning().imu, rotation=shaken))).doubts
    assert list(doubts) == ["poor fit", "gyroscope bias unknown"]


def test_a_stream_is_fitted_again_though_it_holds_no_more_frames():
    wrong = replace(turning().imu, rotation=turning().imu.rotation * np.float32(2))
    first = changed(imu=wrong, live=True, complete=False)
    events, frames, imu = turning().stored, turning().frames, turning().imu
    moved = {"stored": replace(events, t=events.t + 10**7), "frames": replace(frames, t=frames.t + 10**7)}
    later = replace(first, **moved, imu=replace(imu, t=imu.t + 10**7))
    assert tc.EventProbability(first).fit.response != tc.EventProbability(later).fit.response
    assert tc.EventProbability(later).fit.response == tc.EventProbability(turning()).fit.response


def test_what_a_recording_lacks_is_named():
    unexposed = changed(frames=replace(turning().frames, exposure=None))
    late = changed(imu=replace(turning().imu, t=turning().imu.t + 10**8))
    for recording, words in (changed(imu=Imu()), "no gyroscope"), (unexposed, "exposure"), (late, "gyroscope covers"):
        with pytest.raises(tc.ToreError, match=words):
            tc.EventProbability(recording).at(0)
    np.testing.assert_array_equal(*(tc.EventProbability(each, exposure=8000).at(0) for each in (unexposed, turning())))


def test_rpmd_counts_the_best_scored_event_of_each_pixel_polarity_and_exposure():
    recording = turning()
    mask, denoiser, best = tc.EventProbability(recording), tc.Denoiser(recording, "ie"), {}
    for t, x, y, p, chance, score in zip(*recording.events().columns, mask.labels(), denoiser.scores(), strict=True):
        if chance == chance and 4 <= x < 60 and 4 <= y < 44:
            best[t // 40_000, x, y, p] = max(best.get((t // 40_000, x, y, p), (0, 0)), (score, float(chance)))

    def likelihood(keeps):
        return np.mean([log(max(p if keeps(s, p) else 1 - p, float_info.min)) for s, p in best.values()])

    rules = {KEEP_ALL: lambda s, p: True, DROP_ALL: lambda s, p: False, "ie": lambda s, p: s >= 0.5}
    expected = {name: likelihood(lambda s, p: p > 0.5) - likelihood(rule) for name, rule in rules.items()}
    assert score_denoisers(mask, {"ie": denoiser}, margin=4) == pytest.approx(expected)


def test_the_table_from_both_published_formats(tmp_path, capsys):
    pytest.importorskip("torch")
    data, models = write_dvsnoise20(tmp_path / "DVSNOISE20"), tmp_path / "models"
    rows, notes = rows_of(capsys, "denoising", data, "--train", models, "--steps", 2)
    assert list(rows) == [KEEP_ALL, DROP_ALL, *METHODS, "TORE, trained here", "EDnCNN"]
    assert all(row["benches"] == pytest.approx(row["labFast"]) for row in list(rows.values())[:-1])
    assert rows["fast"]["mean"] < min(rows[KEEP_ALL]["mean"], rows[DROP_ALL]["mean"])
    assert (rows["baf"]["bigChecker"], rows["baf"]["published"]) == (None, 84)
    assert "2 in all" in notes and "wide lens" not in notes
    assert "of 1 recordings, labelled by the event probability mask" in (models / "dvsnoise20.json").read_text()


@pytest.mark.parametrize("old", [False, True])
def test_the_authors_lens_and_fixed_pattern_are_found_and_turned_upright(tmp_path, old):
    gains, frames = np.random.default_rng(0).uniform(0.8, 1.2, (48, 64)), turning().frames
    uneven = changed(frames=replace(frames, images=(np.array(frames.images) / gains).round().clip(0, 255).astype("u1")))
    (tmp_path / "2_mat").mkdir()
    write(uneven, path := tmp_path / "2_mat/benches-1.aedat4")
    (tmp_path / "true.txt").write_text("70 72 30 25 -0.2 0.05 0.01 0.02 0")
    upside_down = {"IntrinsicMatrix": [[70, 0, 0], [0, 72, 0], [31, 48 - 25, 1]], "TangentialDistortion": [-0.01, 0.02]}
    lens = tmp_path / "camera/cameraParameters_346.mat"
    write_matlab(lens, "#refs#/c", RadialDistortion=[-0.2, 0.05], ImageSize=[48, 64], **upside_down)
    true = tc.EventProbability(turning(), calibration=tmp_path / "true.txt")
    np.testing.assert_allclose(tc.EventProbability(tc.open(path)).velocity(FRAME), true.velocity(FRAME), atol=0.01)
    before = np.nanmean(np.abs(tc.EventProbability(tc.open(path)).labels() - true.labels()))
    pattern = lens.with_name("fpn_346.mat")
    savemat(pattern, {"fpn": {"slope": gains[::-1]}}) if old else write_matlab(pattern, "fpn", slope=gains[::-1])
    for recording in tc.open(path), tc.filter(tc.open(path), "rotate", degrees=90):
        assert np.nanmean(np.abs(tc.EventProbability(recording).labels() - true.labels())) < before / 4
    assert rotations_in(tmp_path) == [path, tmp_path / "true.txt"] and authors_lens(tmp_path) == {"calibration": lens}
    write_matlab(pattern, "fpn", slope=gains[1:])
    with pytest.raises(tc.ToreError, match=r"fpn_346\.mat cannot be used: it is not of the size"):
        tc.EventProbability(tc.open(path))


def test_training_on_the_mask_lowers_rpmd_on_another_scene(tmp_path, capsys):
    pytest.importorskip("torch")
    seen, unseen, model = (str(tmp_path / name) for name in ("seen.npz", "unseen.npz", "mine.onnx"))
    write(replace(turning(1), labels=None), seen)
    write(turning(), unseen)
    assert main(["train", "denoise", seen, "-o", model, "--probability-mask", "--steps", "30"]) == 0
    assert main(["evaluate", unseen, "--model", model, "--probability-mask", "--json"]) == 0
    (row,) = json.loads(capsys.readouterr().out)
    assert row["rpmd"] < 0.7 * min(row["keep_all"], row["drop_all"])
    assert main(["experiment", "denoising", str(tmp_path)]) == 1 and "benches" in capsys.readouterr().err
