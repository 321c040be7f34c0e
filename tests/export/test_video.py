import subprocess
import sys
import tracemalloc
from types import SimpleNamespace

import av
import numpy as np
import pytest
from PIL import Image

import tore_core as tc
from tests.inference.small_models import events_mean, layer_mean, speckle
from tore_core.export.video import export_video
from tore_core.export.video_plan import VideoSettings, picture_size, plan_video, summary
from tore_core.formats.writing import write
from tore_core.inference.results import Skeleton
from tore_studio.cli.main import main

EPOCH = 1_700_000_000_000_001
FRAME_T = (10_000, 30_000, 70_000, 90_003)
OUTPUTS = ["v.mp4", "v.mkv", "v.npz", "v"]


@pytest.fixture
def reconstruction(tmp_path_factory):
    return tc.Reconstruction(
        speckle(frame_t=FRAME_T, origin=EPOCH), layer_mean(tmp_path_factory.mktemp("model") / "m.onnx")
    )


def planned(frame_t=FRAME_T, **settings):
    times, notes = plan_video(speckle(frame_t=frame_t, origin=EPOCH), VideoSettings(**settings))
    return (times - EPOCH).tolist(), notes


def read_back(path):
    if path.suffix == ".npz":
        with np.load(path) as arrays:
            return arrays["frames"], arrays["t"]
    if path.is_dir():
        frames, listing = [np.asarray(Image.open(file)) for file in sorted(path.glob("*.png"))], path / "times.csv"
    else:
        with av.open(str(path)) as container:
            frames = [frame.to_ndarray(format="rgb24")[..., 1] for frame in container.decode(video=0)]
        listing = f"{path}.times.csv"
    return np.array(frames), np.loadtxt(listing, np.int64, delimiter=",", skiprows=1, ndmin=2)[:, 1]


def test_eight_times_puts_seven_even_frames_in_each_gap():
    times, notes = planned()
    assert len(times) == 8 * 3 + 1
    assert times[::8] == list(FRAME_T)
    assert times[8:17] == list(range(30_000, 70_001, 5_000))
    assert not notes


def test_other_rates_and_ranges():
    assert planned(rate="1.5 X")[0] == [10_000, 23_333, 43_333, 70_000, 83_335]
    assert planned(rate="0.5x")[0] == [10_000, 70_000]
    assert planned(rate="200fps")[0] == list(range(0, 100_000, 5_000))
    assert planned(start=EPOCH + 35_000, end=EPOCH + 50_000)[0] == [35_000, 40_000, 45_000]
    assert planned(rate="100fps", start=EPOCH + 75_000, end=EPOCH + 10**9)[0] == [75_000, 85_000, 95_000]


def test_without_camera_frames_the_base_is_thirty():
    times, notes = planned(frame_t=())
    assert times == [round(index * 1e6 / 240) for index in range(24)]
    assert "30 frames/s" in notes[0]


def test_a_length_spreads_that_many_frames_over_the_range():
    times, _ = planned(rate="2s", playback=25)
    assert times == list(range(0, 100_000, 2_000))
    assert planned(rate="1s", start=EPOCH + 99_990)[0] == list(range(99_990, 100_000))  # the clock has no more


def test_a_short_recording_without_frames_is_offered_a_length():
    assert "such as 5s" in planned(frame_t=())[1][1]
    assert len(planned(frame_t=(), rate="auto")[0]) == 150
    assert planned(rate="auto") == planned()
    assert len(planned(frame_t=(), rate="auto", timing="real")[0]) == 24


def test_the_summary_gives_frames_length_and_speed():
    times = np.arange(0, 9_000, 60)
    assert summary(times, VideoSettings()) == "150 frames, lasting 5 s, 556 times slower than life"
    assert summary(times, VideoSettings(timing="real")) == "150 frames, lasting 9 ms, in real time"
    assert summary(np.arange(60) * 10**6, VideoSettings()) == "60 frames, lasting 2 s, 30 times faster than life"


@pytest.mark.parametrize(
    "settings",
    [{"rate": rate} for rate in ("8", "0x", "-2x", "fast", "1e99fps")]
    + [{"start": EPOCH + 95_000}, {"frame_t": (), "side_by_side": True}, {"frame_t": range(20), "rate": "999999x"}],
)
def test_impossible_settings(settings):
    with pytest.raises(tc.ToreError):
        planned(**settings)


