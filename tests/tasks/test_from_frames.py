import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter, shift
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

import tore_core as tc
from tests.inference.small_models import speckle
from tests.tasks.filmed import EXPOSURE, FRAME_T, OFF, ON, PERIOD, filmed, truth, with_frames
from tore_core.recording.cache import Cache
from tore_core.recording.events import Events
from tore_core.recording.frames import Frames
from tore_core.tasks.reconstruct.flicker import steadiness, unsteadiness
from tore_core.tasks.reconstruct.frames import images, motion, sums

T = 100_000  # half-way between two frames
GOOD = 29  # dB, where a blend of the frames gets about 19


def view(recording, **values):
    return tc.Reconstruction(recording, using="frames", **values)


def psnr(image, expected):
    return peak_signal_noise_ratio(expected, image.astype(float), data_range=1)


def test_the_picture_between_blurred_frames_and_at_them_is_the_sharp_scene():
    recording = filmed()
    assert psnr((recording.frames.grey(1) + recording.frames.grey(2)) / 2, truth(T)) < 21
    assert min(psnr(view(recording).at(t), truth(t)) for t in (85_000, T, 117_000)) > GOOD
    assert psnr(view(recording).at(80_000), truth(80_000)) > psnr(recording.frames.grey(1), truth(80_000)) + 3


def test_it_finds_the_thresholds_and_a_late_clock():
    recording = filmed()
    late = with_frames(recording, replace(recording.frames, t=FRAME_T - 6000))
    usual, shifted = view(recording).source.response(T), view(late).source.response(T)
    assert usual.off / usual.on == pytest.approx(OFF / ON, rel=0.15)
    assert usual.on == pytest.approx(ON, rel=0.35)
    assert shifted.lag - usual.lag == pytest.approx(6000, abs=2000)
    assert psnr(view(late).at(T - 6000), truth(T)) > GOOD


def test_with_no_exposure_times_the_blur_is_found_from_the_events():
    recording = filmed(stated=False)
    assert view(recording).source.response(T).exposure == pytest.approx(EXPOSURE, rel=0.3)
    np.testing.assert_allclose(view(recording, exposure=0).at(80_000), recording.frames.grey(1), atol=2e-3)
    assert psnr(view(recording).at(T), truth(T)) > GOOD
    np.testing.assert_array_equal(view(recording, exposure=EXPOSURE).at(T), view(filmed()).at(T))


@pytest.mark.parametrize("stated", [True, False])
def test_nothing_jumps_or_pulses_at_the_frames(stated):
    video = view(filmed(stated=stated))
    for t in FRAME_T.tolist():
        assert max(np.std(video.at(t + step) - video.at(t)) for step in (-1, 1)) < 0.003
    assert steadiness(video.at, FRAME_T)["pulse"] == pytest.approx(1, abs=0.06)


def test_a_still_background_is_not_dragged_along_or_given_grain():
    still = np.arange(64) >= 32

    def develop(image, index):
        return np.where(still, truth(0), image)

    def keep(events):
        return ~still[events.x] | (np.arange(len(events)) % 400 == 0)

    for t in (80_000, T):
        assert psnr(view(filmed(develop=develop, keep=keep)).at(t)[:, 38:], truth(0)[:, 38:]) > 42


def test_a_change_of_exposure_is_spread_evenly():
    recording = filmed(develop=lambda image, index: image * (1.5 if index >= 2 else 1))
    for t in (90_000, T, 110_000):
        assert psnr(view(recording).at(t) / 1.5 ** (t / PERIOD - 2), truth(t)) > GOOD


def test_saturated_frames():
    recording = filmed(4000, develop=lambda image, index: 2 * image)
    assert (recording.frames[1] == 255).mean() > 0.2
    assert psnr(view(recording).at(T), (2 * truth(T)).clip(0, 1)) > GOOD


