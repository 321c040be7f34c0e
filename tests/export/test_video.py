import subprocess
import sys
import tracemalloc

import av
import numpy as np
import pytest
from PIL import Image

import tore_core as tc
from tests.inference.small_models import layer_mean, speckle
from tore_core.export.video import export_video
from tore_core.export.video_plan import VideoSettings, plan_video
from tore_core.formats.writing import write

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