@pytest.mark.parametrize("timing", ["slow", "real"])
@pytest.mark.parametrize("name", OUTPUTS)
def test_every_format_holds_the_models_frames_and_their_times(reconstruction, tmp_path, name, timing):
    export_video(reconstruction, tmp_path / name, VideoSettings(timing=timing))
    frames, times = read_back(tmp_path / name)
    assert (times - EPOCH).tolist() == planned()[0]
    expected = np.rint([255 * reconstruction.at(t) for t in times])
    if name == "v.mp4":
        assert frames.shape == (25, 22, 36)
        assert np.abs(frames[:, :21, :35] - expected).mean() < 3
    else:
        np.testing.assert_array_equal(frames, expected)
    if name in ("v.mp4", "v.mkv"):
        with av.open(str(tmp_path / name)) as container:
            context = container.streams.video[0].codec_context
            assert (context.name, context.pix_fmt) == (("h264", "yuv420p") if name == "v.mp4" else ("ffv1", "gray"))
            played = [frame.time for frame in container.decode(video=0)]
        assert played == pytest.approx((times - times[0]) / 1e6 if timing == "real" else np.arange(25) / 30, abs=6e-4)


@pytest.mark.parametrize("name", ["v.mp4", "v.mkv"])
@pytest.mark.parametrize(("rate", "count"), [("1000000fps", 20), ("1fps", 1)])
def test_real_time_keeps_every_frame_at_extreme_rates(reconstruction, tmp_path, name, rate, count):
    export_video(reconstruction, tmp_path / name, VideoSettings(rate, "real", end=EPOCH + 20))
    assert len(read_back(tmp_path / name)[0]) == count


def test_side_by_side_with_a_time_stamp(reconstruction, tmp_path):
    export_video(reconstruction, tmp_path / "v.npz", VideoSettings("1x", side_by_side=True, timestamp=True))
    frames, times = read_back(tmp_path / "v.npz")
    np.testing.assert_array_equal(frames[:, :21, 35:], reconstruction.recording.frames.images)
    np.testing.assert_array_equal(frames[1, :21, :35], np.rint(255 * reconstruction.at(times[1])))
    assert len({strip.tobytes() for strip in frames[:, 21:]}) == 4


@pytest.mark.parametrize("using", ["past", "events", "frames"])
def test_every_format_names_its_source(reconstruction, tmp_path, using):
    model = {"past": reconstruction.model.path, "events": events_mean(tmp_path / "m.onnx"), "frames": None}[using]
    view = tc.Reconstruction(reconstruction.recording, model, using=None if model else using)
    for name in OUTPUTS:
        export_video(view, tmp_path / name, VideoSettings("1x"))
    for name in OUTPUTS[:2]:
        with av.open(str(tmp_path / name)) as container:
            assert f"using={using}" in {key.lower(): text for key, text in container.metadata.items()}["comment"]
    for name in ("v.mp4.times.csv", "v.mkv.times.csv", "v/times.csv"):
        assert (tmp_path / name).read_text().startswith(f"frame,t_us,using={using}\n0,")
    with np.load(tmp_path / "v.npz") as arrays, Image.open(tmp_path / "v/frame_000001.png") as picture:
        assert arrays["using"] == using and f"using={using}" in picture.text["Comment"]


def test_an_enlarged_video_with_labelled_halves(reconstruction, tmp_path):
    export_video(reconstruction, tmp_path / "v", VideoSettings("1x", side_by_side=True, upscale="720p"))
    frames, times = read_back(tmp_path / "v")
    assert frames.shape == (4, 760, 2400)
    small = np.asarray(Image.fromarray(frames[1, :720]).resize((70, 21), Image.Resampling.BOX))
    expected = np.hstack([255 * reconstruction.at(times[1]), reconstruction.recording.frames[1]])
    assert np.abs(small - expected).mean() < 3
    left, right = (np.flatnonzero(half.any(0)) for half in np.hsplit(frames[1, 720:], 2))
    assert np.ptp(left) > 2 * np.ptp(right) > 0  # "from earlier events" and "camera"


@pytest.mark.parametrize(
    ("sensor", "size", "format", "expected"),
    [
        ((346, 260), "auto", ".mp4", (958, 720)),
        ((346, 260), "auto", ".npz", (346, 260)),
        ((640, 100), "1080p", "", (1920, 300)),
        ((1280, 960), "720p", ".mp4", (1280, 960)),
    ],
)
def test_a_picture_fits_the_screen_and_never_shrinks(sensor, size, format, expected):
    assert picture_size(speckle(*sensor), VideoSettings(upscale=size), format) == expected