@pytest.mark.parametrize("gains", [(1, 2), (2, 1)])
def test_what_only_the_longer_exposure_saturates_does_not_dim_on_the_way(gains):
    scene = np.tile(np.repeat([0.3, 0.9], 32), (48, 1))
    frames = Frames([np.rint(255 * (gain * scene).clip(0, 1)).astype(np.uint8) for gain in gains], np.array([0, T]))
    picture = view(replace(filmed(), stored=Events.empty(), frames=frames)).at(T // 2)
    assert picture[20, [10, 50]] == pytest.approx([0.3 * 2**0.5, 1], abs=0.01)


def test_twelve_bits_in_sixteen():
    recording = filmed(develop=lambda image, index: np.rint(4095 * image).astype(np.uint16))
    assert psnr(view(recording).at(T), view(filmed()).at(T).astype(float)) > 45


def test_colour_moves_with_the_scene():
    def tinted(image):
        return np.dstack([image**0.7, image, 0.3 * image + 0.1])

    video = view(filmed(4000, develop=lambda image, index: tinted(image)))
    assert video.shape == video.result(T).values.shape == (48, 64, 3)
    assert psnr(video.at(T), tinted(truth(T))) > GOOD


def test_events_that_stop_between_the_exposures():
    video = view(filmed(keep=lambda events: abs(events.t % PERIOD - PERIOD // 2) > 6000))
    assert min(psnr(video.at(t), truth(t)) for t in (90_000, T, 110_000)) > GOOD


def test_with_no_events_the_frames_are_moved_in_straight_lines():
    scene = truth(0)
    frames = Frames([np.rint(255 * np.roll(scene, x, 1)).astype(np.uint8) for x in (0, 4)], np.array([0, 1000]))
    recording = replace(filmed(), stored=Events.empty(), frames=frames)
    assert psnr(view(recording).at(250), np.roll(scene, 1, 1)) > 35


def test_what_passes_unseen_by_either_frame_of_a_still_scene_is_shown():
    y, x = np.mgrid[10:16, 20:26].reshape(2, -1).repeat(4, 1)
    columns = {"t": np.repeat([30_000, 70_000], len(x)), "p": np.repeat([1, 0], len(x))}
    frames = {"frames": np.full((2, 48, 64), 60, np.uint8), "frame_t": [0, T]}
    recording = tc.from_arrays(x=np.tile(x, 2), y=np.tile(y, 2), width=64, height=48, **columns, **frames)
    assert 255 * view(recording).at(50_000)[[12, 40], 22] == pytest.approx([145, 60], rel=0.15)
    assert 255 * view(recording).at(80_000)[12, 22] == pytest.approx(60, abs=1)


def test_outside_the_frames_events_carry_on_and_then_the_picture_fades():
    video = view(filmed())
    assert min(psnr(video.at(t), truth(t)) for t in (20_000, 220_000)) > GOOD - 4
    for t in (-(10**12), 10**12):
        np.testing.assert_allclose(video.at(t), truth(0).mean(), atol=0.02)
    assert "fades to grey" in video.source.notes(np.array([10**7]))[0]


@pytest.mark.parametrize("frame_t", [[50_000], [50_000, 50_000], [-5, 0, 1, 10**9]])
@pytest.mark.parametrize("size", [(1, 1), (2, 40), (35, 21)])
def test_odd_recordings_give_pictures(size, frame_t):
    video = view(speckle(*size, frame_t=frame_t), exposure=3000)
    for t in (-10, 0, 50_000, 60_000):
        assert 0 <= video.at(t).min() <= video.at(t).max() <= 1


def test_a_hot_pixel_disturbs_neither_the_fit_nor_the_picture():
    recording, t = filmed(), np.arange(0, 240_000, 20)
    hot = Events(t, *np.full((2, len(t)), 9, np.uint16), np.ones(len(t), np.uint8))
    events = Events.join([recording.stored, hot])
    picture = view(replace(recording, stored=events[events.t.argsort(kind="stable")], cache=Cache())).at(T)
    assert psnr(picture, truth(T)) > GOOD - 1


def test_it_is_a_function_of_time_alone(monkeypatch):
    times = [T, 30_000, 190_000, 81_000, 230_000, 150_000]
    expected = [view(filmed()).at(t) for t in times]
    monkeypatch.setattr(sums, "_MARK_EVENTS", 500)
    video = view(filmed())
    with ThreadPoolExecutor(3) as pool:
        np.testing.assert_array_equal(list(pool.map(video.at, times)), expected)
    given = view(filmed(stated=False), exposure=EXPOSURE)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(given)).at(T), expected[0])


def test_snapshots_that_share_a_cache_settle_on_the_files_picture():
    whole, cache = filmed(), Cache()
    for end in (90_000, 125_000, 170_000, 215_000, 240_000):
        count = int(FRAME_T.searchsorted(end))
        frames = Frames(whole.frames.images[:count], FRAME_T[:count], whole.frames.exposure[:count])
        part = replace(whole, stored=whole.events(end=end), frames=frames, cache=cache, complete=False)
        picture = view(part).at(60_000)
        assert psnr(picture, truth(60_000)) > GOOD - 2
    np.testing.assert_array_equal(picture, view(whole).at(60_000))


def test_nothing_outside_its_reach_counts():
    recording = speckle(frame_t=list(range(0, 100_001, 4000)))
    video, t = view(recording), 51_000
    near = recording.events(t - video.reach.back, t + video.reach.ahead)
    assert len(near) < len(recording) / 2
    np.testing.assert_array_equal(view(replace(recording, stored=near, cache=Cache())).at(t), video.at(t))


def test_a_large_pictures_motion_is_found_on_a_coarser_grid(monkeypatch):
    monkeypatch.setattr(motion, "_MOST_CELLS", 400)
    assert psnr(view(filmed()).at(T), truth(T)) > GOOD - 1


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"using": "frames"}, "no camera frames"),
        ({"using": "frames", "model": "m.onnx", "k": 2}, "leave out model, k"),
        ({"using": "future"}, "one of past"),
        ({"exposure": 5}, "only when using frames"),
    ],
)
def test_refusals(values, message):
    with pytest.raises(tc.ToreError, match=message):
        tc.Reconstruction(speckle(), **values)


def test_the_hidden_frame_score_is_that_of_a_recording_without_them():
    recording = filmed()
    frames, rows = recording.frames, view(recording).score()["hidden"]
    assert [(row["hidden"], row["frames"]) for row in rows] == [(1, 2), (3, 3)]
    video = view(with_frames(recording, Frames(frames.images[::2], frames.t[::2], frames.exposure[::2])))
    scores = []
    for index in (1, 3):
        picture = np.mean([video.at(frames.t[index] + offset) for offset in range(-10_500, 12_000, 3000)], 0)
        wanted, blend = frames[index] / 255, (frames.grey(index - 1) + frames.grey(index + 1)) / 2
        window = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False, "data_range": 1}
        scores.append([psnr(picture, wanted), structural_similarity(picture, wanted, **window), psnr(blend, wanted)])
    assert [rows[0][key] for key in ("psnr", "ssim", "blend_psnr")] == pytest.approx(np.mean(scores, 0), rel=1e-3)


def test_flicker_counts_flashes_and_not_even_motion():
    before, now, after = (np.roll(truth(0), x, 1).astype(np.float32) for x in range(3))
    assert unsteadiness(before, now, after) < 1.5 < 255 * np.std(now - (before + after) / 2)
    assert unsteadiness(now, now + np.float32(10 / 255), now) == pytest.approx(10, abs=0.01)


def test_pulse_shows_in_a_blend_of_the_frames():
    def blend(t):
        first, part = t // PERIOD * PERIOD, t % PERIOD / PERIOD
        return ((1 - part) * truth(first) + part * truth(first + PERIOD)).astype(np.float32)

    assert steadiness(blend, FRAME_T)["pulse"] > 1.25
    assert steadiness(lambda t: truth(t).astype(np.float32), FRAME_T)["pulse"] == pytest.approx(1, abs=0.03)


def test_the_image_kernels_agree_with_scipy():
    image = np.random.default_rng(1).random((9, 14), np.float32)
    np.testing.assert_allclose(images.blur(image, 2), gaussian_filter(image, 2, mode="nearest", radius=5), atol=1e-6)
    right, down = (np.full_like(image, offset) for offset in (1.25, -0.5))
    np.testing.assert_allclose(
        images.warp(image, (right, down)), shift(image, (0.5, -1.25), order=1, mode="nearest"), atol=1e-6
    )
    assert images.shrink(image, 4)[[0, 2], [0, 3]] == pytest.approx([image[:4, :4].mean(), image[8:, 12:].mean()])
    ramp = np.add.outer(np.arange(12), 2 * np.arange(15)).astype(np.float32)
    again = images.enlarge(images.shrink(ramp, 3), 3, ramp.shape)
    np.testing.assert_allclose(again[1:-1, 1:-1], ramp[1:-1, 1:-1], atol=1e-4)