def test_overlays_lie_where_the_events_and_the_joints_are(reconstruction, tmp_path):
    export_video(reconstruction, tmp_path / "v.npz", VideoSettings("1000fps", events=True, end=EPOCH + 3_000))
    frames, times = read_back(tmp_path / "v.npz")
    events, expected = reconstruction.recording.events(times[1], times[2]), np.zeros((21, 35))
    expected[events.y, events.x] = 2.0 * events.p - 1
    np.testing.assert_array_equal(np.sign(frames[2, ..., 0].astype(int) - frames[2, ..., 2]), expected)

    joints = np.c_[np.linspace(10, 20, 13), np.full(13, 7), np.ones(13)]
    pose, settings = (
        SimpleNamespace(result=lambda t: Skeleton(joints)),
        VideoSettings("1x", upscale="720p", skeleton=True),
    )
    export_video(reconstruction, tmp_path / "s.npz", settings, pose=pose)
    y, x = np.nonzero(np.ptp(read_back(tmp_path / "s.npz")[0][0], axis=2) > 8)  # the head is white
    np.testing.assert_allclose(np.array([x.min(), x.max(), y.mean()]) * 21 / 720 - 0.5, [10.8, 20, 7], atol=0.3)


def test_the_command_suits_its_rate_and_takes_the_source_from_the_model(tmp_path, capsys):
    write(speckle(), tmp_path / "in.npz")
    words = ["reconstruct", str(tmp_path / "in.npz"), "--model", str(events_mean(tmp_path / "m.onnx")), "-o"]
    assert not main([*words, str(tmp_path / "a.npz"), "--show-events"])
    with np.load(tmp_path / "a.npz") as arrays:
        assert arrays["frames"].shape == (150, 21, 35, 3) and arrays["using"] == "events"
    assert main([*words, str(tmp_path / "b.npz"), "--using", "past"])
    assert "is a model for events, not past" in capsys.readouterr().err


@pytest.mark.parametrize("name", OUTPUTS)
def test_a_cancel_or_a_missing_force_keeps_what_was_there(reconstruction, tmp_path, name):
    def contents():
        return {file: file.is_file() and file.read_bytes() for file in tmp_path.rglob("*")}

    def cancel(done):
        if done > 0.5:
            raise KeyboardInterrupt

    export_video(reconstruction, tmp_path / name)
    before = contents()
    with pytest.raises(tc.ToreError, match="--force"):
        export_video(reconstruction, tmp_path / name)
    with pytest.raises(KeyboardInterrupt):
        export_video(reconstruction, tmp_path / name, force=True, progress=cancel)
    assert contents() == before
    export_video(reconstruction, tmp_path / name, VideoSettings("1x"), force=True)
    assert len(read_back(tmp_path / name)[0]) == 4


def test_a_folder_with_other_files_is_never_replaced(reconstruction, tmp_path):
    (tmp_path / "thesis.tex").write_text("years of work")
    with pytest.raises(tc.ToreError, match="holds other files"):
        export_video(reconstruction, tmp_path, force=True)
    assert [file.name for file in tmp_path.iterdir()] == ["thesis.tex"]


def test_a_full_disk_gets_a_sentence_and_leaves_nothing(reconstruction, tmp_path):
    pytest.importorskip("resource")
    write(reconstruction.recording, tmp_path / "in.npz")
    script = f"""
import resource, sys
from tore_studio.cli.main import main
words = ["reconstruct", "in.npz", "--model", sys.argv[1], "-o"]
main([*words, "warm.npz"])
resource.setrlimit(resource.RLIMIT_FSIZE, (600, 600))
print([main([*words, name, "--side-by-side", "--timestamp"]) for name in {OUTPUTS}])
"""
    command = [sys.executable, "-B", "-c", script, str(reconstruction.model.path)]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.stdout == "[1, 1, 1, 1]\n"
    assert result.stderr.splitlines() == [f"Could not write {name}: File too large." for name in OUTPUTS]
    assert sorted(file.name for file in tmp_path.iterdir()) == ["in.npz", "warm.npz"]


def test_frames_are_not_held_in_memory(reconstruction, tmp_path):
    long = tc.Reconstruction(speckle(128, 96), reconstruction.model.path)
    long.at(50_000)
    tracemalloc.start()
    export_video(long, tmp_path / "v.npz", VideoSettings("10000fps"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (tmp_path / "v.npz").stat().st_size / 2
